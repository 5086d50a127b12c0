"""What the arithmetic of a step costs a vector core."""

from typing import NamedTuple

from ..spec.variant import Variant


class Work(NamedTuple):
    stages: int
    """Instructions that each wait for the one before."""
    cycles: int
    """For each 64 values."""

    def plus(self, other: "Work") -> "Work":
        return Work(self.stages + other.stages, self.cycles + other.cycles)


_UPDATE = Work(9, 35)
# More for a tanh that stays exact near zero.
_SMALL_VALUES = Work(6, 12)
# To make the tape or the gate outputs.
_KEEPING = Work(3, 22)
_BACKWARD_UPDATE = Work(6, 16)
_BACKWARD_PREPARE = Work(7, 28)
_TOKEN_INPUTS = {"lengths": Work(2, 6), "reset": Work(1, 7)}
_ONE_FACTOR = Work(0, 2)


def work_of(variant: Variant) -> tuple[Work, Work]:
    """The work on the serial chain, and the work beside it."""
    features = variant.features
    if features.backward:
        chain, beside = _BACKWARD_UPDATE, _BACKWARD_PREPARE
    else:
        chain = _UPDATE.plus(_SMALL_VALUES) if variant.exact_near_zero else _UPDATE
        beside = Work(0, 7 * variant.input_terms - 2)
        beside = beside.plus(_KEEPING) if features.gates or features.tape else beside
    for token_input in variant.token_inputs:
        chain = chain.plus(_TOKEN_INPUTS.get(token_input.name, _ONE_FACTOR))
    return chain, beside
