"""Every condition that a template may test, as `has.NAME`. A template combines none of them."""

from ..chip.arch import KIB
from ..recurrence.buffers import STATE_PORTION
from ..recurrence.switches import ArithmeticSwitches
from .bundles import bundles_of
from .layout import LANES, CubeTiling
from .matmul import follows_each_half, has_uneven_jobs, sums_in_parts
from .team import Team

# A smaller leaf reaches L0B in less time than the scalar unit needs to send it early.
_LEAST_PRELOADED_BYTES = 12 * KIB


def _preloads_projection(team: Team, cube: CubeTiling) -> bool:
    """Whether W_ih goes on to L0B while x is on its way. That shows where steps are short, and x comes from HBM."""
    tile = cube.projection
    if not tile or not tile.kept or team.needs.exchange or team.wavefront or team.first_product:
        return False
    return tile.n * tile.k * team.variant.element_bytes >= _LEAST_PRELOADED_BYTES


class Switches(ArithmeticSwitches):
    def __init__(self, team: Team, cube: CubeTiling, *, joint_bundle: bool) -> None:
        variant, needs = team.variant, team.needs
        config, features = variant.config, variant.features
        backward = features.backward
        super().__init__(variant)

        # The model
        self.bias = config.bias
        self.stacked_layers = config.layers > 1
        self.narrow_data = config.dtype != "fp32"

        # The call
        self.packed_input = features.packed
        self.dropout = features.dropout
        self.gate_outputs = features.gates
        self.tape_output = features.tape
        self.tape = features.tape or backward
        self.kept_gates = features.gates or features.tape

        # Per-token inputs
        self.token_inputs = bool(variant.token_inputs)
        self.lengths = features.lengths
        self.loaded_token_inputs = any(each.axis == "tokens" for each in variant.token_inputs)
        self.token_masks = any(each.masks for each in variant.token_inputs)

        # Values that enter a matmul as two terms
        self.two_term_state = variant.terms == 2 and needs.cube_product
        self.two_term_inputs = variant.input_terms == 2
        self.two_terms = self.two_term_state or self.two_term_inputs

        # The team
        self.cube_product = needs.cube_product
        self.vector_slices = needs.vector_slices
        self.idle_vector_core = needs.vector_slices and 0 < config.hidden % team.units <= team.width
        self.groups = team.groups > 1
        self.step_barrier = team.step_barrier
        self.wavefront = team.wavefront
        self.layers_in_turn = self.stacked_layers and not team.wavefront
        self.chunk_clock = team.chunk_clock
        self.common_timeline = team.step_barrier or team.wavefront
        self.layer_ring = team.layer_ring
        self.segments = self.layer_ring and not team.wavefront
        # With an even number of layers, the first one writes the slot of the ring that the last one reads.
        self.round_barrier = self.segments and needs.cube_product and team.slices > 1 and config.layers % 2 == 0
        self.whole_layer_outputs = self.stacked_layers and not self.layer_ring
        self.layer_barrier = self.layers_in_turn and (team.slices > 1 or config.directions > 1)
        meets_between_jobs = team.slices > 1 or joint_bundle if backward else self.layer_barrier
        self.cube_barrier = (self.step_barrier and needs.cube_product) or meets_between_jobs or self.chunk_clock
        self.barrier_calls = self.cube_barrier or backward
        self.all_core_barrier = self.step_barrier or self.barrier_calls

        # The cube core
        self.projection = cube.projection is not None
        self.weight_matmuls = self.projection or needs.cube_product
        self.chunk_credit = self.projection and not (needs.cube_product or self.chunk_clock)
        self.kept_weights = any(tile.kept for tile in cube.tiles)
        self.staggered_tiles = any(tile.staggered for tile in cube.tiles)
        self.bands = any(tile.band for tile in cube.tiles)
        self.tile_heads = any(tile.head for tile in cube.tiles)
        self.results_by_rows = self.bands or self.tile_heads
        self.copied_weights = any(tile.copied for tile in cube.tiles)
        self.staged_inputs = any(tile.staged for tile in cube.tiles)
        self.uneven_jobs = has_uneven_jobs(team, cube)
        self.state_from_memory = needs.cube_product and not backward
        self.first_product = team.first_product
        self.clocked_steps = needs.cube_product and team.step_barrier and team.wavefront
        self.skipped_barrier = self.state_from_memory and team.step_barrier and not team.wavefront
        self.pipelined_product = cube.pipelined
        self.slab_during_barrier = cube.pipelined and team.step_barrier
        self.piece_after_each_half = follows_each_half(team, cube)
        preloaded_product = bool(cube.product and cube.product.kept) and not cube.pipelined
        self.early_preload = preloaded_product and not cube.deferred
        self.late_preload = preloaded_product and not self.early_preload
        self.preloaded_projection = _preloads_projection(team, cube)
        self.preloaded_weights = preloaded_product or self.preloaded_projection
        self.arrival_ahead = cube.arrives_ahead
        self.shared_sums = cube.shared_sums
        self.product_sums = needs.cube_product and self.projection and not cube.shared_sums
        self.partial_sums = sums_in_parts(variant)
        self.transposed_operands = backward
        self.padded_operands = needs.cube_product
        self.whole_gates = config.hidden == (team.span if backward else team.units)
        self.zero_fill = backward or config.hidden % team.units != 0

        # The vector cores
        self.state_in_portions = not backward and team.turns > STATE_PORTION
        self.walk_direction = self.projection or features.lengths
        self.strided_widening = not all(each.masks for each in variant.token_inputs) or not needs.exchange
        self.product_slots = needs.exchange
        self.summed_gate_products = backward
        self.wrapping_slots = backward or features.reset or self.lasting_planes
        self.plane_stores = features.tape
        self.reshaped_output = features.dropout or self.two_term_inputs
        self.output_handoff = features.attention or not needs.exchange
        self.prepared_planes = self.narrow_data or features.dropout or self.token_inputs
        self.ragged_rows = config.hidden % LANES != 0

        # The backward pass's bundles
        self.bundles = backward
        self.joint_bundle = joint_bundle
        self.joint_buffers = self.joint_bundle and needs.cube_product
        # Otherwise a layer's first load waits anyway: for the kept weights' readers, or for its operand.
        loads_at_once = not (self.kept_weights or cube.pipelined)
        self.streamed_after_joint = self.joint_buffers and self.stacked_layers and loads_at_once
        self.early_arrival = backward and cube.pipelined
        self.copied_input_weights = backward and bundles_of(team, cube).copies_input_weights
        self.bundle_sums = self.weight_matmuls
        self.added_results = self.partial_sums or backward
        self.sliced_units = team.slices > 1
        self.two_directions = config.directions > 1
        self.attention_terms = features.attention and (self.stacked_layers or self.two_directions)
        self.token_terms = self.two_directions or self.attention_terms
        self.gradient_part_operand = not set(team.arithmetic.recurrent_operands).isdisjoint(
            team.arithmetic.gradient_parts
        )

        # The workspace
        self.team_areas = needs.exchange or self.layer_ring
        self.token_areas = (
            self.layers_in_turn or self.token_terms
            if backward
            else self.whole_layer_outputs and variant.input_terms > features.tape
        )
