"""Estimates of a plan's time, in ns, for ranking plans before any is built.

They use the timing model's constants, but they are formulas. `profile` times the instructions themselves.
"""

from typing import NamedTuple

from ..chip.arch import ARCH
from ..recurrence import Work
from ..spec.gates import GATE_COUNT
from .bundle_cost import bundles_ns
from .bundles import bundles_of
from .copy_cost import COST, Copy, cycle_ns, remembered
from .joint import most_joint_tokens, rough_joint_ns
from .layout import FRACTAL, LANES, CubeTiling, divide_up, round_up
from .matmul import projection_of
from .matmul_cost import has_two_sums, projection_effort, slab_of, weights_ns
from .step_cost import Chain, mean_step_ns, to_vectors_ns
from .team import RowSplit, Team

# A plan serves every sequence length, and is chosen for this one.
TYPICAL_STEPS = 64
_LONGER = 8
# The mean wait between two dependent vector instructions.
STAGE_CYCLES = (COST["add_fixed_cycles"] + COST["exp_fixed_cycles"]) / 2 + 4
# From a Fixpipe's end until its result is in UB, and from a job's last step until y and hn are in GM.
_LAST_STORES_NS = 3 * COST["ub_to_gm_latency_ns"]


class Pace(NamedTuple):
    """What a schedule makes of one layer's recurrence, with no projection in its way."""

    step: float
    start: float
    """To load W_hh."""
    cube_busy: float = 0
    """How long a step holds the cube core."""
    head: float = 0
    """How much of a job's first step does not wait for the projection."""
    chain: Chain | None = None
    """If the cube multiplies by W_hh."""


def work_ns(team: Team, work: Work, rows: int) -> float:
    return (work.stages * STAGE_CYCLES + work.cycles * divide_up(rows * team.width, LANES)) * cycle_ns(team)


def vector_start_ns(team: Team, weights: Copy, cleared: int = ARCH.capacity["UB"]) -> float:
    """For a schedule that multiplies in UB: to clear so many bytes of UB, and then to load and widen W_hh."""
    repeats = (cleared + weights.rows * weights.row_bytes * 4 / team.variant.element_bytes) / (4 * LANES)
    return repeats * cycle_ns(team) + COST["gm_to_ub_latency_ns"] + COST["l2_miss_latency_ns"] + weights.ns(team)


