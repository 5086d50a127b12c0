"""What every public entry point does to a call: autocast, the dropout mask, and the way to the kernel."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..config import GRUConfig, Recurrence
from . import direct
from .interop import onnx
from .interop.dynamo import untraced
from .launch.call import Inputs, Names, Settings, by_name, converted
from .launch.checks import check_call
from .launch.config_text import config_text
from .launch.passes import forward_records
from .operator import library  # noqa: F401 (importing it registers the operators)
from .operator.schema import call_forward
from .packing import keeps_padding, without_padding

_16_BIT = (torch.float16, torch.bfloat16)


class Options(NamedTuple):
    """The public functions' keywords. A module has put its config and its recurrence into the settings already."""

    state_dtype: torch.dtype | None = None
    config: GRUConfig | None = None
    recurrence: Recurrence | None = None


NO_OPTIONS = Options()


@untraced
def run(inputs: Inputs, settings: Settings, names: Names, options: Options = NO_OPTIONS) -> list[Tensor]:
    """y and hn, then the gates if asked for."""
    if inputs.batch_sizes is not None and keeps_padding(inputs.x, inputs.batch_sizes):
        given = by_name(inputs)
        return without_padding(
            inputs.x, inputs.batch_sizes, lambda x: run(Inputs(**{**given, "x": x}), settings, names, options)
        )
    inputs, settings = prepared(inputs, settings, names, options)
    return dispatched(inputs, settings, names)


@untraced
def prepared(inputs: Inputs, settings: Settings, names: Names, options: Options) -> tuple[Inputs, Settings]:
    """The call as the operator takes it. A config's direction may turn "forward" into "reverse"."""
    state_dtype, config, recurrence = options
    fp32_state, is_cast = state_dtype is torch.float32, _is_autocast_enabled(inputs.x)
    if is_cast:
        inputs = _autocast(inputs, fp32_state=fp32_state)
    if not fp32_state and state_dtype is not None and state_dtype is not inputs.x.dtype:
        raise TypeError(f"state_dtype must be None, torch.float32 or {names.x}'s {inputs.x.dtype}, got {state_dtype!r}")
    if fp32_state and inputs.h0 is not None and inputs.h0.dtype in _16_BIT:
        inputs = converted(inputs, lambda name, tensor: tensor.float() if name == "h0" else tensor)
    if fp32_state != settings.fp32_state or config is not None or recurrence is not None:
        text = config_text(config, recurrence, with_dtype=not is_cast, with_layout=inputs.batch_sizes is None)
        is_reversed = config is not None and config.direction == "reverse" and settings.direction == "forward"
        direction = "reverse" if is_reversed else settings.direction
        changes = {"direction": direction, "fp32_state": fp32_state, "config": text or settings.config}
        settings = Settings(**{**by_name(settings), **changes})
    if settings.dropout > 0:
        inputs = Inputs(**{**by_name(inputs), "dropout_mask": _dropout_mask(inputs, settings)})
    return inputs, settings


@untraced
def dispatched(inputs: Inputs, settings: Settings, names: Names) -> list[Tensor]:
    if torch.compiler.is_dynamo_compiling():
        return call_forward(inputs, settings)
    records = forward_records.find(settings)
    results = records.call(inputs, settings.dropout) if records else None
    if results:
        return results
    if is_captured():
        return onnx.nodes(inputs, settings, names) if onnx.is_exporting(inputs.x) else call_forward(inputs, settings)
    if results is None and (results := direct.forward(inputs, settings, names)):
        return results
    try:
        return call_forward(inputs, settings)
    except (TypeError, ValueError, RuntimeError):
        _raise_under_names(inputs, settings, names)
        raise


def is_captured() -> bool:
    """Whether a compiler, an exporter or TorchScript's tracer is making a graph of the call."""
    return torch.compiler.is_compiling() or onnx.is_tracing()


def _raise_under_names(inputs: Inputs, settings: Settings, names: Names) -> None:
    """The operator's complaint, if it is about the arguments, with them called as the public function calls them."""
    try:
        check_call(inputs, settings, names)
    except (TypeError, ValueError) as renamed:
        raise renamed from None


def _is_autocast_enabled(x: Tensor) -> bool:
    """Asking for a device's type takes as long as an allocation. To torch, an NPU is its private device."""
    if x.is_cpu:
        return torch.is_autocast_enabled("cpu")
    return torch.is_autocast_enabled("privateuseone") and x.device.type == "npu"


def _autocast(inputs: Inputs, *, fp32_state: bool) -> Inputs:
    dtype = torch.get_autocast_dtype(inputs.x.device.type)

    def cast(name: str, tensor: Tensor) -> Tensor:
        is_kept = not tensor.is_floating_point() or tensor.dtype == torch.float64 or (fp32_state and name == "h0")
        return tensor if is_kept else tensor.to(dtype)

    return converted(inputs, cast)


def _dropout_mask(inputs: Inputs, settings: Settings) -> Tensor | None:
    """Draw 0s and 1s. On the CPU that is as nn.GRU does: time-major, one layer after another, and none at p = 1."""
    x, directions = inputs.x, settings.directions
    boundaries = len(inputs.weight_hh) // directions - 1
    if boundaries < 1 or x.dim() < 2 or inputs.weight_hh[0].dim() != 2 or not x.is_floating_point():
        return None  # one layer needs no mask, and the checks will refuse the rest
    tokens = x.shape[0] * (1 if inputs.batch_sizes is not None else x.shape[1])
    shape = (boundaries, tokens, directions * inputs.weight_hh[0].shape[1])
    if settings.dropout == 1:
        return x.new_zeros(shape)
    if x.device.type == "npu":
        # torch_npu's bernoulli_ cannot be captured in a graph. 16 bits would be too coarse for a small probability.
        return (x.new_empty(shape, dtype=torch.float32).uniform_() >= settings.dropout).to(x.dtype)
    mask = x.new_empty(shape)
    for layer in range(boundaries):
        mask[layer].bernoulli_(1 - settings.dropout)
    return mask
