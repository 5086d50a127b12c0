"""The products of a step, what it leaves for the weights' gradients, and the templates that compute it."""

from dataclasses import dataclass
from typing import NamedTuple

from ..spec.gates import GATE_COUNT
from ..spec.variant import Variant


class Phase(NamedTuple):
    """One recurrent product of a step, by a range of gates' rows of W_hh."""

    first: int
    gates: int


@dataclass(frozen=True)
class Arithmetic:
    variant: Variant

    @property
    def phases(self) -> tuple[Phase, ...]:
        """In the order in which this pass takes them. Each needs the result of the one before."""
        return (Phase(0, GATE_COUNT),)

    @property
    def gradient_parts(self) -> tuple[str, ...]:
        """What the backward recurrence leaves of a step for the matmuls that make dx and dW."""
        return (*self.input_parts, "dn_h")

    @property
    def input_parts(self) -> tuple[str, ...]:
        """For each gate, the part that meets W_ih and b_ih."""
        return ("dr", "dz", "dn")

    @property
    def recurrent_parts(self) -> tuple[str, ...]:
        """For each gate, the part that meets W_hh and b_hh."""
        return ("dr", "dz", "dn_h")

    @property
    def recurrent_operands(self) -> tuple[str, ...]:
        """For each gate, what W_hh multiplied: a plane of the tape, or one of the gradient parts."""
        return ("h", "h", "h")

    @property
    def templates(self) -> list[str]:
        """Those that fill the hooks of the shared ones."""
        return [f"recurrence/tokens/{each.name}.j2" for each in self.variant.token_inputs]
