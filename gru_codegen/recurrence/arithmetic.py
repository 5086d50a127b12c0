"""The products of a step, what it leaves for the weights' gradients, and the templates that compute it."""

from dataclasses import dataclass
from typing import NamedTuple

from ..spec.config import PlainRecurrence
from ..spec.gates import GATE_COUNT, GATES
from ..spec.variant import Variant

# A number beyond this, or below its inverse, could leave fp32's range in a kernel's constants. It acts like this one.
_LARGEST = 1e37


class Phase(NamedTuple):
    """One recurrent product of a step, by the rows of W_hh of the gates from `first` to before `end`."""

    first: int
    end: int

    @property
    def gates(self) -> int:
        return self.end - self.first


@dataclass(frozen=True)
class Arithmetic:
    variant: Variant

    @property
    def _recurrence(self) -> PlainRecurrence:
        return self.variant.config.recurrence

    @property
    def phases(self) -> tuple[Phase, ...]:
        """In the order in which this pass takes them. Each needs the result of the one before."""
        if self._recurrence.reset_after:
            return (Phase(0, GATE_COUNT),)
        forward = Phase(0, GATES.index("n")), Phase(GATES.index("n"), GATE_COUNT)
        return forward[::-1] if self.variant.features.backward else forward

    @property
    def gradient_parts(self) -> tuple[str, ...]:
        """What the backward recurrence leaves of a step for the matmuls that make dx and dW."""
        return (*self.input_parts, "dn_h" if self._recurrence.reset_after else "reset_h")

    @property
    def input_parts(self) -> tuple[str, ...]:
        """For each gate, the part that meets W_ih and b_ih."""
        return ("dr", "dz", "dn")

    @property
    def recurrent_parts(self) -> tuple[str, ...]:
        """For each gate, the part that meets W_hh and b_hh."""
        return ("dr", "dz", "dn_h" if self._recurrence.reset_after else "dn")

    @property
    def recurrent_operands(self) -> tuple[str, ...]:
        """For each gate, what W_hh multiplied: a plane of the tape, or one of the gradient parts."""
        return ("h", "h", "h" if self._recurrence.reset_after else "reset_h")

    @property
    def clip(self) -> float | None:
        return self._recurrence.clip and _tamed(self._recurrence.clip)

    @property
    def gate_slope(self) -> float:
        return _tamed(self._recurrence.hard_sigmoid_slope)

    @property
    def gate_reach(self) -> float | None:
        """The argument from which the activation of r and z is flat, if there is one."""
        return 0.5 / self.gate_slope if self._recurrence.recurrent_activation == "hard_sigmoid" else None

    @property
    def gate_limit(self) -> float | None:
        """What the arguments of r and z are clamped to."""
        return min(filter(None, (self.clip, self.gate_reach)), default=None)

    @property
    def lift(self) -> float:
        """What the tape adds to an r that carries a sign. In fp16 it is the smallest normal number."""
        return (2.0**-14 if self.variant.config.dtype == "fp16" else 2.0**-100) if self.clip else 0

    @property
    def own_z(self) -> bool:
        """Whether z is computed beside 1 - z. A per-token factor would take that precision away again."""
        variant = self.variant
        has_factor = not all(each.masks for each in variant.token_inputs)
        return self._recurrence.activation != "tanh" and not (has_factor or variant.features.backward)

    @property
    def rooted_odds(self) -> bool:
        """Whether the tape holds the root of z's odds, since the dtype has too little range for the odds."""
        features = self.variant.features
        return self.variant.config.dtype == "fp16" and (features.tape or features.backward)

    @property
    def templates(self) -> list[str]:
        """Those that fill the hooks of the shared ones."""
        recurrence = self._recurrence
        names = [f"activations/{name}" for name in (recurrence.recurrent_activation, recurrence.activation)]
        names += ["gate_limit"] * bool(self.gate_limit) + ["clip"] * bool(self.clip)
        names += [f"tokens/{each.name}" for each in self.variant.token_inputs]
        return [f"recurrence/{name}.j2" for name in names]


def _tamed(number: float) -> float:
    return min(max(number, 1 / _LARGEST), _LARGEST)
