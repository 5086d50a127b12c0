"""Finds nn.GRU and nn.GRUCell, and our own two modules, among the keys of state dicts."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from ...config import Recurrence, parse_config
from ...errors import ConfigError
from ..arrays import Stored
from ..entry import Contents, Entry
from ..limits import Budget
from ..mark import MARK, decode
from ..trained import GATES, STORED_LENGTHS, STORED_STATE, TrainedGru, trained_gru
from .parts import assembled

_PARAMETER = r"(?P<parameter>(?P<kind>weight|bias)_(?:ih|hh)(?:_l(?P<layer>\d{1,6})(?P<reverse>_reverse)?)?)"
# Also what pruning, weight norm and parametrisations store in a parameter's place.
_OWN_KEY = re.compile(rf"(?:parametrizations\.)?{_PARAMETER}(?![^_.]).*")
_KEY = re.compile(rf"(?:(?P<module>.*?)\.)??(?P<own>{_OWN_KEY.pattern})")
_BUFFERS = (MARK, STORED_STATE, STORED_LENGTHS)
# The profiler thop leaves these in every module.
_COUNTERS = ("total_ops", "total_params")


def contents_of(dicts: Mapping[str, Mapping[str, Stored]], path: Path) -> Contents:
    """`dicts` has each dict that holds tensors, under the keys that lead to it."""
    entries, others = [], set()
    for place, tensors in dicts.items():
        for prefix, module in _modules(tensors).items():
            name = ".".join(filter(None, (place, prefix)))
            if _is_other_cell(module):
                others.add(name)
            else:
                entries.append(Entry(name, _outline(module), partial(_read, module, path)))
    if not entries and any("_all_weight_values" in key for tensors in dicts.values() for key in tensors):
        return Contents([], "it holds a quantised recurrent layer, which is not read. Save the model before that step")
    return Contents(entries, other_cells=frozenset(others))


def _modules(tensors: Mapping[str, Stored]) -> dict[str, dict[str, Stored]]:
    """Each recurrent module's own state dict."""
    modules: dict[str, dict[str, Stored]] = defaultdict(dict)
    for key, tensor in tensors.items():
        if match := _KEY.fullmatch(key):
            modules[match["module"] or ""][match["own"]] = tensor
    keys = sorted(tensors)
    for prefix, module in modules.items():
        if not prefix:  # what lies beside these keys may be anything, such as the number of the step
            module |= {key: tensors[key] for key in _BUFFERS if key in tensors}
            continue
        later = (keys[index] for index in range(bisect_left(keys, f"{prefix}."), len(keys)))
        for key in takewhile(lambda key, start=f"{prefix}.": key.startswith(start), later):  # type: ignore[misc]
            module[key[len(prefix) + 1 :]] = tensors[key]
    return {prefix: module for prefix, module in modules.items() if _shape(module, "hh") or _shape(module, "ih")}


def _shape(module: Mapping[str, Stored], side: str) -> tuple[int, ...] | None:
    """Of the first layer's weight, or of the part that has its shape."""
    pattern = rf"(parametrizations\.)?weight_{side}(_l0)?(_v|_orig|_v_orig|_raw|\.original1?)?"
    return next((tensor.shape or (0,) for key, tensor in module.items() if re.fullmatch(pattern, key)), None)


def _is_other_cell(module: Mapping[str, Stored]) -> bool:
    """These have the same keys, with one gate or with four. An LSTM that projects its output has even more rows."""
    shape = _shape(module, "hh") or ()
    return len(shape) == 2 and (shape[0] == shape[1] or shape[0] >= (GATES + 1) * shape[1])


def _parameters(module: Mapping[str, Stored]) -> list[re.Match[str]]:
    return [match for key in module if (match := _OWN_KEY.fullmatch(key))]


def _outline(module: Mapping[str, Stored]) -> dict[str, Any]:
    parameters = _parameters(module)
    shapes = {"hidden": _shape(module, "hh") or (), "input": _shape(module, "ih") or ()}
    return {size: shape[1] for size, shape in shapes.items() if len(shape) == 2} | {
        "layers": 1 + max(int(each["layer"] or 0) for each in parameters),
        "direction": "bidirectional" if any(each["reverse"] for each in parameters) else "forward",
        "bias": any(each["kind"] == "bias" for each in parameters),
    }


def _read(module: Mapping[str, Stored], path: Path) -> TrainedGru:
    fields, parameters, budget = _outline(module), _parameters(module), Budget(path)
    is_cell = not any(each["layer"] for each in parameters)
    for key, side, size in (("weight_ih", "ih", "input"), ("weight_hh", "hh", "hidden")):
        if size not in fields:
            key, shape = key if is_cell else f"{key}_l0", _shape(module, side)
            raise ConfigError(f"{key} has shape {shape}, which is not a matrix" if shape else f"{key} is missing")
    parse_config(fields)  # before anything is read
    known = {*(each.string for each in parameters), *_COUNTERS, *((MARK,) if is_cell else _BUFFERS)}
    for key in sorted(module.keys() - known) or [each.string for each in parameters if not (is_cell or each["layer"])]:
        raise ConfigError(
            f"{key} is no part of {'nn.GRUCell' if is_cell else 'nn.GRU'}, so the module may compute something else. "
            "If it does not, save the state dict without that key"
        )
    tensors = {key: stored.read(key, budget) for key, stored in module.items() if key not in _COUNTERS}
    buffers = {key: tensors.pop(key) for key in _BUFFERS if key in tensors}
    state = assembled(tensors, dict.fromkeys(each["parameter"] for each in parameters))
    recorded: frozenset[str] = frozenset()
    if MARK in buffers:
        function, recorded = decode(buffers.pop(MARK)), frozenset({"direction", *Recurrence.model_fields})
        if function.reverse and (is_cell or fields["direction"] != "forward"):
            raise ConfigError(f"{MARK} says that it runs in reverse, which only a one-way GRU can")
        fields |= {"recurrence": function.recurrence} | ({"direction": "reverse"} if function.reverse else {})
    named = {f"{name}_l0" if is_cell else name: tensor for name, tensor in state.items()}
    return trained_gru(named, fields, recorded=recorded, is_cell=is_cell, **buffers)
