"""Searches the ways to cut up a cube core's matmuls during the recurrence."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from math import inf
from typing import NamedTuple, TypeVar

from ..chip.arch import ARCH
from ..errors import TilingError
from .cube import copying, in_l1, keeping, with_heads
from .layout import FRACTAL, L0_SLOT_BYTES, CubeTiling, Tile, divide_up, even_pieces, round_up
from .matmul import product_of
from .staging import least_gain, may_stage
from .team import Team

Option = TypeVar("Option")

_MAX_CHUNK_ROWS = 512
_WIDEST_BAND, _TALLEST_BAND = 256, 192
_NARROWEST_BACKWARD_TILE = 64
_MOST_PLANE_PITCH = 65535  # of one Fixpipe with several gates
# A product of fewer 16-bit multiplications than this waits for its chain, and not for the cube.
_LEAST_PIPELINED_WORK = 10**7


class _Choice(NamedTuple):
    """Places in the lists of options. One past a list's end stands for its last."""

    product_shape: int = 0
    product_slab: int = 0
    chunk: int = 0
    projection_shape: int = 0
    projection_slab: int = 0


_OPTIONS = _Choice(4, 4, 5, 4, 3)
# All choices would take long, so one part changes at a time.
_ROUGH_SEARCH = (("chunk", (0, 1, 2)), ("product_shape", (0, 1)))
_PARTS = ("chunk", "product_shape", "product_slab", "projection_shape", "projection_slab")
_SEARCH = tuple((part, range(getattr(_OPTIONS, part))) for part in 2 * _PARTS)


def most_job_rows(team: Team) -> int:
    """One step of a job must fit in a chunk."""
    return team.variant.tiling.chunk_rows or _MAX_CHUNK_ROWS


def cube_tilings(
    team: Team, operand_copies: int, estimate: Callable[[CubeTiling], float], *, rough: bool
) -> dict[CubeTiling, float]:
    """Good tilings and their estimates. If none fits, some that do not, so that the planner can say by how much."""
    found: dict[CubeTiling, float] = {}

    @cache
    def best_of(tiles: CubeTiling) -> float:
        if not _fits_l0(team, tiles):
            return inf
        overlapping = (each for filled in in_l1(team, tiles) for each in _overlaps(team, filled))
        ways = dict(_with_staging(team, each, estimate) for each in overlapping)
        found.update(ways)
        return min(ways.values(), default=inf)

    whole, backward = team.product, team.variant.features.backward
    may_share = team.needs.cube_product and not backward and whole.m * whole.n * 4 > ARCH.capacity["L0C"] // 2
    sharings = (True, False) if may_share else (False,)
    too_large = team.needs.keeps_weights and whole.n * whole.k * team.variant.element_bytes > ARCH.capacity["L1"]
    for shared in () if too_large else sharings:
        best = _Choice()
        for part, indices in _ROUGH_SEARCH if rough else _SEARCH:
            tried = (best._replace(**{part: index}) for index in indices)
            _, best = min((best_of(_tiles(team, operand_copies, each, shared=shared)), each) for each in tried)
    if found:
        return found
    # The smallest tiles may still fit.
    shapes = product(range(_OPTIONS.product_shape), range(_OPTIONS.product_slab), (0, _OPTIONS.projection_shape))
    choices = [_Choice(shape, slab, 0, other, _OPTIONS.projection_slab) for shape, slab, other in shapes]
    every = dict.fromkeys(_tiles(team, operand_copies, each, shared=shared) for shared in sharings for each in choices)
    if not too_large and min(map(best_of, every)) < inf:
        return found
    return {keeping(each, whole.k * team.needs.keeps_weights, 0): 0 for each in every}


