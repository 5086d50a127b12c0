"""The conditions of the arithmetic's templates that do not depend on a tiling."""

from ..spec.variant import Variant
from .arithmetic import Arithmetic


class ArithmeticSwitches:
    def __init__(self, variant: Variant) -> None:
        arithmetic, recurrence = Arithmetic(variant), variant.config.recurrence
        self.forward = not variant.features.backward
        self.bias_planes = variant.config.bias and self.forward
        self.phases = len(arithmetic.phases) > 1
        self.idle_first_step = self.forward and not self.phases  # with no h0, it needs no W_hh
        self.reset_after = recurrence.reset_after
        self.attention_scales_old = recurrence.attention_scales == "old"
        self.clip = bool(arithmetic.clip)
        self.gate_limit = bool(arithmetic.gate_limit)
        self.doubled_argument = recurrence.activation == "tanh"
        self.exact_near_zero = variant.exact_near_zero
        self.own_z = arithmetic.own_z
        self.lasting_planes = variant.features.gates or variant.features.tape
        needs_n = variant.exact_near_zero or variant.features.gates or variant.features.tape
        self.minus_two = self.doubled_argument and self.forward and needs_n
        self.rooted_odds = arithmetic.rooted_odds
        self.busy_spare_planes = variant.features.gates or variant.features.dropout or variant.input_terms == 2
        taped = variant.features.tape or variant.features.backward
        self.masks = (self.gate_limit and taped) or any(each.masks for each in variant.token_inputs)
