"""Packing and unpacking on an NPU under `enable()`: torch_npu's layout, with the CPU's values and gradients."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter

from ...device.npu import sent
from ...device.private import pack_padded
from ..interop.onnx import is_tracing
from .gradient import is_own, mark_own
from .layout import holds_token, is_readable

Stock = Callable[..., Any]


def _pack(stock: Stock, padded: Tensor, lengths: Tensor, batch_first: bool) -> Any:
    if not _is_plain(padded) or padded.dim() < 2 or padded.numel() == 0:
        return stock(padded, lengths, batch_first)
    by_step = padded.transpose(0, 1) if batch_first else padded
    # PyTorch's own operator checks the lengths and counts the rows of each step.
    blank = torch.empty(by_step.shape[:2], dtype=torch.uint8, device="cpu")
    batch_sizes = pack_padded(blank, lengths, False)[1]
    if len(batch_sizes) > len(by_step):
        raise RuntimeError(f"a length is {len(batch_sizes)}, but the padded input has only {len(by_step)} steps")
    mark_own(batch_sizes)
    return by_step[: len(batch_sizes)].clone(memory_format=torch.contiguous_format).flatten(0, 1), batch_sizes


def _unpack(stock: Stock, data: Tensor, batch_sizes: Tensor, batch_first: bool, fill: float, total_steps: int) -> Any:
    """torch_npu's only reshapes, so it ignores `fill` and `total_steps`, and fails on what the CPU packed."""
    arguments = data, batch_sizes, batch_first, fill, total_steps
    if not _is_plain(data) or data.dim() == 0 or not is_readable(batch_sizes) or 0 < total_steps < len(batch_sizes):
        return stock(*arguments)
    tokens, features = holds_token(batch_sizes), data.shape[1:]
    if len(data) == tokens.numel():
        is_padding = sent(~tokens.view(-1, *[1] * len(features)), data.device)
        padded = data.masked_fill(is_padding, fill)
    elif len(data) == tokens.sum() and not is_own(batch_sizes):
        rows = sent(tokens.flatten().nonzero().flatten(), data.device)
        padded = data.new_full((tokens.numel(), *features), fill).index_copy_(0, rows, data)
    else:
        # If it was packed on the NPU and has lost its padding, a layer such as nn.RNN misread it. That must still fail.
        return stock(*arguments)
    padded = padded.view(*tokens.shape, *features)
    if total_steps > len(padded):
        padded = torch.cat([padded, padded.new_full((total_steps - len(padded), *padded.shape[1:]), fill)])
    return padded.transpose(0, 1).contiguous() if batch_first else padded, tokens.sum(0)


def _is_plain(tensor: Tensor) -> bool:
    return type(tensor) in (Tensor, Parameter) and tensor.device.type == "npu" and not is_tracing()


OVERRIDES: dict[str, Callable[..., Any]] = {"_pack_padded_sequence": _pack, "_pad_packed_sequence": _unpack}
