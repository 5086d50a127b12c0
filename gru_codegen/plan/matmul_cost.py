"""Estimates of a cube core's matmuls, in ns."""

from typing import NamedTuple

from ..chip.arch import ARCH
from .copy_cost import COST, Copy, busy_cores, cycle_ns, remembered
from .layout import FRACTAL, L0_SLOTS, CubeTiling, Tile, divide_up, round_up
from .matmul import Matmul, projection_of
from .team import RowSplit, Team

# The calls, those of them with fields, and the operators that the templates spend on a slab, a leaf and a LoadData.
_SCALAR_WORK = {"slab": (5, 1, 90), "leaf": (6, 2, 17), "move": (1, 1, 6)}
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

    def period(self, team: Team, stages: int) -> float:
        """The time from one slab to the next in a long run: the slowest pipe, or a slot's round trip."""
        on_chip = self.on_chip(team)
        held = (self.to_l0a + self.to_l0b + on_chip * (self.leaves - 1)) / self.leaves
        return max(self.load, on_chip, (self.load + self.load_latency + held) / stages)


def slab_of(team: Team, m: int, n: int, depth: int, leaf: int, load: float, load_latency: float) -> Slab:
    element, cycle, m = team.variant.element_bytes, cycle_ns(team), round_up(m, FRACTAL)
    per_fractal = COST["mmad_fp32_cycles" if element == 4 else "mmad_16bit_cycles"]
    leaves, deep = divide_up(depth, leaf), divide_up(min(depth, leaf) * element, ARCH.granule)
    small = leaves * COST["mmad_fixed_cycles"] * (m * n < 10 * FRACTAL**2)
    moves = min(m // FRACTAL, deep) + (min(n // FRACTAL, deep) - 1) * team.variant.features.backward
    return Slab(
        load,
        load_latency,
        m * depth * element / COST["l1_to_l0a_bytes_per_cycle"] * cycle,
        n * depth * element / COST["l1_to_l0b_bytes_per_cycle"] * cycle,
        (m * n * depth / FRACTAL**3 * per_fractal + small) * cycle,
        (_SCALAR_CYCLES["slab"] + leaves * (_SCALAR_CYCLES["leaf"] + moves * _SCALAR_CYCLES["move"])) * cycle,
        leaves,
    )


class Effort(NamedTuple):
    """Of one whole matmul."""

    tiles: int
    per_tile: int
    """Slabs."""
    busy: float
    """How long it occupies the cube core, amid other work."""
    lead: float
    """From its first load to its first Mmad."""
    store: float
    """Of one tile."""
    preloaded: float
    """What it saves if its first weights are in L0B already."""
    traffic: float
    """How long it holds L2, while all cores do the like."""


def effort_of(
    team: Team, split: RowSplit, matmul: Matmul, depth: int, left: Copy, m: int, stages: int, *, two_sums: bool
) -> Effort:
    """`left` brings the left operand of a slab that is as deep as a slab can be."""
    tile, tiles, cores = matmul.tile, matmul.tiles, busy_cores(team, split)
    per_tile, n, deepest = divide_up(depth, tile.depth), matmul.columns // tiles, min(tile.depth, depth)
    right = weights_copy(team, split, n, deepest, depth)
    # What share of the slabs loads each operand, in slabs of the full depth.
    full = depth / deepest / per_tile
    lefts, rights = full / tiles if tile.panels else full, full * max(1 - tile.kept / depth, 0)
    left_ns, right_ns = left.ns(team, cores), right.ns(team, cores) if rights else 0
    latency = COST[f"{left.path}_latency_ns"] + COST["l2_miss_latency_ns"] * (left.path == "nd2nz")
    load_latency = max(latency, COST["nd2nz_latency_ns"] * (rights > 0))
    slab = slab_of(team, m, n, depth // per_tile, tile.k, lefts * left_ns + rights * right_ns, load_latency)
    on_chip, stores = per_tile * slab.on_chip(team), _store_copy(team, m, n)
    store = max(stores.calls * COST["fixpipe_min_ns"], stores.ns(team))
    of_tile = max(per_tile * slab.period(team, stages), max(on_chip, store) if two_sums else on_chip + store)
    first_leaf = min(slab.to_l0a + slab.to_l0b, slab.multiply) / slab.leaves
    lead = left_ns + latency + first_leaf + max(slab.scalar - slab.load, 0) / (2 * slab.leaves)
    early = slab.on_chip(team) - slab._replace(to_l0b=0).on_chip(team)
    preloaded = early * min(L0_SLOTS / slab.leaves, tiles * per_tile) * (tile.kept > 0)
    traffic = per_tile * (lefts * left.traffic_ns(cores) + rights * right.traffic_ns(cores)) + stores.traffic_ns(cores)
    return Effort(tiles, per_tile, tiles * of_tile, lead, store, preloaded, tiles * traffic)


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
    # A long batch-first sequence has its rows too far apart for one copy.
    calls = job_rows if variant.config.batch_first else min(steps, job_rows) if split.teams > 1 else 1
    # Slices start at different depths, which shortens the queue of the slowest.
    readers = team.slices - (team.slices - 1) * (1 - 1 / divide_up(width, chunk.depth)) * 0.45
    inputs = Copy("nd2nz", m, min(chunk.depth, width) * element, width * element, readers, calls)
    one = effort_of(team, split, matmul, width, inputs, m, stages, two_sums=two_sums)
    terms = variant.terms if layer else 1
    return one._replace(tiles=terms * one.tiles, busy=terms * one.busy, traffic=terms * one.traffic)


def has_two_sums(cube: CubeTiling, tile: Tile) -> bool:
    """Whether L0C has room for one tile to leave while the next grows."""
    sums = [each.m * each.n for each in cube.tiles]
    return 4 * (2 * max(sums) if cube.shared_sums else sum(sums) + tile.m * tile.n) <= ARCH.capacity["L0C"]
