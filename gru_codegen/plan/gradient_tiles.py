"""The tiles of dx, dW and db, which all cube cores share once a backward kernel's recurrence is done."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ..chip.arch import ARCH
from ..recurrence import Arithmetic
from ..spec.gates import GATE_COUNT
from ..spec.variant import Variant
from .layout import FRACTAL, L0_SLOT_BYTES, L0_SLOTS, Buffer, Tile, divide_up, even_pieces, round_up
from .team import RowSplit, Team

# Elements of a finished tile that a vector core rounds at a time.
STRIP_ELEMENTS = 2048
STAGES = 3
_ROWS = 128
_MAX_LEAF = 512


@dataclass(frozen=True)
class GradientTiles:
    variant: Variant
    strip_elements = STRIP_ELEMENTS

    @property
    def _parts(self) -> int:
        return len(Arithmetic(self.variant).gradient_parts)

    @property
    def gates_share_tiles(self) -> bool:
        """Whether a token's gate gradients are so few that one tile of dW or db takes those of all gates."""
        return self._parts * self.variant.padded_hidden <= _ROWS

    @property
    def _gradient_columns(self) -> int:
        """That lie side by side for a tile to take."""
        return self.variant.padded_hidden * (self._parts if self.gates_share_tiles else 1)

    @property
    def inputs(self) -> Tile:
        """Of dx. Its rows are whole lines of GM if the model is that wide."""
        variant = self.variant
        widest = round_up(max(self._gradient_columns, *variant.input_widths), FRACTAL)
        n = min(ARCH.gm_line // variant.element_bytes, widest)
        leaf = self._leaf(_ROWS, n)
        return Tile(_ROWS, n, even_pieces(variant.padded_gates, leaf), 2)

    @property
    def weights(self) -> Tile:
        """Of dW and db, whose depth counts tokens."""
        m, n = min(_ROWS, self._gradient_columns), self.inputs.n
        leaf = self._leaf(m, n)
        return Tile(m, n, leaf, 2 if leaf < _ROWS else 1)

    @property
    def strip_rows(self) -> int:
        return min(STRIP_ELEMENTS // self.inputs.n, _ROWS // ARCH.vector_cores)

    @property
    def weight_tiles(self) -> int:
        """The most tiles of dW and db that one layer has."""
        variant, tile = self.variant, self.inputs
        hidden_tiles = divide_up(variant.config.hidden, tile.n)
        across = divide_up(max(variant.input_widths), tile.n) + hidden_tiles
        per_gate = divide_up(variant.config.hidden, tile.m) * across + variant.biases * hidden_tiles
        return variant.config.directions * (1 if self.gates_share_tiles else GATE_COUNT) * per_gate

    @property
    def tokens_per_sharer(self) -> int:
        """Beyond this, it pays for several blocks to share one tile of dW."""
        return 2 * self.weights.depth

    def buffers(self) -> Iterator[Buffer]:
        tiles, dtype, own = (self.inputs, self.weights), self.variant.config.dtype, partial(Buffer, phase="tiles")
        sums = self.inputs.m * self.inputs.n
        yield own("l1A", "L1", dtype, STAGES, max(each.m * each.depth for each in tiles), "left operands")
        yield own("l1B", "L1", dtype, STAGES, max(each.n * each.depth for each in tiles), "right operands")
        yield own("l0A", "L0A", dtype, L0_SLOTS, max(each.m * each.k for each in tiles), "a leaf of the left operand")
        yield own("l0B", "L0B", dtype, L0_SLOTS, max(each.n * each.k for each in tiles), "a leaf of the right operand")
        yield own("l0C", "L0C", "fp32", min(2, ARCH.capacity["L0C"] // (4 * sums)), sums, "a tile of dx or dW")

    def _leaf(self, m: int, n: int) -> int:
        return min(L0_SLOT_BYTES // (max(m, n) * self.variant.element_bytes) // FRACTAL * FRACTAL, _MAX_LEAF)


def launched_teams(team: Team, split: RowSplit, tokens: int) -> int:
    """For each layer. A backward kernel also starts teams with no rows, to share its tiles."""
    if not team.variant.features.backward:
        return split.teams
    tiles = GradientTiles(team.variant)
    wanted = divide_up(tiles.weight_tiles * divide_up(tokens, tiles.tokens_per_sharer), team.least_cores)
    return max(split.teams, min(wanted, team.variant.config.cores // team.least_cores))
