"""A drop-in torch.nn.GRU."""

from typing import Any, overload

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from ..config import GRUConfig, Recurrence
from ..errors import ArgumentError, NotATensorError
from ..weights.trained import STORED_LENGTHS, STORED_STATE
from . import direct
from .base import KernelModule, refuse_oversized
from .dispatch import Options, run
from .interop.dynamo import untraced
from .launch.call import Inputs, Names, Settings
from .launch.checks import check_dense, check_probability, given_token_inputs
from .launch.folders import Folders
from .stored import StoringModule

_NAMES = Names(x="input", h0="hx")


class GRU(KernelModule, StoringModule, nn.GRU):
    """torch.nn.GRU on a generated kernel, with the same constructor, parameters and results.

    `state_dtype=torch.float32` keeps the hidden state in fp32 beside 16-bit data. `config` picks the precision,
    the reverse direction, the simulated SoC or a tiling. Its dtype and layout follow the module's, as in `.half()`.
    `recurrence` picks another function than nn.GRU's. Left out, it is the config's.
    `sources` is an emitted folder, or a list of them, to run in place of generated kernels.
    """

    def __init__(
        self,
        *args: Any,
        state_dtype: torch.dtype | None = None,
        config: GRUConfig | None = None,
        recurrence: Recurrence | None = None,
        sources: Folders | None = None,
        **kwargs: Any,
    ) -> None:
        refuse_oversized(("input_size", "hidden_size", "num_layers"), args, kwargs)
        super().__init__(*args, **kwargs)
        self._take_options(state_dtype, config, recurrence, sources)

    def flatten_parameters(self) -> None:
        """Does nothing: the kernel reads each parameter where it lies."""

    @overload
    def forward(
        self,
        input: Tensor,
        hx: Tensor | None = None,
        *,
        lengths: Tensor | None = None,
        reset: Tensor | None = None,
        attention: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]: ...

    @overload
    def forward(self, input: PackedSequence, hx: Tensor | None = None) -> tuple[PackedSequence, Tensor]: ...

    def forward(
        self,
        input: Tensor | PackedSequence,
        hx: Tensor | None = None,
        *,
        lengths: Tensor | None = None,
        reset: Tensor | None = None,
        attention: Tensor | None = None,
    ) -> tuple[Tensor | PackedSequence, Tensor]:
        """As nn.GRU's. The keywords serve padded input, and `gru()` explains them."""
        is_bare = lengths is None and reset is None and attention is None
        if is_bare and self._may_be_warm() and (results := self._warm(input, hx)):
            return results[0], results[1]
        more = given_token_inputs(lengths=lengths, reset=reset, attention=attention)
        if hx is not None:
            check_dense("hx", hx)
        if isinstance(input, PackedSequence):
            data, batch_sizes, order, inverse = input
            if hx is None and STORED_STATE in self._buffers:
                hx = self._stored(STORED_STATE, int(batch_sizes[0]))
            if hx is not None and order is not None and hx.shape[1:-1] == order.shape and hx.device == data.device:
                hx = hx.index_select(1, order)  # any other hx is refused below, by name
            y, hn = self._run(data, hx, {**more, "batch_sizes": batch_sizes})
            return PackedSequence(y, batch_sizes, order, inverse), self.permute_hidden(hn, inverse)
        if not isinstance(input, Tensor):
            raise NotATensorError(f"input must be a tensor or a PackedSequence, got {type(input).__name__}")
        rank = check_dense("input", input).dim()
        if rank not in (2, 3):
            raise ArgumentError(f"input must have 3 dimensions, or 2 with no batch, got {tuple(input.shape)}")
        if hx is not None and hx.dim() != rank:
            raise ArgumentError(f"hx must have {rank} dimensions, like the input, got {tuple(hx.shape)}")
        if rank == 3:
            return self._run(input, hx, more)
        axis = 0 if self.batch_first else 1
        more = {name: _with_batch_axis(name, tensor, input, axis) for name, tensor in more.items()}
        y, hn = self._run(input.unsqueeze(axis), None if hx is None else hx.unsqueeze(1), more)
        return y.squeeze(axis), hn.squeeze(1)

    def _state_shape(self, batch: int) -> tuple[int, int, int]:
        return self.num_layers * (1 + self.bidirectional), batch, self.hidden_size

    def _with_stored(
        self, batch: int, hx: Tensor | None, more: dict[str, Tensor]
    ) -> tuple[Tensor | None, dict[str, Tensor]]:
        if "lengths" not in more and (lengths := self._stored(STORED_LENGTHS, batch)) is not None:
            more = {**more, "lengths": lengths}
        return self._stored(STORED_STATE, batch) if hx is None else hx, more

    def _call_settings(self) -> Settings:
        direction = "bidirectional" if self.bidirectional else "reverse" if self._is_reverse else "forward"
        dropout = check_probability(self.dropout) if self.training else 0.0
        return self._settings(direction, bool(self.batch_first), dropout)

    @untraced
    def _warm(self, x: Any, hx: Tensor | None) -> list[Tensor] | None:
        if type(x) is not Tensor or (self._buffers and self._stored_names()):
            return None
        weights: list[Any] = [*map(self._parameters.get, self._flat_weights_names)]  # a computed one makes a miss
        return direct.warm(sequence_inputs(x, hx, weights, self.bias), self._call_settings())

    @untraced
    def _run(self, x: Tensor, hx: Tensor | None, more: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        if self._buffers and "batch_sizes" not in more:
            hx, more = self._with_stored(x.shape[0 if self.batch_first else 1], hx, more)
        # By name on every call, so that swapped, pruned and parametrised weights are the ones used.
        parameters = self._parameters
        weights = [
            weight if (weight := parameters.get(name)) is not None else check_dense(name, getattr(self, name))
            for name in self._flat_weights_names
        ]
        inputs = sequence_inputs(x, hx, weights, self.bias, **more)
        y, hn = run(inputs, self._call_settings(), _NAMES, Options(self.state_dtype))[:2]
        return y, hn


def sequence_inputs(x: Tensor, hx: Tensor | None, weights: list[Tensor], bias: bool, **more: Tensor) -> Inputs:
    """For `weights` in one list, as nn.GRU keeps them and aten::gru takes them."""
    if bias:
        return Inputs(x, weights[0::4], weights[1::4], weights[2::4], weights[3::4], hx, **more)
    return Inputs(x, weights[0::2], weights[1::2], [], [], hx, **more)


def _with_batch_axis(name: str, tensor: Tensor, input: Tensor, axis: int) -> Tensor:
    shapes = [(), (1,)] if name == "lengths" else [(input.shape[0],)]
    if tuple(tensor.shape) not in shapes:
        raise ArgumentError(
            f"{name} must have the shape {shapes[0]} for input with no batch, got {tuple(tensor.shape)}"
        )
    return tensor.reshape(1) if name == "lengths" else tensor.unsqueeze(axis)
