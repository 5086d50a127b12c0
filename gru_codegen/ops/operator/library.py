"""Registers the operators gru_codegen::gru and gru_codegen::gru_backward."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.onnx.utils import register_custom_op_symbolic
from torch.utils.flop_counter import register_flop_formula

from ...device.runner import TensorType, simulate_call
from ..interop import graph_engine, onnx
from ..interop.dynamo import untraced
from ..launch import passes
from ..launch.call import Gradients, Inputs, Names, Pass, Settings
from ..launch.checks import check_call
from . import autograd, batching, flops
from .schema import BACKWARD, FORWARD, Schema, call_backward, call_forward

_library = torch.library.Library("gru_codegen", "DEF")  # type: ignore[no-untyped-call]
untraced(simulate_call)  # autograd's engine reaches it with no frame of ours above it


def _fake_forward(inputs: Inputs, settings: Settings) -> list[Tensor]:
    variant, sizes = check_call(inputs, settings, Names())
    if inputs.batch_sizes is not None and inputs.h0 is None and sizes.batch == 0:
        unknown: Any = torch.library.get_ctx().new_dynamic_size()
        sizes = replace(sizes, batch=unknown)
    return _empty_results(inputs.x, passes.forward_types(variant, sizes, settings))


def _fake_backward(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[Tensor]:
    return _empty_results(inputs.x, passes.backward_types(inputs, settings, gradients))


def _empty_results(x: Tensor, types: list[TensorType]) -> list[Tensor]:
    return [x.new_empty(shape, dtype=dtype) for shape, dtype in types]


def _differentiable_forward(inputs: Inputs, settings: Settings) -> list[Tensor]:
    """The ONNX exporter also takes a program that already holds the operator, and traces it again through here."""
    return onnx.nodes(inputs, settings, Names()) if onnx.is_exporting(inputs.x) else autograd.forward(inputs, settings)


@untraced
def _kernel(schema: Schema, run: Pass, *arguments: Any) -> Any:
    return schema.returned(run(*schema.records(arguments)))


@untraced
def _vmap_rule(schema: Schema, rule: Any, run: Pass, info: Any, axes: Any, *arguments: Any) -> tuple[Any, Any]:
    results = rule(run, info.batch_size, schema.records(arguments), schema.records(axes))
    return schema.returned(results), schema.returned([0] * len(results))


def _flop_formula(schema: Schema, count: Callable[..., int], *arguments: Any, out_val: Any, **keywords: Any) -> int:
    return count(*schema.records(arguments, keywords))


def _graph_engine_node(*arguments: Any, **keywords: Any) -> Any:
    return graph_engine.convert_forward(*FORWARD.records(arguments, keywords))


def _define(
    name: str, schema: Schema, call: Pass, *, real: Pass, fake: Pass, differentiable: Pass, vmap: Any, count: Any
) -> None:
    qualified = f"gru_codegen::{name}"
    torch.library.define(qualified, schema.text, lib=_library, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(qualified, "CompositeExplicitAutograd", partial(_kernel, schema, real), lib=_library)
    torch.library.impl(qualified, "Autograd", partial(_kernel, schema, differentiable), lib=_library)
    torch.library.register_fake(qualified, partial(_kernel, schema, fake), lib=_library)
    torch.library.register_vmap(qualified, partial(_vmap_rule, schema, vmap, call), lib=_library)
    register_flop_formula(getattr(torch.ops.gru_codegen, name), get_raw=True)(partial(_flop_formula, schema, count))


_define(
    "gru",
    FORWARD,
    call_forward,
    real=passes.forward,
    fake=_fake_forward,
    differentiable=_differentiable_forward,
    vmap=batching.forward,
    count=flops.forward,
)
_define(
    "gru_backward",
    BACKWARD,
    call_backward,
    real=passes.backward,
    fake=_fake_backward,
    differentiable=autograd.backward,
    vmap=batching.one_by_one,
    count=flops.backward,
)
_batched_gradients = partial(_kernel, BACKWARD, partial(batching.batched_gradients, call_backward))
torch.library.impl("gru_codegen::gru_backward", "Batched", _batched_gradients, lib=_library)
graph_engine.attach(torch.ops.gru_codegen.gru.default, _graph_engine_node)
graph_engine.attach(torch.ops.gru_codegen.gru_backward.default, graph_engine.convert_backward)
register_custom_op_symbolic("gru_codegen::gru", onnx.refuse_torchscript_module, opset_version=9)

_REFUSAL = "gru_codegen::refuse_double_backward"
torch.library.define(_REFUSAL, "(Tensor gradient) -> Tensor", lib=_library)
torch.library.impl(_REFUSAL, "CompositeExplicitAutograd", autograd.refuse_double_backward, lib=_library)
torch.library.register_fake(_REFUSAL, lambda gradient: gradient.new_empty(()), lib=_library)
