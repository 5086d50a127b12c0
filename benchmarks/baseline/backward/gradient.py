"""The launch that takes one layer back in one direction."""

import functools
from dataclasses import replace

from benchmarks.baseline.backward import native
from benchmarks.baseline.memory import Memory
from benchmarks.baseline.native import Share
from benchmarks.baseline.recurrence import Layer
from benchmarks.baseline.tiling import gates_share, matmul_share
from gru_codegen.chip.arch import ARCH
from gru_codegen.chip.timing import constant_values
from gru_codegen.plan.layout import FRACTAL, divide_up, round_up
from gru_codegen.simulator import Options, Session
from gru_codegen.spec.variant import DTYPE_BYTES

SAVED_GATES = ("r", "z", "n", "n_h")
_PROBE_STEPS = 8
_FEWER_CORES = (1, 2, 4, 8, 12, 16)
_TILE_ROWS = 128  # of outer_product.h
_RATES = constant_values()


def sums_bytes(rows: int, columns: int) -> int:
    """Of a matmul's result, which is fp32 and has whole fractals of columns."""
    return rows * round_up(columns, FRACTAL) * DTYPE_BYTES["fp32"]


def launch_gradient(memory: Memory, layer: Layer, cores: int, *, reverse: bool, **tensors: int | None) -> None:
    """`tensors` has the addresses for `native.Gradient`, other than those of what only this launch uses."""
    tokens, gates, size = layer.steps * layer.batch, 3 * layer.hidden, DTYPE_BYTES[layer.dtype]
    job = native.Gradient(
        **tensors,
        of_input=memory.buffer("input's gate gradients", tokens * gates * size),
        of_state=memory.buffer("state's gate gradients", tokens * gates * size),
        before=memory.buffer("previous states", tokens * layer.hidden * size),
        direct=memory.buffer("direct gradient", sums_bytes(layer.batch, layer.hidden)),
        carry=memory.buffer("carried gradient", sums_bytes(layer.batch, layer.hidden)),
        steps=layer.steps,
        batch=layer.batch,
        input=layer.input,
        hidden=layer.hidden,
        reverse=reverse,
        gates_share=gates_share(layer.batch, layer.hidden, 2 * cores),
        product_share=matmul_share(layer.batch, layer.hidden, gates, size, layer.soc, cores),
        dweight_ih_share=_weight_share(layer, layer.input, cores),
        dweight_hh_share=_weight_share(layer, layer.hidden, cores),
        dx_share=matmul_share(tokens, layer.input, gates, size, layer.soc, cores),
    )
    native.launch(memory.session, f"gradient_{layer.dtype}", cores, job)


def _weight_share(layer: Layer, columns: int, cores: int) -> Share:
    """Weighs a core's products against its loads, which cost whole lines and are slower if many cores read the same."""
    rows, depth = 3 * layer.hidden, layer.steps * layer.batch
    size, cycle_ns = DTYPE_BYTES[layer.dtype], 1000 / layer.soc.clock_mhz

    def load_ns(height: int, width: int, readers: int) -> float:
        lines = divide_up(width * size, ARCH.gm_line) * ARCH.gm_line / _RATES["nd2nz_bytes_per_ns"]
        shared = max(width * size, _RATES["same_address_row_bytes"]) * readers / _RATES["same_address_bytes_per_ns"]
        return height * max(lines, shared)

    def estimate_ns(share: tuple[int, int]) -> float:
        m, n = share
        across, row_tiles = divide_up(columns, n), divide_up(m, _TILE_ROWS)
        left = row_tiles * load_ns(depth, min(m, _TILE_ROWS), across)
        loads = left * divide_up(n * size, ARCH.gm_line) + row_tiles * load_ns(depth, n, divide_up(rows, m))
        cycles = _RATES["mmad_fp32_cycles" if size == 4 else "mmad_16bit_cycles"] * m * n * depth / FRACTAL**3
        cycles = max(cycles, row_tiles * n * depth * size / _RATES["l1_to_l0b_bytes_per_cycle"])
        return max(loads, cycles * cycle_ns) + m * n * 4 / _RATES["fixpipe_bytes_per_ns"]

    grids = ((down, across) for down in range(1, cores + 1) for across in range(1, cores // down + 1))
    shares = ((round_up(divide_up(rows, d), FRACTAL), round_up(divide_up(columns, a), FRACTAL)) for d, a in grids)
    return Share(*min(shares, key=estimate_ns))


@functools.cache
def best_cores(layer: Layer) -> int:
    """Each core adds to the launch time, so a small layer is faster on a part of the chip. Found by short runs."""

    def estimate_us(cores: int) -> float:
        if layer.steps <= _PROBE_STEPS:
            return _probe_us(layer, cores)
        half, whole = (_probe_us(replace(layer, steps=steps), cores) for steps in (_PROBE_STEPS // 2, _PROBE_STEPS))
        return whole + (whole - half) * (layer.steps - _PROBE_STEPS) / (_PROBE_STEPS // 2)

    return min((*_FEWER_CORES, layer.soc.cube_cores), key=estimate_us)


def _probe_us(layer: Layer, cores: int) -> float:
    tokens, gates, size = layer.steps * layer.batch, 3 * layer.hidden, DTYPE_BYTES[layer.dtype]
    sequence = tokens * layer.hidden * size
    sizes = {
        **dict.fromkeys(("states", "dy"), sequence),
        **dict.fromkeys(("h0", "dhn", "dh0"), layer.batch * layer.hidden * size),
        **dict.fromkeys(("dbias_ih", "dbias_hh"), gates * size),
        "gates": len(SAVED_GATES) * sequence,
        "x": tokens * layer.input * size,
        "weight_ih": gates * layer.input * size,
        "weight_hh": gates * layer.hidden * size,
        "dx": sums_bytes(tokens, layer.input),
        "dweight_ih": sums_bytes(gates, layer.input),
        "dweight_hh": sums_bytes(gates, layer.hidden),
    }
    with Session(layer.soc, Options(arithmetic=False, hazards=False, timing=True)) as session:
        memory = Memory(session)
        launch_gradient(
            memory, layer, cores, reverse=False, **{name: memory.buffer(name, sizes[name]) for name in sizes}
        )
        timing = session.finish().timing
    assert timing
    return timing.modelled_us
