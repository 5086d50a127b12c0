"""Why a call of one of PyTorch's GRU operators is left to PyTorch, and the name of the kernel that serves the rest."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from ...device.dtypes import DTYPE_NAMES
from ...device.private import FakeTensor, FunctionalTensor, has_tangents
from ...errors import ConfigError
from ...spec.config import PlainConfig
from ...spec.variant import Features, Variant

_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
_MOST_KINDS = 1024


class Kind(NamedTuple):
    """What picks a call's kernel, beside its dtype and its need of gradients."""

    input: int
    hidden: int
    layers: int
    bias: bool
    bidirectional: bool = False
    batch_first: bool = False
    dropout: bool = False
    packed: bool = False


def why_passed(kind: Kind, tensors: Sequence[Tensor], device: str) -> str | None:
    dtype = tensors[0].dtype
    for tensor in tensors:
        if tensor.dtype is not dtype or type(tensor) not in _PLAIN_TYPES:
            if reason := _why_not_these(tensors, device):
                return reason
            break
    if has_tangents():
        return "forward-mode differentiation"
    return _why_no_kernel(kind, dtype)


def _why_not_these(tensors: Sequence[Tensor], device: str) -> str | None:
    for tensor in tensors:
        has_own_operators = type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__
        if has_own_operators and not isinstance(tensor, (FakeTensor, FunctionalTensor)):
            return f"tensors of the class {type(tensor).__name__}"
        if tensor.dtype not in DTYPE_NAMES:
            return _name_of(tensor.dtype)
    is_mixed = any(tensor.dtype is not tensors[0].dtype for tensor in tensors)
    return "mixed dtypes outside autocast" if is_mixed and not torch.is_autocast_enabled(device) else None


@lru_cache(_MOST_KINDS)
def _why_no_kernel(kind: Kind, dtype: torch.dtype) -> str | None:
    if dtype not in DTYPE_NAMES:
        return _name_of(dtype)
    try:
        variant_name(kind, dtype, False)
    except ConfigError as error:
        return f"a size past our limits ({error})"
    return None


def _name_of(dtype: torch.dtype) -> str:
    return "fp64" if dtype is torch.float64 else str(dtype).removeprefix("torch.")


@lru_cache(_MOST_KINDS)
def variant_name(kind: Kind, dtype: torch.dtype, tape: bool) -> str:
    config = PlainConfig(
        hidden=kind.hidden,
        input=kind.input,
        dtype=DTYPE_NAMES[dtype],
        direction="bidirectional" if kind.bidirectional else "forward",
        layers=kind.layers,
        bias=kind.bias,
        batch_first=kind.batch_first,
    )
    return Variant(config, Features(packed=kind.packed, tape=tape, dropout=kind.dropout and kind.layers > 1)).name
