"""How a crew's blocks share out the tiles of one of the matmuls that make dx and dW."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from ..chip.arch import ARCH
from .copy_cost import COST, Copy, block_cycles
from .layout import FRACTAL, L0_SLOT_BYTES, divide_up, even_pieces, round_up

# Long rows that Nd2Nz loads at its full rate.
_FAST_ROW_BYTES = (256, 384, 512, 768)
_LONGEST_SIDE = 256
# What a cube core's scalar unit spends on a slab, on each copy for it, on each leaf, and on each move to L0.
_SLAB_CYCLES, _COPY_CYCLES, _LEAF_CYCLES, _MOVE_CYCLES = 190, 45, 30, 17
_BANDED_COPY = 3  # times that of a plain one. Fitted.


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

    def for_crew(self, blocks: int) -> "Grid":
        across = min(self.across, blocks, divide_up(self.columns, self.n))
        return self._replace(down=blocks // across, across=across)

    def for_rows(self, rows: int) -> "Grid":
        """With even tiles."""
        tiles = round_up(divide_up(rows, self.m), self.down)
        return self._replace(rows=rows, m=round_up(divide_up(rows, tiles), FRACTAL))


Ladder = tuple[tuple[int, Grid], ...]
"""Grids, each with the most tokens that it serves. The last serves any number."""


def grid_for(ladder: Ladder, tokens: int) -> Grid:
    return next((grid for most, grid in ladder if tokens <= most), ladder[-1][1])


class Room(NamedTuple):
    """What the matmuls may have of a cube core, and what else is the same for all of them."""

    left: int
    right: int
    """Elements of each operand of a slab."""
    stages: int
    sums: int
    """Floats of a tile."""
    sum_slots: int
    blocks: int
    piece: int
    """Columns of the gate gradients that lie together."""
    element_bytes: int
    cycle_ns: float
    cores: int
    """That share L2."""
    copies: int
    """Of the right operands of dW."""
    shares_stage: bool = False
    """The left operand's elements are not its own: both operands lie in the right one's."""

    def slab_depth(self, m: int, n: int) -> int:
        return self.right // (m + n) if self.shares_stage else min(self.left // m, self.right // n)


class Product(NamedTuple):
    rows: int
    columns: int
    depth: int
    is_dx: bool = False
    """Its depth is the gate gradients' columns. Otherwise it is dW, whose depth is tokens."""
    reads_weights: bool = False
    """Its right operand is W_ih as the user has it, and not a copy that lies tile by tile."""
    adds: bool = False
    """Its tiles are added to what the workspace holds."""
    final_pitch: int = 0
    """If not 0, its tiles are rounded and go to the user's tensor, whose rows have so many elements."""
    is_once: bool = False
    """No earlier bundle has brought its part of the user's tensors to L2."""


@lru_cache(maxsize=4096)
def best_grid(product: Product, room: Room) -> tuple[float, Grid]:
    """With the time in ns that its slowest block takes."""
    return min((grid_ns(product, room, grid), grid) for grid in _grids(product, room))


