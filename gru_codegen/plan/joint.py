"""The joint bundle of a short backward call: all of a direction's tokens, which all blocks multiply after the steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..chip.arch import ARCH
from ..spec.gates import GATE_COUNT
from .bundles import STRIP_BYTES_PER_NS, Bundles
from .copy_cost import COST, block_cycles, cycle_ns
from .grids import Ladder, Product, Room, best_grid, grid_for, grid_ns
from .layout import FRACTAL, Buffer, round_up
from .team import Team
from .weight_products import Layer, WeightProduct, placed, weight_products

# The grids of dx are chosen for these tokens, and each serves up to twice as many.
_INPUT_TOKENS = (32, 128, 512, 2048)
_SHARE_OF_PEAK = 0.6
# For the flags and the barrier, and for the pipelines to fill. Fitted, beside a team's last bundle.
_WAITS_NS = 2500


@dataclass(frozen=True)
class Joint:
    team: Team
    room: Room
    """With the blocks of all teams."""
    few_tokens = 384
    """Up to here, storing dW takes longer than multiplying it, and other products are the fastest."""

    @cached_property
    def short_layers(self) -> list[Layer]:
        """The first, and what stands for all above it."""
        return self._layers(self.few_tokens // 3)

    @cached_property
    def long_layers(self) -> list[Layer]:
        return self._layers(self.few_tokens * 4)

    def layers(self, tokens: int) -> list[Layer]:
        return self.short_layers if tokens <= self.few_tokens else self.long_layers

    @cached_property
    def input_grids(self) -> list[Ladder]:
        return [
            tuple((2 * tokens, best_grid(self._dx(width, tokens), self.room)[1]) for tokens in _INPUT_TOKENS)
            for width in self.team.variant.input_widths[:2]
        ]

    @property
    def sum_floats(self) -> tuple[int, int]:
        """With few tokens, and with more. A longer call never has less room."""
        few, more = (max(layer.sum_floats for layer in layers) for layers in (self.short_layers, self.long_layers))
        return few, max(few, more)

    @property
    def buffers(self) -> tuple[Buffer, ...]:
        room = self.room
        stages = Buffer("l1", "L1", self.team.variant.config.dtype, room.stages, room.right, "both operands of a slab")
        return stages, Buffer("l0C", "L0C", "fp32", room.sum_slots, room.sums, "a tile of dx or dW")

    def work_ns(self, tokens: int, teams: int) -> float:
        """Of the cores, for all layers and directions."""
        return self._over_sublayers(lambda index: sum(self._cores_ns(index, tokens, teams)))

    def ns(self, tokens: int, teams: int) -> float:
        """All that it adds to the recurrence."""

        def layer_ns(index: int) -> float:
            layer, (cubes, strips) = self.layers(tokens)[index], self._cores_ns(index, tokens, teams)
            fetching = fetching_ns(self.team, layer.products[0].width, tokens)
            return _WAITS_NS + max(cubes, fetching + 4 * layer.sum_floats / COST["hbm_cube_bytes_per_ns"]) + strips

        return self._over_sublayers(layer_ns)

    def _over_sublayers(self, layer_ns: Callable[[int], float]) -> float:
        config, times = self.team.variant.config, list(map(layer_ns, range(len(self.input_grids))))
        return config.directions * (times[0] + (config.layers - 1) * times[-1])

    def _cores_ns(self, index: int, tokens: int, teams: int) -> tuple[float, float]:
        """Of the cube cores, and of the vector cores before and after them. dx leaves while dW is multiplied."""
        layer, ladder, blocks = self.layers(tokens)[index], self.input_grids[index], teams * self.team.slices
        dx = self._dx(layer.products[0].width, tokens), grid_for(ladder, tokens).for_crew(blocks).for_rows(tokens)
        dw = ((self._dw(each, tokens), each.grid.for_crew(blocks)) for each in layer.products)
        moved = self.room.element_bytes * tokens * layer.copy_columns + 4 * layer.sum_floats
        strips = moved / (ARCH.vector_cores * blocks * STRIP_BYTES_PER_NS)
        return sum(grid_ns(product, self.room, grid) for product, grid in (dx, *dw)), strips

    def _dx(self, width: int, tokens: int) -> Product:
        return Product(tokens, width, GATE_COUNT * self.team.span, is_dx=True, reads_weights=True, is_once=True)

    def _dw(self, product: WeightProduct, tokens: int) -> Product:
        rows, depth = len(product.parts) * self.team.span, round_up(tokens, FRACTAL)
        return Product(rows, product.columns, depth, final_pitch=product.width * product.is_final, is_once=True)

    def _layers(self, tokens: int) -> list[Layer]:
        variant = self.team.variant
        return [
            placed(each for product in weight_products(variant, width) for each in self._fastest_form(product, tokens))
            for width in variant.input_widths[:2]
        ]

    def _fastest_form(self, whole: WeightProduct, tokens: int) -> list[WeightProduct]:
        """Sums in fp32 cost a trip through GM, and a product for the edge costs another pass over G."""

        def ns(product: WeightProduct) -> float:
            sizes = self._dw(product, tokens)
            trip = (
                4
                * sizes.rows
                * sizes.columns
                * sum(1 / COST[f"hbm_{core}_bytes_per_ns"] for core in ("cube", "vector"))
            )
            return best_grid(sizes, self.room)[0] + (0 if product.is_final else trip)

        fastest = min([whole], whole.final_and_edge(), key=lambda products: sum(map(ns, products)))
        return [each._replace(grid=best_grid(self._dw(each, tokens), self.room)[1]) for each in fastest]


def fetching_ns(team: Team, width: int, tokens: int) -> float:
    """For what L2 has not seen before: W_ih, dW, and the tokens' operands and dx."""
    hidden, element = team.variant.config.hidden, team.variant.element_bytes
    weights = element * GATE_COUNT * hidden * (2 * width + hidden)
    return (weights + tokens * (4 + element) * width) / COST["hbm_cube_bytes_per_ns"]


