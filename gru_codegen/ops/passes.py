"""The forward and backward passes on real tensors, below autograd."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from torch import Tensor

from gru_codegen.ops import npu
from gru_codegen.ops.call import (
    Inputs,
    Names,
    Settings,
    check_sized_inputs,
    check_tensor,
    fixed_sizes,
    packed_sizes,
    variant_of,
)
from gru_codegen.ops.runner import Runner, output_types
from gru_codegen.variant import Sizes, Variant

_MOST_RUNNERS = 1024
# By all that the checks look at, so that a call like an earlier one skips them.
_runners: dict[Hashable, Runner] = {}


class Gradients(NamedTuple):
    """What the backward pass takes beyond the forward pass's inputs."""

    saved: list[Tensor]
    """The tape and, with several layers, their inputs."""
    grad_y: Tensor
    grad_hn: Tensor | None
    wants_x: bool
    wants_h0: bool


def forward(inputs: Inputs, settings: Settings, names: Names) -> list[Tensor]:
    """y, hn, then the gates and the tape if the settings ask for them."""
    x, weight_ih, weight_hh, bias_ih, bias_hh, h0, batch_sizes, mask = inputs
    tensors: list[Tensor | None] = [x, *weight_ih, *weight_hh, *bias_ih, *bias_hh]
    sizes = None
    if batch_sizes is not None:
        sizes = packed_sizes(x, batch_sizes) if x.dim() == 2 else None
        tensors.append(npu.moved(batch_sizes, npu.device_of(x)))  # PyTorch keeps it on the CPU
    if mask is not None:
        tensors.append(mask)
    tensors.append(h0)

    device_of = npu.device_of
    described = [None if each is None else (each.shape, each.dtype, device_of(each)) for each in tensors]
    key = (settings, sizes, len(weight_ih), len(weight_hh), len(bias_ih), len(bias_hh), *described)
    runner = _runners.get(key)
    if runner is None:
        runner = Runner(*_checked(inputs, settings, names), settings.dropout)
        if len(_runners) >= _MOST_RUNNERS:
            _runners.clear()
        _runners[key] = runner
    return runner(tensors)


def backward(inputs: Inputs, gradients: Gradients, settings: Settings) -> list[Tensor]:
    """dx and dh0 if wanted, then the gradients of the parameters in the order of `inputs`."""
    forward_variant, sizes = _checked(inputs, settings, Names())
    variant, x = forward_variant.backward(), inputs.x
    tensors = [x, *inputs.weight_ih, *inputs.weight_hh]
    tensors += [] if inputs.batch_sizes is None else [npu.moved(inputs.batch_sizes, npu.device_of(x))]
    tensors += [] if inputs.dropout_mask is None else [inputs.dropout_mask]
    given = [*gradients.saved, gradients.grad_y, gradients.grad_hn]
    arguments = [argument for argument in variant.arguments() if argument.role == "input"][len(tensors) :]
    y_shape = output_types(forward_variant, sizes)["y"][0]
    for argument, tensor in zip(arguments, given, strict=True):
        if tensor is not None:
            shape = y_shape if argument.name == "grad_y" else argument.shape_at(sizes)
            check_tensor(argument.name, tensor, shape, argument.dtype, x)
    return _backward_runner(variant, sizes, settings.dropout, unwanted_by(gradients))([*tensors, *given])


def unwanted_by(gradients: Gradients) -> tuple[str, ...]:
    wishes = {"grad_x": gradients.wants_x, "grad_h0": gradients.wants_h0}
    return tuple(name for name, wanted in wishes.items() if not wanted)


_backward_runner = lru_cache(maxsize=_MOST_RUNNERS)(Runner)


def _checked(inputs: Inputs, settings: Settings, names: Names) -> tuple[Variant, Sizes]:
    variant = variant_of(inputs, settings, names)
    if inputs.batch_sizes is None:
        sizes = fixed_sizes(inputs.x, batch_first=settings.batch_first)
    else:
        sizes = packed_sizes(inputs.x, inputs.batch_sizes)
    check_sized_inputs(inputs, variant, sizes, names)
    return variant, sizes