def _tiles(team: Team, operand_copies: int, choice: _Choice, *, shared: bool) -> CubeTiling:
    room, tile, chunk = ARCH.capacity["L0C"], None, None
    room = room * 3 // 4 if team.variant.features.backward else room  # the rest is for dx and dW
    if team.needs.cube_product:
        tile = _at(_at(_product_tiles(team, room if shared else room // 2), choice.product_shape), choice.product_slab)
        room -= 0 if shared else tile.rows * tile.n * 4
    if team.wavefront or not team.variant.features.backward:
        shapes = _projection_tiles(team, _at(_chunks(team), choice.chunk), room)
        chunk = _at(_at(shapes, choice.projection_shape), choice.projection_slab)
    return CubeTiling(tile, chunk, operand_copies, shared)


def _fits_l0(team: Team, cube: CubeTiling) -> bool:
    sums = [4 * tile.rows * tile.n for tile in cube.tiles]
    leaves = [max(tile.rows, tile.n) * tile.k * team.variant.element_bytes for tile in cube.tiles]
    return (max(sums) if cube.shared_sums else sum(sums)) <= ARCH.capacity["L0C"] and max([0, *leaves]) <= L0_SLOT_BYTES


def _at(options: Sequence[Option], index: int) -> Option:
    return options[min(index, len(options) - 1)]


def _shapes(team: Team, m: int, columns: int, sum_bytes: int) -> list[tuple[int, int]]:
    """A few widths for the tiles of an [m][columns] result, each with its band."""
    most = min(sum_bytes // (4 * m), L0_SLOT_BYTES // (FRACTAL * team.variant.element_bytes))
    even = list(dict.fromkeys(even_pieces(columns, most // share) for share in (1, 2, 3, 4, 8, 16, 32)))
    if team.variant.features.backward:
        # Each tile loads the operand again, and pays whole lines for its piece of W_hh's rows.
        return [(n, 0) for n in even[:3] if n >= min(even[0], _NARROWEST_BACKWARD_TILE)]
    # A tile that has whole gates, or an even part of one, leaves L0C in fewer calls and longer rows.
    aligned = columns if even[0] == columns else even_pieces(team.units, most)
    shapes = [(n, 0) for n in dict.fromkeys([aligned, even[0], even_pieces(team.units, most), *even[1:]])][:3]
    if team.needs.cube_product and not team.wavefront and sum_bytes == ARCH.capacity["L0C"]:
        # In bands, a wide tile leaves room for a second sum.
        n = columns if columns <= _WIDEST_BAND else even_pieces(team.units, _WIDEST_BAND)
        band = even_pieces(m, sum_bytes // (8 * n))
        if band < m and (n <= team.units or m * team.units <= _MOST_PLANE_PITCH):
            shapes.insert(0 if n == columns else 1, (n, band))
        # A row of this tile is a line of GM, and with a head it needs no room for a whole second sum.
        line = ARCH.gm_line // 4
        band = even_pieces(m, _TALLEST_BAND)
        if team.units % line == 0 and 8 * band * line > sum_bytes:
            shapes = list(dict.fromkeys([(line, band * (band < m)), *shapes]))
    return shapes


def _deepened(m: int, n: int, band: int, depth: int, element: int, leaf: int | None = None) -> list[Tile]:
    """Slabs whose rows are whole lines of GM, slabs of half that depth, and slabs of twice that depth."""
    depth, line = round_up(depth, FRACTAL), ARCH.gm_line // element
    most = max(L0_SLOT_BYTES // (max(band or m, n) * element), FRACTAL)
    deepest = min(leaf or even_pieces(depth, most), depth)
    fullest = min(leaf or most // FRACTAL * FRACTAL, depth)  # so that L0B holds as much as it can ahead of time
    leaf = deepest if leaf or depth <= max(most, line) else 1 << most.bit_length() - 1
    leaves = divide_up(min(depth, line), leaf)
    slabs = (leaf, leaves), (leaf, divide_up(leaves, 2)), (fullest, divide_up(min(depth, 2 * line), fullest))
    whole, *others = (Tile(m, n, *slab, band=band) for slab in slabs)
    # Rows that start anywhere in a line pay for a line at each end, so a shallow last slab is shared out.
    stretch = even_pieces(depth, line * 9 // 8) - line
    stretched = [whole._replace(stretch=stretch)] if depth % line and whole.depth == line and stretch > 0 else []
    return [*stretched, whole, *others]


@lru_cache(maxsize=64)
def _product_tiles(team: Team, sum_bytes: int) -> list[list[Tile]]:
    whole, tiling, element = team.product, team.variant.tiling, team.variant.element_bytes
    m = round_up(whole.m, FRACTAL)
    shapes = _shapes(team, m, whole.n, sum_bytes)
    if tiling.tile_n:
        n = min(tiling.tile_n, whole.n)
        shapes = [(n, 0), *(shape for shape in shapes if shape[0] == n and shape[1])]
    tiles = [_deepened(m, n, band, whole.k, element, tiling.tile_k) for n, band in shapes]
    if m > 2 * FRACTAL or team.variant.features.backward:
        return tiles

    # So few rows wait for the scalar unit, to which a shallow last slab is as much work as a deep one.
    def ends_shallow(tile: Tile) -> bool:
        return whole.k > tile.depth and -whole.k % tile.depth > tile.depth // 4

    return [[tile for tile in each if not ends_shallow(tile) or whole.k % each[0].depth] for each in tiles]


def _chunks(team: Team) -> list[int]:
    chosen = team.variant.tiling.chunk_rows
    if chosen and chosen < team.job_rows:
        raise TilingError(f"chunk_rows is {chosen}, but one step of a job has {team.job_rows} rows")
    # Each layer of a wavefront trails by two chunks, so short ones pay.
    usual = (16, 32, 64, 128) if team.wavefront else (64, 96, 128, 192, 256)
    chunks = {round_up(max(rows // team.job_rows, 1) * team.job_rows, FRACTAL) for rows in usual}
    return [chosen] if chosen else sorted(chunks)


@lru_cache(maxsize=256)
def _projection_tiles(team: Team, m: int, sum_bytes: int) -> list[list[Tile]]:
    variant, backward = team.variant, team.variant.features.backward
    columns, depth = (team.units, variant.padded_gates) if backward else (team.gate_columns, max(variant.input_widths))
    shapes = [(n, band) for n, band in _shapes(team, m, columns, sum_bytes) if not band or m < 2 * team.job_rows]
    end = -1 if team.needs.cube_product or variant.tiling.chunk_rows else -2
    return [_deepened(m, n, band, depth, variant.element_bytes)[:end] for n, band in shapes]


def _with_staging(team: Team, cube: CubeTiling, estimate: Callable[[CubeTiling], float]) -> tuple[CubeTiling, float]:
    """With staged inputs if they gain enough for their workspace."""
    plain = cube, estimate(cube)
    if not (cube.product and cube.projection and may_stage(team)):
        return plain
    staged = cube._replace(projection=cube.projection._replace(staged=True))
    return (staged, ns) if (ns := estimate(staged)) < (1 - least_gain(team)) * plain[1] else plain


def _overlaps(team: Team, cube: CubeTiling) -> Iterator[CubeTiling]:
    """How the projection and the product may take turns."""
    if not cube.product or team.variant.features.backward:
        if cube.product and not team.wavefront:
            yield from dict.fromkeys([*copying(team, cube), *copying(team, cube._replace(pipelined=True))])
        else:
            yield cube
        return
    if cube.product.kept:
        yield cube._replace(deferred=int(team.step_barrier))
    work = team.product.m * team.product.n * team.product.k * (team.variant.element_bytes // 2) ** 2
    if work >= _LEAST_PIPELINED_WORK or not product_of(team, cube.product).keeps_all:
        for each in dict.fromkeys(copying(team, with_heads(cube._replace(pipelined=True, deferred=cube.stages - 1)))):
            yield each
            if team.halves > 1 and team.step_barrier and not team.wavefront:
                yield each._replace(arrives_ahead=True)
