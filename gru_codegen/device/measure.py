"""Times a kernel and PyTorch's stock GRU on the current NPU, with device events."""

from typing import NamedTuple

import torch
from torch import nn

from ..emit.manifest import Sources, arguments_of
from ..spec.variant import Sizes, Variant
from . import npu
from .dtypes import TORCH_DTYPES
from .runner import Runner

_REPEATS = 20


class Measurement(NamedTuple):
    device: str
    measured_us: float
    stock_measured_us: float | None
    """For nn.GRU's forward pass without gradients."""
    stock_error: str | None
    """Why the stock operator did not run. It refuses bf16, for one."""


def measure(variant: Variant, steps: int, batch: int, sources: Sources | None = None) -> Measurement:
    device, ours = npu.current_device(), measure_kernel(variant, steps, batch, sources)
    try:
        return Measurement(str(device), ours, measure_stock(variant, steps, batch), None)
    except RuntimeError as error:
        return Measurement(str(device), ours, None, f"failed: {str(error).strip().splitlines()[0]}")


def measure_kernel(variant: Variant, steps: int, batch: int, sources: Sources | None = None) -> float:
    """Microseconds per call, on small random values and rows of full length with no reset."""
    device, sizes = npu.current_device(), Sizes(steps, batch, steps * batch)
    fixed = {"batch_sizes": batch, "lengths": steps, "reset": False}
    inputs = [
        _full(argument.shape_at(sizes), fixed[argument.name], argument.dtype, device)
        if argument.name in fixed
        else _random(argument.shape_at(sizes), argument.dtype, device)
        for argument in arguments_of(variant, sources)
        if argument.role == "input"
    ]
    runner = Runner(variant, sizes, sources=sources)
    return npu.elapsed_us(lambda: runner(inputs), _REPEATS)


def measure_stock(variant: Variant, steps: int, batch: int) -> float:
    config, device = variant.config, npu.current_device()
    shape = {"bias": config.bias, "batch_first": config.batch_first, "bidirectional": config.directions == 2}
    stock = nn.GRU(config.input, config.hidden, config.layers, **shape, device="meta").eval()
    for name, parameter in list(stock.named_parameters()):
        setattr(stock, name, nn.Parameter(_random(parameter.shape, config.dtype, device)))
    tokens = (batch, steps) if config.batch_first else (steps, batch)
    x = _random((*tokens, config.input), config.dtype, device)
    h0 = _random((config.layers * config.directions, batch, config.hidden), config.dtype, device)
    with torch.no_grad():
        return npu.elapsed_us(lambda: stock(x, h0), _REPEATS)


def _full(shape: tuple[int, ...], value: int, dtype: str, device: torch.device) -> torch.Tensor:
    return torch.full(shape, value, dtype=TORCH_DTYPES[dtype]).to(device)


def _random(shape: tuple[int, ...], dtype: str, device: torch.device) -> torch.Tensor:
    return torch.empty(shape, dtype=TORCH_DTYPES[dtype]).uniform_(-0.05, 0.05).to(device)
