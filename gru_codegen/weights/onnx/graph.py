"""A model's nodes as one graph. Each name is resolved in its own scope, through branches, loops and local functions."""

from collections import ChainMap
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper

from ...errors import ConfigError
from ..limits import MAX_DEPTH, TOO_DEEP

MAX_NODES = 250_000
_STANDARD = ("", "ai.onnx")
_Result = TypeVar("_Result")


@dataclass(eq=False)
class Value:
    """With neither `node` nor `stored`, it is an input."""

    name: str
    node: "Node | None" = None
    stored: TensorProto | None = None
    declared: TypeProto | None = None
    users: list["Node"] = field(default_factory=list)
    is_output: bool = False


@dataclass(eq=False)
class Node:
    op: str
    """With its domain in front, unless that is the standard one."""
    name: str = ""
    scope: str = ""
    """The calls and branches that lead to it."""
    opset: int = 1
    attributes: Mapping[str, AttributeProto] = field(default_factory=dict)
    inputs: Sequence[Value | None] = ()
    outputs: Sequence[Value | None] = ()
    bodies: dict[str, list[Value]] = field(default_factory=dict)
    """The outputs of each of its graphs."""

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def attribute(self, name: str, default: Any = None) -> Any:
        return helper.get_attribute_value(self.attributes[name]) if name in self.attributes else default

    def alone(self) -> NodeProto:
        """With its inputs named i0, i1 and so on, and its outputs o0, o1."""
        inputs = [f"i{index}" if each else "" for index, each in enumerate(self.inputs)]
        proto = helper.make_node(self.op, inputs, [f"o{index}" for index in range(len(self.outputs))])
        for name, attribute in self.attributes.items():
            proto.attribute.append(attribute)
            proto.attribute[-1].name = name
        return proto


@dataclass(frozen=True)
class _Scope:
    values: ChainMap[str, Value | None]
    opset: int
    arguments: Mapping[str, AttributeProto] = field(default_factory=dict)
    """The attributes of the function's call."""
    path: str = ""
    depth: int = 0


def nodes_of(model: ModelProto) -> list[Node]:
    flattening = _Flattening(model)
    if flattening.count(model.graph.node) > MAX_NODES:
        raise ConfigError(f"it has more than {MAX_NODES:,} nodes with its functions written out, which is the limit")
    flattening.graph(model.graph, _Scope(ChainMap(), _opset(model, 1)))
    return flattening.nodes


def worked_out(
    start: Value,
    known: ChainMap[Value, _Result] | dict[Value, _Result],
    needs: Callable[[Value], Iterable[Value | None]],
    compute: Callable[[Value], None],
) -> _Result:
    """`compute` adds a value to `known` once all that it needs is there. A model is too deep for recursion."""
    waiting, path = [start], set[Value]()
    while waiting:
        value = waiting[-1]
        missing = [] if value in known else [each for each in needs(value) if each and each not in known]
        if missing:
            path.add(value)
            if path.intersection(missing):
                raise ConfigError(f"it is damaged: {value.name!r} is computed from itself")
            waiting += missing
            continue
        if waiting.pop() not in known:
            compute(value)
        path.discard(value)
    return known[start]


def first_before(value: Value | None, ops: Container[str]) -> Value | None:
    """Follows the first operand back, for as long as one of these operators made the value."""
    passed = set()
    while value and value.node and value.node.op in ops and value not in passed:
        passed.add(value)
        value = value.node.input(0)
    return value


def before_casts(value: Value | None) -> Value | None:
    return first_before(value, ("Cast", "Identity"))


def _opset(owner: ModelProto | FunctionProto, otherwise: int) -> int:
    return next((each.version for each in owner.opset_import if each.domain in _STANDARD), otherwise)


