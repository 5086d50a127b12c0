"""Estimates of a cube core's matmuls, in ns."""

from typing import NamedTuple

from ..chip.arch import ARCH
from .copy_cost import COST, Copy, block_cycles, busy_cores, cycle_ns, remembered
from .layout import FRACTAL, L0_SLOTS, CubeTiling, Tile, divide_up, round_up
from .matmul import Matmul, projection_of
from .staging import has_far_rows, is_slow_to_load, staging_of
from .team import RowSplit, Team

# Fitted to modelled times. Cores start at different slabs, so a core finds all other readers ahead of it at a share of
# its slabs, and a share of them at the others. Teams read their weights in one order, but drift apart.
_CROWDED_SLABS, _USUAL_READERS, _WEIGHT_READERS = 0.4, 0.3, 0.7
# The calls, those with fields, and the operators that the templates spend on a slab, a leaf, a move, a copy and a head.
_SCALAR_WORK = {"slab": (5, 1, 150), "leaf": (6, 2, 27), "move": (1, 1, 10), "copy": (1, 1, 8), "head": (1, 1, 22)}
_SCALAR_CYCLES = {
    name: calls * COST["issue_cycles"] + fields * COST["cube_fields_cycles"] + operators * COST["cube_operator_cycles"]
    for name, (calls, fields, operators) in _SCALAR_WORK.items()
}


class Slab(NamedTuple):
    """What one slab of a matmul keeps each pipe of a cube core busy for."""

    load: float
    load_latency: float
    to_l0a: float
    to_l0b: float
    multiply: float
    scalar: float
    leaves: int

    def on_chip(self, team: Team) -> float:
        """The slowest pipe past L1, or the round trip of a slot of L0."""
        move = self.to_l0a + self.to_l0b
        waits = self.leaves * (COST["l1_latency_cycles"] + COST["mmad_fixed_cycles"]) * cycle_ns(team)
        return max(move, self.multiply, self.scalar, (move + self.multiply + waits) / L0_SLOTS)

    def loading(self, on_chip: float, stages: int) -> float:
        """The time from one load to the next in a long run: that of the pipe, or a slot's round trip."""
        held = (self.to_l0a + self.to_l0b + on_chip * (self.leaves - 1)) / self.leaves
        return max(self.load, (self.load + self.load_latency + held) / stages)