def _grids(product: Product, room: Room) -> Iterator[Grid]:
    leaf_elements = L0_SLOT_BYTES // room.element_bytes
    widest = min(_LONGEST_SIDE, room.right // FRACTAL, room.sums // FRACTAL)
    piece = round_up(room.piece, FRACTAL)
    fast_widths = {size // room.element_bytes for size in _FAST_ROW_BYTES}
    fast_widths = {n for n in fast_widths if n <= min(widest, product.columns)}
    for down in {room.blocks // across for across in range(1, room.blocks + 1)}:
        across = room.blocks // down
        widths = {_even(product.columns, across, widest * share // 8, FRACTAL) for share in (8, 6, 5, 4)}
        for n in widths | fast_widths:
            tallest = min(_LONGEST_SIDE, room.left // FRACTAL, room.sums // n)
            heights = {tallest}
            if product.is_dx and room.shares_stage:  # a lower tile may leave room for the depth of a whole piece
                heights.add(min(tallest, max(room.right // piece - n, FRACTAL)))
            unit = FRACTAL if product.is_dx or piece > tallest else piece
            for m in {_even(product.rows, down, most, unit) for most in heights}:
                depth = min(room.slab_depth(m, n), _LONGEST_SIDE, round_up(product.depth, FRACTAL))
                depth -= depth % (piece if product.is_dx and piece <= depth else FRACTAL)
                leaf = min(leaf_elements // max(m, n), depth) // FRACTAL * FRACTAL
                for slab in {depth, depth // leaf * leaf}:
                    yield Grid(product.rows, product.columns, m, n, down, across, slab, even_pieces(slab, leaf))


def _even(total: int, blocks: int, most: int, unit: int) -> int:
    """The least size, in whole units, that gives each block as few tiles as `most` does."""
    tiles = round_up(divide_up(total, max(most // unit, 1) * unit), blocks)
    return round_up(divide_up(total, tiles), unit)


def _first_share(total: int, size: int, blocks: int) -> tuple[int, float]:
    """The tiles of the block that has most, and their mean extent."""
    tiles = divide_up(divide_up(total, size), blocks)
    return tiles, ((tiles - 1) * size + min(size, total - (tiles - 1) * size * blocks)) / tiles


@cache
def _row_ns(row_bytes: int, pitch: int, readers: int, cycle_ns: float, cores: int) -> float:
    """For one of many rows. The k-th core to read an address gets a k-th of its rate."""
    whole, partial = (lines / 64 for lines in Copy("nd2nz", 64, row_bytes, pitch).lines)
    moving = whole / COST["nd2nz_bytes_per_ns"] + partial * cycle_ns / COST["line_read_bytes_per_cycle"]
    least = ARCH.gm_line * max(moving, (whole + partial) * cores / COST["l2_cube_bytes_per_ns"])
    return sum(max(least, row_bytes * (k + 1) / COST["same_address_bytes_per_ns"]) for k in range(readers)) / readers


def _slab_load_ns(product: Product, room: Room, grid: Grid) -> tuple[float, int]:
    """And the number of copies."""
    element, chip = room.element_bytes, (room.cycle_ns, room.cores)
    tokens, columns = (grid.m, grid.slab_depth) if product.is_dx else (grid.slab_depth, grid.m)
    # A slab that starts or ends inside a piece takes short rows of it.
    whole = columns // room.piece if columns % room.piece == 0 else max(columns // room.piece - 1, 0)
    cut = 0 if columns % room.piece == 0 else 1 if room.piece % columns == 0 else 2
    readers, piece_bytes = min(grid.across, divide_up(product.columns, grid.n)), room.piece * element
    left = whole * _row_ns(piece_bytes, piece_bytes, readers, *chip)
    if cut:
        left += cut * _row_ns((columns - whole * room.piece) // cut * element, piece_bytes, readers, *chip)
    row_bytes, readers = (
        (min(grid.n, product.columns) if product.reads_weights else grid.n) * element,
        min(grid.down, divide_up(product.rows, grid.m)),
    )
    readers = readers if product.is_dx else divide_up(readers, room.copies)
    right = _row_ns(row_bytes, product.columns * element if product.reads_weights else row_bytes, readers, *chip)
    return tokens * left + grid.slab_depth * right, whole + cut + 1


def grid_ns(product: Product, room: Room, grid: Grid) -> float:
    """The time that its slowest block takes."""
    row_tiles, m = _first_share(product.rows, grid.m, grid.down)
    column_tiles, n = _first_share(round_up(product.columns, FRACTAL), grid.n, grid.across)
    depth = min(grid.slab_depth, round_up(product.depth, FRACTAL))
    grid = grid._replace(slab_depth=depth, leaf_depth=min(grid.leaf_depth, depth))
    element, leaves = room.element_bytes, divide_up(depth, grid.leaf_depth)
    load, copies = _slab_load_ns(product, room, grid)
    load *= (m + n) / (grid.m + grid.n)
    multiply = depth * m * n / FRACTAL**3 * block_cycles(element)
    to_l0 = depth * element * (m / COST["l1_to_l0a_bytes_per_cycle"] + n / COST["l1_to_l0b_bytes_per_cycle"])
    if element == 4:  # a copy goes by bands of rows, and a move by 16 columns
        copies, moves = copies * _BANDED_COPY, (m + n) / FRACTAL
    else:
        moves = (min(m, grid.leaf_depth) + min(n, grid.leaf_depth)) / FRACTAL
        moves = moves if product.is_dx else min(n, grid.leaf_depth) / FRACTAL + (m / FRACTAL if leaves > 1 else 1)
    scalar = _SLAB_CYCLES + copies * _COPY_CYCLES + leaves * (_LEAF_CYCLES + moves * _MOVE_CYCLES)
    on_chip = [cycles * room.cycle_ns for cycles in (multiply, to_l0, scalar)]
    trip = (load + COST["nd2nz_latency_ns"] + max(on_chip)) / room.stages
    slab = max(load, trip, *on_chip) + 0.05 * (load + sum(on_chip))  # they never overlap wholly
    summing = slab * product.depth / depth
    store = 4 * m * n / COST["fixpipe_bytes_per_ns"] * (1 + product.adds)
    if product.final_pitch:
        whole, partial = Copy("fixpipe", m, grid.n * element, product.final_pitch * element).lines
        partial_ns = partial * room.cycle_ns / COST["line_from_fixpipe_bytes_per_cycle"]
        store = ARCH.gm_line * (whole / COST["fixpipe_bytes_per_ns"] + partial_ns) * n / grid.n
    on_core = row_tiles * column_tiles * (max(summing, store) if room.sum_slots > 1 else summing + store)
    fetching = _fetching_ns(product, element, grid.n)
    return max(on_core, fetching) + 0.2 * min(on_core, fetching)


def _fetching_ns(product: Product, element: int, n: int) -> float:
    """Of W_ih or dW from HBM. Rows that start or end inside a granule each fetch their own lines."""
    rows, pitch = (product.depth, product.columns) if product.is_dx else (product.rows, product.final_pitch)
    size = float(rows * pitch * element * product.is_once)
    if size and pitch * element % ARCH.granule:
        size = (
            divide_up(pitch, n)
            * ARCH.gm_line
            * sum(Copy("nd2nz", rows, min(n, pitch) * element, pitch * element).lines)
        )
    return size / COST["hbm_cube_bytes_per_ns"]
