"""The launches of one backward call, in the order of the vendor's operator, and their modelled time."""

from collections.abc import Mapping

from benchmarks.baseline import call as forward
from benchmarks.baseline.backward import native
from benchmarks.baseline.backward.gradient import SAVED_GATES, best_cores, launch_gradient, sums_bytes
from benchmarks.baseline.memory import Memory
from benchmarks.baseline.native import Move
from benchmarks.baseline.recurrence import Layer
from benchmarks.baseline.tiling import move_cores
from gru_codegen.chip.socs import SOCS
from gru_codegen.config import GRUConfig
from gru_codegen.simulator import Options, Report, Session


class Call(forward.Call):
    """Reads x, h0, dy, dhn, states, and weight_ih[i], weight_hh[i] and gates[i] of each run i.

    The weights are transposed. Writes dx, dh0, and dweight_ih[i], dweight_hh[i], dbias_ih[i] and dbias_hh[i].
    """

    def __init__(self, memory: Memory, config: GRUConfig, steps: int, batch: int) -> None:
        super().__init__(memory, config, steps, batch, with_h0=True)  # the vendor's operator always takes one
        self._tokens = steps * batch

    def launch(self) -> None:
        config, buffer = self._config, self._memory.buffer
        x_row, y_row = config.input * self._element_bytes, config.directions * self._row_bytes
        x_bytes, y_bytes = self._tokens * x_row, self._tokens * y_row
        x, dy, dx = buffer("x", x_bytes, "input"), buffer("dy", y_bytes, "input"), buffer("dx", x_bytes, "output")
        if config.batch_first:
            x = self._swap_axes(x, buffer("time-major x", x_bytes), self._batch, self._steps, x_row)
            dy = self._swap_axes(dy, buffer("time-major dy", y_bytes), self._batch, self._steps, y_row)
        for layer in range(config.layers - 1, 0, -1):
            dy = self._take_back(layer, self._layer_input(layer), dy, buffer(f"handed down {layer % 2}", y_bytes))
        result = self._take_back(0, x, dy, buffer("time-major dx", x_bytes) if config.batch_first else dx)
        if config.batch_first:
            self._swap_axes(result, dx, self._steps, self._batch, x_row)

    def _states(self, run: int) -> int:
        return self._memory.buffer("states", self._runs * self._sequence_bytes, "input") + run * self._sequence_bytes

    def _layer_input(self, layer: int) -> int:
        below, half, row = self._states((layer - 1) * self._config.directions), self._sequence_bytes, self._row_bytes
        if self._config.directions == 1:
            return below
        joined = self._memory.buffer("layer input", 2 * half)
        self._move(Move(below, joined, 2, self._tokens, row, half, row, row, 2 * row))
        return joined

    def _take_back(self, index: int, x: int, dy: int, dx: int) -> int:
        config, ways, row = self._config, self._config.directions, self._row_bytes
        width = ways * config.hidden if index else config.input
        layer = Layer(self._soc, config.dtype, self._steps, self._batch, width, config.hidden)
        term = sums_bytes(self._tokens, width)
        terms = self._memory.buffer(f"dx x {width}", ways * term)
        for way in range(ways):
            own = dy if ways == 1 else self._memory.buffer("one direction's dy", self._sequence_bytes)
            if ways == 2:
                self._move(Move(dy + way * row, own, 1, self._tokens, row, 0, 2 * row, 0, row))
            reverse = way == 1 or config.direction == "reverse"
            self._take_direction(layer, index * ways + way, {"x": x, "dy": own, "dx": terms + way * term}, reverse)
        self._round(native.Rounding(terms, dx, ways, self._tokens, width))
        return dx

    def _take_direction(self, layer: Layer, run: int, tensors: dict[str, int], reverse: bool) -> None:
        buffer, state, gates = self._memory.buffer, self._state_bytes, 3 * layer.hidden
        depths = {"weight_ih": layer.input, "weight_hh": layer.hidden}
        tensors["states"] = self._states(run)
        tensors["gates"] = buffer(f"gates[{run}]", len(SAVED_GATES) * self._sequence_bytes, "input")
        tensors["dh0"] = buffer("dh0", self._runs * state, "output") + run * state
        for name in "h0", "dhn":
            whole = buffer(name, self._runs * state, "input")
            tensors[name] = self._copy(whole + run * state, buffer(f"one run's {name}", state), state)
        for name, depth in depths.items():
            tensors[name] = buffer(f"{name}[{run}]", 3 * depth * self._row_bytes, "input")
            tensors[f"d{name}"] = buffer(f"d{name} x {depth}", sums_bytes(gates, depth))
        for name in ("dbias_ih", "dbias_hh") if self._config.bias else ():
            tensors[name] = buffer(f"{name}[{run}]", 3 * self._row_bytes, "output")
        launch_gradient(self._memory, layer, best_cores(layer), reverse=reverse, **tensors)
        for name, depth in depths.items():
            result = buffer(f"d{name}[{run}]", 3 * depth * self._row_bytes, "output")
            self._round(native.Rounding(tensors[f"d{name}"], result, 1, gates, depth))

    def _round(self, job: native.Rounding) -> None:
        cores = move_cores(job.terms * sums_bytes(job.rows, job.columns), self._soc)
        native.launch(self._memory.session, f"round_{self._config.dtype}", cores, job)


def model_time(config: GRUConfig, steps: int, batch: int, *, constants: Mapping[str, float] | None = None) -> Report:
    """Run the timing model alone. `constants` replaces timing constants, but does not change the tiling."""
    options = Options(arithmetic=False, hazards=False, timing=True, constants=constants or {})
    with Session(SOCS[config.soc], options) as session:
        Call(Memory(session), config, steps, batch).launch()
        return session.finish()


def modelled_us(config: GRUConfig, steps: int, batch: int, *, constants: Mapping[str, float] | None = None) -> float:
    """Of a whole backward call, with the cost of its launches."""
    timing = model_time(config, steps, batch, constants=constants).timing
    assert timing
    return timing.modelled_us
