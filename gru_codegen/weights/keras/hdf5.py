"""What an HDF5 file itself holds. Links and datasets that lead to other files are never followed."""

from math import prod
from typing import Any

import h5py
import numpy as np
import torch
from torch import Tensor

from ...errors import ConfigError
from ..arrays import Stored, as_tensor
from ..limits import MAX_DEPTH, TOO_DEEP, Budget

Place = tuple[str, ...]


def text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def texts(group: Any, name: str) -> list[str]:
    """Keras cuts a long list into the attributes name0, name1 and so on."""
    parts = [name] if name in group.attrs else [f"{name}{index}" for index in range(len(group.attrs))]
    return [text(each) for part in parts if part in group.attrs for each in group.attrs[part]]


def members(root: Any) -> dict[Place, Any]:
    """Every group and dataset below `root`."""
    found, entered, waiting = {}, {root.id}, [(Place(), root)]
    while waiting:
        place, group = waiting.pop()
        if len(place) > MAX_DEPTH:
            raise ConfigError(TOO_DEEP)
        for name in group:
            if isinstance(group.get(name, getlink=True), h5py.HardLink):
                inner = (*place, *name.split("\\"))  # Keras 2 on Windows joins names with a backslash
                member = found[inner] = group[name]
                if isinstance(member, h5py.Group) and member.id not in entered:
                    entered.add(member.id)
                    waiting.append((inner, member))
    return found


def datasets(found: dict[Place, Any]) -> dict[Place, Stored]:
    return {place: _stored(each) for place, each in found.items() if isinstance(each, h5py.Dataset)}


def _stored(dataset: Any) -> Stored:
    def read(name: str, budget: Budget) -> Tensor:
        if dataset.external or dataset.is_virtual:
            raise ConfigError(f"the values of {name} are in another file, which is not read")
        budget.spend((dataset.size + prod(dataset.chunks or (0,))) * dataset.dtype.itemsize, name)
        if not dataset.id.get_storage_size():
            raise ConfigError(f"{name} has a shape, but its values were never written")
        array = np.asarray(dataset[()])
        if text(dataset.attrs.get("dtype", "")) == "bfloat16":  # which HDF5 holds as plain bytes
            return as_tensor(name, array.view(np.int16)).view(torch.bfloat16)
        return as_tensor(name, array)

    return Stored(tuple(dataset.shape or ()), read)
