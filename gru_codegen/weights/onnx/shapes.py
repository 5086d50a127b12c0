"""The shapes of a model's values, as far as the file declares them or ONNX can infer them."""

from collections.abc import Mapping
from contextlib import suppress
from math import prod

from onnx import TensorProto, TypeProto, checker, defs, helper, numpy_helper, shape_inference

from ..arrays import Array
from .graph import Node, Value, worked_out

Dimension = int | str
"""A size, or the name of one that is known only when the model runs."""
SMALL = 64
"""The most elements of an operand that can decide a shape."""


def inferred(node: Node, types: Mapping[int, TypeProto], data: Mapping[int, TensorProto]) -> list[TypeProto]:
    """The types of a node's outputs, from its inputs by position. They are empty if ONNX cannot tell."""
    found: dict[str, TypeProto] = {}
    with suppress(defs.SchemaError, shape_inference.InferenceError, checker.ValidationError, ValueError):
        if not node.bodies and all(each.HasField("tensor_type") for each in types.values()):
            found = shape_inference.infer_node_outputs(
                defs.get_schema(node.op, node.opset),
                node.alone(),
                {f"i{index}": each for index, each in types.items()},
                {f"i{index}": each for index, each in data.items()},
                opset_imports=[helper.make_opsetid("", node.opset)],
            )
    return [found.get(f"o{index}", TypeProto()) for index in range(len(node.outputs))]


def inferred_from_arrays(node: Node, arrays: Mapping[int, Array]) -> list[TypeProto]:
    types = {
        index: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(each.dtype), each.shape)
        for index, each in arrays.items()
    }
    data = {index: numpy_helper.from_array(each) for index, each in arrays.items() if each.size <= SMALL}
    return inferred(node, types, data)


def sizes_in(kind: TypeProto) -> tuple[int, ...] | None:
    """If they are all known."""
    dimensions = kind.tensor_type.shape.dim
    if kind.tensor_type.HasField("shape") and all(each.HasField("dim_value") for each in dimensions):
        return tuple(each.dim_value for each in dimensions)
    return None


def stored_in(value: Value) -> TensorProto | None:
    """The tensor of an initializer, or of a Constant node."""
    node = value.node
    if not node or node.op != "Constant":
        return value.stored
    if (sizes := node.attribute("value_ints")) is not None:
        return helper.make_tensor(value.name, TensorProto.INT64, [len(sizes)], sizes)
    return node.attributes["value"].t if "value" in node.attributes else None


class Shapes:
    def __init__(self) -> None:
        self._types: dict[Value, TypeProto] = {}

    def dimensions(self, value: Value | None) -> list[Dimension] | None:
        """None if not even their number is known."""
        tensor = self._type(value).tensor_type
        if not value or not tensor.HasField("shape"):
            return None
        return [
            each.dim_value if each.dim_value > 0 else each.dim_param or f"axis {axis} of {id(value)}"
            for axis, each in enumerate(tensor.shape.dim)
        ]

    def element_type(self, value: Value | None) -> int:
        return self._type(value).tensor_type.elem_type

    def _type(self, value: Value | None) -> TypeProto:
        return worked_out(value, self._types, self._needs, self._infer) if value else TypeProto()

    def _needs(self, value: Value) -> list[Value | None]:
        return list(value.node.inputs) if value.node and not value.declared else []

    def _infer(self, value: Value) -> None:
        if stored := stored_in(value):
            self._types[value] = helper.make_tensor_type_proto(stored.data_type, list(stored.dims))
        elif value.declared or not value.node:
            self._types[value] = value.declared or TypeProto()
        else:
            inputs = {index: each for index, each in enumerate(value.node.inputs) if each}
            tensors = {index: tensor for index, each in inputs.items() if (tensor := stored_in(each))}
            data = {
                index: each for index, each in tensors.items() if prod(each.dims) <= SMALL and not each.external_data
            }
            outputs = inferred(value.node, {index: self._types[each] for index, each in inputs.items()}, data)
            self._types[value] = outputs[value.node.outputs.index(value)]
