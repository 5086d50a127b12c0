"""A GRU node, which is one layer: its weights, and the state and the lengths that it stores."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...config import parse_config
from ...errors import ConfigError
from ..arrays import Array, as_tensor
from ..trained import GATES, STEP_FIELDS, TrainedGru, from_update_first, one_row_if_equal, rounded, suffix, trained_gru
from .attributes import recurrence_of
from .constants import Constants, NotStoredError
from .graph import Node, Value, before_casts
from .layout import Use, directions_of, is_batch_major, uses_of
from .shapes import Shapes

_ROLES = ("X", "W", "R", "B", "sequence_lens", "initial_h")
# A value that is the same for both, in place of every size that only a run knows, is taken not to depend on them.
_TRIAL_SIZES = (4, 6)
_RANK_IF_UNKNOWN = 6
_CHANGES = "is made from stored values, but they change with the size of the input"


class Layer:
    def __init__(self, node: Node, name: str, shapes: Shapes, constants: Constants) -> None:
        self.node, self.name, self.shapes, self.constants = node, name, shapes, constants

    @cached_property
    def outline(self) -> dict[str, Any]:
        w, r = ((self.shapes.dimensions(self._operand(role)) or ["unknown"])[-1] for role in "WR")
        sizes = {"hidden": self.node.attribute("hidden_size", r), "input": w}
        direction = self.node.attribute("direction", b"forward").decode()
        known = {size: value for size, value in sizes.items() if isinstance(value, int)}
        return known | {"direction": direction, "bias": bool(self._operand("B"))}

    @cached_property
    def uses(self) -> list[Use]:
        return uses_of(self.node, self.outline.get("hidden", 1), self.shapes, self.constants)

    @cached_property
    def kind(self) -> Hashable:
        """What the layers of one GRU have in common."""
        function: Hashable = None
        with suppress(ConfigError):
            function = tuple(recurrence_of(self.node).items())
        lengths: Hashable = self._operand("sequence_lens")
        if self.takes("sequence_lens"):
            lengths = before_casts(self._operand("sequence_lens"))
        else:
            with suppress(ConfigError):
                lengths = None if self.lengths is None else tuple(self.lengths.tolist())
        sizes = self.outline.get("hidden"), self.outline["direction"], self.shapes.element_type(self._operand("R"))
        return sizes, function, lengths, self.takes("initial_h")

    def takes(self, role: str) -> bool:
        """Whether the model gives the node that operand at run time."""
        value = self._operand(role)
        return bool(value and self.constants.source(value))

    def parameters(self) -> dict[str, Tensor]:
        """nn.GRU's, each with a first axis of directions."""
        direction = self.outline["direction"]
        if direction not in ("forward", "reverse", "bidirectional"):
            raise ConfigError(f"direction={direction} is not valid")
        parse_config({"hidden": 1, "input": 1} | self.outline)  # before anything is read
        arrays = {role: self._weight(role) for role in "WRB" if self._operand(role)}
        if not {"W", "R"} <= arrays.keys() or arrays["W"].ndim != 3 or arrays["R"].ndim != 3:
            raise ConfigError("W and R must be given, with 3 dimensions each")
        hidden, count = self.outline.get("hidden") or arrays["R"].shape[2], directions_of(self.node)
        rows = GATES * hidden
        shapes = {"W": (count, rows, arrays["W"].shape[2]), "R": (count, rows, hidden), "B": (count, 2 * rows)}
        for role, array in arrays.items():
            if array.shape != shapes[role]:
                raise ConfigError(
                    f"{role} has shape {array.shape}, but hidden_size={hidden} and direction={direction} "
                    f"need {shapes[role]}"
                )
        w, r = as_tensor("W", arrays["W"]), as_tensor("R", arrays["R"])
        b = as_tensor("B", arrays["B"]) if "B" in arrays else w.new_zeros(shapes["B"])
        return {"weight_ih": w, "weight_hh": r, "bias_ih": b[:, :rows], "bias_hh": b[:, rows:]}

    def start(self, hidden: int) -> Tensor | None:
        """The stored initial state as (D, B, H), with B = 1 if its rows are equal."""
        value, count = self._operand("initial_h"), directions_of(self.node)
        if not value or self.takes("initial_h") or self.constants.is_zeros(value):
            return None
        tried = []
        for size in _TRIAL_SIZES:
            array = self._array("initial_h", size)
            state = as_tensor("initial_h", array)
            state = state.transpose(0, 1) if is_batch_major(self.node) and state.dim() == 3 else state
            if state.dim() != 3 or state.shape[::2] != (count, hidden) or not state.numel():
                wanted = f"B, {count}" if is_batch_major(self.node) else f"{count}, B"
                raise ConfigError(f"initial_h has shape {array.shape}, but the node needs ({wanted}, {hidden})")
            tried.append(rounded("initial_h", one_row_if_equal(state, 1), state.dtype))
        return _agreed("initial_h", tried)

    @cached_property
    def lengths(self) -> Tensor | None:
        """The stored lengths, unless each is the whole of the sequence."""
        if not self._operand("sequence_lens") or self.takes("sequence_lens"):
            return None
        tried = []
        for size in _TRIAL_SIZES:
            array = np.atleast_1d(self._array("sequence_lens", size))
            steps = self._trial_shape(size, self._operand("X"))[is_batch_major(self.node)]
            tried.append((as_tensor("sequence_lens", array), steps))
        if all((lengths == steps).all() for lengths, steps in tried):
            return None
        return _agreed("sequence_lens", [one_row_if_equal(lengths, 0) for lengths, _ in tried])

    def _trial_shape(self, size: int, value: Value | None) -> list[int]:
        dimensions = self.shapes.dimensions(value)
        return (
            [size] * _RANK_IF_UNKNOWN
            if dimensions is None
            else [each if isinstance(each, int) else size for each in dimensions]
        )

    def _operand(self, role: str) -> Value | None:
        return self.node.input(_ROLES.index(role))

    def _weight(self, role: str) -> Array:
        """An exporter may cut it by a size that it takes from the shape of the state."""
        first, second = (self._array(role, size) for size in _TRIAL_SIZES)
        if first is not second and not np.array_equal(first, second, equal_nan=True):
            raise ConfigError(f"{role} {_CHANGES}")
        return first

    def _array(self, role: str, size: int) -> Array:
        try:
            return self.constants.array(self._operand(role) or Value(role), partial(self._trial_shape, size))
        except NotStoredError as error:
            raise ConfigError(f"{role} {error}") from None


