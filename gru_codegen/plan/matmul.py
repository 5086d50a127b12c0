"""A matmul that a cube core repeats during the recurrence: some rows times its block's part of a weight."""

from typing import NamedTuple

from ..spec.gates import GATE_COUNT
from ..spec.variant import Variant
from .layout import FRACTAL, CubeTiling, Tile, divide_up, round_up
from .team import Team

# fp32 sums deeper than the first are added up in parts, or their rounding errors would show in the result.
_DEEPEST_WHOLE_SUM, _PARTIAL_SUM_DEPTH = 1024, 512


class Matmul(NamedTuple):
    name: str
    weights_event: int
    tile: Tile
    columns: int
    depths: tuple[int, ...]
    """Of the first layer, and of the others if that differs."""
    in_parts: bool = False
    """A tile's sum is added up in GM, in parts."""

    @property
    def depth(self) -> int:
        return round_up(max(self.depths), FRACTAL)

    @property
    def slab_depth(self) -> int:
        return min(self.tile.depth, self.depth)

    @property
    def tiles(self) -> int:
        return divide_up(self.columns, self.tile.n)

    @property
    def keeps_all(self) -> bool:
        return self.tile.kept == self.depth

    @property
    def streamed_depth(self) -> int:
        """Of the weights, which L1 does not keep."""
        return self.depth - self.tile.kept

    @property
    def slabs_per_sum(self) -> int:
        if self.in_parts:
            return max(_PARTIAL_SUM_DEPTH // self.tile.depth, 1)
        return self.per_tile

    @property
    def weights_buffer(self) -> str:
        return f"l1{self.name}Weights" if self.tile.kept else "l1B"

    @property
    def copy_area(self) -> str:
        return f"{self.name}WeightsCopy"

    @property
    def left_buffer(self) -> str:
        return f"l1{self.name}Rows" if self.tile.slots else "l1A"

    @property
    def per_tile(self) -> int:
        """Slabs."""
        return divide_up(self.depth, self.tile.depth)


def sums_in_parts(variant: Variant) -> bool:
    """Of the projection."""
    is_deep = max(variant.input_widths) > _DEEPEST_WHOLE_SUM
    return is_deep and variant.config.dtype == "fp32" and not variant.features.backward


def product_of(team: Team, tile: Tile) -> Matmul:
    return Matmul("Recurrent", 4, tile, team.product.n, (team.product.k,))


def projection_of(team: Team, tile: Tile) -> Matmul:
    variant = team.variant
    if variant.features.backward:
        return Matmul("Input", 5, tile, team.units, (GATE_COUNT * team.span,))
    return Matmul("Input", 5, tile, team.gate_columns, tuple(variant.input_widths[:2]), sums_in_parts(variant))


def follows_each_half(team: Team, cube: CubeTiling) -> bool:
    """Whether a piece of the projection follows each half's product, and not only the last one's."""
    return team.halves > 1 and cube.pipelined and not team.wavefront


def has_uneven_jobs(team: Team, cube: CubeTiling) -> bool:
    """Whether jobs have two lengths, which saves rows of padding where the cube is never idle."""
    return cube.pipelined and not team.variant.features.backward
