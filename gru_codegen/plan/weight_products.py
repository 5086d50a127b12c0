"""The matmuls that make dW and db from a bundle's gate gradients."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ..recurrence import Arithmetic
from ..spec.gates import GATE_COUNT, TAPE_PLANES
from ..spec.variant import Variant
from .grids import Grid
from .layout import FRACTAL, round_up


class WeightProduct(NamedTuple):
    """Of templates/backward/bundles/products.j2."""

    first_gate: int
    parts: tuple[int, ...]
    source: str
    plane: int
    width: int
    input_biases: tuple[bool, ...]
    recurrent_biases: tuple[bool, ...]
    first_column: int = 0
    is_final: bool = False
    grid: Grid = Grid(*[0] * len(Grid._fields))
    copy_offset: int = 0
    sums_offset: int = 0

    @property
    def columns(self) -> int:
        """With the padding, and any columns of ones."""
        if self.is_final:
            return self.width // FRACTAL * FRACTAL
        ones = any(self.input_biases + self.recurrent_biases) * FRACTAL
        return round_up(self.width - self.first_column, FRACTAL) + ones

    def final_and_edge(self) -> list["WeightProduct"]:
        """Fixpipe stores whole fractals of columns. So the other columns, and the ones, are a product of their own."""
        final = self._replace(is_final=True, input_biases=(), recurrent_biases=())
        edge = self._replace(first_column=final.columns)
        if final.columns == self.width and any(self.recurrent_biases) and not self.input_biases:
            skipped = self.recurrent_biases.index(True)
            rest = self.parts[skipped:], self.recurrent_biases[skipped:]
            edge = edge._replace(first_gate=self.first_gate + skipped, parts=rest[0], recurrent_biases=rest[1])
        return [each for each in (edge, final) if each.columns]


class Layer(NamedTuple):
    products: tuple[WeightProduct, ...]
    """Those of dW_ih come first."""
    copy_columns: int
    """Of the operands that the vector cores copy."""
    sum_floats: int


def placed(products: Iterable[WeightProduct]) -> Layer:
    """Lays the copies of their operands, and their sums, one after another."""
    found, copied, summed = [], 0, 0
    for product in products:
        found.append(product._replace(copy_offset=copied, sums_offset=summed))
        copied += product.columns * (product.source != "gradient_part")
        summed += product.grid.rows * product.columns * (not product.is_final)
    return Layer(tuple(found), copied, summed)


def input_parts(variant: Variant) -> tuple[int, ...]:
    arithmetic = Arithmetic(variant)
    return tuple(map(arithmetic.gradient_parts.index, arithmetic.input_parts))


def weight_products(variant: Variant, width: int) -> Iterator[WeightProduct]:
    """A gate whose two biases meet the same part gets both gradients from dW_ih's product."""
    config, arithmetic = variant.config, Arithmetic(variant)
    parts = [arithmetic.gradient_parts.index(part) for part in arithmetic.recurrent_parts]
    shared = [ours == theirs for ours, theirs in zip(parts, input_parts(variant), strict=True)]
    biases = (config.bias,) * GATE_COUNT, tuple(config.bias and each for each in shared)
    yield WeightProduct(0, input_parts(variant), "layer_input", 0, width, *biases)
    for operand, group in groupby(range(GATE_COUNT), arithmetic.recurrent_operands.__getitem__):
        gates = list(group)
        on_tape = operand in TAPE_PLANES
        plane = (TAPE_PLANES if on_tape else arithmetic.gradient_parts).index(operand)
        own = tuple(config.bias and not shared[gate] for gate in gates)
        assert on_tape or not any(own), "only an operand that is copied gets the columns of ones"
        source, meeting = "tape_plane" if on_tape else "gradient_part", tuple(parts[gate] for gate in gates)
        yield WeightProduct(gates[0], meeting, source, plane, config.hidden, (), own)
