"""The operators gru_codegen::gru and gru_codegen::gru_backward, with their fake and autograd rules."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from gru_codegen.ops import passes
from gru_codegen.ops.call import Inputs, Names, Settings, check_sized_inputs, fixed_sizes, variant_of
from gru_codegen.ops.passes import Gradients
from gru_codegen.ops.runner import output_types
from gru_codegen.variant import GATE_NAMES, Sizes, Variant

_library = torch.library.Library("gru_codegen", "DEF")  # type: ignore[no-untyped-call]
_TENSORS = "Tensor x, Tensor[] weight_ih, Tensor[] weight_hh, Tensor[] bias_ih, Tensor[] bias_hh"
_TENSORS += ", Tensor? h0, Tensor? batch_sizes, Tensor? dropout_mask"
_SETTINGS = "str direction, bool batch_first, float dropout, bool fp32_state, bool gates, bool tape, str config"
_GRADIENTS = "Tensor[] saved, Tensor grad_y, Tensor? grad_hn, bool wants_x, bool wants_h0"
_CALL_LENGTH = len(Inputs._fields) + len(Settings._fields)


def _split(arguments: tuple[Any, ...]) -> tuple[Inputs, Settings]:
    tensors = len(Inputs._fields)
    return Inputs(*arguments[:tensors]), Settings(*arguments[tensors:_CALL_LENGTH])


def _gru(*arguments: Any) -> tuple[Tensor, Tensor, list[Tensor]]:
    y, hn, *extras = passes.forward(*_split(arguments), Names())
    return y, hn, extras


def _gru_backward(*arguments: Any) -> list[Tensor]:
    inputs, settings = _split(arguments)
    return passes.backward(inputs, Gradients(*arguments[_CALL_LENGTH:]), settings)


def _fake_call(arguments: tuple[Any, ...], *, needs_batch: bool) -> tuple[Variant, Sizes]:
    inputs, settings = _split(arguments)
    variant = variant_of(inputs, settings, Names())
    if inputs.batch_sizes is None:
        sizes = fixed_sizes(inputs.x, batch_first=settings.batch_first)
    else:
        batch: Any = 0 if inputs.h0 is None else inputs.h0.shape[1]
        if inputs.h0 is None and needs_batch:
            batch = torch.library.get_ctx().new_dynamic_size()
        sizes = Sizes(inputs.batch_sizes.shape[0], batch, inputs.x.shape[0])
    check_sized_inputs(inputs, variant, sizes, Names())
    return variant, sizes


def _fake_gru(*arguments: Any) -> tuple[Tensor, Tensor, list[Tensor]]:
    outputs = output_types(*_fake_call(arguments, needs_batch=True)).values()
    y, hn, *extras = (arguments[0].new_empty(shape, dtype=dtype) for shape, dtype in outputs)
    return y, hn, extras


def _fake_gru_backward(*arguments: Any) -> list[Tensor]:
    variant, sizes = _fake_call(arguments, needs_batch=False)
    unwanted = passes.unwanted_by(Gradients(*arguments[_CALL_LENGTH:]))
    outputs = output_types(variant.backward(), sizes).items()
    return [arguments[0].new_empty(shape, dtype=dtype) for name, (shape, dtype) in outputs if name not in unwanted]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor, list[Tensor]]) -> None:
    given, ctx.settings = _split(inputs)
    if not ctx.settings.tape:
        raise RuntimeError("gru_codegen::gru needs tape=True when an input requires a gradient")
    y, _, extras = output
    saved = extras[len(GATE_NAMES) * ctx.settings.gates :]
    ctx.mark_non_differentiable(*extras)
    ctx.set_materialize_grads(False)
    ctx.y_shape, ctx.cells, ctx.saved_count = y.shape, len(given.weight_ih), len(saved)
    parameters = [*given.weight_ih, *given.weight_hh, *given.bias_ih, *given.bias_hh]
    ctx.save_for_backward(given.x, given.h0, given.batch_sizes, given.dropout_mask, *saved, *parameters)


def _in_four(parameters: list[Tensor], cells: int) -> list[list[Tensor]]:
    return [parameters[group * cells : (group + 1) * cells] for group in range(4)]


def _differentiate(ctx: Any, grad_y: Tensor | None, grad_hn: Tensor | None, _extras: Any) -> tuple[Any, ...]:
    x, h0, batch_sizes, mask, *rest = ctx.saved_tensors
    saved, parameters = rest[: ctx.saved_count], _in_four(rest[ctx.saved_count :], ctx.cells)
    wants_x, wants_h0 = ctx.needs_input_grad[0], ctx.needs_input_grad[Inputs._fields.index("h0")]
    grad_y = x.new_zeros(ctx.y_shape) if grad_y is None else grad_y
    results = torch.ops.gru_codegen.gru_backward.default(
        x, *parameters, h0, batch_sizes, mask, *ctx.settings, saved, grad_y, grad_hn, wants_x, wants_h0
    )
    grad_x = results[0] if wants_x else None
    grad_h0 = results[int(wants_x)] if wants_h0 else None
    grad_parameters = _in_four(results[wants_x + wants_h0 :], ctx.cells)
    return grad_x, *grad_parameters, grad_h0, None, None, *[None] * len(ctx.settings)


def _refuse_double_backward(*_arguments: Any) -> NoReturn:
    raise RuntimeError("gru_codegen does not support double backward: its gradients cannot be differentiated")


def _define(name: str, schema: str, real: Any, fake: Any, backward: Any, remember: Any = None) -> None:
    qualified = f"gru_codegen::{name}"
    torch.library.define(qualified, schema, lib=_library, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(qualified, "default", real, lib=_library)
    torch.library.register_fake(qualified, fake, lib=_library)
    torch.library.register_autograd(qualified, backward, setup_context=remember, lib=_library)


_define(
    "gru",
    f"({_TENSORS}, {_SETTINGS}) -> (Tensor, Tensor, Tensor[])",
    _gru,
    _fake_gru,
    _differentiate,
    _remember,
)
_define(
    "gru_backward",
    f"({_TENSORS}, {_SETTINGS}, {_GRADIENTS}) -> Tensor[]",
    _gru_backward,
    _fake_gru_backward,
    _refuse_double_backward,
)


def call_operator(inputs: Inputs, settings: Settings) -> list[Tensor]:
    y, hn, extras = torch.ops.gru_codegen.gru.default(*inputs, *settings)
    return [y, hn, *extras]
