"""A Keras layer's weights and settings as a trained GRU."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ...config import parse_config
from ...errors import ConfigError
from ...spec.config import DEFAULT_SLOPE
from ..entry import Entry
from ..limits import Budget
from ..trained import GATES, STEP_FIELDS, TrainedGru, from_update_first, suffix, trained_gru
from .configs import Described, Json
from .layouts import PARTS, Cell, Layer

_SLOPE_OF_KERAS_2 = 0.2
_CHOICES = {"activation": ("tanh", "relu", "linear"), "recurrent_activation": ("sigmoid", "hard_sigmoid")}
_CUDNN = "it is a CuDNNGRU, whose weights have cuDNN's own layout. Load them into a GRU layer in Keras, and save that"
_BACKWARDS = "go_backwards loads as the reverse direction, whose y is in the input's order; Keras returns it reversed"
_UNRECORDED = "the file does not record go_backwards or merge_mode: the module runs as Keras's defaults do"


def entry_of(layer: Layer, version: str, path: Path) -> Entry:
    cells = [cell for way in layer.ways for cell in way]
    settings = layer.described.ways[0][0] if layer.described else {}
    outline = {
        "layers": max(len(layer.ways[0]), 1),
        "direction": "bidirectional" if layer.ways[1] else "reverse" if settings.get("go_backwards") else "forward",
        "bias": any("bias" in cell for cell in cells),
        "batch_first": not settings.get("time_major"),
    }
    if cells and cells[0]["kernel"].shape:
        outline |= {"hidden": cells[0]["recurrent_kernel"].shape[0], "input": cells[0]["kernel"].shape[0]}
    return Entry(layer.name, outline, partial(_read, layer, outline, version, path))


def _read(layer: Layer, outline: dict[str, Any], version: str, path: Path) -> TrainedGru:
    described, cells = layer.described, [cell for way in layer.ways for cell in way]
    recurrence = _described_recurrence(described) if described else {}
    if "hidden" not in outline or (
        described and list(map(len, filter(None, layer.ways))) != [len(each) for _, each in described.ways]
    ):
        raise ConfigError("the file does not hold its weights: the layer was never built, or it shares another's")
    for name in (*layer.others, *(part for cell in cells for part in cell if part not in PARTS)):
        raise ConfigError(f"{name} is no part of Keras's GRU, so the layer may compute something else")
    parse_config(outline)  # before anything is read
    if len(units := {cell["recurrent_kernel"].shape[0] for cell in cells}) > 1:
        raise ConfigError(f"its cells have {' and '.join(map(str, sorted(units)))} units, and a module has one size")
    if layer.ways[1] and (len(layer.ways[0]), len(layer.ways[1])) != (1, 1):
        raise ConfigError(
            "it is a Bidirectional of stacked cells, whose directions meet only at the top, unlike nn.GRU's"
        )
    forms = {_resets_after(cell) for cell in cells if "bias" in cell} | {recurrence.get("reset_after")} - {None}
    if len(forms) > 1:
        raise ConfigError("the shapes of its biases do not agree with each other, or with its reset_after")
    recurrence["reset_after"] = all(forms)
    recurrence["hard_sigmoid_slope"] = _SLOPE_OF_KERAS_2 if version.startswith("2.") else DEFAULT_SLOPE

    budget = Budget(path)
    state = {
        name + suffix(index, way): from_update_first(tensor)
        for way, stack in enumerate(layer.ways)
        for index, cell in enumerate(stack)
        for name, tensor in _parameters(cell, budget).items()
        if outline["bias"] or name.startswith("weight")
    }
    fields = outline | {"recurrence": recurrence}
    if not described:
        recorded = frozenset({"clip", *(["reset_after"] if forms else [])})
        return trained_gru(state, fields, recorded=recorded, activations="needed", notes=(_UNRECORDED,))
    notes = [_BACKWARDS] * (outline["direction"] == "reverse")
    notes += ["it is stateful in Keras: pass each call's hn as the next one's hx"] * described.ways[0][0].get(
        "stateful", 0
    )
    return trained_gru(state, fields, recorded=frozenset({"direction", *STEP_FIELDS}), notes=tuple(notes))


def _described_recurrence(described: Described) -> dict[str, Any]:
    if described.merge_mode != "concat":
        raise ConfigError(
            f"merge_mode={described.merge_mode!r} is not supported: the module returns both directions, as concat does"
        )
    if len(described.ways) == 2 and described.ways[0][0].get("go_backwards"):
        raise ConfigError(
            "it is a Bidirectional whose forward layer has go_backwards, which turns both directions round"
        )
    first, *others = (_cell_recurrence(cell) for _, cells in described.ways for cell in cells)
    for field in (field for other in others for field in first if other[field] != first[field]):
        raise ConfigError(f"its cells differ in {field}, and a module has one recurrence")
    return first


def _cell_recurrence(cell: Json) -> dict[str, Any]:
    kind, config = cell["class_name"], cell["config"]
    if kind == "CuDNNGRU":
        raise ConfigError(_CUDNN)
    if kind not in ("GRU", "GRUCell") or not (cell.get("module") or "keras").startswith(
        ("keras", "tf_keras", "tensorflow")
    ):
        raise ConfigError(f"it has the class {kind}, which is not Keras's own GRU and may compute something else")
    fields: dict[str, Any] = {
        "reset_after": bool(config.get("reset_after"))
    }  # Keras had only the other form before 2.1.5
    for field, choices in _CHOICES.items():
        name: Any = config[field] or "linear"
        if name not in choices:
            inner = name.get("config") if isinstance(name, dict) else name
            shown = repr(inner) if isinstance(inner, str) else f"a {name.get('class_name')} object"
            raise ConfigError(f"its {field} is {shown}, which is not supported: it must be one of {', '.join(choices)}")
        fields[field] = name
    return fields


def _resets_after(cell: Cell) -> bool:
    """Only then does the state's product have a bias of its own."""
    shape, rows = cell["bias"].shape, GATES * cell["recurrent_kernel"].shape[0]
    if shape == (2 * rows,):
        raise ConfigError(_CUDNN)
    if shape not in ((rows,), (2, rows)):
        raise ConfigError(f"bias has shape {shape}, but the kernels need {(rows,)} or {(2, rows)}")
    return len(shape) == 2


def _parameters(cell: Cell, budget: Budget) -> dict[str, Tensor]:
    rows = cell["recurrent_kernel"].shape[1]
    if cell["kernel"].shape[1:] != (rows,):
        raise ConfigError(f"kernel has shape {cell['kernel'].shape}, but recurrent_kernel needs (I, {rows})")
    tensors = {part: stored.read(part, budget) for part, stored in cell.items()}
    zeros = tensors["kernel"].new_zeros(rows)
    bias = tensors.get("bias", zeros)
    biases = bias if bias.dim() == 2 else torch.stack([bias, zeros])
    return {
        "weight_ih": tensors["kernel"].T,
        "weight_hh": tensors["recurrent_kernel"].T,
        "bias_ih": biases[0],
        "bias_hh": biases[1],
    }
