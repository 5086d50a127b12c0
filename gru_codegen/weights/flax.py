"""Finds Flax's GRUCell among named tensors: linen's, with a matrix for each gate, and NNX's, with two in all."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ..errors import ConfigError
from .arrays import Stored
from .entry import Entry
from .limits import Budget
from .trained import GATES, TrainedGru, trained_gru

# Flax has a tree, and each user flattens it with a separator of their own.
_KEY = re.compile(r"(?:(?P<cell>.*)[,./])??(?P<dense>[ih][rzn]|dense_[ih])[,./](?P<kind>kernel|bias)(?:[,./]value)?")
_LINEN = {"ih": ("ir", "iz", "in"), "hh": ("hr", "hz", "hn")}
_NNX = {"ih": ("dense_i",), "hh": ("dense_h",)}
_Denses = Mapping[str, tuple[str, ...]]


def flax_cells(tensors: Mapping[str, Stored], path: Path) -> Iterator[Entry]:
    cells: dict[str, dict[str, Stored]] = defaultdict(dict)
    for key, tensor in tensors.items():
        if match := _KEY.fullmatch(key):
            cells[match["cell"] or ""][f"{match['dense']}.{match['kind']}"] = tensor
    for name, cell in cells.items():
        joined = cell["dense_h.kernel"].shape if "dense_h.kernel" in cell else ()
        if len(joined) > 1 and joined[-1] == GATES * joined[-2]:  # its other cells have these names too
            denses: _Denses = _NNX
        elif {"hr.kernel", "hz.kernel"} & cell.keys():
            denses = _LINEN
        else:
            continue
        kernels = {"input": f"{denses['ih'][0]}.kernel", "hidden": f"{denses['hh'][0]}.kernel"}
        outline = {size: cell[key].shape[-2] for size, key in kernels.items() if key in cell and cell[key].shape[1:]}
        yield Entry(name, outline | {"layers": 1}, partial(_read, cell, denses, path))


def _read(cell: Mapping[str, Stored], denses: _Denses, path: Path) -> TrainedGru:
    budget = Budget(path)
    tensors = {key: stored.read(key, budget) for key, stored in cell.items()}
    state: dict[str, Tensor] = {}
    for side, names in denses.items():
        kernels = [_kernel(tensors, name, names[0]) for name in names]
        biases = [_bias(tensors, name, kernel) for name, kernel in zip(names, kernels, strict=True)]
        state |= {f"weight_{side}_l0": torch.cat(kernels, 1).T, f"bias_{side}_l0": torch.cat(biases)}
    fields = {"hidden": state["weight_hh_l0"].shape[1], "input": state["weight_ih_l0"].shape[1]}
    return trained_gru(state, fields, recorded=frozenset({"reset_after", "clip"}), is_cell=True, activations="assumed")


def _kernel(tensors: Mapping[str, Tensor], dense: str, like: str) -> Tensor:
    if (kernel := tensors.get(f"{dense}.kernel")) is None:
        raise ConfigError(f"{dense}.kernel is missing")
    if kernel.dim() != 2:
        raise ConfigError(f"{dense}.kernel has shape {tuple(kernel.shape)}, which is not a matrix")
    if kernel.shape != (shape := tensors[f"{like}.kernel"].shape):
        raise ConfigError(f"{dense}.kernel has shape {tuple(kernel.shape)}, but {like}.kernel has {tuple(shape)}")
    return kernel


def _bias(tensors: Mapping[str, Tensor], dense: str, kernel: Tensor) -> Tensor:
    """Flax leaves out those of the state's products that would only add to the input's."""
    bias = tensors.get(f"{dense}.bias")
    if bias is None and dense not in ("hr", "hz", "dense_h"):
        raise ConfigError(f"{dense}.bias is missing")
    if bias is not None and bias.shape != kernel.shape[1:]:
        raise ConfigError(f"{dense}.bias has shape {tuple(bias.shape)}, but its kernel needs {tuple(kernel.shape[1:])}")
    return kernel.new_zeros(kernel.shape[1]) if bias is None else bias
