"""The ways to cut up a cube core's matmuls during the recurrence, and the buffers that each way needs."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice
from math import inf

from ..chip.arch import ARCH, KIB
from ..errors import TilingError
from .layout import FRACTAL, L0_SLOT_BYTES, L0_SLOTS, Buffer, CubeTiling, Tile, divide_up, even_pieces, round_up
from .matmul import Matmul, product_of, projection_of
from .team import Team

_MAX_CHUNK_ROWS = 512
_STAGES = (4, 3, 2)
# With fewer rows, a step waits for its chain and not for the cube.
_LEAST_PIPELINED_ROWS = 64
# Of the right operand of a slab of dx or dW. The small ones are for an L1 that W_hh nearly fills.
_BUNDLE_STAGE_BYTES = tuple(size * KIB for size in (64, 48, 42, 32, 24, 16, 8, 2))
_MOST_HELD_BYTES = ARCH.capacity["L1"] // 2


def most_job_rows(team: Team) -> int:
    """One step of a job must fit in a chunk."""
    return team.variant.tiling.chunk_rows or _MAX_CHUNK_ROWS


def cube_tilings(
    team: Team, operand_copies: int, estimate: Callable[[CubeTiling], float], passes: int
) -> dict[CubeTiling, float]:
    """Good tilings and their estimates. If none fits, some that do not, so that the planner can say by how much."""
    found: dict[CubeTiling, float] = {}

    @cache
    def best_of(tiles: CubeTiling) -> float:
        ways = {each: estimate(each) for staged in _in_l1(team, tiles) for each in _overlaps(team, staged)}
        found.update(ways)
        return min(ways.values(), default=inf)

    families = list(_tiles(team, operand_copies))
    for family in families:
        # All pairs of tiles would take long. So one tile is chosen for the other in turn, starting from the
        # shortest chunk, unless that would hold up a wavefront.
        best = min((row[len(row) // 2 * team.chunk_clock] for row in family), key=best_of)
        for _ in range(passes):
            best = min((each for row in family for each in row if each.product == best.product), key=best_of)
            best = min((each for row in family for each in row if each.projection == best.projection), key=best_of)
    every = [each for family in families for row in family for each in row]
    if found or min(map(best_of, every)) < inf:
        return found
    return {_keeping(each, team.product.k * team.needs.keeps_weights, 0): 0 for each in every}


def _tiles(team: Team, operand_copies: int) -> Iterator[list[list[CubeTiling]]]:
    """For each way to share L0C, a row for each tile of the product."""
    l0c, whole, variant = ARCH.capacity["L0C"], team.product, team.variant
    l0c = l0c * 3 // 4 if variant.features.backward else l0c  # the rest is for dx and dW
    may_share = team.needs.cube_product and not variant.features.backward and whole.m * whole.n * 4 > l0c // 2
    for shared in (False, True) if may_share else (False,):
        yield [
            [
                CubeTiling(tile, chunk, operand_copies, shared)
                for chunk in _projection_tiles(team, l0c - tile.m * tile.n * 4 if tile and not shared else l0c)
            ]
            for tile in (_product_tiles(team, l0c if shared else l0c // 2) if team.needs.cube_product else [None])
        ]


def _widths(m: int, n: int, element: int, sum_bytes: int) -> list[int]:
    """A few tile widths for an [m][n] result, widest first."""
    most = min(sum_bytes // (4 * m), L0_SLOT_BYTES // (FRACTAL * element))
    return list(islice(dict.fromkeys(even_pieces(n, most // share) for share in (1, 2, 3, 4, 8, 16, 32)), 3))


def _deepened(m: int, n: int, depth: int, element: int, leaf: int | None = None) -> list[Tile]:
    """The deepest leaf, alone and in slabs whose rows are whole lines of GM."""
    depth, line = round_up(depth, FRACTAL), ARCH.gm_line // element
    if not leaf:
        most = max(L0_SLOT_BYTES // (max(m, n) * element), FRACTAL)
        leaf = even_pieces(depth, most) if depth <= max(most, line) else 1 << most.bit_length() - 1
    leaf = min(leaf, depth)
    return list(dict.fromkeys([Tile(m, n, leaf), Tile(m, n, leaf, divide_up(min(depth, line), leaf))]))


def _product_tiles(team: Team, sum_bytes: int) -> list[Tile]:
    whole, tiling, element = team.product, team.variant.tiling, team.variant.element_bytes
    m = round_up(whole.m, FRACTAL)
    widths = [min(tiling.tile_n, whole.n)] if tiling.tile_n else _widths(m, whole.n, element, sum_bytes)
    return [tile for n in widths for tile in _deepened(m, n, whole.k, element, tiling.tile_k)]


@lru_cache(maxsize=64)
def _projection_tiles(team: Team, sum_bytes: int) -> list[Tile | None]:
    variant = team.variant
    if variant.features.backward and not team.wavefront:
        return [None]
    chosen, element = variant.tiling.chunk_rows, variant.element_bytes
    if chosen and chosen < team.job_rows:
        raise TilingError(f"chunk_rows is {chosen}, but one step of a job has {team.job_rows} rows")
    # Each layer of a wavefront trails by two chunks, so short ones pay.
    usual = (16, 32, 64, 128) if team.wavefront else (64, 96, 128, 192, 256)
    chunks = {round_up(max(rows // team.job_rows, 1) * team.job_rows, FRACTAL) for rows in usual}
    backward = variant.features.backward
    columns, depth = (team.units, variant.padded_gates) if backward else (team.gate_columns, max(variant.input_widths))
    return [
        tile
        for m in ([chosen] if chosen else sorted(chunks))
        for n in _widths(m, columns, element, sum_bytes)
        for tile in _deepened(m, n, depth, element)[0 if team.needs.keeps_weights or chosen else -1 :]
    ]


def matmuls_of(team: Team, cube: CubeTiling) -> list[Matmul]:
    """With the product first."""
    return [of(team, tile) for of, tile in ((product_of, cube.product), (projection_of, cube.projection)) if tile]


def _keeping(cube: CubeTiling, of_product: int, of_projection: int) -> CubeTiling:
    return cube._replace(
        product=cube.product and cube.product._replace(kept=of_product),
        projection=cube.projection and cube.projection._replace(kept=of_projection),
    )


def _holding(team: Team, cube: CubeTiling) -> CubeTiling:
    """With a panel for each left operand that serves several tiles, unless it would take much of L1."""

    def held(matmul: Matmul) -> Tile:
        panels = matmul.panels_for(cube.stages)
        size = panels * matmul.tile.m * matmul.depth * team.variant.element_bytes
        pays = matmul.tiles > 1 and size <= _MOST_HELD_BYTES
        return matmul.tile._replace(panels=panels) if pays else matmul.tile

    return cube._replace(
        product=cube.product and held(product_of(team, cube.product)),
        projection=cube.projection and held(projection_of(team, cube.projection)),
    )


def _in_l1(team: Team, cube: CubeTiling) -> Iterator[CubeTiling]:
    """The deepest pipeline that fits, and shallower ones if they make room for more of the weights."""
    if team.variant.features.backward:
        yield from _with_bundles(team, cube)
        return
    for holds in (True, False):
        most_kept = -1
        for stages in _STAGES:
            staged = cube._replace(stages=stages)
            held = _holding(team, staged) if holds else staged
            if holds and held == staged:
                continue
            filled = _with_weights(team, held)
            if filled and (kept := sum(tile.kept for tile in filled.tiles)) > most_kept:
                most_kept = kept
                yield filled
                if all(matmul.keeps_all for matmul in matmuls_of(team, filled)):
                    break


def _with_bundles(team: Team, cube: CubeTiling) -> Iterator[CubeTiling]:
    """For each depth of the pipeline, the largest slabs of dx and dW that leave room for all of W_hh."""
    sizes = [size // team.variant.element_bytes for size in _BUNDLE_STAGE_BYTES]
    for stages in _STAGES:
        ways = (_with_weights(team, cube._replace(stages=stages, bundle_stage=size)) for size in sizes)
        fitting = [way for way in ways if way]
        whole = [way for way in fitting if not way.product or product_of(team, way.product).keeps_all]
        yield from whole[:1]
        if fitting and not (whole and whole[0].bundle_stage >= sizes[4]):
            yield next(way for way in fitting if way.bundle_stage <= sizes[4])


def _with_weights(team: Team, cube: CubeTiling) -> CubeTiling | None:
    """L1 keeps as much as fits of W_hh, and then of W_ih. None if it cannot hold what it must."""
    matmuls = matmuls_of(team, cube)
    room = ARCH.capacity["L1"] // team.variant.element_bytes
    room -= cube.stages * _left_stage(cube)
    room -= sum(each.tile.panels * each.tile.m * each.depth for each in matmuls)
    for whole in range(len(matmuls), team.needs.keeps_weights - 1, -1):
        streamed = matmuls[whole:]
        left = room - sum(each.columns * each.depth for each in matmuls[:whole])
        left -= cube.stages * _right_stage(cube, streamed)
        if left >= 0:
            kept = [each.depth for each in matmuls[:whole]]
            for each in streamed:
                slabs = min(left // (each.columns * each.tile.depth), (each.depth - 1) // each.tile.depth)
                kept.append(slabs * each.tile.depth)
                left -= each.columns * kept[-1]
            return _keeping(cube, kept[0], kept[-1]) if kept else cube
    return None


def _left_stage(cube: CubeTiling) -> int:
    return max(FRACTAL**2, cube.bundle_stage * 3 // 4, *(tile.m * tile.depth for tile in cube.tiles if not tile.panels))


def _right_stage(cube: CubeTiling, streamed: list[Matmul]) -> int:
    return max(FRACTAL**2, cube.bundle_stage, *(each.tile.n * each.tile.depth for each in streamed))


def stage_elements(team: Team, cube: CubeTiling) -> tuple[int, int]:
    """Of the left and the right operand that pass through one of L1's stages."""
    return _left_stage(cube), _right_stage(cube, [each for each in matmuls_of(team, cube) if not each.keeps_all])


