"""A matmul that a cube core repeats during the recurrence: some rows times its block's part of a weight."""

from typing import NamedTuple

from ..spec.gates import GATE_COUNT
from .layout import FRACTAL, Tile, divide_up, round_up
from .team import Team

_PARTIAL_SUM_DEPTH = 512


class Matmul(NamedTuple):
    name: str
    weights_event: int
    tile: Tile
    columns: int
    depths: tuple[int, ...]
    """Of the first layer, and of the others if that differs."""
    in_parts: bool = False
    """A deep fp32 sum of this matmul is added up in parts."""

    @property
    def depth(self) -> int:
        return round_up(max(self.depths), FRACTAL)

    @property
    def tiles(self) -> int:
        return divide_up(self.columns, self.tile.n)

    @property
    def keeps_all(self) -> bool:
        return self.tile.kept == self.depth

    @property
    def slabs_per_sum(self) -> int:
        if self.in_parts:
            return max(_PARTIAL_SUM_DEPTH // self.tile.depth, 1)
        return divide_up(self.depth, self.tile.depth)

    @property
    def weights_buffer(self) -> str:
        return f"l1{self.name}Weights" if self.tile.kept else "l1B"

    @property
    def left_buffer(self) -> str:
        return f"l1{self.name}Rows" if self.tile.panels else "l1A"

    def panels_for(self, stages: int) -> int:
        """So many that `stages` slabs come between a panel's last use and its next load."""
        per_tile = divide_up(min(self.depths), self.tile.depth)
        return 1 + divide_up(max(stages - per_tile, 0), per_tile * self.tiles)


def product_of(team: Team, tile: Tile) -> Matmul:
    return Matmul("Recurrent", 4, tile, team.product.n, (team.product.k,))


def projection_of(team: Team, tile: Tile) -> Matmul:
    variant = team.variant
    if variant.features.backward:
        return Matmul("Input", 5, tile, team.units, (GATE_COUNT * team.span,))
    return Matmul("Input", 5, tile, team.gate_columns, tuple(variant.input_widths[:2]), in_parts=True)
