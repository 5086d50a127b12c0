"""The bundles of tokens that a backward kernel multiplies beside its recurrence, to make dx, dW and db."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from math import ceil, log2
from typing import NamedTuple

from ..chip.arch import ARCH
from ..recurrence import Arithmetic
from ..spec.gates import GATE_COUNT, TAPE_PLANES
from .copy_cost import COST, cycle_ns
from .cube import spare_sums, stage_elements
from .grids import Grid, Product, Room, best_grid
from .layout import FRACTAL, GRANULE_FLOATS, Area, Buffer, CubeTiling, round_up
from .team import Team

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


class WeightProduct(NamedTuple):
    """Of templates/backward/bundles/tiles.j2."""

    grid: Grid
    first_gate: int
    parts: tuple[int, ...]
    source: str
    plane: int
    width: int
    input_biases: tuple[bool, ...]
    recurrent_biases: tuple[bool, ...]
    copy_offset: int
    sums_offset: int


class Layer(NamedTuple):
    products: tuple[WeightProduct, ...]
    """That of dW_ih comes first. The others are the same in every layer."""
    busy_ns: float
    """Of a cube core, for all of a full bundle."""
    copy_elements: int
    sum_floats: int


class InputProduct(NamedTuple):
    """Of a layer's dx."""

    grid: Grid
    short_grid: Grid
    """For a team that has few tokens."""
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
    def input_parts(self) -> tuple[int, ...]:
        arithmetic = Arithmetic(self.team.variant)
        return tuple(map(arithmetic.gradient_parts.index, arithmetic.input_parts))

    @cached_property
    def layers(self) -> list[Layer]:
        """The first, and what stands for all above it."""
        return [self._layer(width) for width in self.team.variant.input_widths[:2]]

    @property
    def turns_per_step(self) -> int:
        """In which a cube core has time for slabs: one before each recurrent product."""
        return self.team.halves * len(self.team.arithmetic.phases) if self.team.needs.cube_product else 1

    def closing_ns(self, layer: Layer) -> float:
        """For the vector cores to copy a full bundle's x and h in, and its dx out."""
        moved = self.room.element_bytes * layer.copy_elements + 4 * self.tokens * layer.products[0].width
        return moved / (ARCH.vector_cores * self.team.slices * STRIP_BYTES_PER_NS)

    def adding_ns(self, layer: Layer) -> float:
        """For a cube core to add a bundle's dW to the workspace."""
        return 2 * 4 * layer.sum_floats / self.team.slices / COST["fixpipe_bytes_per_ns"]

    def token_ns(self, layer: Layer) -> float:
        """The rest of its work, for each token."""
        return max(layer.busy_ns - self.adding_ns(layer), layer.busy_ns / 4) / self.tokens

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
        return min(round(100 * self.closing_ns(layer) / layer.busy_ns) for layer in self.layers)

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
        variant, tokens = self.team.variant, self.tokens
        config, parts = variant.config, len(Arithmetic(variant).gradient_parts)
        gradients = tokens * parts * self.team.span
        copies = max(layer.copy_elements for layer in self.layers)
        dx = max(grid.block_floats for each in self.inputs for grid in (each.grid, each.short_grid))
        dw = max(layer.sum_floats for layer in self.layers)
        yield Area("GateGradients", "team", config.dtype, self.slots, gradients, "a bundle's gate gradients")
        yield Area("BundleOperands", "team", config.dtype, self.slots * self.room.copies, copies, "a bundle's x and h")
        yield Area("InputSums", "block", "fp32", 1, dx, "a block's tiles of a bundle's dx")
        yield Area("WeightSums", "team", "fp32", config.directions, dw, "a team's share of dW and db")
        if self.copies_input_weights:
            columns = max(round_up(each.grid.columns, FRACTAL) for each in self.inputs)
            elements = GATE_COUNT * config.hidden * columns
            yield Area("InputWeights", "team", config.dtype, config.directions, elements, "W_ih, tile by tile")
        if config.layers > self.team.layers_abreast:
            yield Area("HandedDown", "token", "fp32", 1, variant.output_width, "the gradient of a lower layer's output")
        if config.directions > 1:
            widest = max(variant.input_widths)
            yield Area("InputTerms", "token", "fp32", config.directions, widest, "one direction's term of dx")
        if variant.features.attention:
            shares, sublayers = self.team.pieces * tokens * GRANULE_FLOATS, config.layers * config.directions
            yield Area(
                "AttentionShares", "team", "fp32", self.slots, shares, "a bundle's shares of attention's gradient"
            )
            if sublayers > 1:
                yield Area("AttentionTerms", "token", "fp32", sublayers, 1, "one sublayer's term of that gradient")

    def _layer(self, width: int) -> Layer:
        busy_ns, unplanned = best_grid(self._dx(width), self.room)
        products: list[WeightProduct] = []
        copied, summed = 0, 0
        # dW_ih's lies last, since only its size depends on the layer.
        for product in reversed(list(self._products(width, unplanned))):
            ones = any(product.input_biases + product.recurrent_biases) * FRACTAL
            rows, columns = len(product.parts) * self.team.span, round_up(product.width, FRACTAL) + ones
            ns, grid = best_grid(Product(rows, columns, self._typical_tokens), self.room)
            products.insert(0, product._replace(grid=grid, copy_offset=copied, sums_offset=summed))
            copied += self.tokens * columns * (product.source != "gradient_part")
            summed += rows * columns
            busy_ns += ns
        return Layer(tuple(products), busy_ns * self.tokens / self._typical_tokens, copied, summed)

    @property
    def _typical_tokens(self) -> int:
        """That the grids are chosen for. Many tilings have the same, and so share one search."""
        return 1 << round(log2(self.tokens))

    def _dx(self, width: int) -> Product:
        return Product(self._typical_tokens, width, GATE_COUNT * self.team.span, is_dx=True)

    def _input_product(self, width: int) -> InputProduct:
        sizes = self._dx(width)._replace(reads_weights=True)
        (with_copy, grid), (direct, direct_grid) = best_grid(self._dx(width), self.room), best_grid(sizes, self.room)
        short_grid = best_grid(sizes._replace(rows=self.few_tokens // 2), self.room)[1]._replace(rows=self.tokens)
        if direct < 1.1 * with_copy:
            return InputProduct(direct_grid._replace(rows=self.tokens), short_grid, _NEVER)
        copying = sizes.depth * width * self.room.element_bytes / (ARCH.vector_cores * self.team.slices)
        worth_copy = ceil(copying / STRIP_BYTES_PER_NS / (direct - with_copy) * sizes.rows)
        return InputProduct(grid._replace(rows=self.tokens), short_grid, max(worth_copy, self.few_tokens))

    def _products(self, width: int, unplanned: Grid) -> Iterator[WeightProduct]:
        """A gate whose two biases meet the same part gets both gradients from dW_ih's product."""
        config, arithmetic = self.team.variant.config, Arithmetic(self.team.variant)
        parts = [arithmetic.gradient_parts.index(part) for part in arithmetic.recurrent_parts]
        shared = [ours == theirs for ours, theirs in zip(parts, self.input_parts, strict=True)]
        biases = (config.bias,) * GATE_COUNT, tuple(config.bias and each for each in shared)
        yield WeightProduct(unplanned, 0, self.input_parts, "layer_input", 0, width, *biases, 0, 0)
        for operand, group in groupby(range(GATE_COUNT), arithmetic.recurrent_operands.__getitem__):
            gates = list(group)
            on_tape = operand in TAPE_PLANES
            plane = (TAPE_PLANES if on_tape else arithmetic.gradient_parts).index(operand)
            own = tuple(config.bias and not shared[gate] for gate in gates)
            assert on_tape or not any(own), "only an operand that is copied gets the columns of ones"
            source, meeting = "tape_plane" if on_tape else "gradient_part", tuple(parts[gate] for gate in gates)
            yield WeightProduct(unplanned, gates[0], meeting, source, plane, config.hidden, (), own, 0, 0)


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
    return min(choices, key=lambda each: sum(layer.busy_ns for layer in each.layers))
