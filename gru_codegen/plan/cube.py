"""What a cube core keeps in L1 for given tiles, and the buffers that a tiling needs."""

from collections.abc import Iterator

from ..chip.arch import ARCH, KIB
from ..chip.socs import SOCS
from .first_product import first_products_of
from .layout import FRACTAL, L0_SLOT_BYTES, L0_SLOTS, Buffer, CubeTiling, Tile
from .matmul import Matmul, product_of, projection_of
from .team import Team

_STAGES = (4, 3, 2)
# Of the right operand of a slab of dx or dW. The small ones are for an L1 that W_hh nearly fills.
_BUNDLE_STAGE_BYTES = tuple(size * KIB for size in (64, 48, 42, 32, 24, 16, 8, 2))
_MOST_HELD_BYTES = ARCH.capacity["L1"] // 2
# The copies of the weights may fill one part in so many.
_COPIES_IN_L2 = 2


def matmuls_of(team: Team, cube: CubeTiling) -> list[Matmul]:
    """With the product first."""
    return [of(team, tile) for of, tile in ((product_of, cube.product), (projection_of, cube.projection)) if tile]


def keeping(cube: CubeTiling, of_product: int, of_projection: int) -> CubeTiling:
    return cube._replace(
        product=cube.product and cube.product._replace(kept=of_product),
        projection=cube.projection and cube.projection._replace(kept=of_projection),
    )


def _reusing(team: Team, cube: CubeTiling, *, holds: bool) -> CubeTiling:
    """Tiles with the same rows share what the stages hold of them. If `holds`, they may get slots for all."""

    def reusing(matmul: Matmul, *, in_whole_tiles: bool) -> Tile:
        if matmul.tiles == 1:
            return matmul.tile
        shared, slots = cube.stages * in_whole_tiles, max(cube.stages, matmul.per_tile)
        size = slots * matmul.tile.rows * matmul.slab_depth * team.variant.element_bytes
        if holds and shared < matmul.per_tile and size <= _MOST_HELD_BYTES:
            return matmul.tile._replace(slots=slots, reused=slots)
        return matmul.tile._replace(reused=shared)

    whole = cube.shared_sums or not cube.product
    return cube._replace(
        product=cube.product and reusing(product_of(team, cube.product), in_whole_tiles=True),
        projection=cube.projection and reusing(projection_of(team, cube.projection), in_whole_tiles=whole),
    )


def _staggering(team: Team, cube: CubeTiling) -> CubeTiling:
    """Teams start a deep projection at different tiles. In a shallow one, that would lose too many reused slabs."""
    tile = cube.projection
    if not tile or tile.slots or tile.band or team.wavefront or team.most_teams <= team.variant.config.directions:
        return cube
    matmul = projection_of(team, tile)
    pays = matmul.tiles > 1 and not matmul.keeps_all and matmul.per_tile > 2 * cube.stages
    return cube._replace(projection=tile._replace(staggered=pays))


