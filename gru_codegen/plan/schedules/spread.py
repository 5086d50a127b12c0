"""The `spread` schedule: slices of W_hh over many vector cores, which exchange the state once in each step."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from ...chip.arch import ARCH, KIB
from ...errors import TilingError
from ...recurrence.work import work_of
from ...spec.gates import GATE_COUNT
from ...spec.variant import Variant
from .. import cost
from ..copy_cost import COST, Copy, cycle_ns, remembered
from ..cost import STAGE_CYCLES
from ..layout import FRACTAL, GRANULE_FLOATS, LANES, Area, Buffer, CubeTiling, divide_up, round_up
from ..memory import place
from ..team import Needs, RowSplit, Team
from ..vector_buffers import planes, scaled_weights, vector_buffers
from .schedule import Schedule

# Beyond this, a row of W_hh is too long for a vector instruction's stride.
_MAX_HIDDEN = 1920
_MAX_WIDTH = 128
_PASS_BYTES = 34 * KIB


@dataclass(frozen=True)
class _Layout:
    """In floats. An item is one gate of one batch row, and a band is one repeat's columns of W_hh."""

    bands: int
    row_pitch: int
    """Of W_hh: an even number of repeats, so that a band stays in one half of the banks."""
    whole_pitch: int
    piece_pitch: int
    """Of a core's piece in GM: whole lines, which no other core writes."""
    pass_items: int
    pass_slots: int
    band_pitch: int
    """Of an item's products. If they are added up, an odd number of repeats: neighbours start in opposite halves."""
    summed_bands: int
    """That are each reduced before they are added up: all of them, or only their sum."""
    sums_pitch: int


@remembered
def _layout(team: Team) -> _Layout:
    roomy = _layout_with(team, divide_up(team.variant.config.hidden, LANES))
    try:
        place([*vector_buffers(team), *_buffers_of(team, roomy)])
    except TilingError:
        return _layout_with(team, 1)
    return roomy


