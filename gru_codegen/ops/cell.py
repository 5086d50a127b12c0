"""A drop-in torch.nn.GRUCell."""

from typing import Any

import torch
from torch import Tensor, nn

from ..config import GRUConfig
from ..errors import ArgumentError
from .base import KernelModule, check_options, refuse_oversized
from .dispatch import run
from .launch.call import Inputs, Names
from .launch.checks import check_dense

_NAMES = Names(x="input", h0="hx")


class GRUCell(KernelModule, nn.GRUCell):
    """torch.nn.GRUCell on a generated kernel: one launch a step. `state_dtype` and `config` are as for `GRU`."""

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
    ) -> None:
        refuse_oversized(("input_size", "hidden_size"), (input_size, hidden_size), {})
        super().__init__(input_size, hidden_size, bias, device, dtype)
        check_options(self, state_dtype, config)
        self.state_dtype, self.config = state_dtype, config

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        x = _as_one_step("input", input)
        h0 = None if hx is None else _as_one_step("hidden", hx)
        is_traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        # The TorchScript tracer warns of each size that is compared, and the operator checks them too.
        if not is_traced:
            self._check_sizes(input, hx)
        if self.hidden_size == 0:
            return input[..., :0].clone()
        biases: list[Tensor] = [self.bias_ih, self.bias_hh] if self.bias else []
        hn = run(
            Inputs(x, [self.weight_ih], [self.weight_hh], biases[:1], biases[1:], h0=h0),
            _NAMES,
            direction="forward",
            batch_first=False,
            state_dtype=self.state_dtype,
            config=self.config,
            config_fixes_dtype=False,
        )[1]
        if is_traced:  # its ONNX exporter does not know _unsafe_view
            return hn[0] if input.dim() == 2 else hn[0, 0]
        # Autograd refuses detach_() on a view. Nothing else holds hn, so it need not know of this one.
        state: Tensor = torch.ops.aten._unsafe_view.default(hn, hn.shape[-input.dim() :])
        return state

    def _check_sizes(self, input: Tensor, hx: Tensor | None) -> None:
        """In nn.GRUCell's words, as there is no axis of steps or layers to speak of."""
        if input.shape[-1] != self.input_size:
            raise ArgumentError(f"input has inconsistent input_size: got {input.shape[-1]} expected {self.input_size}")
        if hx is None or hx.shape == (*input.shape[:-1], self.hidden_size):
            return
        if hx.dim() != input.dim():
            cause = f"The input is {input.dim()}D"
        elif hx.shape[:-1] != input.shape[:-1]:
            cause = f"Input batch size {input.shape[0]} doesn't match hidden0 batch size {hx.shape[0]}"
        else:
            cause = f"hidden0 has inconsistent hidden_size: got {hx.shape[-1]}, expected {self.hidden_size}"
        shape = (*input.shape[:-1], self.hidden_size)
        raise ArgumentError(f"hx must have the shape {shape}, got {tuple(hx.shape)}. {cause}")


def _as_one_step(what: str, tensor: Tensor) -> Tensor:
    name = "hx" if what == "hidden" else what
    if check_dense(name, tensor).dim() not in (1, 2):
        raise ArgumentError(f"{name}: Expected {what} to be 1D or 2D, got {tensor.dim()}D instead")
    return tensor[None] if tensor.dim() == 2 else tensor[None, None]