def rough_joint_ns(team: Team, tokens: int) -> float:
    """With no search for its grids, for ranking plans."""
    variant, blocks = team.variant, team.most_teams * team.slices
    hidden, cycles = variant.config.hidden, block_cycles(variant.element_bytes)

    def layer_ns(width: int) -> float:
        fractals = tokens * GATE_COUNT * hidden * (2 * width + hidden) / FRACTAL**3
        copying = variant.element_bytes * tokens * (width + hidden) / (ARCH.vector_cores * blocks * STRIP_BYTES_PER_NS)
        multiplying = fractals * cycles * cycle_ns(team) / blocks / _SHARE_OF_PEAK
        return _WAITS_NS + copying + multiplying + fetching_ns(team, width, tokens)

    return (
        variant.config.directions * sum(map(layer_ns, variant.input_widths)) + blocks * 2 * COST["launch_per_core_ns"]
    )


@lru_cache(maxsize=1024)
def most_joint_tokens(bundles: Bundles) -> int:
    """That take no more of the workspace than all teams' own bundles and sums can."""
    team, areas = bundles.team, [each for each in bundles.areas() if each.scope == "call"]
    per_token = team.variant.config.directions * sum(each.unit_bytes for each in areas if each.tokens > 1)
    return team.most_teams * sum(each.size for each in areas) // per_token


def joint_of(bundles: Bundles) -> Joint:
    """A cube core that has a part in the recurrence is done with it, so all of its L1 and L0C are free."""
    team, room = bundles.team, bundles.room._replace(blocks=bundles.team.most_teams * bundles.team.slices, copies=1)
    if team.needs.cube_product:
        stage = ARCH.capacity["L1"] // room.stages // (room.element_bytes * FRACTAL**2) * FRACTAL**2
        room = room._replace(left=stage, right=stage, shares_stage=True, sums=ARCH.capacity["L0C"] // 4, sum_slots=1)
    return _joint(team, room)


_joint = lru_cache(maxsize=256)(Joint)