def _layout_with(team: Team, summed_bands: int) -> _Layout:
    hidden, items = team.variant.config.hidden, GATE_COUNT * team.rows
    bands, band_pitch = divide_up(hidden, LANES), (team.width | (summed_bands == 1)) * LANES
    item_bytes = 4 * bands * band_pitch
    per_pass = items if items * item_bytes <= 2 * _PASS_BYTES and team.rows == 1 else max(_PASS_BYTES // item_bytes, 1)
    return _Layout(
        bands=bands,
        row_pitch=round_up(hidden, 2 * LANES),
        whole_pitch=round_up(team.slices * team.units, 2 * LANES),
        piece_pitch=round_up(team.sent_parts * team.rows * team.width, ARCH.gm_line // 4),
        pass_items=min(per_pass, items),
        pass_slots=1 if per_pass >= items else 2,
        band_pitch=band_pitch,
        summed_bands=summed_bands,
        sums_pitch=team.rows * team.width * GRANULE_FLOATS,
    )


def _units(variant: Variant, cores: int) -> list[int]:
    hidden, tiling = variant.config.hidden, variant.tiling
    if tiling.tile_n or tiling.tile_k:
        raise TilingError("tile_n and tile_k shape the recurrent matmul on the cube, and there is none")
    if hidden > _MAX_HIDDEN:
        raise TilingError(f"a vector core multiplies rows of up to {_MAX_HIDDEN} weights, and hidden is {hidden}")
    # Each vector core has whole granules of the data, so two cores never write the same one.
    grain = max(ARCH.vector_cores * ARCH.granule // variant.element_bytes, FRACTAL)
    if tiling.units:
        if tiling.units % grain:
            raise TilingError(f"units must be a multiple of {grain} in {variant.config.dtype}, got {tiling.units}")
        widths = [min(tiling.units, round_up(hidden, grain))]
    else:
        widths = sorted({round_up(divide_up(hidden, slices), grain) for slices in range(1, cores + 1)})
    if (slices := divide_up(hidden, widths[0])) > cores:
        raise TilingError(f"units={widths[0]} cuts {hidden} hidden units into {slices} slices for {cores} cores")
    return widths[:1] + [units for units in widths[1:] if units <= ARCH.vector_cores * _MAX_WIDTH]


def _buffers_of(team: Team, layout: _Layout) -> Iterator[Buffer]:
    variant, matrix_rows = team.variant, GATE_COUNT * team.width
    if team.rows * team.width > 255 * GRANULE_FLOATS:
        raise TilingError(f"{team.rows} rows of {team.width} units are more than one instruction can sum")
    if variant.features.backward:
        yield planes(team, "product", "fp32", team.load_slots, GATE_COUNT, "each gate's gradient times its W_hh")
        raw = round_up(variant.config.hidden, GRANULE_FLOATS) * team.width * (4 + variant.element_bytes) // 4
    else:
        raw = matrix_rows * layout.row_pitch * (variant.element_bytes < 4) // 2
    whole = team.rows * team.sent_parts * layout.whole_pitch
    yield Buffer("whole", "UB", "fp32", 1, whole, "every core's pieces, joined", right_operand=True)
    sums = GATE_COUNT * layout.summed_bands * layout.sums_pitch
    yield Buffer("sums", "UB", "fp32", 1, sums, "8 sums for each unit, by gate and band")
    yield Buffer("matrix", "UB", "fp32", 1, matrix_rows * layout.row_pitch, "this core's slice of W_hh")
    scaled = max(layout.pass_slots * layout.pass_items * layout.bands * layout.band_pitch, raw)
    yield scaled_weights(scaled)


def _areas(team: Team, _cube: CubeTiling) -> Iterator[Area]:
    pieces = team.slices * ARCH.vector_cores * _layout(team).piece_pitch
    yield Area("Pieces", "team", "fp32", 2, pieces, "what the vector cores exchange in a step")


def _pace(team: Team, _cube: CubeTiling, split: RowSplit) -> cost.Pace:
    layout, cores, backward = _layout(team), team.slices * ARCH.vector_cores, team.variant.features.backward
    items, levels = GATE_COUNT * split.rows, (layout.bands - 1).bit_length()
    phases, late = len(team.arithmetic.phases), layout.summed_bands > 1
    counts, at_once = (
        [phase.gates * split.rows for phase in team.arithmetic.phases],
        layout.pass_slots * layout.pass_items,
    )
    passes = sum(divide_up(count, layout.pass_items) if count > at_once else 1 for count in counts)
    # Adding in place takes two cycles a repeat.
    adding = 2 * (layout.bands - 1) / (GRANULE_FLOATS if late else 1)
    cycles = items * team.width * (layout.bands + adding + layout.summed_bands + 1 / GRANULE_FLOATS)
    cycles += phases * 2 * COST["block_reduce_fixed_cycles"]
    cycles += (passes + levels * (phases if late else passes) + 2 * backward) * STAGE_CYCLES
    vectors = max(team.sent_parts, phases) * split.rows
    gather = Copy("gm_to_ub", vectors * cores, 4 * team.width, readers=cores, calls=vectors).ns(team)
    meeting = COST["barrier_ns" if team.step_barrier else "cross_core_hop_ns"]
    exchange = team.sent_parts * COST["copy_interval_ns"] + COST["ub_to_gm_latency_ns"] + meeting
    on_chain, beside = (cost.work_ns(team, work, split.rows) for work in work_of(team.variant))
    waiting = max(exchange, beside + COST["gm_to_ub_latency_ns"])
    step = waiting + (phases - 1) * exchange + gather + phases * COST["gm_to_ub_latency_ns"]
    step += cycles * cycle_ns(team) + on_chain
    config = team.variant.config
    row_bytes, readers = config.hidden * team.variant.element_bytes, divide_up(split.teams, config.directions)
    weights = Copy("gm_to_ub", GATE_COUNT * team.width, row_bytes, row_bytes, readers, GATE_COUNT)
    turning = backward * GATE_COUNT * team.width * config.hidden / GRANULE_FLOATS * cycle_ns(team)
    return cost.Pace(step, cost.vector_start_ns(team, weights) + turning, head=waiting)


SCHEDULE = Schedule(
    needs=Needs("spread", cube_product=False, vector_slices=True),
    summary="each vector core keeps a slice of W_hh in UB, and all of them meet once per step",
    units=_units,
    halves=(1,),
    has_wavefront=True,
    buffers=lambda team: _buffers_of(team, _layout(team)),
    areas=_areas,
    pace=_pace,
    backward_may_not_fit=True,
    constants=lambda team: asdict(_layout(team)),
)
