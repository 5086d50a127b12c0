"""Finds the GRUs of an ONNX model: which nodes are the layers of one, and in which layout the model uses it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import onnx

from ...errors import ConfigError
from ..entry import Contents, Entry
from ..limits import TOO_DEEP
from .constants import Constants
from .graph import Node, before_casts, nodes_of
from .layer import Layer, read_layers
from .layout import feeds, is_batch_major
from .shapes import Shapes


@contextmanager
def opened(path: Path) -> Iterator[Contents]:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except Exception as error:  # protobuf has a limit of its own, and one class for all its errors
        if "depth" in str(error).lower():
            raise ConfigError(TOO_DEEP) from None
        raise
    if not model.HasField("graph"):
        raise ValueError("it has no graph")
    nodes, shapes, constants = nodes_of(model), Shapes(), Constants(path)
    grus = [node for node in nodes if node.op == "GRU"]
    layers = {node: Layer(node, name, shapes, constants) for node, name in zip(grus, _names(grus), strict=True)}
    above = {
        layer: [layers[use.node] for use in layer.uses if use.node and feeds(use, layer.node)]
        for layer in layers.values()
    }
    fed, order = {each for found in above.values() for each in found}, {each: at for at, each in enumerate(above)}
    stacks: list[tuple[list[Layer], bool]] = []
    for root in (each for each in above if each not in fed):
        chain = [root]
        for layer in chain:
            chain += above[layer]
        is_batch_first = _is_batch_first(chain)
        stacks += [(stack, is_batch_first) for stack in _stacks(chain, above)]
    stacks.sort(key=lambda each: order[each[0][0]])
    folders = Counter(layer.name.rpartition("/")[0] for layer in above)
    yield Contents([_entry(stack, folders, batch_first=flag) for stack, flag in stacks], _why_none(nodes))


def _names(nodes: Sequence[Node]) -> list[str]:
    """The first that tells a node apart: its own name, its output's, or either with its scope, or with a number."""
    choices = []
    for index, node in enumerate(nodes):
        output = max((each.name for each in node.outputs if each), default="")
        scoped = node.scope + (node.name or output)
        choices.append([node.name, output, scoped, f"{scoped}#{index}"])
    counts = Counter(name for names in choices for name in set(names))
    return [next((name for name in names if name and counts[name] == 1), names[-1]) for names in choices]


def _stacks(chain: Sequence[Layer], above: dict[Layer, list[Layer]]) -> list[list[Layer]]:
    """A layer whose output serves anything besides the next layer ends a GRU, which would hide that output."""
    stacks, ending_below = [], dict[Layer, list[Layer]]()
    for layer in chain:
        if layer not in ending_below:
            stacks.append(ending_below.setdefault(layer, []))
        ending_below[layer].append(layer)
        if len(layer.uses) == len(above[layer]) == 1 and layer.kind == above[layer][0].kind:
            ending_below[above[layer][0]] = ending_below[layer]
    return stacks


def _is_batch_first(chain: Sequence[Layer]) -> bool:
    """Exporters transpose around a batch-first GRU. Between two that follow each other, the transposes cancel."""
    root = chain[0].node
    if is_batch_major(root):
        return True
    x = before_casts(root.input(0))
    order = x.node.attribute("perm") if x and x.node and x.node.op == "Transpose" else None
    uses = [use for each in chain for use in each.uses if not (feeds(use, each.node) or use.picks_steps)]
    if order == [1, 0, 2]:
        return not uses or any(use.is_batch_first for use in uses)
    # The model's own transpose has merged with the exporter's, so only the output can tell.
    return order == [2, 0, 1] and any(use.view.axes[:2] == ("B", "T") for use in uses)


def _entry(stack: Sequence[Layer], folders: Counter[str], *, batch_first: bool) -> Entry:
    def entry(name: str, layers: Sequence[Layer], nodes: Sequence[Entry] = ()) -> Entry:
        shared = {
            "layers": len(layers),
            "bias": any(each.outline["bias"] for each in layers),
            "batch_first": batch_first,
        }
        outline = layers[0].outline | shared
        return Entry(name, outline, partial(read_layers, layers, outline), nodes)

    # The TorchScript exporter puts the module's name in front of its nodes'.
    folder, *others = {each.name.rpartition("/")[0] for each in stack}
    name = folder if folder and not others and folders[folder] == len(stack) else f"{stack[0].name}..{stack[-1].name}"
    return entry(name if stack[1:] else stack[0].name, stack, [entry(each.name, [each]) for each in stack])


def _why_none(nodes: Sequence[Node]) -> str:
    others = sorted({node.op for node in nodes} & {"LSTM", "RNN", "Loop", "Scan"})
    return (
        f"it holds no GRU node{', only ' if others else ''}{' and '.join(others)}. A GRU that is written as a Loop "
        "or as plain operators cannot be read: use the checkpoint or the Keras file that the model was exported from"
    )
