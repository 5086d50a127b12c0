"""Works out the values that a model computes from stored tensors, and from no more than the shapes of its inputs."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, checker, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from ...errors import ConfigError
from ..arrays import Array
from ..limits import Budget, summary
from .graph import Node, Value, first_before, worked_out
from .shapes import inferred_from_arrays, sizes_in, stored_in

Sizes = Callable[[Value], Sequence[int]]
"""Gives a shape to a value that only a run of the model has."""

_MEASURING = {"Shape", "Size"}
# Their values are those of the first operand. The others say where these go.
_MOVING = {
    *("Cast", "CastLike", "Expand", "Flatten", "Gather", "Identity", "Reshape"),
    *("Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
}
# None of these needs much more memory than its operands and its result.
_COMPUTED = _MOVING | {
    *("Concat", "Constant", "ConstantOfShape", "DequantizeLinear", "Pad", "QuantizeLinear", "Range", "Where"),
    *("Add", "Div", "MatMul", "Max", "Min", "Mod", "Mul", "Pow", "Sub"),
    *("And", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Not", "Or"),
    *("Abs", "Ceil", "Clip", "Floor", "Neg", "Reciprocal", "Relu", "Sigmoid", "Sqrt", "Tanh"),
    *("ReduceL1", "ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"),
}
# The onnx package has no earlier version of these, which only lack options.
_FIRST_OPSET_EVALUATED = {"DequantizeLinear": 19, "QuantizeLinear": 19}


class NotStoredError(ConfigError):
    """Its text follows the name of what was asked for."""


def _no_sizes(value: Value) -> Sequence[int]:
    raise NotStoredError(f"depends on the shape of {value.name!r}, and is not stored in the file")


class Constants:
    def __init__(self, path: Path) -> None:
        self.budget = Budget(path)
        self._folder, self._data_files = path.parent, set[Path]()
        self._sources: dict[Value, Value | None] = {}
        self._fixed: dict[Value, Array] = {}

    def source(self, value: Value) -> Value | None:
        """An input of the model from whose values it is computed, if there is one."""
        return worked_out(value, self._sources, self._data_operands, self._find_source)

    def is_zeros(self, value: Value) -> bool:
        """Whatever its shape is."""
        value = first_before(value, _MOVING) or value
        if value.node and value.node.op == "ConstantOfShape":
            return (
                "value" not in value.node.attributes or not numpy_helper.to_array(value.node.attribute("value")).any()
            )
        is_stored = value.stored is not None or (value.node is not None and value.node.op == "Constant")
        return is_stored and not self.array(value).any()

    def array(self, value: Value, sizes: Sizes = _no_sizes) -> Array:
        if source := self.source(value):
            raise NotStoredError(f"comes from the input {source.name!r}, and is not stored in the file")
        known = ChainMap[Value, Array]({}, self._fixed)
        return worked_out(value, known, partial(self._needs, known), partial(self._compute, known, sizes))

    def _data_operands(self, value: Value) -> list[Value | None]:
        node = value.node
        if not node or node.op in (*_MEASURING, "ConstantOfShape"):
            return []
        # An embedding's row is chosen by the input. A Gather on another axis only sorts the batch.
        if node.op in _MOVING and not (node.op == "Gather" and node.attribute("axis", 0) == 0):
            return [node.input(0)]
        condition = node.input(0)
        if node.op == "If" and condition and not self.source(condition):
            try:
                return [_branch(value, node, self.array(condition))]
            except NotStoredError:
                pass  # a shape decides, so both branches count
        return [*node.inputs, *(each for body in node.bodies.values() for each in body)]

    def _find_source(self, value: Value) -> None:
        sources = (self._sources[each] for each in self._data_operands(value) if each)
        self._sources[value] = next(filter(None, sources), None) if value.node or value.stored else value

    def _needs(self, known: ChainMap[Value, Array], value: Value) -> list[Value | None]:
        node = value.node
        if not node:
            return []
        if node.op == "If" and (condition := node.input(0)):
            return [_branch(value, node, known[condition]) if condition in known else condition]
        if node.op not in _COMPUTED | _MEASURING:
            raise NotStoredError(f"is computed by the operator {node.op}, and is not stored in the file")
        return [each for each in node.inputs if each and not self.source(each)]

    def _compute(self, known: ChainMap[Value, Array], sizes: Sizes, value: Value) -> None:
        node, needed = value.node, list(filter(None, self._needs(known, value)))
        if (tensor := stored_in(value)) or not node:
            self._fixed[value] = self._read(value.name, tensor or TensorProto())
            return
        arrays = {index: known[each] for index, each in enumerate(node.inputs) if each in needed}
        running = [each for each in node.inputs if each and each not in needed]
        if node.op == "If":
            known[value] = known[needed[0]]
            return
        if node.op in _MEASURING:
            shape = tuple(sizes(running[0])) if running else arrays[0].shape
            part = shape[node.attribute("start", 0) : node.attribute("end")]
            results = [np.array(part if node.op == "Shape" else prod(shape), np.int64)]
        elif running:
            results = [_steered(node, arrays, running[0])]
        else:
            results = self._run(node, arrays, value.name)
        is_fixed = not running and all(each in self._fixed for each in needed)
        (self._fixed if is_fixed else known).update(
            {key: each for key, each in zip(node.outputs, results, strict=True) if key}
        )

    def _run(self, node: Node, arrays: dict[int, Array], name: str) -> list[Array]:
        for kind in inferred_from_arrays(node, arrays):
            if (shape := sizes_in(kind)) is None:
                shapes = ", ".join(str(each.shape) for each in arrays.values())
                raise NotStoredError(
                    f"is computed by the operator {node.op} from the shapes {shapes}, which it cannot take"
                )
            self._spend(shape, kind.tensor_type.elem_type, name)
        inputs = {f"i{index}": each for index, each in arrays.items()}
        proto = node.alone()
        ends = [[helper.make_empty_tensor_value_info(each) for each in names] for names in (inputs, proto.output)]
        opset = max(node.opset, _FIRST_OPSET_EVALUATED.get(node.op, 1))
        try:
            evaluator = ReferenceEvaluator(helper.make_graph([proto], node.op, ends[0], ends[1]), {"": opset})
            with np.errstate(all="ignore"):  # what is not finite is refused later, by name
                results: Any = evaluator.run(None, inputs)
        except Exception as error:  # each operator raises its own
            raise NotStoredError(f"is computed by the operator {node.op}, which failed ({summary(error)})") from None
        return [np.asarray(each) for each in results]

    def _spend(self, shape: Sequence[int], element_type: int, name: str) -> None:
        self.budget.spend(abs(prod(shape)) * helper.tensor_dtype_to_np_dtype(element_type).itemsize, repr(name))

    def _read(self, name: str, tensor: TensorProto) -> Array:
        if tensor.data_location != TensorProto.EXTERNAL:
            self._spend(tensor.dims, tensor.data_type, name)
            return numpy_helper.to_array(tensor)
        path = self._folder / next(each.value for each in tensor.external_data if each.key == "location")
        if not path.is_file():
            raise ConfigError(f"the values of {name!r} are in the data file {path}, which is missing")
        if path not in self._data_files:
            self._data_files.add(path)
            self.budget.add_file(path)
        self._spend(tensor.dims, tensor.data_type, name)
        copy = TensorProto()  # the library puts the bytes into the tensor that it is given
        copy.CopyFrom(tensor)
        try:
            return numpy_helper.to_array(copy, str(self._folder))
        except (checker.ValidationError, OSError, ValueError) as error:
            raise ConfigError(f"{name!r} cannot be read from the data file {path} ({summary(error)})") from None


def _branch(value: Value, node: Node, condition: Array) -> Value:
    return node.bodies["then_branch" if condition.all() else "else_branch"][node.outputs.index(value)]


def _steered(node: Node, arrays: dict[int, Array], by: Value) -> Array:
    """The result of a node with an operand that only a run has, where that operand's values do not matter."""
    if node.op == "CastLike":  # a GRU's operands are rounded to the dtype of its weights anyway
        return arrays[0]
    if node.op == "Gather" and 0 in arrays and (arrays[0] == arrays[0].take([0], node.attribute("axis", 0))).all():
        return arrays[0]  # packing sorts the rows of a batch
    raise NotStoredError(
        f"has stored values, but the operator {node.op} arranges them by {by.name!r}, which is not stored"
    )
