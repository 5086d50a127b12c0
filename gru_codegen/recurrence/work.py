"""What the arithmetic of a step costs a vector core. tests/generate/test_work.py ties it to the templates."""

from functools import lru_cache, reduce
from typing import NamedTuple

from ..spec.variant import Variant
from .arithmetic import Arithmetic


class Work(NamedTuple):
    stages: int
    """Instructions that each wait for the one before."""
    cycles: int
    """For each 64 values, with the usual conflicts in UB's banks."""

    def plus(self, other: "Work") -> "Work":
        return Work(self.stages + other.stages, self.cycles + other.cycles)


_TOKEN_INPUTS = {"lengths": Work(2, 8), "reset": Work(2, 9)}
_ONE_FACTOR = Work(0, 2)


@lru_cache(maxsize=64)
def work_of(variant: Variant) -> tuple[Work, Work]:
    """The work on the serial chain, and the work beside it."""
    chain, beside = (_backward if variant.features.backward else _forward)(variant)
    chain += [_TOKEN_INPUTS.get(each.name, _ONE_FACTOR) for each in variant.token_inputs]
    return reduce(Work.plus, chain), reduce(Work.plus, beside)


def _forward(variant: Variant) -> tuple[list[Work], list[Work]]:
    arithmetic, recurrence, features = Arithmetic(variant), variant.config.recurrence, variant.features
    tanh = recurrence.activation == "tanh"
    chain = _present(
        (Work(8, 33), True),
        (Work(1, 5), tanh),
        (Work(0, 3), arithmetic.own_z),
        (Work(6, 12), tanh and variant.exact_near_zero),
        (Work(0 if features.attention else -1, -4), recurrence.recurrent_activation == "hard_sigmoid"),
        (Work(2, 8), arithmetic.gate_limit),
        (Work(2, 5), arithmetic.clip),
        (Work(1, 0), not recurrence.reset_after),
    )
    beside = _present(
        (Work(0, 7 * variant.input_terms - 1), True),
        (Work(3, 35), features.gates or features.tape),
        (Work(1, 8), features.tape and arithmetic.gate_limit),
        (Work(0, 4), features.tape and arithmetic.clip),
    )
    return chain, beside


def _backward(variant: Variant) -> tuple[list[Work], list[Work]]:
    arithmetic, recurrence = Arithmetic(variant), variant.config.recurrence
    chain = _present((Work(4, 18), True), (Work(1, 5), not recurrence.reset_after))
    beside = _present(
        (Work(6, 32), True),
        (Work(1, 12), recurrence.activation == "tanh"),
        (Work(2, 6), arithmetic.gate_limit),
        (Work(0, 4), arithmetic.clip),
    )
    return chain, beside


def _present(*parts: tuple[Work, object]) -> list[Work]:
    return [work for work, is_present in parts if is_present]
