"""Reads a GRU node of an ONNX model. A node is one layer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import GraphProto, ModelProto, NodeProto, helper
from onnx.reference import ReferenceEvaluator
from torch import Tensor

from ..errors import ConfigError
from ..spec.gates import GATE_COUNT, GATES
from .trained import TrainedGru, chosen, parsing, trained_gru

_ONNX_GATES = ("z", "r", "n")
# What exporters put between a stored parameter and the node.
_REARRANGING = {
    *("Cast", "Concat", "Constant", "Gather", "Identity", "Reshape"),
    *("Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"),
}


def read_node(path: Path, name: str | None) -> TrainedGru:
    with parsing("an ONNX model"):
        model = onnx.load(path, format="protobuf")
        nodes = [node for graph in _graphs(model.graph) for node in graph.node]
        grus = [node for node in nodes if node.op_type == "GRU" and node.domain in ("", "ai.onnx")]
        names = [node.name for node in grus]
        # A node need not have a name of its own, but each of its outputs does.
        named = {node.name if node.name and names.count(node.name) == 1 else max(node.output): node for node in grus}
        found = chosen(named, name, "/")
        try:
            return _from_node(model, named[found])
        except ConfigError as error:
            raise ConfigError(f"in node {found!r}, {error}") from None


def _graphs(graph: GraphProto) -> Iterator[GraphProto]:
    """With the bodies of its branches and loops."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _from_node(model: ModelProto, node: NodeProto) -> TrainedGru:
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    _check_function(attributes)
    direction = attributes.get("direction", b"forward").decode()
    suffixes = ("_l0", "_l0_reverse") if direction == "bidirectional" else ("_l0",)
    inputs = {role: _constant(model, role, name) for role, name in zip("WRB", node.input[1:], strict=False) if name}
    if not {"W", "R"} <= inputs.keys() or inputs["W"].dim() != 3 or inputs["R"].dim() != 3:
        raise ConfigError("W and R must be given, with 3 dimensions each")
    hidden, width = attributes.get("hidden_size", inputs["R"].shape[2]), inputs["W"].shape[2]
    rows = GATE_COUNT * hidden
    shapes = {"W": (len(suffixes), rows, width), "R": (len(suffixes), rows, hidden), "B": (len(suffixes), 2 * rows)}
    for role, tensor in inputs.items():
        if tensor.shape != shapes[role]:
            raise ConfigError(
                f"{role} has shape {tuple(tensor.shape)}, but hidden_size={hidden} and direction={direction} "
                f"need {shapes[role]}"
            )
    parameters = {"weight_ih": inputs["W"], "weight_hh": inputs["R"]}
    if "B" in inputs:
        parameters |= {"bias_ih": inputs["B"][:, :rows], "bias_hh": inputs["B"][:, rows:]}
    state = {
        name + suffix: _in_pytorch_order(tensor[index])
        for name, tensor in parameters.items()
        for index, suffix in enumerate(suffixes)
    }
    fields = {"direction": direction, "bias": "B" in inputs, "batch_first": attributes.get("layout") == 1}
    return trained_gru(state, names_direction=True, hidden=hidden, input=width, **fields)


def _check_function(attributes: dict[str, Any]) -> None:
    if not attributes.get("linear_before_reset"):
        raise ConfigError(
            "linear_before_reset=0 is not supported: it applies the reset gate before the matmul, "
            "which is another function than PyTorch's GRU"
        )
    if "clip" in attributes:
        raise ConfigError(f"clip={attributes['clip']} is not supported: the kernel does not clip")
    activations = [name.decode() for name in attributes.get("activations", ())]
    if [name.lower() for name in activations] != ["sigmoid", "tanh"] * (len(activations) // 2):
        raise ConfigError(f"activations={activations} is not supported: the kernel has Sigmoid and Tanh")


def _constant(model: ModelProto, role: str, name: str) -> Tensor:
    """The value of one of the node's inputs, which may be cut and joined from several stored tensors."""
    graphs = list(_graphs(model.graph))
    stored = {tensor.name: tensor for graph in graphs for tensor in graph.initializer}
    needed, steps = {name}, []
    for node in reversed([node for graph in graphs for node in graph.node]):
        if needed.intersection(node.output):
            if node.op_type not in _REARRANGING:
                raise ConfigError(f"{role} is computed by the operator {node.op_type}, and is not stored in the file")
            needed = needed.difference(node.output).union(filter(None, node.input))
            steps.append(node)
    if missing := needed - stored.keys():
        raise ConfigError(f"{role} comes from the input {min(missing)!r}, and is not stored in the file")
    output = helper.make_empty_tensor_value_info(name)
    graph = helper.make_graph(steps[::-1], role, [], [output], [stored[each] for each in needed])
    opsets = {each.domain: each.version for each in model.opset_import}
    values: Any = ReferenceEvaluator(graph, opsets).run(None, {})
    if values[0].dtype.name == "bfloat16":  # which torch does not take from NumPy
        return torch.tensor(values[0].astype(np.float32)).bfloat16()
    return torch.tensor(values[0])


def _in_pytorch_order(rows: Tensor) -> Tensor:
    gates = dict(zip(_ONNX_GATES, rows.chunk(GATE_COUNT), strict=True))
    return torch.cat([gates[name] for name in GATES])