def _agreed(role: str, tried: Sequence[Tensor]) -> Tensor:
    if not torch.equal(*tried):
        raise ConfigError(f"{role} {_CHANGES}")
    return tried[0]


def read_layers(layers: Sequence[Layer], fields: dict[str, Any]) -> TrainedGru:
    """One GRU of nodes of one kind. `fields` is its outline."""
    parse_config({"hidden": 1, "input": 1, "layers": len(layers)})  # before anything is read
    first, state, starts = layers[0], dict[str, Tensor](), []
    recurrence = recurrence_of(first.node)
    for index, layer in enumerate(layers):
        recurrence_of(layer.node)
        parameters = layer.parameters()
        for name, tensor in parameters.items():
            if fields["bias"] or name.startswith("weight"):
                state |= {name + suffix(index, way): from_update_first(each) for way, each in enumerate(tensor)}
        count, _, hidden = parameters["weight_hh"].shape
        start = layer.start(hidden)
        starts.append(parameters["weight_hh"].new_zeros(count, 1, hidden) if start is None else start)
    rows = max(each.shape[1] for each in starts)
    if any(each.shape[1] not in (1, rows) for each in starts):
        raise ConfigError("the layers' stored states have different numbers of rows")
    sizes = {"hidden": state["weight_hh_l0"].shape[1], "input": state["weight_ih_l0"].shape[1]}
    taken = {"initial_h": "its initial state: pass it as hx", "sequence_lens": "its lengths: pass them as lengths"}
    return trained_gru(
        state,
        fields | sizes | {"recurrence": recurrence},
        recorded=frozenset({"direction", *STEP_FIELDS}),
        stored_state=torch.cat([each.expand(-1, rows, -1) for each in starts]),
        stored_lengths=first.lengths,
        notes=tuple(f"the model computes or takes {what}" for role, what in taken.items() if first.takes(role)),
    )
