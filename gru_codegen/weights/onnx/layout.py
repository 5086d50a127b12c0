"""Follows a GRU node's output Y through the nodes that only rearrange it.

Exporters do that in many ways, so no sequence of operators is looked for. Each value is described by the axes of Y
that make up each of its own: T (steps), D (directions), B (batch) and H (units).
"""

from collections import deque
from dataclasses import dataclass, replace
from itertools import count
from math import prod

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ...errors import ConfigError
from ..arrays import Array
from .constants import Constants
from .graph import Node, Value
from .shapes import SMALL, Dimension, Shapes, inferred, sizes_in

_RESHAPING = {"Cast", "Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_PICKING = {"Gather", "Slice", "Split"}
# Sizes that only a run knows stand as different numbers from here on. No tensor of such a size is made.
_FIRST_MADE_UP_SIZE = 10_007
_TO_THE_END = 2**31 - 1


@dataclass(frozen=True)
class View:
    axes: tuple[str, ...]
    """Such as ("T", "B", "DH"). With one direction, there is no D."""
    direction: int | None = None
    """If it has only one of two."""


@dataclass(frozen=True)
class Use:
    """Where the output is more than rearranged."""

    view: View
    node: Node | None
    """None for an output of the graph."""
    value: Value
    picks_steps: bool = False

    @property
    def is_batch_first(self) -> bool:
        return "".join(self.view.axes).startswith("B")


def is_batch_major(node: Node) -> bool:
    return bool(node.attribute("layout", 0) == 1)


def directions_of(node: Node) -> int:
    return 2 if node.attribute("direction") == b"bidirectional" else 1


def feeds(use: Use, below: Node) -> bool:
    """Whether it is the whole output of `below`, as the input of another GRU node with the same steps and rows."""
    if not use.node or use.node.op != "GRU" or use.value is not use.node.input(0):
        return False
    return use.view == View((*("BT" if is_batch_major(use.node) else "TB"), "DH"[2 - directions_of(below) :]))


def uses_of(node: Node, hidden: int, shapes: Shapes, constants: Constants) -> list[Use]:
    y = node.outputs[0] if node.outputs else None
    return _Following(node, y, hidden, shapes, constants).uses() if y else []


class _Following:
    def __init__(self, node: Node, y: Value, hidden: int, shapes: Shapes, constants: Constants) -> None:
        self._shapes, self._constants, self._y = shapes, constants, y
        self._made_up, self._next_size = dict[Dimension, int](), count(_FIRST_MADE_UP_SIZE, 2)
        self._element_type = shapes.element_type(node.input(2)) or TensorProto.FLOAT
        order = "BTDH" if is_batch_major(node) else "TDBH"
        self._views: dict[Value, View] = {}
        self._sizes = {
            **dict(
                zip(order, self._shape(y) if len(shapes.dimensions(y) or ()) == 4 else self._next_size, strict=False)
            ),
            "D": directions_of(node),
            "H": hidden,
        }
        self._views[y] = View(tuple(axis if axis != "D" or directions_of(node) == 2 else "" for axis in order))

    def uses(self) -> list[Use]:
        waiting, reached = deque([self._y]), list[tuple[Value, Node]]()
        while waiting:
            value = waiting.popleft()
            for node in value.users:
                reached.append((value, node))
                views = {key: view for key, view in zip(node.outputs, self._after(node), strict=False) if key}
                waiting += views.keys() - self._views.keys()
                self._views |= views
        ends = [
            Use(self._views[value], node, value, "T" in self._picked_axes(node, self._views[value]))
            for value, node in reached
            if node.op not in ("Shape", "Size") and self._views.keys().isdisjoint(node.outputs)
        ]
        return ends + [Use(view, None, value) for value, view in self._views.items() if value.is_output]

    def _shape(self, value: Value) -> list[int]:
        if view := self._views.get(value):
            return [prod(self._sizes[part] for part in axis) for axis in view.axes]
        if (dimensions := self._shapes.dimensions(value)) is None:
            raise ConfigError(f"the shape of {value.name!r} is not known")
        for each in dimensions:
            if each not in self._made_up:
                self._made_up[each] = each if isinstance(each, int) else next(self._next_size)
        return [self._made_up[each] for each in dimensions]

    def _after(self, node: Node) -> list[View]:
        """The views of its outputs, or none if it does more than rearrange."""
        first = node.input(0)
        if not first or not (view := self._views.get(first)):
            return []
        if node.op == "Transpose":
            order = node.attribute("perm") or range(len(view.axes))[::-1]
            is_valid = sorted(order) == list(range(len(view.axes)))
            return [replace(view, axes=tuple(view.axes[axis] for axis in order))] if is_valid else []
        if node.op == "Concat":
            return self._joined(node, view)
        if node.op not in _RESHAPING | _PICKING:
            return []
        try:
            operands = self._operands(node)
            shapes = self._result_shapes(node, first, operands)
            if node.op in _PICKING:
                return self._picked(node, view, shapes)
        except ConfigError:
            return []
        is_training = node.op == "Dropout" and 2 in operands and operands[2].any()
        if is_training or node.attribute("to", self._element_type) != self._element_type:
            return []
        return self._regrouped(view, shapes[0])

    def _operands(self, node: Node) -> dict[int, Array]:
        return {
            index: self._constants.array(each, self._shape) for index, each in enumerate(node.inputs) if index and each
        }

    def _result_shapes(self, node: Node, first: Value, operands: dict[int, Array]) -> list[tuple[int, ...] | None]:
        data = {index: numpy_helper.from_array(each) for index, each in operands.items() if each.size <= SMALL}
        types = {index: helper.make_tensor_type_proto(each.data_type, list(each.dims)) for index, each in data.items()}
        if len(data) < len(operands):
            return [None] * len(node.outputs)
        types[0] = helper.make_tensor_type_proto(self._element_type, self._shape(first))
        return list(map(sizes_in, inferred(node, types, data)))

    def _regrouped(self, view: View, shape: tuple[int, ...] | None) -> list[View]:
        """The same elements in the same order, if each new axis is made of whole ones of Y's."""
        parts, axes = deque("".join(view.axes)), []
        for size in shape or ():
            axis = parts.popleft() if parts and self._sizes[parts[0]] == size else ""
            while parts and prod(self._sizes[part] for part in axis) < size:
                axis += parts.popleft()
            if prod(self._sizes[part] for part in axis) != size:
                return []
            axes.append(axis)
        if not axes or any(self._sizes[part] != 1 for part in parts):
            return []
        return [replace(view, axes=(*axes[:-1], axes[-1] + "".join(parts)))]

    def _picked_axes(self, node: Node, view: View) -> dict[str, int]:
        try:
            picks = _picks(node, self._operands(node)) if node.op in _PICKING else {}
            return {view.axes[axis]: first for axis, first in picks.items()}
        except (ConfigError, IndexError):
            return {"unknown": 0}

    def _picked(self, node: Node, view: View, shapes: list[tuple[int, ...] | None]) -> list[View]:
        """Each output must be one direction, or everything."""
        picks = self._picked_axes(node, view)
        if picks.keys() <= {""}:
            return self._regrouped(view, shapes[0]) if len(shapes) == 1 else []
        if picks.keys() != {"D"} or not -2 <= picks["D"] < 2:
            return []
        axes = tuple(axis.replace("D", "") for axis in view.axes)
        views = [self._regrouped(View(axes, (picks["D"] + at) % 2), shape) for at, shape in enumerate(shapes)]
        return [each[0] for each in views] if all(views) else []

    def _joined(self, node: Node, view: View) -> list[View]:
        """The forward direction, then the reverse one."""
        axis = node.attribute("axis", 1)
        views = [self._views.get(each) if each else None for each in node.inputs]
        if views == [view]:
            return [view]
        if views != [View(view.axes, 0), View(view.axes, 1)] or not -len(view.axes) <= axis < len(view.axes):
            return []
        axes = list(view.axes)
        axes[axis] = "D" + axes[axis]
        return [View(tuple(axes))]


def _picks(node: Node, operands: dict[int, Array]) -> dict[int, int]:
    """The axes that it cuts, each with the first index that it takes."""
    if node.op != "Slice":
        return {node.attribute("axis", 0): int(np.ravel(operands.get(1, 0))[0]) if node.op == "Gather" else 0}
    starts, ends = operands.get(1, node.attribute("starts", ())), operands.get(2, node.attribute("ends", ()))
    axes, steps = operands.get(3, node.attribute("axes", range(len(starts)))), operands.get(4, [1] * len(starts))
    cuts = zip(axes, starts, ends, steps, strict=False)
    return {int(axis): int(start) for axis, start, end, step in cuts if start or end < _TO_THE_END or step != 1}
