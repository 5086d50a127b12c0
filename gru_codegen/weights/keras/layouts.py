"""Finds each GRU layer's weights in either of Keras's two layouts of HDF5, and its config if there is one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..arrays import Stored
from ..trained import GATES
from .configs import Described, Json, described_layers, is_gru, numbered
from .hdf5 import Place, datasets, members, text, texts

PARTS = ("kernel", "recurrent_kernel", "bias")
_OLD_LAYERS = "_layer_checkpoint_dependencies"
_INSIDE_LAYER = re.compile(r"(forward|backward)_|stacked_rnn_cells|gru_cell")
Cell = Mapping[str, Stored]
"""Those of PARTS that it has, and any other weights."""


@dataclass
class Layer:
    name: str
    described: Described | None
    ways: tuple[list[Cell], list[Cell]] = field(default_factory=lambda: ([], []))
    """The cells of the first direction and of the second, from the lowest up."""
    others: list[str] = field(default_factory=list)
    """Its weights that belong to no GRU cell."""


def layers_by_class(root: Any, model: Json | None) -> list[Layer]:
    """In .keras and .weights.h5, groups have the names of classes and attributes, and weights have numbers."""
    found = _in_todays_places(members(root))
    tensors, groups = datasets(found), defaultdict[Place, dict[str, Stored]](dict)
    for place, tensor in tensors.items():
        if place[-2:-1] == ("vars",):
            groups[place[:-2]][dict(zip("012", PARTS, strict=True)).get(place[-1], place[-1])] = tensor

    def name_at(place: Place) -> str:
        group = found.get((*place, "vars"))
        return text(group.attrs.get("name", "")) if group is not None else ""

    layers = {each.place: Layer("/".join(each.names), each) for each in described_layers(model or {})}
    for place in sorted(groups, key=_by_number):
        owner = re.sub(r"(/(forward|backward)_layer)?/cell(/cells/[^/]+)?$", "", "/".join(("", *place)))
        inside = tuple(owner.split("/")[1:])
        if _has_three_gates(groups[place]) and (inside in layers or "cell" in f"{place[-1:]}{name_at(place)}".lower()):
            names = [name_at(inside[:end]) for end in range(1, len(inside) + 1)]
            parts = filter(None, names) if any(names) else (part for part in inside if part != "layers")
            layer = layers.setdefault(inside, Layer("/".join(parts), None))
            layer.ways["backward_layer" in place[len(inside) :]].append(groups.pop(place))
    for place in groups:
        for end in range(1, len(place) + 1):
            if place[:end] in layers and place[-1] != "seed_generator":
                layers[place[:end]].others.append("/".join(place[end:]) or "vars")
    if model and not name_at(()) and not all(each.ways[0] for each in layers.values()):
        return layers_by_class(root, None)  # Keras 2 gives a shared layer no number, so the others' cannot be trusted
    return list(layers.values())


def _in_todays_places(found: dict[Place, Any]) -> dict[Place, Any]:
    """Before 2.14, a model's layers lie under another attribute, which lists those with weights twice."""
    moved, used = {Place(): Place()}, Counter[Place]()
    for place in sorted({each[:end] for each in found for end in range(1, len(each) + 1)}, key=_by_number):
        outer, name = moved[place[:-1]], place[-1]
        if place[-2:-1] == (_OLD_LAYERS,):
            word = re.sub(r"_\d+$", "", name)
            name = numbered(word, used[(*outer, word)])
            used[(*outer, word)] += 1
        moved[place] = (*outer, "layers" if name == _OLD_LAYERS else name)
    return {moved[place]: member for place, member in found.items()}


def _by_number(place: Place) -> list[tuple[int, str]]:
    """gru_9 comes before gru_10."""
    return [(len(part), part) for part in place]


def layers_by_name(group: Any, model: Json | None) -> Iterator[Layer]:
    """In .h5, each of the model's own layers has a group, which lists all the weights inside it in their order."""
    tensors, described = datasets(members(group)), defaultdict[str, list[Described]](list)
    for each in described_layers(model or {}):
        described[each.names[0]].append(each)
    for name in texts(group, "layer_names"):
        cells: dict[Place, dict[str, Stored]] = defaultdict(dict)
        for weight in texts(group[name], "weight_names"):
            *scope, own = weight.split("/")
            part = re.sub(r"(_\d+)?(:\d+)?$", "", own)  # TensorFlow's numbers
            cells[tuple(scope)][part if part not in cells[tuple(scope)] else own] = tensors[
                tuple(f"{name}/{weight}".split("/"))
            ]
        grus = {scope: cell for scope, cell in cells.items() if _has_three_gates(cell)}
        if described[name] and sum(each.cell_count for each in described[name]) == len(grus):
            yield from _in_order(described[name], list(grus.values()))
        elif grus:
            yield from _by_scope(name, cells)
        else:
            yield from (Layer("/".join(each.names), each) for each in described[name])


def _in_order(described: list[Described], cells: list[Cell]) -> Iterator[Layer]:
    """As Keras itself matches them: the weights' own names change whenever TensorFlow has seen one before."""
    layers = [Layer("/".join(each.names), each) for each in described]
    pairs = zip(described, layers, strict=True)
    slots = [
        (each.is_trainable and settings.get("trainable", True), layer.ways[way])
        for each, layer in pairs
        for way, (settings, inner) in enumerate(each.ways)
        for _ in filter(is_gru, inner)
    ]
    for (_, way), cell in zip(sorted(slots, key=lambda slot: not slot[0]), cells, strict=True):
        way.append(cell)
    yield from layers


def _by_scope(name: str, cells: Mapping[Place, Cell]) -> Iterator[Layer]:
    """With no config, only the names of the weights show which cells make one layer."""
    layers: dict[Place, Layer] = {}
    for scope, cell in cells.items():
        if _has_three_gates(cell):
            inner = next((at for at, part in enumerate(scope) if at and _INSIDE_LAYER.match(part)), len(scope))
            layer = layers.setdefault(scope[:inner], Layer(name, None))
            layer.ways[any(part.startswith("backward_") for part in scope[inner:])].append(cell)
    for scope, layer in layers.items():
        if len(layers) > 1 or len(cells) > sum(map(len, layer.ways)) or name in scope[:-1]:
            own = scope[scope.index(name) + 1 :] if name in scope else scope
            layer.name = "/".join((name, *own))
        layer.others += [
            "/".join(each) for each, cell in cells.items() if each[: len(scope)] == scope and not _has_three_gates(cell)
        ]
        yield layer


def _has_three_gates(cell: Cell) -> bool:
    shape = cell["recurrent_kernel"].shape if "recurrent_kernel" in cell else ()
    return len(shape) == 2 and shape[1] == GATES * shape[0] and "kernel" in cell
