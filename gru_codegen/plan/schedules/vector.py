"""The `vector` schedule: W_hh in UB, and no other core in the time loop."""

from collections.abc import Iterator

from ...chip.arch import KIB
from ...errors import TilingError
from ...recurrence.work import work_of
from ...spec.gates import GATE_COUNT
from ...spec.variant import Variant
from .. import cost
from ..copy_cost import COST, cycle_ns
from ..layout import LANES, Buffer, CubeTiling, divide_up
from ..matmul_cost import weights_ns
from ..team import Needs, RowSplit, Team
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


def _buffers(team: Team) -> Iterator[Buffer]:
    rows, dtype = team.gate_columns, team.variant.config.dtype
    yield Buffer("rawWeights", "UB", dtype, 1, rows * team.units, "W_hh on its way in")
    if team.variant.features.backward:
        yield Buffer("factors", "UB", "fp32", GATE_COUNT, LANES * 8, "a granule for each gradient of a pass, by gate")
    else:
        yield Buffer("sums", "UB", "fp32", 1, rows * 8, "8 sums for each row of W_hh")
    purpose = "W_hh, with room beside each row"
    yield Buffer("matrix", "UB", "fp32", 1, rows * 2 * LANES, purpose, least_offset=_SECOND_SET_OF_BANKS)


def _pace(team: Team, _cube: CubeTiling, split: RowSplit) -> cost.Pace:
    matrix_rows, passes = team.gate_columns, divide_up(split.rows, LANES // team.units)
    if team.variant.features.backward:
        cycles = passes * ((matrix_rows.bit_length() + 2) * COST["add_fixed_cycles"] + 2 * matrix_rows)
        cycles += split.rows * 1.7 * matrix_rows
    else:
        # Every second pass finds h in the same banks as W_hh.
        cycles = passes * (2 * matrix_rows + COST["mul_fixed_cycles"] + COST["block_reduce_fixed_cycles"])
        cycles += passes // 2 * matrix_rows + split.rows * matrix_rows / 8 + COST["block_reduce_fixed_cycles"]
    step = cycles * cycle_ns(team) + sum(cost.work_ns(team, work, split.rows) for work in work_of(team.variant))
    start = 2 * weights_ns(team, split, matrix_rows, team.units, team.units)
    return cost.Pace(step, start)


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
)
