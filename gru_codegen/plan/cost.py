"""Estimates of a plan's time, in ns, for ranking plans before any is built.

They use the timing model's constants, but they are formulas. `profile` times the instructions themselves.
"""

from functools import lru_cache
from math import gcd
from typing import NamedTuple

from ..chip.arch import ARCH
from ..chip.socs import SOCS
from ..chip.timing import constant_values
from ..recurrence import Work
from ..spec.gates import GATE_COUNT
from .gradient_tiles import STAGES, GradientTiles, launched_teams
from .layout import FRACTAL, LANES, CubeTiling, Tile, divide_up, round_up
from .team import RowSplit, Team

COST = constant_values()
# A plan serves every sequence length, and is chosen for this one.
TYPICAL_STEPS = 64
# The mean wait between two dependent vector instructions.
STAGE_CYCLES = (COST["add_fixed_cycles"] + COST["exp_fixed_cycles"]) / 2 + 4
# Many tilings of a team share most of their estimate.
remembered = lru_cache(maxsize=1024)
_PARTIAL_LINE_RATES = {"ub_to_gm": "line_from_ub", "fixpipe": "line_from_fixpipe"}


class Pace(NamedTuple):
    """What a schedule makes of one layer's recurrence, with no projection in its way."""

    step: float
    start: float
    """To load W_hh."""
    cube_busy: float = 0
    """How long a step holds the cube core."""


def cycle_ns(team: Team) -> float:
    return 1000 / SOCS[team.variant.config.soc].clock_mhz


def work_ns(team: Team, work: Work, rows: int) -> float:
    return (work.stages * STAGE_CYCLES + work.cycles * divide_up(rows * team.width, LANES)) * cycle_ns(team)


class Copy(NamedTuple):
    """Rows in GM, and how they travel."""

    path: str
    rows: float
    row_bytes: int
    pitch: int = 0
    """Bytes, or 0 if each row starts a line."""
    readers: float = 1
    calls: int = 1

    @property
    def lines(self) -> tuple[float, float]:
        """How many the rows use wholly, and how many in part."""
        line = ARCH.gm_line
        if self.pitch == self.row_bytes and self.row_bytes % ARCH.granule == 0:
            return self.rows * self.row_bytes // line, self.calls * (self.rows * self.row_bytes % line > 0)
        step = gcd(self.pitch, self.row_bytes, line) if self.pitch else line
        if step < line:  # the mean over the places in a line where a row may start
            touched, whole = 1 + (self.row_bytes - step) / line, max(self.row_bytes + step - line, 0) / line
        else:
            touched, whole = divide_up(self.row_bytes, line), self.row_bytes // line
        return self.rows * whole, self.rows * (touched - whole)

    def ns(self, team: Team, cores: int = 1) -> float:
        """How long it holds its pipe, while `cores` cube cores do the like."""
        whole, partial = self.lines
        partial_rate = COST[f"{_PARTIAL_LINE_RATES.get(self.path, 'line_read')}_bytes_per_cycle"] / cycle_ns(team)
        moving = ARCH.gm_line * (whole / COST[f"{self.path}_bytes_per_ns"] + partial / partial_rate)
        requested = max(self.rows * self.row_bytes, (whole + partial) * COST["same_address_row_bytes"])
        sharing = requested * self.readers / COST["same_address_bytes_per_ns"]
        l2 = ARCH.gm_line * (whole + partial) * cores / COST["l2_cube_bytes_per_ns"]
        return max(self.calls * COST["copy_interval_ns"], moving, sharing, l2)


class Slab(NamedTuple):
    """What one slab of a matmul keeps each pipe of a cube core busy for."""

    load: float
    load_latency: float
    to_l0a: float
    to_l0b: float
    multiply: float
    leaves: int

    def period(self, team: Team, stages: int) -> float:
        """The time from one slab to the next in a long run: the slowest pipe, or a slot's round trip."""
        move, cycle = self.to_l0a + self.to_l0b, cycle_ns(team)
        moved = move + self.leaves * COST["l1_latency_cycles"] * cycle
        l0_trip = moved + self.multiply + self.leaves * COST["mmad_fixed_cycles"] * cycle
        on_chip = max(move, self.multiply, l0_trip / 2)
        held = moved / self.leaves + on_chip * (self.leaves - 1) / self.leaves
        return max(self.load, on_chip, (self.load + self.load_latency + held) / stages)

    def latency(self) -> float:
        move = self.to_l0a + self.to_l0b
        return self.load + self.load_latency + max(move, self.multiply) + min(move, self.multiply) / self.leaves


def slab_of(team: Team, m: int, n: int, depth: int, leaf: int, load: float, load_latency: float) -> Slab:
    element, cycle, m = team.variant.element_bytes, cycle_ns(team), round_up(m, FRACTAL)
    per_fractal = COST["mmad_fp32_cycles" if element == 4 else "mmad_16bit_cycles"]
    leaves = divide_up(depth, leaf)
    small = leaves * COST["mmad_fixed_cycles"] * (m * n < 10 * FRACTAL**2)
    return Slab(
        load,
        load_latency,
        m * depth * element / COST["l1_to_l0a_bytes_per_cycle"] * cycle,
        n * depth * element / COST["l1_to_l0b_bytes_per_cycle"] * cycle,
        (m * n * depth / FRACTAL**3 * per_fractal + small) * cycle,
        leaves,
    )


def busy_cores(team: Team, split: RowSplit) -> int:
    return split.teams * team.least_cores


