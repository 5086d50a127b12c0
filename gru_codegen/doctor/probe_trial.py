"""In a child process: one probe on the simulator and on the device."""

import ctypes
from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor

from .. import jit, simulator
from ..chip.arch import ARCH
from ..chip.measured import MEASURABLE
from ..chip.timing import CONSTANTS
from ..device import npu
from ..emit.render import render_template
from ..errors import LaunchError
from .child import Tell
from .discovery import required_device
from .probes import ON_DEVICE, PROBES, Probe

# A time is the difference between two counts of rounds, which leaves out the launch. On a device, even the shorter
# run must outlast the host's work for the next.
_DEVICE_ROUNDS = (400, 1200)
_MODEL_ROUNDS = (4, 12)
_REPEATS = 3
_VALUES = 8192
_ROWS = 512
_SIDE = ARCH.fractal


def probe_source() -> str:
    return render_template("doctor/probes.asc.j2", {"probes": PROBES, "side": _SIDE})


class _Bench:
    """Runs one probe. Its output is of the shape and dtype of `like`."""

    def __init__(self, probe: Probe, device: torch.device) -> None:
        self._index, self.device = PROBES.index(probe), device
        self._soc, cores = npu.chip(device)
        self.blocks = cores if probe.all_cores else 1
        files = {"probes.asc": probe_source()}
        self._npu = jit.load(jit.BuildRequest("probes", files, tuple(files), self._soc.name), "npu").gru_probe
        self._sim = jit.load(simulator.kernel_request("probes", files, tuple(files), self._soc.name), "sim").gru_probe
        pointer, count = ctypes.c_void_p, ctypes.c_uint32
        self._npu.argtypes = self._sim.argtypes = (pointer, pointer, count, count, count, pointer)

    def launch(self, given: Tensor, like: Tensor, count: int) -> Tensor:
        given, output = given.to(self.device), torch.empty(like.shape, dtype=like.dtype, device=self.device)
        stream = npu.stream(self.device)
        if error := self._npu(given.data_ptr(), output.data_ptr(), self._index, count, self.blocks, stream):
            raise LaunchError(f"CANN's runtime refused the launch with error {error}")
        return output

    def simulate(
        self, given: Tensor, like: Tensor, count: int, constants: Mapping[str, float] | None = None
    ) -> tuple[Tensor, float]:
        """The output, and the modelled time in us."""
        output = torch.empty_like(like)
        with simulator.Session(self._soc, simulator.Options(timing=True, constants=constants or {})) as session:
            session.add_buffer("input", given.data_ptr(), given.nbytes, "input")
            session.add_buffer("output", output.data_ptr(), output.nbytes, "workspace")
            self._sim(given.data_ptr(), output.data_ptr(), self._index, count, self.blocks, session.stream)
            timing = session.finish().timing
        assert timing
        return output, timing.modelled_us


def main(tell: Tell, name: str, known: Mapping[str, float]) -> None:
    """`known` are the constants that earlier probes measured."""
    (probe,) = (each for each in PROBES if each.name == name)
    device = required_device(tell)
    tell(stage="building the probe")
    bench = _Bench(probe, device)
    torch.manual_seed(0)
    tell(stage="running on the simulator")
    if probe.constant:
        _time(tell, bench, probe.constant, known)
    elif name == "shared-block":
        _shared_block(tell, bench)
    elif name == "nan":
        _nan(tell, bench)
    else:
        _error(tell, bench, name)


def _time(tell: Tell, bench: _Bench, constant: str, known: Mapping[str, float]) -> None:
    squares, product = torch.ones(2, _SIDE, _SIDE, dtype=torch.float16), torch.empty(_SIDE, _SIDE)
    table = {name: CONSTANTS[name].value for name in MEASURABLE}

    def modelled_ns(constants: Mapping[str, float]) -> float:
        return _round_ns(_MODEL_ROUNDS, [bench.simulate(squares, product, n, constants)[1] for n in _MODEL_ROUNDS])

    # A round's time is linear in the constant, so two points of the model give the value that fits the device.
    start, step = table[constant], 100.0
    low, high = (modelled_ns({**table, **known, constant: value}) for value in (start, start + step))
    tell(modelled_ns=modelled_ns(table), stage=ON_DEVICE)
    launch = partial(bench.launch, squares.to(bench.device), product)
    measured = _round_ns(_DEVICE_ROUNDS, [npu.elapsed_us(partial(launch, n), _REPEATS) for n in _DEVICE_ROUNDS])
    tell(measured_ns=measured, value=round(max(0.0, start + step * (measured - low) / (high - low)), 1))


def _round_ns(rounds: tuple[int, int], times_us: list[float]) -> float:
    return 1000 * (times_us[1] - times_us[0]) / (rounds[1] - rounds[0])


def _error(tell: Tell, bench: _Bench, name: str) -> None:
    """Over the range that matters to a gate: its argument within 20 of zero, and a divisor of 1 + exp."""
    a = torch.cat([torch.empty(_VALUES // 2).uniform_(-limit, limit) for limit in (1, 20)])
    b = 1 + a[torch.randperm(_VALUES)].exp()
    exact = a.double().exp() if name == "exp" else a.double() / b.double()
    last_place = torch.exp2(exact.abs().log2().floor()) * torch.finfo(torch.float32).eps

    def ulps(result: Tensor) -> float:
        return float(((result.double() - exact).abs() / last_place).max())

    given = torch.stack([a, b])
    tell(modelled_ulps=ulps(bench.simulate(given, a, _VALUES)[0]), stage=ON_DEVICE)
    tell(measured_ulps=ulps(bench.launch(given, a, _VALUES).cpu()))


def _shared_block(tell: Tell, bench: _Bench) -> None:
    matrix = (1 + torch.rand(_ROWS, ARCH.vector_cores * bench.blocks)).half()
    tell(values=matrix.numel(), stage=ON_DEVICE)
    tell(lost=int((bench.launch(matrix, matrix, _ROWS).cpu() != matrix).sum()))


def _nan(tell: Tell, bench: _Bench) -> None:
    squares, product = torch.ones(2, _SIDE, _SIDE, dtype=torch.float16), torch.empty(_SIDE, _SIDE)
    squares[0, 3, 5] = torch.nan
    simulated = bench.simulate(squares, product, 1)[0]
    tell(stage=ON_DEVICE)
    tell(passed_on=torch.allclose(bench.launch(squares, product, 1).cpu(), simulated, equal_nan=True))