@remembered
def shared_line_ns(team: Team, split: RowSplit) -> float:
    """How long the cores take to write their turns of a line of y or the tape."""
    variant = team.variant
    piece = min(team.width, variant.config.hidden) * variant.element_bytes
    across = divide_up(variant.config.hidden, team.width)
    if variant.features.backward:
        return 0  # each core has lines of its own
    if variant.config.batch_first:
        cores = across
    else:
        cores, piece = across * split.teams * team.shares // team.turns, piece * (split.rows if across == 1 else 1)
    turns = min(cores, ARCH.gm_line // piece)
    return (turns - 1) * COST["line_write_turn_cycles"] * cycle_ns(team) + COST["ub_to_gm_latency_ns"]


class _Layer(NamedTuple):
    step: float
    """The mean, with the projection."""
    first_chunk: float = 0
    """From its input in GM to its first step's in UB."""
    weights: float = 0
    """To load what stays of W_ih."""


def _layer(team: Team, cube: CubeTiling, split: RowSplit, layer: int, pace: Pace, steps: int) -> _Layer:
    step, tile = pace.step, cube.projection
    if not tile:
        return _Layer(step)
    chunk, two_sums = min(max(team.chunk_steps(tile.rows, split.rows), 1), steps), has_two_sums(cube, tile)
    effort = projection_effort(team, tile, split, chunk, layer, cube.stages, two_sums=two_sums)
    first_chunk = effort.lead + effort.busy + effort.store * two_sums + _into_ub_ns()
    if pace.chain:
        loaded = max(step, mean_step_ns(pace.chain, effort, chunk))
    else:
        # A slot's round trip may last two chunks.
        tick = team.chunk_clock * (COST["barrier_ns"] + effort.lead / 2)
        trip = _handover_ns(team) + first_chunk if team.chunk_clock else COST["cross_core_hop_ns"] + first_chunk
        ahead = chunk if team.needs.exchange else max(chunk - 1, 1)
        loaded = max(
            step, (effort.busy + tick) / chunk, (step * (2 * chunk - ahead) + max(trip, ahead * step)) / 2 / chunk
        )
    matmul = projection_of(team, tile)
    depth = matmul.depths[min(layer, len(matmul.depths) - 1)]
    weights = weights_ns(team, split, matmul.columns, min(tile.kept, depth), depth) if tile.kept else 0
    return _Layer(loaded if chunk < steps else step, first_chunk, weights)


def _handover_ns(team: Team) -> float:
    """From a step's last instruction until the cube cores of the next layer may load its output."""
    meets = team.wavefront or team.slices > 1 or team.variant.config.directions > 1
    return _LAST_STORES_NS + COST["cross_core_hop_ns"] + COST["barrier_ns"] * meets


def round_ns(team: Team, cube: CubeTiling, split: RowSplit, pace: Pace, steps: int, *, joint: bool = False) -> float:
    """The time of one round of jobs through all layers, with the projection. A `joint` bundle does not count."""
    variant, above = team.variant, team.variant.config.layers - 1
    pace = pace._replace(step=max(pace.step, team.turns * shared_line_ns(team, split)))
    if team.needs.cube_product and not variant.features.backward:
        # The first product takes h0 from memory, and travels with the first chunk.
        pace = pace._replace(head=_into_ub_ns() + COST["cross_core_hop_ns"] + COST["barrier_ns"] * (team.slices > 1))
    first = _layer(team, cube, split, 0, pace, steps)
    upper = _layer(team, cube, split, 1, pace, steps) if above else first
    # A cube core loads both weights itself. A vector core loads W_hh while it waits for the first chunk.
    begin = sum if team.needs.cube_product else max
    total = begin((first.weights + first.first_chunk - pace.head, pace.start)) + _LAST_STORES_NS
    restart, steady = _handover_ns(team) + upper.first_chunk - pace.head, max(first.step, upper.step)
    if not (team.wavefront and cube.projection):
        total += steps * first.step + above * (steps * upper.step + max(restart, pace.start))
    elif team.chunk_clock:
        chunk = min(team.chunk_steps(cube.projection.m, split.rows), divide_up(steps, 2))
        lag = max(min(2 * chunk, steps) * steady, chunk * pace.step + restart)
        total += steps * steady + above * lag
    else:
        lag = 2 * team.chunk_steps(cube.projection.m, split.rows) + (1 if team.needs.cube_product else 3)
        total += steps * steady + above * (min(lag, steps + 1) * steady + upper.first_chunk - _into_ub_ns())
    if variant.features.backward and not joint:
        total += bundles_ns(team, cube, split, steps, steady, pace.cube_busy)
    return float(total)


def team_launch_ns(team: Team) -> float:
    """What one more team for each layer adds to the launch."""
    return COST["launch_per_core_ns"] * ARCH.vector_cores * team.least_cores


def call_ns(team: Team, cube: CubeTiling, split: RowSplit, pace: Pace, steps: int) -> float:
    whole = split.rounds * round_ns(team, cube, split, pace, steps)
    if team.variant.features.backward and not team.wavefront:
        # A joint bundle counts only where it would serve much longer calls too.
        tokens = steps * split.rounds * split.teams * team.shares * split.rows // team.variant.config.directions
        if _LONGER * tokens <= most_joint_tokens(bundles_of(team, cube)):
            rings, joint = (round_ns(team, cube, split, pace, _LONGER * steps, joint=each) for each in (False, True))
            if split.rounds * (rings - joint) > rough_joint_ns(team, _LONGER * tokens):
                recurrence = split.rounds * round_ns(team, cube, split, pace, steps, joint=True)
                whole = min(whole, recurrence + rough_joint_ns(team, tokens))
    return whole + split.teams * team_launch_ns(team)


def least_step_ns(team: Team, split: RowSplit) -> float:
    """No tiling of the team can be faster than its arithmetic."""
    variant, rows = team.variant, team.shares * split.rows
    if team.needs.cube_product:
        m = team.halves * round_up(rows // team.halves * variant.terms, FRACTAL)
        product = slab_of(team, m, team.product.n, team.product.k, team.product.k, 0, 0)
        step = max(product.multiply, team.halves * product.to_l0b)
        if not variant.features.backward:
            step += product.multiply * rows / m * min(variant.input_widths) / team.product.k
    else:
        step = 2 * split.rows * GATE_COUNT * team.width * variant.config.hidden / LANES * cycle_ns(team)
    return split.rounds * step * variant.config.layers / team.layers_abreast


def _into_ub_ns() -> float:
    return to_vectors_ns() + COST["gm_to_ub_latency_ns"]
