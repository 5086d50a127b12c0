"""What every public entry point does to a call: autocast, the dropout mask, and the way to the kernel."""

import torch
from torch import Tensor
from torch.nn import Parameter

from gru_codegen.config import GRUConfig
from gru_codegen.ops import npu, passes
from gru_codegen.ops.call import Inputs, Names, Settings, config_text, variant_of
from gru_codegen.ops.library import call_operator

_PLAIN_TYPES = (Tensor, Parameter)


def run(
    inputs: Inputs,
    names: Names,
    *,
    direction: str,
    batch_first: bool,
    state_dtype: torch.dtype | None,
    config: GRUConfig | None,
    config_fixes_dtype: bool = True,
    dropout: float = 0.0,
    gates: bool = False,
) -> list[Tensor]:
    """y and hn, then the gates if asked for. A config's direction may turn "forward" into "reverse"."""
    fp32_state = state_dtype == torch.float32
    if torch._C._is_any_autocast_enabled() and torch.is_autocast_enabled(inputs.x.device.type):
        inputs, config_fixes_dtype = _autocast(inputs, fp32_state=fp32_state), False
    x, weight_ih, weight_hh, bias_ih, bias_hh, h0, batch_sizes, _ = inputs
    if not fp32_state and state_dtype is not None and state_dtype != x.dtype:
        raise TypeError(f"state_dtype must be None, torch.float32 or x's {x.dtype}, got {state_dtype!r}")
    text = config_text(config, with_dtype=config_fixes_dtype, with_layout=batch_sizes is None)
    if config is not None and config.direction == "reverse" and direction == "forward":
        direction = "reverse"

    tensors = [x, *weight_ih, *weight_hh, *bias_ih, *bias_hh] + ([] if h0 is None else [h0])
    tape = torch.is_grad_enabled() and any([tensor.requires_grad for tensor in tensors])  # noqa: C419
    settings = Settings(direction, batch_first, dropout, fp32_state, gates, tape, text)
    if dropout > 0 and weight_hh and weight_hh[0].dim() == 2 and x.dim() > 1:
        inputs = _with_mask(inputs, settings)
    if torch.compiler.is_compiling():
        return call_operator(inputs, settings)
    if tape or _is_watched(tensors):
        if names != Names():
            variant_of(inputs, settings, names)  # the operator would name the arguments its own way
        return call_operator(inputs, settings)
    return passes.forward(inputs, settings, names)


def _is_watched(tensors: list[Tensor]) -> bool:
    """Whether anything needs to see the operator. Otherwise a call skips the dispatcher, which costs more than it."""
    return (
        torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or torch._C._autograd._profiler_enabled()
        or tensors[0].is_meta
        or any([type(tensor) not in _PLAIN_TYPES for tensor in tensors])  # noqa: C419
    )


def _autocast(inputs: Inputs, *, fp32_state: bool) -> Inputs:
    dtype = torch.get_autocast_dtype(inputs.x.device.type)

    def cast(tensor: Tensor) -> Tensor:
        return tensor.to(dtype) if tensor.is_floating_point() and tensor.dtype != torch.float64 else tensor

    x, weight_ih, weight_hh, bias_ih, bias_hh, h0, batch_sizes, mask = inputs
    return Inputs(
        cast(x),
        [cast(tensor) for tensor in weight_ih],
        [cast(tensor) for tensor in weight_hh],
        [cast(tensor) for tensor in bias_ih],
        [cast(tensor) for tensor in bias_hh],
        h0 if h0 is None or fp32_state else cast(h0),
        batch_sizes,
        mask,
    )


def _with_mask(inputs: Inputs, settings: Settings) -> Inputs:
    """Draw 0s and 1s as nn.GRU does on the CPU: time-major, one layer after another, and none at p = 1."""
    x, directions = inputs.x, 2 if settings.direction == "bidirectional" else 1
    boundaries = len(inputs.weight_hh) // directions - 1
    if boundaries < 1:
        return inputs
    tokens = x.shape[0] * (1 if inputs.batch_sizes is not None else x.shape[1])
    mask = npu.empty((boundaries, tokens, directions * inputs.weight_hh[0].shape[1]), x.dtype, npu.device_of(x))
    if settings.dropout == 1:
        mask.zero_()
    else:
        for layer in range(boundaries):
            mask[layer].bernoulli_(1 - settings.dropout)
    return Inputs(*inputs[:-1], mask)