def slab_of(team: Team, m: int, n: int, depth: int, leaf: int, load: float, load_latency: float) -> Slab:
    element, cycle, m = team.variant.element_bytes, cycle_ns(team), round_up(m, FRACTAL)
    leaves, deep = divide_up(depth, leaf), divide_up(min(depth, leaf) * element, ARCH.granule)
    gaps = leaves * (COST["mmad_gap_cycles"] + COST["mmad_fixed_cycles"] * (m * n < 10 * FRACTAL**2))
    moves = min(m // FRACTAL, deep) + (min(n // FRACTAL, deep) - 1) * team.variant.features.backward
    return Slab(
        load,
        load_latency,
        m * depth * element / COST["l1_to_l0a_bytes_per_cycle"] * cycle,
        n * depth * element / COST["l1_to_l0b_bytes_per_cycle"] * cycle,
        (m * n * depth / FRACTAL**3 * block_cycles(element) + gaps) * cycle,
        (_SCALAR_CYCLES["slab"] + leaves * (_SCALAR_CYCLES["leaf"] + moves * _SCALAR_CYCLES["move"])) * cycle,
        leaves,
    )


class Effort(NamedTuple):
    """Of one whole matmul."""

    tiles: int
    across: int
    """Tiles that have the same rows."""
    per_tile: int
    """Slabs."""
    first_load: tuple[float, float]
    """How long a slab holds the loading pipe, and its latency."""
    slowest_load: float
    """On the core that has most of the other readers ahead of it."""
    later_load: tuple[float, float]
    """As first_load, if its left operand is there already."""
    reused: int
    """The slabs for which it is, in all but the first of those tiles."""
    reload: float
    """The time in L2 to load them again, if another matmul comes between two tiles."""
    issue: float
    """How long the scalar unit takes to ask for such a load."""
    first_leaf: float
    """From a slab's arrival in L1 to its first Mmad."""
    on_chip: float
    """Of one slab, from then on."""
    store: float
    """Of one tile."""
    two_sums: bool
    preload: float
    """To move its first weights to L0B early."""
    saved: float
    """By that."""
    busy: float
    """How long it occupies the cube core, amid other work."""
    traffic: float
    """How long it holds L2, while all cores do the like."""

    @property
    def lead(self) -> float:
        """From its first load to its first Mmad."""
        return sum(self.first_load) + self.first_leaf


def band_rows(tile: Tile, m: int) -> int:
    return min(m, round_up(divide_up(m, divide_up(m, tile.rows)), FRACTAL))


def effort_of(
    team: Team, split: RowSplit, matmul: Matmul, depth: int, left: Copy, m: int, stages: int, *, two_sums: bool
) -> Effort:
    """`left` brings a band of the left operand of a slab that is as deep as a slab can be."""
    tile, across, cores = matmul.tile, matmul.tiles, busy_cores(team, split)
    rows, per_tile, deepest = band_rows(tile, m), divide_up(depth, tile.depth), min(tile.depth, depth)
    bands, n = divide_up(m, rows), matmul.columns // across
    tiles, right, stores = bands * across, weights_copy(team, split, n, deepest, depth), _store_copy(team, rows, n)

    full = 0.3 + 0.7 * depth / deepest / per_tile  # a shallow last slab costs more than its part
    streamed = max(1 - tile.kept / depth, 0)
    right = right._replace(readers=1 + (right.readers - 1) * _WEIGHT_READERS)
    if tile.copied:
        right = Copy("gm_to_l1", right.rows, right.row_bytes, right.row_bytes)
    weights = (full * streamed * right.ns(team, cores), COST[f"{right.path}_latency_ns"]) if streamed else (0, 0)
    latency = COST[f"{left.path}_latency_ns"] + COST["l2_miss_latency_ns"] * (left.path == "nd2nz")
    first = full * staggered_ns(team, left, per_tile, cores) + weights[0], max(latency, weights[1])
    reused = min(tile.reused, per_tile)
    lefts = 1 - reused / per_tile * (across - 1) / across
    loads = lefts * left.traffic_ns(cores) + streamed * right.traffic_ns(cores)

    slab = slab_of(team, rows, n, depth // per_tile, tile.k, lefts * first[0] + (1 - lefts) * weights[0], first[1])
    head = round_up(max(rows - (tile.rows - tile.head), 0), FRACTAL) / round_up(rows, FRACTAL)
    second_mmads = bool(head) * slab.leaves * cycle_ns(team)
    slab = slab._replace(
        multiply=slab.multiply + second_mmads * COST["mmad_gap_cycles"],
        scalar=slab.scalar + second_mmads * _SCALAR_CYCLES["head"],
    )
    whole_band = slab.on_chip(team)
    on_chip = whole_band * (1 + round_up(m, FRACTAL) / (bands * round_up(rows, FRACTAL))) / 2  # the last may be lower
    parts = divide_up(per_tile, matmul.slabs_per_sum)  # all but the first are added, which takes twice as long
    store = max(stores.calls * COST["fixpipe_min_ns"], stores.ns(team)) * (2 * parts - 1)
    # A head leaves L0C while the other rows end one tile and begin the next.
    head_wait = max(head * store - 2 * parts * (1 - head) * slab.multiply / slab.leaves, 0)
    growing = max(per_tile * on_chip + head_wait, store) if two_sums else per_tile * on_chip + store
    queued = left.ns(team, cores) * max(1 - COST["queue_depth"] / left.calls, 0)  # for room in the pipe's queue
    early = min(L0_SLOTS * tile.k * per_tile / depth, tiles * per_tile) * (tile.kept > 0)
    return Effort(
        tiles=tiles,
        across=across,
        per_tile=per_tile,
        first_load=first,
        slowest_load=(first[0] + full * left.ns(team, cores) + weights[0]) / 2,
        later_load=weights,
        reused=reused,
        reload=(not tile.slots) * reused * full * left.traffic_ns(cores),
        issue=left.calls * _SCALAR_CYCLES["copy"] * cycle_ns(team) + queued,
        first_leaf=min(slab.to_l0a + slab.to_l0b, slab.multiply) / slab.leaves,
        on_chip=on_chip + head_wait / per_tile,
        store=store,
        two_sums=two_sums,
        preload=early * slab.to_l0b,
        # L0B is refilled only once the first Mmad is done, which costs some of the gain.
        saved=0.7 * early * (whole_band - slab._replace(to_l0b=0).on_chip(team)),
        busy=tiles * max(growing, per_tile * slab.loading(on_chip, stages)),
        traffic=tiles * (per_tile * full * loads + parts * stores.traffic_ns(cores)),
    )


def staggered_ns(team: Team, copy: Copy, slabs: int, cores: int) -> float:
    """The mean time of a load that all slices make, for a tile of so many slabs."""
    crowded = max(1 / slabs, _CROWDED_SLABS)
    usual = copy._replace(readers=max(copy.readers * _USUAL_READERS, 1))
    return crowded * copy.ns(team, cores) + (1 - crowded) * usual.ns(team, cores)


def weights_copy(team: Team, split: RowSplit, n: int, depth: int, whole_depth: int) -> Copy:
    """A cube core's load of a slab of weights. All teams of a direction read the same."""
    variant, element = team.variant, team.variant.element_bytes
    readers = divide_up(split.teams, variant.config.directions)
    if variant.features.backward:
        return Copy("nd2nz", depth, n * element, variant.config.hidden * element, readers)
    return Copy("nd2nz", n, min(depth, whole_depth) * element, whole_depth * element, readers)


@remembered
def weights_ns(team: Team, split: RowSplit, n: int, depth: int, whole_depth: int) -> float:
    return weights_copy(team, split, n, depth, whole_depth).ns(team, busy_cores(team, split))


def copying_ns(team: Team, split: RowSplit, matmul: Matmul) -> float:
    """What the pass that copies the weights takes longer. Its stores all miss L2, and the next load waits for each."""
    streamed = matmul.streamed_depth * matmul.tile.copied
    size, slabs = matmul.columns * streamed * team.variant.element_bytes, matmul.tiles * streamed / matmul.tile.depth
    alone = slabs * COST["nd2nz_latency_ns"] + size / COST["ub_to_gm_bytes_per_ns"]
    return max(alone, size * busy_cores(team, split) / COST["hbm_cube_bytes_per_ns"])


def _store_copy(team: Team, m: int, n: int) -> Copy:
    """A tile goes to the planes of its gates: whole ones in one call, and each part of one in a call of its own."""
    gates, units = n // team.units, team.units
    if n % units == 0:
        return Copy("fixpipe", m * gates, 4 * units, 4 * units)
    calls = gates + 1
    return Copy("fixpipe", m * calls, 4 * round_up(n // calls, FRACTAL), 4 * units, calls=calls)


@remembered
def projection_effort(
    team: Team, chunk: Tile, split: RowSplit, steps: int, layer: int, stages: int, *, two_sums: bool
) -> Effort:
    """Of a chunk of so many steps, with all of its terms."""
    variant, element, job_rows = team.variant, team.variant.element_bytes, team.shares * split.rows
    matmul = projection_of(team, chunk)
    width, m = matmul.depths[min(layer, len(matmul.depths) - 1)], steps * job_rows
    rows, depth = band_rows(chunk, m), min(chunk.depth, width)
    calls = min(steps, job_rows) if split.teams > 1 or variant.config.batch_first else 1
    calls = min(job_rows, rows) if has_far_rows(team, layer) else calls
    inputs = Copy("nd2nz", rows, depth * element, width * element, team.slices, calls)
    if chunk.staged and is_slow_to_load(team, layer):
        inputs = Copy("nd2nz", rows, depth * element, readers=divide_up(team.slices, staging_of(team).copies))
    one = effort_of(team, split, matmul, width, inputs, m, stages, two_sums=two_sums)
    terms = variant.terms if layer else 1
    return one._replace(tiles=terms * one.tiles, busy=terms * one.busy, traffic=terms * one.traffic)


def has_two_sums(cube: CubeTiling, tile: Tile) -> bool:
    """Whether L0C has room for one tile to leave while the next grows."""
    sums = [(each.rows - each.head) * each.n for each in cube.tiles]
    return 4 * (2 * max(sums) if cube.shared_sums else sum(sums) + tile.rows * tile.n) <= ARCH.capacity["L0C"]
