"""The `vector` schedule: W_hh in UB, and no other core in the time loop."""

from collections.abc import Iterator

from ...chip.arch import KIB
from ...errors import TilingError
from ...recurrence.work import work_of
from ...spec.gates import GATE_COUNT
from ...spec.variant import Variant
from .. import cost
from ..copy_cost import COST, Copy, cycle_ns, remembered
from ..layout import GRANULE_FLOATS, LANES, Area, Buffer, CubeTiling, divide_up
from ..matmul_cost import weights_ns
from ..team import Needs, RowSplit, Team
from ..vector_buffers import planes, scaled_weights, vector_buffers
from .schedule import Schedule

# Writes from here on never meet reads of h, which comes first in UB.
_SECOND_SET_OF_BANKS = 64 * KIB
# Batch rows times units squared. Up to here, most of a short call's first products hide behind the first projection.
_MOST_HIDDEN_WORK = 48 * 64**2


def _units(variant: Variant, _cores: int) -> list[int]:
    hidden, tiling = variant.config.hidden, variant.tiling
    if hidden > LANES:
        raise TilingError(
            f"buffer 'matrix' in UB holds rows of up to {LANES} weights, and hidden is {hidden}: "
            f"{hidden - LANES} too many"
        )
    if tiling.tile_n or tiling.tile_k:
        raise TilingError("tile_n and tile_k shape the recurrent matmul on the cube, and there is none")
    return [variant.padded_hidden]


def _layout(team: Team) -> dict[str, int]:
    """Of the forward kernel. A band is one granule of every row of W_hh."""
    band_repeats = min(team.rows, LANES // team.units) * team.gate_columns // GRANULE_FLOATS
    return {
        "bands": divide_up(team.variant.config.hidden, GRANULE_FLOATS),
        "band_pitch": (band_repeats | 1) * LANES,
        "row_granules": team.units // GRANULE_FLOATS | 2,
    }


def _buffers(team: Team) -> Iterator[Buffer]:
    variant, rows, layout = team.variant, team.gate_columns, _layout(team)
    if variant.features.backward:
        if len(team.arithmetic.phases) > 1:
            yield planes(team, "product", "fp32", team.load_slots, 1, "of the phase before")
        yield Buffer("rawWeights", "UB", variant.config.dtype, 1, rows * team.units, "W_hh on its way in")
        yield Buffer("factors", "UB", "fp32", GATE_COUNT, LANES * 8, "a granule for each gradient of a pass, by gate")
        purpose = "W_hh, with room beside each row"
        yield Buffer("matrix", "UB", "fp32", 1, rows * 2 * LANES, purpose, least_offset=_SECOND_SET_OF_BANKS)
        return
    sums, matrix = divide_up(layout["bands"], 2) * layout["band_pitch"], rows * layout["row_granules"] + 1
    scaled = max(layout["bands"] * layout["band_pitch"], rows * team.units * variant.element_bytes // 4)
    padded = variant.config.hidden < team.units
    yield Buffer("sums", "UB", "fp32", 1, sums, "of pairs of bands", comes_first=True, cleared=False)
    yield Buffer("matrix", "UB", "fp32", 1, matrix * GRANULE_FLOATS, "W_hh", comes_first=True, cleared=padded)
    yield scaled_weights(scaled)._replace(cleared=False)


def _product_cycles(team: Team, rows: int, gates: int) -> float:
    matrix_rows, passes = gates * team.units, divide_up(rows, LANES // team.units)
    if team.variant.features.backward:
        latencies = (matrix_rows.bit_length() + 2) * COST["add_fixed_cycles"]
        return passes * (latencies + 2 * matrix_rows) + rows * 1.7 * matrix_rows
    bands = _layout(team)["bands"]
    levels = (bands - 1).bit_length()
    latencies = (levels + 1) * (COST["add_fixed_cycles"] + 2)
    written = sum(divide_up(bands, 2**level) for level in range(levels + 1))  # an odd band is copied on
    working = passes * latencies + rows * (written + 1) * matrix_rows / GRANULE_FLOATS
    issuing = (rows * (bands + gates) + passes * bands) * (COST["issue_cycles"] + 3 * COST["operand_cycles"])
    working += (passes - 1) * COST["block_reduce_fixed_cycles"] * (levels % 2 == 0)
    return max(working, issuing) + COST["block_reduce_fixed_cycles"]


def _first_product(team: Team, batch: int) -> bool:
    """The cube adds in another order, so this is only for kernels in which that can never show.

    An fp32 state must give the same bits however time is cut into calls. Where rows differ in length, the teams of a
    call decide which step is a job's first. And only a one-way GRU with one phase is called step by step and gains.
    """
    variant, features = team.variant, team.variant.features
    if variant.state_dtype == "fp32" or features.backward or features.packed or features.lengths:
        return False
    gains = variant.config.direction == "forward" and len(team.arithmetic.phases) == 1
    return gains and batch * team.units**2 > _MOST_HIDDEN_WORK


def _areas(team: Team, _cube: CubeTiling) -> Iterator[Area]:
    if team.first_product:
        yield Area("FirstProducts", "block", "fp32", 2, team.job_rows * team.gate_columns, "W_hh h0, for jobs in turn")


@remembered
def _cleared_bytes(team: Team) -> int:
    return sum(buffer.size for buffer in (*vector_buffers(team), *_buffers(team)) if buffer.cleared)


def _pace(team: Team, _cube: CubeTiling, split: RowSplit) -> cost.Pace:
    gates = sum(cost.work_ns(team, work, split.rows) for work in work_of(team.variant))
    variant, phases = team.variant, team.arithmetic.phases
    products = [_product_cycles(team, split.rows, phase.gates) * cycle_ns(team) for phase in phases]
    row_bytes, readers = variant.config.hidden * variant.element_bytes, 2 * split.teams / variant.config.directions
    # The cores start at different gates, which shortens the queue of the slowest.
    weights = Copy("gm_to_ub", GATE_COUNT * variant.config.hidden, row_bytes, row_bytes, 0.75 * readers, GATE_COUNT)
    start, head = cost.vector_start_ns(team, weights, _cleared_bytes(team)), products[0]
    if team.first_product:  # the first step has no product, and the first chunk queues behind W_hh
        hidden = variant.config.hidden
        start, head = start - head, head - weights_ns(team, split, GATE_COUNT * hidden, hidden, hidden)
    return cost.Pace(sum(products) + gates, start, head=head)


SCHEDULE = Schedule(
    needs=Needs("vector", cube_product=False),
    summary="each vector core keeps all of W_hh in UB, and runs a few batch rows on its own",
    units=_units,
    halves=(1,),
    has_wavefront=True,
    forward_wavefront_only=True,
    buffers=_buffers,
    areas=_areas,
    pace=_pace,
    first_product=_first_product,
    constants=_layout,
)
