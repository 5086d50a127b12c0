"""Tensors that a file holds, before they are read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..errors import ConfigError
from .limits import Budget

Array = NDArray[Any]


@dataclass(frozen=True)
class Stored:
    shape: tuple[int, ...]
    read: Callable[[str, Budget], Tensor]
    """Takes its name for errors."""


def as_tensor(name: str, array: Array) -> Tensor:
    if array.dtype.name == "bfloat16":  # which torch does not take from NumPy
        return as_tensor(name, array.view(np.int16)).view(torch.bfloat16)
    if array.dtype.type not in (np.float16, np.float32, np.float64) and array.dtype.kind not in "iu":
        raise ConfigError(f"{name} must be fp32, fp16, bf16 or fp64, but it is {array.dtype.name}")
    return torch.from_numpy(np.require(array, array.dtype.newbyteorder("="), ["C", "W"]))