@remembered
def weights_ns(team: Team, split: RowSplit, n: int, depth: int, whole_depth: int) -> float:
    """A cube core's load of a slab of weights. All teams of a direction read the same."""
    variant, element = team.variant, team.variant.element_bytes
    readers = divide_up(split.teams, variant.config.directions)
    if variant.features.backward:
        copy = Copy("nd2nz", depth, n * element, variant.config.hidden * element, readers)
    else:
        copy = Copy("nd2nz", n, min(depth, whole_depth) * element, whole_depth * element, readers)
    return copy.ns(team, busy_cores(team, split))


def store_ns(team: Team, m: int, n: int, pitch: int) -> float:
    return max(COST["fixpipe_min_ns"], Copy("fixpipe", m, 4 * n, 4 * pitch).ns(team))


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
def _projection_ns(
    team: Team, chunk: Tile, split: RowSplit, steps: int, layer: int, stages: int, *, two_sums: bool
) -> tuple[int, int, float, float]:
    """A chunk's tiles, the slabs of each, the mean time of a slab, and the part of their start that nothing hides."""
    variant, element = team.variant, team.variant.element_bytes
    job_rows, backward = team.shares * split.rows, variant.features.backward
    columns, width = (team.units, team.product.k) if backward else (team.gate_columns, variant.input_widths[layer])
    tiles, per_tile = divide_up(columns, chunk.n), divide_up(width, chunk.depth)
    m, n, depth = steps * job_rows, columns // tiles, min(chunk.depth, width)
    calls = min(steps, job_rows) if split.teams > 1 or variant.config.batch_first else 1
    # Slices start at different depths, which shortens the queue of the slowest.
    readers = team.slices - (team.slices - 1) * (1 - 1 / per_tile) * 0.45
    inputs = Copy("nd2nz", m, depth * element, width * element, readers, calls).ns(team, busy_cores(team, split))
    weights, latency = weights_ns(team, split, n, depth, width), COST["nd2nz_latency_ns"]
    slab = slab_of(team, m, n, depth, chunk.k, inputs + weights, latency + COST["l2_miss_latency_ns"])
    period = slab.period(team, stages) * width / per_tile / depth  # the last slab of a tile may be shallow
    store = store_ns(team, m, n, columns)
    period = max(period, store / per_tile) if two_sums else period + max(store - period + slab.multiply, 0) / per_tile
    return tiles * (variant.terms if layer else 1), per_tile, period, max(slab.latency() - period, 0) / 2


def has_two_sums(cube: CubeTiling, tile: Tile) -> bool:
    """Whether L0C has room for one tile to leave while the next grows."""
    sums = [each.m * each.n for each in cube.tiles]
    return 4 * (2 * max(sums) if cube.shared_sums else sum(sums) + tile.m * tile.n) <= ARCH.capacity["L0C"]


@remembered
def _gradient_tiles_ns(team: Team, split: RowSplit, width: int) -> float:
    """A step's share of dx and dW, which all cores compute once the recurrence is done."""
    variant, tile = team.variant, GradientTiles(team.variant).inputs
    load = Copy("nd2nz", tile.m + tile.depth, ARCH.gm_line).ns(team, variant.config.cores)
    period = slab_of(team, tile.m, tile.n, tile.depth, tile.k, load, COST["nd2nz_latency_ns"]).period(team, STAGES)
    products = split.teams * team.shares * split.rows * variant.padded_gates * (2 * width + variant.padded_hidden)
    return period * products / (tile.m * tile.n * tile.depth * variant.config.cores)


def _layer_ns(team: Team, cube: CubeTiling, split: RowSplit, layer: int, pace: Pace, steps: int) -> tuple[float, float]:
    """A layer's mean time per step with its projection, and the time of what must come before its first step."""
    step, tile = pace.step, cube.projection
    if not tile:
        return step, 0
    chunk, two_sums = min(team.chunk_steps(tile.m, split.rows), steps), has_two_sums(cube, tile)
    tiles, slabs, period, lead = _projection_ns(team, tile, split, chunk, layer, cube.stages, two_sums=two_sums)
    together = slabs if cube.shared_sums else 1
    pieces, period = tiles * slabs / together / chunk, period * together
    first_chunk = pieces * period * chunk
    if team.needs.cube_product:
        # Pieces follow a step in whole numbers, and the next product queues behind them.
        whole, extra = divmod(pieces, 1)
        fewer = max(step, pace.cube_busy + lead + whole * period) if whole else step
        loaded = (1 - extra) * fewer + extra * max(step, pace.cube_busy + lead + (whole + 1) * period)
    else:
        # A slot's round trip may last two chunks.
        trip = first_chunk + lead + 2 * COST["cross_core_hop_ns"] + COST["fixpipe_visible_ns"]
        loaded = max(step, pieces * period, trip / chunk)
    return (loaded if chunk < steps else step), first_chunk


def round_ns(team: Team, cube: CubeTiling, split: RowSplit, pace: Pace, steps: int) -> float:
    """The time of one round of jobs through all layers, with the projection."""
    variant, layers = team.variant, team.variant.config.layers
    pace = pace._replace(step=max(pace.step, team.turns * shared_line_ns(team, split)))
    first, *upper = (_layer_ns(team, cube, split, layer, pace, steps) for layer in range(min(layers, 2)))
    steady, starts = zip(first, *upper * (layers - 1), strict=True)
    if team.wavefront and cube.projection:
        lag = 2 * team.chunk_steps(cube.projection.m, split.rows) + (1 if team.needs.cube_product else 3)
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
