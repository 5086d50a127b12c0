"""One step of a GRU: a drop-in torch.nn.GRUCell, and torch.gru_cell."""

from typing import Any

import torch
from torch import Tensor, nn

from ..config import GRUConfig, Recurrence
from ..errors import ArgumentError
from .base import KernelModule, refuse_oversized
from .dispatch import run
from .interop.fx import one_fx_node
from .launch.call import Inputs, Names
from .launch.checks import check_dense
from .launch.folders import Folders

_MODULE_NAMES = Names(x="input", h0="hx")
_FUNCTION_NAMES = Names(h0="h")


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
        return step(
            cell_inputs(input, hx, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh),
            _MODULE_NAMES,
            direction="reverse" if self._is_reverse else "forward",
            state_dtype=self.state_dtype,
            module_config=self._config_text,
            sources=self._sources_text,
        )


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
    return step(
        cell_inputs(x, h, *weights, bias_ih, bias_hh),
        _FUNCTION_NAMES,
        direction="forward",
        state_dtype=state_dtype,
        config=config,
        recurrence=recurrence,
    )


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


def step(inputs: Inputs, names: Names, **options: Any) -> Tensor:
    """The next state, for an x and an h0 with no axis of steps or layers. `options` are those of `run`."""
    x, h = inputs.x, inputs.h0
    sequence = _as_one_step(names.x, "input", x)
    h0 = None if h is None else _as_one_step(names.h0, "hidden", h)
    is_traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    # The TorchScript tracer warns of each size that is compared, and the operator checks them too.
    if not is_traced:
        _check_sizes(inputs, names)
        if inputs.weight_hh[0].shape == (0, 0):
            return x[..., :0].clone()
    hn = run(Inputs(sequence, *inputs[1:5], h0), names, batch_first=False, **options)[1]
    if is_traced:  # its ONNX exporter does not know _unsafe_view
        return hn[0] if x.dim() == 2 else hn[0, 0]
    # Autograd refuses detach_() on a view. Nothing else holds hn, so it need not know of this one.
    state: Tensor = torch.ops.aten._unsafe_view.default(hn, hn.shape[-x.dim() :])
    return state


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
    return tensor[None] if tensor.dim() == 2 else tensor[None, None]