def _overlaps(team: Team, cube: CubeTiling) -> Iterator[CubeTiling]:
    """How the projection and the product may take turns."""
    if not cube.product or team.variant.features.backward:
        yield cube
        if cube.product and not team.wavefront:
            yield cube._replace(pipelined=True)
        return
    if cube.product.kept:
        defers = team.step_barrier and team.halves > 1
        yield cube._replace(deferred=cube.stages - 1 if defers else int(team.step_barrier))
    if team.product.m >= _LEAST_PIPELINED_ROWS or not product_of(team, cube.product).keeps_all:
        yield cube._replace(pipelined=True, deferred=cube.stages - 1)


def cube_buffers(team: Team, cube: CubeTiling) -> Iterator[Buffer]:
    tiles, matmuls, dtype = cube.tiles, matmuls_of(team, cube), team.variant.config.dtype
    left, right = stage_elements(team, cube)
    yield Buffer("l1A", "L1", dtype, cube.stages, left, "left operands on their way to L0A")
    yield Buffer("l1B", "L1", dtype, cube.stages, right, "right operands on their way to L0B")
    for matmul in matmuls:
        tile = matmul.tile
        if tile.panels:
            purpose = "a left operand, for all of its tiles"
            yield Buffer(matmul.left_buffer, "L1", dtype, tile.panels, tile.m * matmul.depth, purpose)
        if tile.kept:
            yield Buffer(matmul.weights_buffer, "L1", dtype, 1, matmul.columns * tile.kept, "kept from job to job")
    leaf = min(max(left, right), L0_SLOT_BYTES // team.variant.element_bytes) if cube.bundle_stage else 0
    yield Buffer("l0A", "L0A", dtype, L0_SLOTS, max([leaf, *(tile.m * tile.k for tile in tiles)]), "a left leaf")
    yield Buffer("l0B", "L0B", dtype, L0_SLOTS, max([leaf, *(tile.n * tile.k for tile in tiles)]), "a right leaf")
    yield from _sum_buffers(team, cube)


def _sum_buffers(team: Team, cube: CubeTiling) -> Iterator[Buffer]:
    """Where there is room, a second slot lets one sum leave while the next grows. The serial chain's comes first."""
    sums = [tile.m * tile.n for tile in cube.tiles]
    spare = ARCH.capacity["L0C"] // 4 // (8 if cube.bundle_stage else 1)
    if cube.product and cube.projection and not cube.shared_sums:
        slots = 2 if cube.product.n < team.product.n and sums[0] + sum(sums) <= spare else 1
        spare -= slots * sums[0]
        yield Buffer("l0CProduct", "L0C", "fp32", slots, sums.pop(0), "a tile of the recurrent product")
    if sums:
        yield Buffer("l0C", "L0C", "fp32", 2 if 2 * max(sums) <= spare else 1, max(sums), "the sums of a tile")


def spare_sums(team: Team, cube: CubeTiling) -> int:
    """Floats of L0C that are left for the tiles of dx and dW."""
    return (ARCH.capacity["L0C"] - sum(buffer.size for buffer in _sum_buffers(team, cube))) // 4
