"""Estimates of a plan's time, in ns, for ranking plans before any is built.

They use the timing model's constants, but they are formulas. `profile` times the instructions themselves.
"""

from typing import NamedTuple

from ..chip.arch import ARCH
from ..recurrence import Work
from ..spec.gates import GATE_COUNT
from .copy_cost import COST, Copy, cycle_ns, remembered
from .gradient_tiles import STAGES, GradientTiles, launched_teams
from .layout import FRACTAL, LANES, CubeTiling, divide_up, round_up
from .matmul_cost import Effort, has_two_sums, projection_effort, slab_of
from .team import RowSplit, Team

# A plan serves every sequence length, and is chosen for this one.
TYPICAL_STEPS = 64
# The mean wait between two dependent vector instructions.
STAGE_CYCLES = (COST["add_fixed_cycles"] + COST["exp_fixed_cycles"]) / 2 + 4


class Pace(NamedTuple):
    """What a schedule makes of one layer's recurrence, with no projection in its way."""

    step: float
    start: float
    """To load W_hh."""
    cube_busy: float = 0
    """How long a step holds the cube core."""
    traffic: float = 0
    """And how long it holds L2."""


def work_ns(team: Team, work: Work, rows: int) -> float:
    return (work.stages * STAGE_CYCLES + work.cycles * divide_up(rows * team.width, LANES)) * cycle_ns(team)


@remembered
def shared_line_ns(team: Team, split: RowSplit) -> float:
    """How long the cores take to write their turns of a line of y, the tape or the gate gradients."""
    variant = team.variant
    piece = min(team.width, variant.config.hidden) * variant.element_bytes
    across = divide_up(variant.config.hidden, team.width)
    if variant.config.batch_first or variant.features.backward:
        cores = across
    else:
        cores, piece = across * split.teams * team.shares // team.turns, piece * (split.rows if across == 1 else 1)
    turns = min(cores, ARCH.gm_line // piece)
    return (turns - 1) * COST["line_write_turn_cycles"] * cycle_ns(team) + COST["ub_to_gm_latency_ns"]


@remembered
def _gradient_tiles_ns(team: Team, split: RowSplit, width: int) -> float:
    """A step's share of dx and dW, which all cores compute once the recurrence is done."""
    variant, tile = team.variant, GradientTiles(team.variant).inputs
    load = Copy("nd2nz", tile.m + tile.depth, ARCH.gm_line).ns(team, variant.config.cores)
    period = slab_of(team, tile.m, tile.n, tile.depth, tile.k, load, COST["nd2nz_latency_ns"]).period(team, STAGES)
    products = split.teams * team.shares * split.rows * variant.padded_gates * (2 * width + variant.padded_hidden)
    return period * products / (tile.m * tile.n * tile.depth * variant.config.cores)


def _beside_product_ns(team: Team, cube: CubeTiling, pace: Pace, projection: Effort, steps: int) -> float:
    """The mean time of a step. Pieces of the projection follow it in whole numbers, and the next product queues."""
    slabs, together = projection.tiles * projection.per_tile, projection.per_tile if cube.shared_sums else 1
    period, barrier = projection.busy / slabs, COST["barrier_ns"] * team.step_barrier
    turns = 1 if team.wavefront or (cube.shared_sums and steps == 1) else team.halves

    def step_ns(pieces: float) -> float:
        count = pieces * together
        busy_turns = min(pieces, turns)
        deferred = min(count / max(busy_turns, 1), cube.deferred) * period
        # A deferred slab is loaded while the operand is awaited, and multiplied during the barrier.
        lead = 0 if cube.pipelined else projection.lead * (0.5 if cube.deferred else 1) - min(deferred, barrier)
        return max(pace.step + max(deferred - barrier, 0), pace.cube_busy + busy_turns * lead + count * period)

    whole, extra = divmod(slabs / together / steps, 1)
    return (1 - extra) * step_ns(whole) + extra * step_ns(whole + 1)


def _layer_ns(team: Team, cube: CubeTiling, split: RowSplit, layer: int, pace: Pace, steps: int) -> tuple[float, float]:
    """A layer's mean time per step with its projection, and the time of what must come before its first step."""
    step, tile = pace.step, cube.projection
    if not tile:
        return step, 0
    chunk, two_sums = min(team.chunk_steps(tile.m, split.rows), steps), has_two_sums(cube, tile)
    effort = projection_effort(team, tile, split, chunk, layer, cube.stages, two_sums=two_sums)
    first_chunk = effort.lead + effort.busy
    if team.needs.cube_product:
        loaded = max(_beside_product_ns(team, cube, pace, effort, chunk), pace.traffic + effort.traffic / chunk)
    else:
        # A slot's round trip may last two chunks.
        barrier = team.chunk_clock * COST["barrier_ns"]
        trip = first_chunk + 2 * COST["cross_core_hop_ns"] + COST["fixpipe_visible_ns"] + barrier
        loaded = max(step, (effort.busy + barrier) / chunk, trip / chunk)
    return (loaded if chunk < steps else step), first_chunk


def round_ns(team: Team, cube: CubeTiling, split: RowSplit, pace: Pace, steps: int) -> float:
    """The time of one round of jobs through all layers, with the projection."""
    variant, layers = team.variant, team.variant.config.layers
    pace = pace._replace(step=max(pace.step, team.turns * shared_line_ns(team, split)))
    first, *upper = (_layer_ns(team, cube, split, layer, pace, steps) for layer in range(min(layers, 2)))
    steady, starts = zip(first, *upper * (layers - 1), strict=True)
    if team.wavefront and cube.projection:
        lag = 2 * team.chunk_steps(cube.projection.m, split.rows)
        lag += 0 if team.chunk_clock else 1 if team.needs.cube_product else 3
        total = max(steady) * (steps + (layers - 1) * min(lag, steps + 1)) + pace.start + sum(starts)
    else:
        total = sum(steady) * steps + layers * pace.start + sum(starts)
    if variant.features.backward:
        total += steps * sum(_gradient_tiles_ns(team, split, width) for width in variant.input_widths)
    return float(total)


def team_launch_ns(team: Team) -> float:
    """What one more team for each layer adds to the launch."""
    return COST["launch_per_core_ns"] * ARCH.vector_cores * team.least_cores


def call_ns(team: Team, cube: CubeTiling, split: RowSplit, pace: Pace, steps: int) -> float:
    teams = launched_teams(team, split, steps * split.teams * team.shares * split.rows)
    return split.rounds * round_ns(team, cube, split, pace, steps) + teams * team_launch_ns(team)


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
