"""One step of a GRU: a drop-in torch.nn.GRUCell, and torch.gru_cell."""

from operator import itemgetter
from typing import Any

import torch
from torch import Tensor, nn

from ..config import GRUConfig, Recurrence
from ..device.private import unsafe_view
from ..errors import ArgumentError
from . import direct
from .base import KernelModule, refuse_oversized
from .dispatch import NO_OPTIONS, Options, dispatched, is_captured, prepared
from .interop.dynamo import untraced
from .interop.fx import one_fx_node
from .interop.onnx import is_tracing
from .launch.call import Inputs, Names, Settings
from .launch.checks import check_dense
from .launch.folders import Folders

_MODULE_NAMES = Names(x="input", h0="hx")
_FUNCTION_NAMES = Names(h0="h")
_weights_of = itemgetter("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class GRUCell(KernelModule, nn.GRUCell):
    """torch.nn.GRUCell on a generated kernel: one launch a step. The keywords are as for `GRU`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        state_dtype: torch.dtype | None = None,
        config: GRUConfig | None = None,
        recurrence: Recurrence | None = None,
        sources: Folders | None = None,
    ) -> None:
        refuse_oversized(("input_size", "hidden_size"), (input_size, hidden_size), {})
        super().__init__(input_size, hidden_size, bias, device, dtype)
        self._take_options(state_dtype, config, recurrence, sources)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        settings = self._settings("reverse" if self._is_reverse else "forward", False, 0.0)
        if self._may_be_warm() and (state := self._warm(input, hx, settings)) is not None:
            return state
        inputs = cell_inputs(input, hx, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return step(inputs, settings, _MODULE_NAMES, Options(self.state_dtype))

    @untraced
    def _warm(self, x: Tensor, hx: Tensor | None, settings: Settings) -> Tensor | None:
        try:
            weights = _weights_of(self._parameters)
        except KeyError:  # it is pruned or parametrised, and so computed at each call
            return None
        return direct.warm_step(cell_inputs(x, hx, *weights), settings)


@one_fx_node
def gru_cell(
    x: Tensor,
    h: Tensor | None,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias_ih: Tensor | None = None,
    bias_hh: Tensor | None = None,
    *,
    state_dtype: torch.dtype | None = None,
    config: GRUConfig | None = None,
    recurrence: Recurrence | None = None,
) -> Tensor:
    """One step in one kernel launch, with torch.gru_cell's arguments and result. The keywords are as for `gru()`.

    x is (B, I) and h is (B, H), or None for zeros. Both may come without the batch axis.
    """
    weights = check_dense("weight_ih", weight_ih), check_dense("weight_hh", weight_hh)
    for name, bias in (("bias_ih", bias_ih), ("bias_hh", bias_hh)):
        if bias is not None:
            check_dense(name, bias)
    inputs = cell_inputs(x, h, *weights, bias_ih, bias_hh)
    return step(inputs, Settings(), _FUNCTION_NAMES, Options(state_dtype, config, recurrence))


def cell_inputs(
    x: Tensor,
    h: Tensor | None,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias_ih: Tensor | None = None,
    bias_hh: Tensor | None = None,
) -> Inputs:
    """PyTorch takes either bias alone, and a kernel takes both or none."""
    if bias_ih is not None:
        biases = [bias_ih], [torch.zeros_like(bias_ih) if bias_hh is None else bias_hh]
    else:
        biases = ([], []) if bias_hh is None else ([torch.zeros_like(bias_hh)], [bias_hh])
    return Inputs(x, [weight_ih], [weight_hh], biases[0], biases[1], h)


def step(inputs: Inputs, settings: Settings, names: Names, options: Options = NO_OPTIONS) -> Tensor:
    """The next state, for an x and an h0 with no axis of steps or layers."""
    if not isinstance(inputs.x, Tensor) or not (inputs.h0 is None or isinstance(inputs.h0, Tensor)):
        _as_sequence(inputs, names)  # which says what is wrong
    inputs, settings = prepared(inputs, settings, names, options)
    if not torch.compiler.is_dynamo_compiling() and (state := direct.warm_step(inputs, settings)) is not None:
        return state
    x, sequence, is_traced = inputs.x, _as_sequence(inputs, names), is_tracing()
    # The TorchScript tracer warns of each size that is compared, and the operator checks them too.
    if not is_traced:
        _check_sizes(inputs, names)
        if inputs.weight_hh[0].shape == (0, 0):
            return x[..., :0].clone()
    if not is_captured() and (state := direct.step(inputs, sequence, settings, names)) is not None:
        return state
    hn = dispatched(sequence, settings, names)[1]
    if is_traced:  # its ONNX exporter does not know _unsafe_view
        return hn[0] if x.dim() == 2 else hn[0, 0]
    # Autograd refuses detach_() on a view. Nothing else holds hn, so it need not know of this one.
    alone: Tensor = unsafe_view(hn, hn.shape[-x.dim() :])
    return alone


def _as_sequence(inputs: Inputs, names: Names) -> Inputs:
    x = _as_one_step(names.x, "input", inputs.x)
    h0 = None if inputs.h0 is None else _as_one_step(names.h0, "hidden", inputs.h0)
    return Inputs(x, inputs.weight_ih, inputs.weight_hh, inputs.bias_ih, inputs.bias_hh, h0)


def _check_sizes(inputs: Inputs, names: Names) -> None:
    """In nn.GRUCell's words, as there is no axis of steps or layers to speak of."""
    x, h, weight_ih, weight_hh = inputs.x, inputs.h0, inputs.weight_ih[0], inputs.weight_hh[0]
    if weight_ih.dim() != 2 or weight_hh.dim() != 2:
        return  # the operator refuses them
    input_size, hidden_size = weight_ih.shape[1], weight_hh.shape[1]
    if x.shape[-1] != input_size:
        raise ArgumentError(f"{names.x} has inconsistent input_size: got {x.shape[-1]} expected {input_size}")
    if h is None or h.shape == (*x.shape[:-1], hidden_size):
        return
    if h.dim() != x.dim():
        cause = f"The input is {x.dim()}D"
    elif h.shape[:-1] != x.shape[:-1]:
        cause = f"Input batch size {x.shape[0]} doesn't match hidden0 batch size {h.shape[0]}"
    else:
        cause = f"hidden0 has inconsistent hidden_size: got {h.shape[-1]}, expected {hidden_size}"
    shape = (*x.shape[:-1], hidden_size)
    raise ArgumentError(f"{names.h0} must have the shape {shape}, got {tuple(h.shape)}. {cause}")


def _as_one_step(name: str, what: str, tensor: Tensor) -> Tensor:
    if check_dense(name, tensor).dim() not in (1, 2):
        raise ArgumentError(f"{name}: Expected {what} to be 1D or 2D, got {tensor.dim()}D instead")
    return tensor.unsqueeze(0) if tensor.dim() == 2 else tensor[None, None]
