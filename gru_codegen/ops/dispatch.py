"""What every public entry point does to a call: autocast, the dropout mask, and the way to the kernel."""

import torch
from torch import Tensor
from torch.nn import Parameter

from ..config import GRUConfig, Recurrence
from .interop import onnx
from .interop.dynamo import untraced
from .launch import passes
from .launch.call import Inputs, Names, Settings, by_name, converted
from .launch.checks import check_call
from .launch.config_text import config_text
from .operator import autograd, library  # noqa: F401 (importing `library` registers the operators)
from .operator.schema import call_forward

_PLAIN_TYPES = (Tensor, Parameter)
_16_BIT = (torch.float16, torch.bfloat16)


@untraced
def run(
    inputs: Inputs,
    names: Names,
    *,
    direction: str,
    batch_first: bool,
    state_dtype: torch.dtype | None = None,
    config: GRUConfig | None = None,
    recurrence: Recurrence | None = None,
    module_config: str = "",
    dropout: float = 0.0,
    gates: bool = False,
    sources: str = "",
) -> list[Tensor]:
    """y and hn, then the gates if asked for. A config's direction may turn "forward" into "reverse".

    In place of `config` and `recurrence`, a module gives `module_config`: the text that it has made of them.
    """
    fp32_state, config_fixes_dtype = state_dtype is torch.float32, True
    if torch._C._is_any_autocast_enabled() and _is_autocast_enabled(inputs.x.device.type):
        inputs, config_fixes_dtype = _autocast(inputs, fp32_state=fp32_state), False
    if not fp32_state and state_dtype is not None and state_dtype is not inputs.x.dtype:
        raise TypeError(f"state_dtype must be None, torch.float32 or {names.x}'s {inputs.x.dtype}, got {state_dtype!r}")
    if fp32_state and inputs.h0 is not None and inputs.h0.dtype in _16_BIT:
        inputs = converted(inputs, lambda name, tensor: tensor.float() if name == "h0" else tensor)
    text = module_config
    if config is not None or recurrence is not None:
        text = config_text(config, recurrence, with_dtype=config_fixes_dtype, with_layout=inputs.batch_sizes is None)
        if config is not None and config.direction == "reverse" and direction == "forward":
            direction = "reverse"
    settings = Settings(
        direction=direction,
        batch_first=batch_first,
        dropout=dropout,
        fp32_state=fp32_state,
        gates=gates,
        config=text,
        sources=sources,
    )
    if dropout > 0:
        inputs = Inputs(**{**by_name(inputs), "dropout_mask": _dropout_mask(inputs, settings)})
    if torch.compiler.is_dynamo_compiling():
        return call_forward(inputs, settings)
    if torch.compiler.is_compiling() or torch._C._is_tracing():
        return onnx.nodes(inputs, settings, names) if onnx.is_exporting(inputs.x) else call_forward(inputs, settings)
    tensors = autograd.present(inputs)
    if not (autograd.is_transformed() or _is_watched(tensors)):
        forward = autograd.forward_directly if autograd.is_recorded(tensors) else passes.forward
        return forward(inputs, settings, names)
    try:
        return call_forward(inputs, settings)
    except (TypeError, ValueError) as error:
        raise _under_names(error, inputs, settings, names) from None


def _is_watched(tensors: list[Tensor]) -> bool:
    """Whether anything needs to see the operator. Otherwise a call skips the dispatcher, which costs more than it."""
    for tensor in tensors:
        # A negative view holds the values with the other sign, which the dispatcher resolves.
        if type(tensor) not in _PLAIN_TYPES or tensor.is_neg():
            return True
    return (
        torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._autograd._profiler_enabled()
        or tensors[0].is_meta
    )


def _under_names(error: Exception, inputs: Inputs, settings: Settings, names: Names) -> Exception:
    """The operator's complaint, with the arguments called as the public function calls them."""
    try:
        check_call(inputs, settings, names)
    except (TypeError, ValueError) as renamed:
        return renamed
    return error


def _is_autocast_enabled(device_type: str) -> bool:
    return device_type != "meta" and torch.is_autocast_enabled(device_type)


def _autocast(inputs: Inputs, *, fp32_state: bool) -> Inputs:
    dtype = torch.get_autocast_dtype(inputs.x.device.type)

    def cast(name: str, tensor: Tensor) -> Tensor:
        is_kept = not tensor.is_floating_point() or tensor.dtype == torch.float64 or (fp32_state and name == "h0")
        return tensor if is_kept else tensor.to(dtype)

    return converted(inputs, cast)


def _dropout_mask(inputs: Inputs, settings: Settings) -> Tensor | None:
    """Draw 0s and 1s as nn.GRU does on the CPU: time-major, one layer after another, and none at p = 1."""
    x, directions = inputs.x, settings.directions
    boundaries = len(inputs.weight_hh) // directions - 1
    if boundaries < 1 or x.dim() < 2 or inputs.weight_hh[0].dim() != 2 or not x.is_floating_point():
        return None  # one layer needs no mask, and the checks will refuse the rest
    tokens = x.shape[0] * (1 if inputs.batch_sizes is not None else x.shape[1])
    mask = x.new_empty((boundaries, tokens, directions * inputs.weight_hh[0].shape[1]))
    if settings.dropout == 1:
        return mask.zero_()
    for layer in range(boundaries):
        mask[layer].bernoulli_(1 - settings.dropout)
    return mask
