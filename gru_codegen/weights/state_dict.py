"""Finds a GRU among the tensors of a PyTorch checkpoint or a safetensors file."""

import pickle
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor

from ..errors import ConfigError
from ..spec.gates import GATE_COUNT
from .trained import TrainedGru, chosen, parsing, trained_gru

_PARAMETER = re.compile(r"(?P<kind>weight|bias)_(?:ih|hh)_l(?P<layer>\d{1,6})(?P<reverse>_reverse)?")
# Also what pruning, weight norm and parametrisations store in a parameter's place.
_KEY = re.compile(rf"(?:(?P<module>.*?)\.)??(?P<own>(?:parametrizations\.)?{_PARAMETER.pattern}.*)")
_LARGEST_CHECKED_FILE = 2**31  # checking reads the file a second time


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """Every tensor of the file, with the keys of nested dicts joined by dots. Runs no code of the file's."""
    with parsing("a state dict that torch.save wrote"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are about files that are then refused
        _check_archive(path)
        try:
            return dict(_tensors(torch.load(path, map_location="cpu", weights_only=True), ()))
        except pickle.UnpicklingError as error:
            found = re.search(r"GLOBAL (\S+)", str(error))
            if not found:
                raise pickle.UnpicklingError("it cannot be read as weights alone") from None
            raise ConfigError(
                f"it holds the Python object {found[1]}, and only weights are read, because an object can run code. "
                "Save the weights alone, with torch.save(model.state_dict(), path)"
            ) from None


def _check_archive(path: Path) -> None:
    """torch.save writes a checksum of each tensor, unless told not to, but torch.load does not look at it."""
    if zipfile.is_zipfile(path) and path.stat().st_size < _LARGEST_CHECKED_FILE:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if entry.CRC:
                    archive.read(entry)


def read_safetensors(path: Path) -> dict[str, Tensor]:
    from safetensors.torch import load_file

    with parsing("a safetensors file"):
        return load_file(path)


def _tensors(value: object, keys: tuple[str, ...]) -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield ".".join(keys), value
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _tensors(item, (*keys, str(key)))


def find_gru(tensors: Mapping[str, Tensor], name: str | None) -> TrainedGru:
    modules: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        if match := _KEY.fullmatch(key):
            modules[match["module"] or ""][match["own"]] = tensor
    grus = [module for module, state in modules.items() if not _is_other_cell(state)]
    if name in modules.keys() - grus:
        raise ConfigError(f"{name!r} is an LSTM or a plain RNN, not a GRU")
    module = chosen(grus, name and name.removesuffix("."), ".")
    try:
        return _from_state(modules[module])
    except ConfigError as error:
        raise ConfigError(f"in {module!r}, {error}" if module else str(error)) from None


def _is_other_cell(state: Mapping[str, Tensor]) -> bool:
    """These have the same keys, with one gate or with four. An LSTM that projects its output has even more rows."""
    shape = state["weight_hh_l0"].shape if "weight_hh_l0" in state else ()
    return len(shape) == 2 and (shape[0] == shape[1] or shape[0] >= (GATE_COUNT + 1) * shape[1])


def _from_state(state: Mapping[str, Tensor]) -> TrainedGru:
    parameters = []
    for key in state:
        if not (match := _PARAMETER.fullmatch(key)):
            raise ConfigError(f"{key} belongs to a pruned or parametrised weight. Make that permanent, and save again")
        parameters.append(match)
    for key in ("weight_ih_l0", "weight_hh_l0"):
        if key not in state:
            raise ConfigError(f"{key} is missing")
        if state[key].dim() != 2:
            raise ConfigError(f"{key} has shape {tuple(state[key].shape)}, which is not a matrix")
    return trained_gru(
        state,
        hidden=state["weight_hh_l0"].shape[1],
        input=state["weight_ih_l0"].shape[1],
        layers=1 + max(int(each["layer"]) for each in parameters),
        direction="bidirectional" if any(each["reverse"] for each in parameters) else "forward",
        bias=any(each["kind"] == "bias" for each in parameters),
    )