def with_heads(cube: CubeTiling) -> CubeTiling:
    """Where L0C cannot hold a tile twice, it holds as many of its rows twice as it can."""
    room, tiles = ARCH.capacity["L0C"] // 4, cube.tiles
    if not cube.shared_sums or 2 * max(tile.rows * tile.n for tile in tiles) <= room:
        return cube
    slots = {rows * tile.n for tile in tiles for rows in range(FRACTAL, tile.rows, FRACTAL)}
    for slot in sorted(slots, reverse=True):
        headed = [tile._replace(head=max(tile.rows - slot // tile.n // FRACTAL * FRACTAL, 0)) for tile in tiles]
        fits = 2 * slot + max(tile.head * tile.n for tile in headed) <= room
        if fits and all(tile.rows - tile.head >= 2 * FRACTAL for tile in headed if tile.head):
            return cube._replace(product=headed[0], projection=headed[1])
    return cube


def copying(team: Team, cube: CubeTiling) -> Iterator[CubeTiling]:
    """As it is, and with a copy of each weight whose rows start anywhere in a line, while all copies stay in L2."""
    yield cube
    config, element = team.variant.config, team.variant.element_bytes
    room = SOCS[config.soc].l2_mib * KIB**2 // _COPIES_IN_L2 // config.cores // element
    tiles: list[Tile] = []
    for matmul in matmuls_of(team, cube):
        size = matmul.columns * matmul.streamed_depth
        is_product = not tiles
        widths = (config.hidden,) if is_product else matmul.depths
        is_whole = not is_product or len(team.arithmetic.phases) == 1  # one pass has all of its slabs
        is_ragged = any(width * element % ARCH.gm_line for width in widths)
        suits_short_calls = matmul.slab_depth * element >= ARCH.gm_line  # they load from the weight itself
        if team.variant.features.backward:  # a tile has only a piece of each row
            is_ragged, suits_short_calls = True, matmul.tiles == 1 or matmul.tile.n * element >= ARCH.gm_line
        copied = is_whole and is_ragged and suits_short_calls and 0 < size <= room
        tiles.append(matmul.tile._replace(copied=copied))
        room -= size * copied
    yield cube._replace(product=tiles[0], projection=cube.projection and tiles[1])


def in_l1(team: Team, cube: CubeTiling) -> Iterator[CubeTiling]:
    """The deepest pipeline that fits, and shallower ones if they make room for more of the weights."""
    if team.variant.features.backward:
        yield from _with_bundles(team, cube)
        return
    for holds in (True, False):
        most_kept = -1
        for stages in _STAGES:
            held = _reusing(team, cube._replace(stages=stages), holds=holds)
            if holds and not any(tile.slots for tile in held.tiles):
                continue
            filled = _with_weights(team, held)
            if filled and (kept := sum(tile.kept for tile in filled.tiles)) > most_kept:
                most_kept = kept
                yield _staggering(team, filled)
                if all(matmul.keeps_all for matmul in matmuls_of(team, filled)):
                    if stages == _STAGES[0]:
                        return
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
    first = first_products_of(team, cube)
    room -= cube.stages * _left_stage(cube, [*matmuls, *first])
    room -= sum(each.tile.slots * each.tile.rows * each.slab_depth for each in matmuls)
    for whole in range(len(matmuls), team.needs.keeps_weights - 1, -1):
        streamed = matmuls[whole:]
        left = room - sum(each.columns * each.depth for each in matmuls[:whole])
        left -= cube.stages * _right_stage(cube, [*streamed, *first])
        if left >= 0:
            kept = [each.depth for each in matmuls[:whole]]
            for each in streamed:
                slabs = min(left // (each.columns * each.tile.depth), (each.depth - 1) // each.tile.depth)
                kept.append(slabs * each.tile.depth)
                left -= each.columns * kept[-1]
            return keeping(cube, kept[0], kept[-1]) if kept else cube
    return None


def _left_stage(cube: CubeTiling, matmuls: list[Matmul]) -> int:
    slabs = (each.tile.rows * each.slab_depth for each in matmuls if not each.tile.slots)
    return max(FRACTAL**2, cube.bundle_stage * 3 // 4, *slabs)


def _right_stage(cube: CubeTiling, streamed: list[Matmul]) -> int:
    return max(FRACTAL**2, cube.bundle_stage, *(each.tile.n * each.slab_depth for each in streamed))


def stage_elements(team: Team, cube: CubeTiling) -> tuple[int, int]:
    """Of the left and the right operand that pass through one of L1's stages."""
    matmuls = [*matmuls_of(team, cube), *first_products_of(team, cube)]
    return _left_stage(cube, matmuls), _right_stage(cube, [each for each in matmuls if not each.keeps_all])


def cube_buffers(team: Team, cube: CubeTiling) -> Iterator[Buffer]:
    tiles, matmuls, dtype = cube.tiles, matmuls_of(team, cube), team.variant.config.dtype
    left, right = stage_elements(team, cube)
    yield Buffer("l1A", "L1", dtype, cube.stages, left, "left operands on their way to L0A")
    yield Buffer("l1B", "L1", dtype, cube.stages, right, "right operands on their way to L0B")
    for matmul in matmuls:
        tile = matmul.tile
        if tile.slots:
            purpose = "a left operand, for all of its tiles"
            yield Buffer(matmul.left_buffer, "L1", dtype, tile.slots, tile.rows * matmul.slab_depth, purpose)
        if tile.kept:
            yield Buffer(matmul.weights_buffer, "L1", dtype, 1, matmul.columns * tile.kept, "kept from job to job")
    leaf = L0_SLOT_BYTES // team.variant.element_bytes if cube.bundle_stage else 0
    yield Buffer("l0A", "L0A", dtype, L0_SLOTS, max([leaf, *(tile.rows * tile.k for tile in tiles)]), "a left leaf")
    yield Buffer("l0B", "L0B", dtype, L0_SLOTS, max([leaf, *(tile.n * tile.k for tile in tiles)]), "a right leaf")
    yield from _sum_buffers(team, cube)


def _sum_buffers(team: Team, cube: CubeTiling) -> Iterator[Buffer]:
    """Where there is room, a second slot lets one sum leave while the next grows. The serial chain's comes first."""
    sums = [(tile.rows - tile.head) * tile.n for tile in cube.tiles]
    if heads := max((tile.head * tile.n for tile in cube.tiles), default=0):
        yield Buffer("l0CHead", "L0C", "fp32", 1, heads, "the sums of a tile's first rows")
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
