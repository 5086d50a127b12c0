"""aten::gru.input, gru.data and gru_cell on our kernels. `stock` runs the kernel that each one replaces."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ...device import private
from ...errors import ArgumentError
from .. import direct
from ..cell import cell_inputs, step
from ..dispatch import run
from ..interop.onnx import is_tracing
from ..launch.call import Inputs, Names, Settings, present
from ..module import sequence_inputs
from ..packing import keeps_padding, without_padding
from . import compiling, tally
from .reasons import Kind, variant_name, why_passed

Stock = Callable[..., Any]
_NAMES = Names(x="input", h0="hx")
_PLAIN = Settings()
_PADDED, _PACKED, _CELL = torch.ops.aten.gru.input, torch.ops.aten.gru.data, torch.ops.aten.gru_cell.default


class _Passing(threading.local):
    """torch_npu's kernel for autograd calls its operator again, and that is no second call."""

    is_under_way = False


_passing = _Passing()


class GruOperators:
    """For one type of device."""

    def __init__(self, device: str) -> None:
        self._device = device

    def by_name(self) -> dict[str, Callable[..., Any]]:
        return {"gru.input": self._padded, "gru.data": self._packed, "gru_cell": self._cell}

    def _padded(self, stock: Stock, *arguments: Any) -> Any:
        x, hx, weights, bias, layers, dropout, train, bidirectional, batch_first = arguments
        kind = Kind(int(x.size(-1)), int(hx.size(-1)), layers, bias, bidirectional, batch_first, train and dropout > 0)
        return self._sequence(_PADDED, stock, arguments, kind, sequence_inputs(x, hx, weights, bias), dropout)

    def _packed(self, stock: Stock, *arguments: Any) -> Any:
        x, batch_sizes, hx, weights, bias, layers, dropout, train, bidirectional = arguments
        if keeps_padding(x, batch_sizes):  # PyTorch's own kernel, which may get the call, would misread it too
            return tuple(without_padding(x, batch_sizes, lambda data: self._packed(stock, data, *arguments[1:])))
        kind = Kind(int(x.size(-1)), int(hx.size(-1)), layers, bias, bidirectional, False, train and dropout > 0, True)
        inputs = sequence_inputs(x, hx, weights, bias, batch_sizes=batch_sizes)
        return self._sequence(_PACKED, stock, arguments, kind, inputs, dropout)

    def _sequence(
        self, operator: Any, stock: Stock, arguments: Sequence[Any], kind: Kind, inputs: Inputs, dropout: float
    ) -> Any:
        direction = "bidirectional" if kind.bidirectional else "forward"
        settings = Settings(direction, kind.batch_first, dropout if kind.dropout else 0.0)
        if len(inputs.weight_ih) == _sets_of(kind) and (results := direct.warm(inputs, settings)):
            self._count(kind, results[0])
            return results[0], results[1]
        tensors = [each for each in present(inputs) if each is not inputs.batch_sizes]
        return self._route(operator, stock, arguments, kind, tensors, lambda: _run(inputs, settings, kind))

    def _cell(self, stock: Stock, *arguments: Any) -> Any:
        if is_tracing():  # it keeps the other two operators whole
            return self._pass(stock, arguments, "TorchScript's tracer, which records a cell as plain operators")
        tensors = [each for each in arguments if each is not None]
        kind = Kind(int(tensors[0].size(-1)), int(tensors[1].size(-1)), 1, len(tensors) > 4)
        has_one_bias = len(tensors) == 5  # the other is then made, which a call that is passed on has no need of
        if not has_one_bias and (state := direct.warm_step(cell_inputs(*arguments), _PLAIN)) is not None:
            self._count(kind, state)
            return state
        return self._route(
            _CELL, stock, arguments, kind, tensors, lambda: step(cell_inputs(*arguments), _PLAIN, _NAMES)
        )

    def _route(
        self,
        operator: Any,
        stock: Stock,
        arguments: Sequence[Any],
        kind: Kind,
        tensors: Sequence[Tensor],
        serve: Callable[[], Any],
    ) -> Any:
        x, is_counted = tensors[0], True
        if private.is_fake(x):
            if torch.compiler.is_exporting() or not torch.compiler.is_compiling():
                return _as_without_a_switch(operator, arguments)
            compiling.tag_graphs(self._device)
            is_counted = type(x) is private.FakeTensor  # Dynamo's trace, and not those that repeat it
        if reason := why_passed(kind, tensors, self._device):
            return self._pass(stock, arguments, reason) if is_counted else stock(*arguments)
        results = serve()
        if is_counted:
            self._count(kind, results[0] if type(results) is tuple else results)
        return results

    def _count(self, kind: Kind, result: Tensor) -> None:
        tally.count_served(self._device, variant_name(kind, result.dtype, result.requires_grad))

    def _pass(self, stock: Stock, arguments: Sequence[Any], reason: str) -> Any:
        if _passing.is_under_way:
            return stock(*arguments)
        _passing.is_under_way = True
        try:
            results = stock(*arguments)
        finally:
            _passing.is_under_way = False
        tally.count_passed(self._device, reason)
        return results


def _as_without_a_switch(operator: Any, arguments: Sequence[Any]) -> Any:
    """For an exporter, which has said whether the operator is to be taken apart or kept."""
    results = operator.decompose(*arguments)
    if results is not NotImplemented:
        return results
    with private.below_autograd():
        return operator(*arguments)


def _sets_of(kind: Kind) -> int:
    return kind.layers * (1 + kind.bidirectional)


def _run(inputs: Inputs, settings: Settings, kind: Kind) -> tuple[Tensor, Tensor]:
    if (found := len(inputs.weight_ih)) != (sets := _sets_of(kind)):
        raise ArgumentError(f"params must hold {sets} set(s) of weights, for each layer and direction, got {found}")
    y, hn = run(inputs, settings, _NAMES)
    return y, hn
