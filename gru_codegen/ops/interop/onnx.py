"""A call as standard ONNX, one GRU node for each layer, for both of torch.onnx.export's exporters."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import torch
from torch import Tensor

from ...device import private
from ...errors import UnsupportedError
from ...spec.gates import GATES
from ..launch import passes
from ..launch.call import Inputs, Names, Settings, converted, options_in_use
from ..launch.checks import check_call
from ..launch.config_text import recurrence_in
from .onnx_recurrence import recurrence_attributes

_GATES = ("z", "r", "n")
_EXPRESSED = ("h0", "lengths", "direction", "batch_first", "fp32_state", "config")
_WITHOUT_EFFECT = ("dropout", "tape_format")  # the mask and the tape are what count
_REFUSED_AS = {
    "gates": "gate outputs: pass is_training=False",
    "tape": "the tape of a backward pass",
    "batch_sizes": "a PackedSequence: pass padded input and lengths=",
    "dropout_mask": "dropout: call model.eval() first",
    "sources": "the kernels of sources=, which may compute something else",
}
is_tracing: Callable[[], bool] = torch.jit.is_tracing  # type: ignore[attr-defined]


def is_exporting(x: Tensor) -> bool:
    """An exporter may also run a program for real, to check its work."""
    return (is_tracing() or private.is_fake(x)) and torch.onnx.is_in_onnx_export()


def nodes(inputs: Inputs, settings: Settings, names: Names) -> list[Tensor]:
    """y and hn, by way of operations that the exporter turns into ONNX nodes."""
    _check_expressible(inputs, settings)
    if not is_tracing():
        check_call(inputs, settings, names)
        return _layers(inputs, settings, _fx_node)
    # The TorchScript exporter runs the model, and what follows may branch on our values.
    with _unrecorded():
        values = passes.forward(converted(inputs, lambda _, tensor: tensor.detach()), settings, names)
    results = _layers(inputs, settings, _TracedNode.apply)
    with _unrecorded():
        for result, value in zip(results, values, strict=True):
            result.detach().copy_(value)
    return results


def refuse_torchscript_module(graph: Any, *arguments: Any) -> NoReturn:
    raise UnsupportedError(
        "a TorchScript module that holds gru_codegen::gru cannot become ONNX: export the model itself"
    )


def _check_expressible(inputs: Inputs, settings: Settings) -> None:
    for option in options_in_use(inputs, settings):
        if option not in (*_EXPRESSED, *_WITHOUT_EFFECT):
            raise UnsupportedError(f"ONNX's GRU cannot express {_REFUSED_AS.get(option, option)}")


def _layers(inputs: Inputs, settings: Settings, node: Any) -> list[Tensor]:
    dtype = inputs.x.dtype
    # A node has one dtype for data and state, and takes bf16 only from opset 22.
    if settings.fp32_state or dtype == torch.bfloat16:
        inputs = converted(inputs, lambda _, tensor: tensor.float() if tensor.is_floating_point() else tensor)
    with _unrecorded():
        hidden = int(inputs.weight_hh[0].shape[1])
    x = inputs.x.transpose(0, 1) if settings.batch_first else inputs.x
    lengths = None if inputs.lengths is None else inputs.lengths.to(torch.int32)
    attributes = {"hidden_size": hidden, "direction": settings.direction}
    attributes |= recurrence_attributes(recurrence_in(settings.config), settings.directions)
    states = []
    for first in range(0, len(inputs.weight_ih), settings.directions):
        sublayers = slice(first, first + settings.directions)
        w, r = (_reordered(each[sublayers], hidden) for each in (inputs.weight_ih, inputs.weight_hh))
        biases = [_reordered(each[sublayers], hidden) for each in (inputs.bias_ih, inputs.bias_hh) if each]
        h0 = None if inputs.h0 is None else inputs.h0[sublayers]
        y, state = node(attributes, x, w, r, torch.cat(biases, 1) if biases else None, lengths, h0)
        x = torch.cat(y.unbind(1), 2) if settings.directions == 2 else y[:, 0]
        states.append(state)
    hn = torch.cat(states)
    if lengths is not None and inputs.h0 is not None:  # onnxruntime gives zeros for a row with no step
        hn = torch.where((lengths == 0).unsqueeze(1), inputs.h0, hn)
    y = x.transpose(0, 1).contiguous() if settings.batch_first else x
    return [y.to(dtype), hn if settings.fp32_state else hn.to(dtype)]


def _reordered(parameters: Sequence[Tensor], hidden: int) -> Tensor:
    """One layer's parameters on an axis of directions, with the gates in ONNX's order."""
    starts = [GATES.index(gate) * hidden for gate in _GATES]
    return torch.cat([torch.cat([each[at : at + hidden] for at in starts]).unsqueeze(0) for each in parameters])


def _result_shapes(x: Tensor, r: Tensor) -> list[tuple[int, ...]]:
    state = (r.shape[0], x.shape[1], r.shape[2])
    return [(x.shape[0], *state), state]


def _fx_node(attributes: dict[str, Any], x: Tensor, w: Tensor, r: Tensor, *optional: Tensor | None) -> Sequence[Tensor]:
    return torch.onnx.ops.symbolic_multi_out(
        "GRU", (x, w, r, *optional), attributes, dtypes=(x.dtype, x.dtype), shapes=_result_shapes(x, r)
    )


class _TracedNode(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, attributes: dict[str, Any], x: Tensor, w: Tensor, r: Tensor, *optional: Tensor | None) -> Any:
        return tuple(x.new_zeros(shape) for shape in _result_shapes(x, r))

    @staticmethod
    def symbolic(graph: Any, attributes: dict[str, Any], *operands: Any) -> Any:
        absent = graph.op("prim::Constant")
        absent.setType(torch.OptionalType.ofTensor())
        typed = {f"{name}_{_type_letter(value)}": value for name, value in attributes.items()}
        return graph.op("GRU", *(absent if each is None else each for each in operands), outputs=2, **typed)


def _type_letter(value: object) -> str:
    return _type_letter(value[0]) if isinstance(value, list) else {str: "s", int: "i", float: "f"}[type(value)]


@contextmanager
def _unrecorded() -> Iterator[None]:
    """Out of the TorchScript tracer's sight, where sizes are numbers again."""
    state = private.tracing_state()
    private.set_tracing_state(None)
    try:
        yield
    finally:
        private.set_tracing_state(state)
