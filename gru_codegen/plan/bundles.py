"""The bundles of tokens that a backward kernel multiplies beside its recurrence, to make dx, dW and db."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import ceil, log2
from typing import NamedTuple

from ..chip.arch import ARCH
from ..recurrence import Arithmetic
from ..spec.gates import GATE_COUNT
from .copy_cost import COST, cycle_ns
from .cube import spare_sums, stage_elements
from .grids import Ladder, Product, Room, best_grid, grid_for, grid_ns
from .layout import FRACTAL, GRANULE_FLOATS, Area, Buffer, CubeTiling, round_up
from .team import Team
from .weight_products import Layer, WeightProduct, input_parts, placed, weight_products

STRIP_BYTES_PER_NS = 35
"""With two strips in flight."""
CLOSING_NS = 1000
"""For a vector core's strips to start and to end, however small a bundle is."""
_COARSE = 4096
_NEVER = 1 << 62
_MOST_STEPS = 128
# What the bundles may take of the workspace. Those of all blocks are then about as large as L2.
_BYTES_PER_BLOCK = 8 << 20
# The flags of a bundle take three steps. In a wavefront, the layer below must also be done before a slot returns.
_LEAST_STEPS = 5


class InputProduct(NamedTuple):
    """Of a layer's dx."""

    grids: Ladder
    tokens_worth_copy: int
    """For each team: from so many on, it pays to copy W_ih."""


