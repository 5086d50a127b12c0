"""How the operators are differentiated: once, and in reverse mode."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from ...errors import UnsupportedError
from ...spec.gates import TAPE_FORMAT
from ..interop.dynamo import untraced
from ..launch import passes
from ..launch.call import (
    SINGLES,
    WISHES,
    Gradients,
    Inputs,
    Names,
    Pass,
    Settings,
    flattened,
    parameter_counts,
    unflattened,
)
from .schema import call_backward, call_forward


def forward(inputs: Inputs, settings: Settings) -> list[Tensor]:
    """gru_codegen::gru under autograd, which adds the tape to a call that will need one."""
    if not _is_differentiated(present(inputs)):
        return _below_autograd(call_forward, inputs, settings)
    with enable_single_level_autograd_function():
        return _recorded(partial(_on_next_level, call_forward), inputs, settings)


def forward_directly(inputs: Inputs, settings: Settings, names: Names) -> list[Tensor]:
    """A recorded call that skips the dispatcher: for plain tensors that nothing watches or transforms."""
    return _recorded(partial(passes.forward, names=names), inputs, settings)


def backward(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[Tensor]:
    """gru_codegen::gru_backward under autograd."""
    tensors = [*present(inputs), *(tensor for tensor in gradients.tensors() if tensor is not None)]
    if not _is_differentiated(tensors):
        return _below_autograd(call_backward, inputs, settings, gradients)
    with enable_single_level_autograd_function():
        return _GruBackward.record(partial(_on_next_level, call_backward, inputs, settings, gradients), *tensors)


def present(inputs: Inputs) -> list[Tensor]:
    return [tensor for tensor in flattened(inputs) if tensor is not None]


def is_recorded(tensors: Sequence[Tensor]) -> bool:
    return torch.is_grad_enabled() and any([tensor.requires_grad for tensor in tensors])  # noqa: C419


def is_transformed() -> bool:
    """Whether a tensor may carry a tangent or a batch axis, which a kernel would ignore without a word."""
    return forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active()


def _is_differentiated(tensors: Sequence[Tensor]) -> bool:
    return is_recorded(tensors) or forward_ad._current_level >= 0


def _below_autograd(call: Pass, *records: Any) -> list[Tensor]:
    with torch._C._AutoDispatchBelowAutograd():
        return call(*records)


def _on_next_level(call: Pass, *records: Any) -> list[Tensor]:
    """A Function's forward runs with both kinds of gradient off, but an outer torch.func transform needs them."""
    with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
        return _below_autograd(call, *records)


class _Call(NamedTuple):
    """Autograd does not look into lists, so _Gru takes this and then the tensors one by one."""

    run: Pass
    settings: Settings
    parameter_counts: tuple[int, ...]


def _recorded(run: Pass, inputs: Inputs, settings: Settings) -> list[Tensor]:
    taped = settings._replace(tape=True, tape_format=TAPE_FORMAT)
    outputs = _Gru.record(_Call(run, taped, parameter_counts(inputs)), *flattened(inputs))
    return outputs if settings.tape else outputs[: settings.first_saved]


class _Node(_SingleLevelFunction):
    """A Function for one level only: the dispatcher itself takes an operator through each torch.func transform."""

    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)

    @classmethod
    def record(cls, *arguments: Any) -> list[Tensor]:
        return list(cls.apply(*arguments))  # type: ignore[attr-defined]

    @staticmethod
    def jvp(*_arguments: Any) -> NoReturn:
        raise UnsupportedError("gru_codegen does not support forward-mode differentiation; jacrev and vjp work")


class _Gru(_Node):
    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: Tensor | None) -> tuple[Tensor, ...]:
        outputs = call.run(unflattened(tensors, call.parameter_counts)[0], call.settings)
        ctx.call, ctx.y_shape = call, outputs[0].shape
        ctx.mark_non_differentiable(*outputs[2:])
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors, *outputs[call.settings.first_saved :])
        return tuple(outputs)

    @staticmethod
    @untraced
    def backward(ctx: Any, *grad_outputs: Tensor | None) -> tuple[Tensor | None, ...]:
        inputs, saved = unflattened(ctx.saved_tensors, ctx.call.parameter_counts)
        grad_y, grad_hn = grad_outputs[:2]
        grad_y = inputs.x.new_zeros(ctx.y_shape) if grad_y is None else grad_y
        needs = dict(zip(SINGLES, ctx.needs_input_grad[1:], strict=False))
        gradients = Gradients(saved, grad_y, grad_hn, **{field: needs[name] for name, field in WISHES.items()})
        if torch.is_grad_enabled() or is_transformed():
            results = call_backward(inputs, ctx.call.settings, gradients)
        else:
            results = _below_autograd(call_backward, inputs, ctx.call.settings, gradients)
        singles = dict(zip(gradients.wanted, results, strict=False))
        return None, *map(singles.get, SINGLES), *results[len(singles) :]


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
