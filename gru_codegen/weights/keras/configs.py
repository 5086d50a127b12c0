"""The recurrent layers in a model's config, which is the JSON of Keras's get_config()."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .hdf5 import Place

Json = Mapping[str, Any]
_GRUS = ("GRU", "GRUCell", "CuDNNGRU")


@dataclass(frozen=True)
class Described:
    """A layer that has GRU cells."""

    names: tuple[str, ...]
    """Its own, after those of the models and wrappers that hold it."""
    place: Place
    """Of its weights in a .keras file."""
    is_trainable: bool
    ways: list[tuple[Json, list[Json]]]
    """The settings of each direction's loop, and its cells. A cell has `class_name` and `config`."""
    merge_mode: str | None = "concat"

    @property
    def cell_count(self) -> int:
        return sum(map(is_gru, (cell for _, cells in self.ways for cell in cells)))


def is_gru(cell: Json) -> bool:
    """Or a class of the user's that derives from one."""
    return cell["class_name"] in _GRUS or "reset_after" in cell["config"]


def described_layers(model: Json, names: tuple[str, ...] = (), place: Place = ()) -> Iterator[Described]:
    config = model.get("config", {})
    layers = config if isinstance(config, list) else config.get("layers", ())  # Sequential had a list before 2.2.3
    used = Counter[str]()
    for layer in filter(_is_layer, layers if isinstance(layers, list) else ()):
        word = _snake_case(layer["class_name"])
        yield from _within(layer, names, (*place, "layers", numbered(word, used[word])))
        used[word] += 1


def numbered(word: str, count: int) -> str:
    return f"{word}_{count}" if count else word


def _within(layer: Json, names: tuple[str, ...], place: Place) -> Iterator[Described]:
    config = layer["config"]
    if isinstance(config, list) or "layers" in config:
        name = (layer if isinstance(config, list) else config).get("name", "")
        yield from described_layers(layer, (*names, name), place)
        return
    names, inner = (*names, config.get("name", "")), config.get("layer")
    if layer["class_name"] == "Bidirectional":
        turned = {**inner, "config": inner["config"] | {"go_backwards": not inner["config"].get("go_backwards")}}
        ways = [inner, config.get("backward_layer") or turned]
    elif layer["class_name"] == "TimeDistributed":
        yield from _within(inner, names, (*place, "layer"))
        return
    else:
        ways = [layer]
    loops = [(each["config"], _cells(each)) for each in ways]
    found = Described(names, place, config.get("trainable", True), loops, config.get("merge_mode", "concat"))
    if found.cell_count:
        yield found


def _cells(layer: Json) -> list[Json]:
    cell = layer["config"].get("cell")
    if layer["class_name"] != "RNN" or not _is_layer(cell):
        return [layer]
    return list(cell["config"]["cells"]) if cell["class_name"] == "StackedRNNCells" else [cell]


def _is_layer(value: object) -> bool:
    return isinstance(value, dict) and "class_name" in value and isinstance(value.get("config"), dict | list)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", re.sub(r"\W", "", name.rpartition(">")[2])).lower()
