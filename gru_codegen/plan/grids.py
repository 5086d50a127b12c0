"""How a team's blocks share out the tiles of one of the matmuls that make dx and dW."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ..chip.arch import ARCH
from ..chip.timing import constant_values
from .layout import FRACTAL, L0_SLOT_BYTES, divide_up, round_up

_COST = constant_values()
_WIDEST_TILE = 256
_DEEPEST_SLAB = 256
# What a cube core's scalar unit spends on a slab, on each copy for it, and on each leaf.
_SLAB_CYCLES, _COPY_CYCLES, _LEAF_CYCLES = 150, 45, 160


class Grid(NamedTuple):
    """Of templates/backward/bundles/tiles.j2."""

    rows: int
    columns: int
    m: int
    n: int
    down: int
    across: int
    slab_depth: int
    leaf_depth: int

    @property
    def block_floats(self) -> int:
        """Of the tiles of the block that has most."""
        tiles = divide_up(self.rows, self.down * self.m) * divide_up(self.columns, self.across * self.n)
        return tiles * self.m * self.n


class Room(NamedTuple):
    """What the matmuls may have of a cube core, and what else is the same for all of them."""

    stage: int
    """Elements of each operand of a slab."""
    sums: int
    """Floats of a tile."""
    sum_slots: int
    blocks: int
    piece: int
    """Columns of the gate gradients that lie together."""
    element_bytes: int
    cycle_ns: float


class Matmul(NamedTuple):
    rows: int
    columns: int
    depth: int
    weight_pitch: int = 0
    """Of dx, whose right operand is W_ih as the user has it. 0 for dW, whose sums are added to earlier ones."""


@lru_cache(maxsize=4096)
def best_grid(matmul: Matmul, room: Room) -> tuple[float, Grid]:
    """With the time in ns that its slowest block takes."""
    return min((grid_ns(matmul, room, grid), grid) for grid in _grids(matmul, room))


def _grids(matmul: Matmul, room: Room) -> Iterator[Grid]:
    leaf_elements = L0_SLOT_BYTES // room.element_bytes
    longest = min(room.stage, leaf_elements) // FRACTAL
    widest = min(_WIDEST_TILE, longest, room.sums // FRACTAL)
    for down in {room.blocks // across for across in range(1, room.blocks + 1)}:
        across = room.blocks // down
        widths = {_even(matmul.columns, across, most, FRACTAL) for most in (widest, widest * 3 // 4, widest // 2)}
        for n in widths | ({widest // FRACTAL * FRACTAL} if matmul.weight_pitch > widest else set()):
            tallest = min(room.sums // n, longest, _WIDEST_TILE)
            whole_pieces = room.piece if room.piece <= tallest and not matmul.weight_pitch else FRACTAL
            for m in {_even(matmul.rows, down, tallest, unit) for unit in (FRACTAL, whole_pieces)}:
                deepest = min(room.stage // max(m, n), _DEEPEST_SLAB, round_up(matmul.depth, FRACTAL))
                leaf = min(leaf_elements // max(m, n), deepest) // FRACTAL * FRACTAL
                yield Grid(matmul.rows, matmul.columns, m, n, down, across, deepest // leaf * leaf, leaf)


def _even(total: int, blocks: int, most: int, unit: int) -> int:
    """The least size, in whole units, that gives each block as few tiles as `most` does."""
    tiles = round_up(divide_up(total, max(most // unit, 1) * unit), blocks)
    return round_up(divide_up(total, tiles), unit)


def _first_share(total: int, size: int, blocks: int) -> tuple[int, int]:
    """The tiles of the block that has most, and their extent."""
    tiles = divide_up(divide_up(total, size), blocks)
    return tiles, (tiles - 1) * size + min(size, total - (tiles - 1) * size * blocks)


def _load_ns(size: float, lines: float, readers: int) -> float:
    """Cores that read one address take turns. `lines` are those that are read in part."""
    own = max(size / _COST["nd2nz_bytes_per_ns"], lines * ARCH.gm_line / _COST["l2_cube_bytes_per_ns"] * 24)
    return max(own, size * (readers + 1) / 2 / _COST["same_address_bytes_per_ns"])


def grid_ns(matmul: Matmul, room: Room, grid: Grid) -> float:
    row_tiles, rows = _first_share(matmul.rows, grid.m, grid.down)
    column_tiles, columns = _first_share(matmul.columns, grid.n, grid.across)
    m, n, element = rows / row_tiles, columns / column_tiles, room.element_bytes
    readers_of_left = min(grid.across, divide_up(matmul.columns, grid.n))
    readers_of_right = min(grid.down, divide_up(matmul.rows, grid.m))

    # For each unit of depth. A piece that a slab takes only a part of still costs all of its lines.
    along = grid.slab_depth if matmul.weight_pitch else m
    pieces = divide_up(round(along), room.piece) + bool(along % room.piece)
    left = m * element * (1 + bool(along % room.piece) * min(room.piece, ARCH.gm_line // element) / along)
    right_lines = n * element / ARCH.gm_line
    if matmul.weight_pitch and matmul.columns > grid.n:
        aligned = matmul.weight_pitch * element % ARCH.gm_line == 0 and grid.n * element % ARCH.gm_line == 0
        right_lines += not aligned
    load = _load_ns(left, left / ARCH.gm_line, readers_of_left) + _load_ns(n * element, right_lines, readers_of_right)
    multiply = m * n / FRACTAL**3 * _COST["mmad_fp32_cycles" if element == 4 else "mmad_16bit_cycles"]
    to_l0 = element * (m / _COST["l1_to_l0a_bytes_per_cycle"] + n / _COST["l1_to_l0b_bytes_per_cycle"])
    scalar = (_SLAB_CYCLES + (pieces + 1) * _COPY_CYCLES) / grid.slab_depth + _LEAF_CYCLES / grid.leaf_depth
    pipes = load, multiply * room.cycle_ns, to_l0 * room.cycle_ns, scalar * room.cycle_ns
    summing = matmul.depth * (max(pipes) + 0.05 * sum(pipes))  # they never overlap wholly
    store = 4 * m * n / _COST["fixpipe_bytes_per_ns"] * (1 if matmul.weight_pitch else 2)
    return row_tiles * column_tiles * (max(summing, store) if room.sum_slots > 1 else summing + store)
