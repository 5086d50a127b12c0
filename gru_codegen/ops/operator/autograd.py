"""How the operators are differentiated: once, and in reverse mode."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from ...device import private
from ...errors import UnsupportedError
from ...spec.gates import TAPE_FORMAT
from ..interop.dynamo import untraced
from ..launch.call import (
    WISHES,
    Gradients,
    Inputs,
    Layout,
    Pass,
    Settings,
    gradient_places,
    layout_of,
    present,
    rebuilt,
)
from .schema import call_backward, call_forward

DIFFERENTIABLE = 2
"""The outputs with gradients are y and hn."""


def forward(inputs: Inputs, settings: Settings) -> list[Tensor]:
    """gru_codegen::gru under autograd, which adds the tape to a call that will need one."""
    tensors = present(inputs)
    if not _is_differentiated(tensors):
        return _below_autograd(call_forward, inputs, settings)
    with private.single_level_functions():
        outputs = _Gru.record(_Call(with_tape(settings), layout_of(inputs)), *tensors)
    return outputs if settings.tape else outputs[: settings.first_saved]


def backward(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[Tensor]:
    """gru_codegen::gru_backward under autograd."""
    tensors = [*present(inputs), *(tensor for tensor in gradients.tensors() if tensor is not None)]
    if not _is_differentiated(tensors):
        return _below_autograd(call_backward, inputs, settings, gradients)
    with private.single_level_functions():
        return _GruBackward.record(partial(_on_next_level, call_backward, inputs, settings, gradients), *tensors)


def through_operator(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[Tensor | None]:
    """What `passes.backward_by_place` gives, by way of gru_codegen::gru_backward."""
    if gradients.grad_y is None:
        y_shape = (*inputs.x.shape[:-1], settings.directions * inputs.weight_hh[0].shape[1])
        gradients = gradients._replace(grad_y=inputs.x.new_zeros(y_shape))
    results = iter(call_backward(inputs, settings, gradients))
    return [*(next(results) if name in gradients.wanted else None for name in WISHES), *results]


def with_tape(settings: Settings) -> Settings:
    return settings._replace(tape=True, tape_format=TAPE_FORMAT)


def is_recorded(tensors: Sequence[Tensor]) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _is_differentiated(tensors: Sequence[Tensor]) -> bool:
    """A kernel would ignore a tangent without a word."""
    tangents = (unpack_dual(tensor).tangent for tensor in tensors)  # type: ignore[no-untyped-call]
    return is_recorded(tensors) or any(tangent is not None for tangent in tangents)


def _below_autograd(call: Pass, *records: Any) -> list[Tensor]:
    with private.below_autograd():
        return call(*records)


def _on_next_level(call: Pass, *records: Any) -> list[Tensor]:
    """A Function's forward runs with both kinds of gradient off, but an outer torch.func transform needs them."""
    with torch.enable_grad(), private.set_forward_gradients(True):
        return _below_autograd(call, *records)


class _Call(NamedTuple):
    """Autograd does not look into lists, so _Gru takes this and then the tensors one by one."""

    settings: Settings
    layout: Layout


class _Node(private.SingleLevelFunction):  # type: ignore[misc]
    """A Function for one level only: the dispatcher itself takes an operator through each torch.func transform."""

    _compiled_autograd_key = staticmethod(private.compiled_autograd_key)

    @classmethod
    def record(cls, *arguments: Any) -> list[Tensor]:
        return list(cls.apply(*arguments))

    @staticmethod
    def jvp(*_arguments: Any) -> NoReturn:
        raise UnsupportedError("gru_codegen does not support forward-mode differentiation; jacrev and vjp work")


class _Gru(_Node):
    """It saves what the native operator's node saves, in the same order, so that a checkpoint may mix the two."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: Tensor) -> tuple[Tensor, ...]:
        outputs = _on_next_level(call_forward, rebuilt(call.layout, tensors)[0], call.settings)
        ctx.call = call
        ctx.mark_non_differentiable(*outputs[DIFFERENTIABLE:])
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors, *outputs[call.settings.first_saved :])
        return tuple(outputs)

    @staticmethod
    @untraced
    def backward(ctx: Any, grad_y: Tensor | None, grad_hn: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        inputs, saved = rebuilt(ctx.call.layout, ctx.saved_tensors)
        places = gradient_places(ctx.call.layout)
        wanted = [place for place, is_needed in zip(places, ctx.needs_input_grad[1:], strict=True) if is_needed]
        results = through_operator(inputs, ctx.call.settings, Gradients.of(saved, grad_y, grad_hn, wanted))
        return None, *(results[place] if place >= 0 else None for place in places)


class _GruBackward(_Node):
    """Puts a refusal in the graph, where the gradients would otherwise pass for constants."""

    @staticmethod
    def forward(ctx: Any, run: Pass, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.shapes = [tensor.shape for tensor in tensors]
        return tuple(run())

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        # An operator, because torch.compile traces this even if it will never run.
        refusal = torch.ops.gru_codegen.refuse_double_backward.default(grad_outputs[0])
        needs = zip(ctx.needs_input_grad[1:], ctx.shapes, strict=True)
        return None, *(refusal.expand(shape) if is_needed else None for is_needed, shape in needs)


def refuse_double_backward(gradient: Tensor) -> NoReturn:
    raise UnsupportedError("gru_codegen does not support double backward: its gradients cannot be differentiated")