class _Flattening:
    def __init__(self, model: ModelProto) -> None:
        self.nodes: list[Node] = []
        self._functions = {(each.domain, each.name, each.overload): each for each in model.functions}
        self._counts: dict[tuple[str, str, str], int] = {}

    def count(self, nodes: Sequence[NodeProto], depth: int = 0) -> int:
        """Functions that call each other twice can stand for any number of nodes."""
        if depth > MAX_DEPTH:
            raise ConfigError(TOO_DEEP)
        total = len(nodes)
        for node in nodes:
            key = (node.domain, node.op_type, node.overload)
            if key in self._functions and key not in self._counts:
                self._counts[key] = self.count(self._functions[key].node, depth + 1)
            bodies = (each.g.node for each in node.attribute if each.HasField("g"))
            total += self._counts.get(key, 0) + sum(self.count(body, depth + 1) for body in bodies)
        return total

    def graph(self, graph: GraphProto, outer: _Scope) -> list[Value]:
        own: dict[str, Value | None] = {each.name: Value(each.name) for each in graph.input}
        # An input that has a stored value takes it by default.
        own |= {each.name: Value(each.name, stored=each) for each in graph.initializer}
        own |= {
            each.values.name: Value(each.values.name, Node("sparse_initializer")) for each in graph.sparse_initializer
        }
        scope = replace(outer, values=outer.values.new_child(own))
        self._add(graph.node, scope)
        for each in (*graph.output, *graph.value_info, *graph.input):
            if (value := own.get(each.name)) and each.type.tensor_type.HasField("shape"):
                value.declared = each.type
        outputs = [self._found(each.name, scope) or Value(each.name) for each in graph.output]
        for value in outputs:
            value.is_output = True
        return outputs

    def _add(self, protos: Sequence[NodeProto], scope: _Scope) -> None:
        if scope.depth > MAX_DEPTH or len(self.nodes) > MAX_NODES:
            raise ConfigError(TOO_DEEP)
        # Runtimes take the nodes in any order.
        scope.values.update({name: Value(name) for proto in protos for name in proto.output if name})
        for proto in protos:
            inputs = [self._found(name, scope) for name in proto.input]
            outputs = [self._found(name, scope) for name in proto.output]
            given = {
                each.name: scope.arguments.get(each.ref_attr_name) if each.ref_attr_name else each
                for each in proto.attribute
            }
            attributes = {name: each for name, each in given.items() if each is not None}
            op = proto.op_type if proto.domain in _STANDARD else f"{proto.domain}.{proto.op_type}"
            node = Node(op, proto.name, scope.path, scope.opset, attributes, inputs, outputs)
            inner = replace(scope, path=f"{scope.path}{proto.name or proto.op_type}/", depth=scope.depth + 1)
            if function := self._functions.get((proto.domain, proto.op_type, proto.overload)):
                self._call(function, node, inner)
                continue
            for name, attribute in attributes.items():
                if attribute.HasField("g"):
                    node.bodies[name] = self.graph(attribute.g, replace(inner, path=f"{inner.path}{name}/"))
            self._join(node)

    def _call(self, function: FunctionProto, call: Node, outer: _Scope) -> None:
        scope = replace(
            outer,
            values=ChainMap({name: call.input(index) for index, name in enumerate(function.input)}),
            opset=_opset(function, outer.opset),
            arguments={**{each.name: each for each in function.attribute_proto}, **call.attributes},
        )
        self._add(function.node, scope)
        for name, output in zip(function.output, call.outputs, strict=False):
            self._join(Node("Identity", opset=scope.opset, inputs=[self._found(name, scope)], outputs=[output]))

    def _join(self, node: Node) -> None:
        self.nodes.append(node)
        for value in dict.fromkeys(filter(None, node.inputs)):
            value.users.append(node)
        for value in filter(None, node.outputs):
            value.node = node

    @staticmethod
    def _found(name: str, scope: _Scope) -> Value | None:
        if name and name not in scope.values:
            raise ConfigError(f"it is damaged: nothing in its scope has the name {name!r}")
        return scope.values[name] if name else None