@dataclass(frozen=True)
class Bundles:
    team: Team
    tokens: int
    least_steps: int
    room: Room
    slots = 3
    few_tokens = 96
    most_steps = _MOST_STEPS

    @property
    def vector_lag(self) -> int:
        """A step's stores are known to be in GM two meetings of the vector cores after its own."""
        return 2 if self.team.needs.vector_slices and self.team.slices > 1 else 0

    @property
    def cube_lag(self) -> int:
        """The barrier before the next step's product shows them to the cube cores."""
        return 1 if self.team.needs.cube_product else self.vector_lag

    @property
    def input_sum_slots(self) -> int:
        """With that lag, a block may begin a bundle while another still reads the dx of the one before."""
        return self.slots if self.vector_lag else 1

    @property
    def input_parts(self) -> tuple[int, ...]:
        return input_parts(self.team.variant)

    @cached_property
    def layers(self) -> list[Layer]:
        """The first, and what stands for all above it."""
        return [self._layer(width) for width in self.team.variant.input_widths[:2]]

    @property
    def turns_per_step(self) -> int:
        """In which a cube core has time for slabs: one before each recurrent product."""
        return self.team.halves * len(self.team.arithmetic.phases) if self.team.needs.cube_product else 1

    @cached_property
    def _busy_ns(self) -> dict[int, float]:
        def summed(width: int, layer: Layer) -> float:
            return sum(best_grid(each, self.room)[0] for each in (self._dx(width), *map(self._dw, layer.products)))

        return {layer.products[0].width: summed(layer.products[0].width, layer) for layer in self.layers}

    def busy_ns(self, layer: Layer) -> float:
        """Of a cube core, for all of a full bundle."""
        return self._busy_ns[layer.products[0].width] * self.tokens / self._typical_tokens

    def partly_filled_ns(self, index: int, tokens: int) -> float:
        """Of a cube core, for a bundle of `layers[index]`. The grids suit few tokens less well."""
        layer, ladder = self.layers[index], self.inputs[min(index, len(self.inputs) - 1)].grids
        dx = self._dx(layer.products[0].width)._replace(rows=tokens), grid_for(ladder, tokens).for_rows(tokens)
        dw = ((self._dw(each)._replace(depth=round_up(tokens, FRACTAL)), each.grid) for each in layer.products)
        return sum(grid_ns(product, self.room, grid) for product, grid in (dx, *dw))

    def closing_ns(self, layer: Layer) -> float:
        """For the vector cores to copy a full bundle's x and h in, and its dx out."""
        moved = self.tokens * (self.room.element_bytes * layer.copy_columns + 4 * layer.products[0].width)
        return moved / (ARCH.vector_cores * self.team.slices * STRIP_BYTES_PER_NS)

    def adding_ns(self, layer: Layer) -> float:
        """For a cube core to add a bundle's dW to the workspace."""
        return 2 * 4 * layer.sum_floats / self.team.slices / COST["fixpipe_bytes_per_ns"]

    def token_ns(self, layer: Layer) -> float:
        """The rest of its work, for each token."""
        busy = self.busy_ns(layer)
        return max(busy - self.adding_ns(layer), busy / 4) / self.tokens

    @cached_property
    def cost_in_tokens(self) -> int:
        """Of one more bundle. A cube core that is on the serial chain has less time to spare for adding it."""
        layer, exposed = self.layers[0], 2 if self.team.needs.cube_product else 0.25
        return ceil((CLOSING_NS + exposed * self.adding_ns(layer)) / self.token_ns(layer))

    def steps(self, rows: int, steps: int) -> int:
        """Of a bundle, in a launch whose jobs have so many rows, and so many steps in all."""
        length = min(self.tokens // rows, self.most_steps)
        while length // 2 >= self.least_steps and length**2 * rows >= 2 * steps * self.cost_in_tokens:
            length //= 2
        return length

    @property
    def percent_for_closing(self) -> int:
        """Of a bundle's slabs, as many as fit in that time."""
        return min(round(100 * self.closing_ns(layer) / self.busy_ns(layer)) for layer in self.layers)

    @cached_property
    def inputs(self) -> list[InputProduct]:
        """Like `layers`. In a wavefront, only the first has a dx."""
        return [
            self._input_product(width) for width in self.team.variant.input_widths[: 1 if self.team.wavefront else 2]
        ]

    @property
    def copies_input_weights(self) -> bool:
        return any(each.tokens_worth_copy < _NEVER for each in self.inputs)

    def sum_buffer(self, *, is_alone: bool) -> Buffer:
        floats = self.room.sums // FRACTAL**2 * FRACTAL**2
        return Buffer(
            "l0C" if is_alone else "l0CBundle", "L0C", "fp32", self.room.sum_slots, floats, "a tile of dx or dW"
        )

    def areas(self) -> Iterator[Area]:
        variant, slots, tokens = self.team.variant, self.slots, self.tokens
        config, dtype, parts = variant.config, variant.config.dtype, len(Arithmetic(variant).gradient_parts)
        copied = max(layer.copy_columns for layer in self.layers)
        dx = round_up(max(variant.input_widths[: len(self.inputs)]), FRACTAL)
        dw = max(layer.sum_floats for layer in self.layers)
        yield Area("GateGradients", "call", dtype, slots, parts * self.team.span, "a bundle's G", tokens=tokens)
        yield Area("BundleOperands", "call", dtype, slots * self.room.copies, copied, "its x and h", tokens=tokens)
        yield Area("InputSums", "call", "fp32", self.input_sum_slots, dx, "its dx", tokens=tokens)
        yield Area("WeightSums", "call", "fp32", config.directions, dw, "a term of dW and db")
        if self.copies_input_weights:
            elements = GATE_COUNT * config.hidden * dx
            yield Area("InputWeights", "call", dtype, config.directions, elements, "W_ih, tile by tile")
        if config.layers > self.team.layers_abreast:
            yield Area("HandedDown", "token", "fp32", 1, variant.output_width, "the gradient of a lower layer's output")
        if config.directions > 1:
            widest = max(variant.input_widths)
            yield Area("InputTerms", "token", "fp32", config.directions, widest, "one direction's term of dx")
        if variant.features.attention:
            shares, sublayers = self.team.pieces * GRANULE_FLOATS, config.layers * config.directions
            yield Area("AttentionShares", "call", "fp32", slots, shares, "terms of attention's gradient", tokens=tokens)
            if sublayers > 1:
                yield Area("AttentionTerms", "token", "fp32", sublayers, 1, "one sublayer's term of that gradient")

    def _layer(self, width: int) -> Layer:
        products = weight_products(self.team.variant, width)
        return placed(each._replace(grid=best_grid(self._dw(each), self.room)[1]) for each in products)

    def _dw(self, product: WeightProduct) -> Product:
        return Product(len(product.parts) * self.team.span, product.columns, self._typical_tokens, adds=True)

    @property
    def _typical_tokens(self) -> int:
        """That the grids are chosen for. Many tilings have the same, and so share one search."""
        return 1 << round(log2(self.tokens))

    def _dx(self, width: int) -> Product:
        return Product(self._typical_tokens, width, GATE_COUNT * self.team.span, is_dx=True)

    def _input_product(self, width: int) -> InputProduct:
        sizes = self._dx(width)._replace(reads_weights=True)
        (with_copy, grid), (direct, direct_grid) = best_grid(self._dx(width), self.room), best_grid(sizes, self.room)
        short = self.few_tokens - 1, best_grid(sizes._replace(rows=self.few_tokens // 2), self.room)[1]
        if direct < 1.1 * with_copy:
            return InputProduct((short, (0, direct_grid)), _NEVER)
        copying = sizes.depth * width * self.room.element_bytes / (ARCH.vector_cores * self.team.slices)
        worth_copy = ceil(copying / STRIP_BYTES_PER_NS / (direct - with_copy) * sizes.rows)
        return InputProduct((short, (0, grid)), max(worth_copy, self.few_tokens))


def bundles_of(team: Team, cube: CubeTiling) -> Bundles:
    chunk = team.chunk_steps(cube.projection.m, team.rows) if cube.projection else 1
    # Coarse sizes lose little, and let many tilings share their grids.
    left, right = (size - size % _COARSE if size > _COARSE else size for size in stage_elements(team, cube))
    sums = spare_sums(team, cube) // _COARSE * _COARSE
    return _bundles(team, chunk, left, max(right, cube.bundle_stage), cube.stages, sums)


def _usual_tokens(team: Team, copies: int) -> int:
    """Each bundle adds all of dW to the workspace, which hurts most where the cube cores have least time to spare."""
    variant, width = team.variant, max(team.variant.input_widths)
    elements = Bundles.slots * (len(team.arithmetic.gradient_parts) * team.span + copies * (width + team.span))
    fitting = team.slices * _BYTES_PER_BLOCK // (variant.element_bytes * elements + 4 * width)
    return min(fitting, _MOST_STEPS * team.job_rows, 512 if team.slices < 3 else 1024 if team.slices < 8 else 2048)


@lru_cache(maxsize=1024)
def _bundles(team: Team, chunk_steps: int, left: int, right: int, stages: int, sums: int) -> Bundles:
    variant, least, copies = team.variant, round_up(_LEAST_STEPS, chunk_steps), 1 if team.slices < 12 else 2
    tokens = round_up(max(_usual_tokens(team, copies), least * team.job_rows), FRACTAL)
    chip = team.slices, team.width, variant.element_bytes, cycle_ns(team), variant.config.cores, copies
    choices = (Bundles(team, tokens, least, Room(left, right, stages, sums // slots, slots, *chip)) for slots in (2, 1))
    return min(choices, key=lambda each: sum(map(each.busy_ns, each.layers)))
