"""The `vector` schedule: W_hh in UB, and no other core in the time loop."""

from collections.abc import Iterator

from ...chip.arch import KIB
from ...errors import TilingError
from ...recurrence.work import work_of
from ...spec.gates import GATE_COUNT
from ...spec.variant import Variant
from .. import cost
from ..copy_cost import COST, Copy, cycle_ns
from ..layout import GRANULE_FLOATS, LANES, Buffer, CubeTiling, divide_up
from ..team import Needs, RowSplit, Team
from ..vector_buffers import planes, scaled_weights
from .schedule import Schedule

# Writes from here on never meet reads of h, which comes first in UB.
_SECOND_SET_OF_BANKS = 64 * KIB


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
    yield Buffer("sums", "UB", "fp32", 1, sums, "of pairs of bands", comes_first=True)
    yield Buffer("matrix", "UB", "fp32", 1, matrix * GRANULE_FLOATS, "W_hh", comes_first=True)
    yield scaled_weights(max(layout["bands"] * layout["band_pitch"], rows * team.units * variant.element_bytes // 4))


def _product_cycles(team: Team, rows: int, gates: int) -> float:
    matrix_rows, passes = gates * team.units, divide_up(rows, LANES // team.units)
    if team.variant.features.backward:
        latencies = (matrix_rows.bit_length() + 2) * COST["add_fixed_cycles"]
        return passes * (latencies + 2 * matrix_rows) + rows * 1.7 * matrix_rows
    bands = _layout(team)["bands"]
    latencies = ((bands - 1).bit_length() + 1) * (COST["add_fixed_cycles"] + 2)
    working = passes * latencies + rows * 2 * bands * matrix_rows / GRANULE_FLOATS
    issuing = (rows * (bands + gates) + passes * bands) * (COST["issue_cycles"] + 3 * COST["operand_cycles"])
    working += (passes - 1) * COST["block_reduce_fixed_cycles"] * ((bands - 1).bit_length() % 2 == 0)
    return max(working, issuing) + COST["block_reduce_fixed_cycles"]


def _pace(team: Team, _cube: CubeTiling, split: RowSplit) -> cost.Pace:
    gates = sum(cost.work_ns(team, work, split.rows) for work in work_of(team.variant))
    variant, phases = team.variant, team.arithmetic.phases
    products = [_product_cycles(team, split.rows, phase.gates) * cycle_ns(team) for phase in phases]
    row_bytes, readers = variant.config.hidden * variant.element_bytes, 2 * split.teams / variant.config.directions
    # The cores start at different gates, which shortens the queue of the slowest.
    weights = Copy("gm_to_ub", GATE_COUNT * variant.config.hidden, row_bytes, row_bytes, 0.75 * readers, GATE_COUNT)
    return cost.Pace(sum(products) + gates, cost.vector_start_ns(team, weights), head=products[0])


SCHEDULE = Schedule(
    needs=Needs("vector", cube_product=False),
    summary="each vector core keeps all of W_hh in UB, and runs a few batch rows on its own",
    units=_units,
    halves=(1,),
    has_wavefront=True,
    forward_wavefront_only=True,
    buffers=_buffers,
    areas=lambda _team, _cube: (),
    pace=_pace,
    constants=_layout,
)
