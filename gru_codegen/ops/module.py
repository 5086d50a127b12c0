"""A drop-in torch.nn.GRU."""

from pathlib import Path
from typing import Any, overload

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from ..config import GRUConfig
from ..errors import ArgumentError, NotATensorError
from .base import KernelModule, check_options, refuse_oversized
from .dispatch import run
from .interop.dynamo import untraced
from .launch.call import Inputs, Names
from .launch.checks import check_dense, check_probability, given_token_inputs
from .launch.folders import Folders, open_folders, paths_in

_NAMES = Names(x="input", h0="hx")


class GRU(KernelModule, nn.GRU):
    """torch.nn.GRU on a generated kernel, with the same constructor, parameters and results.

    `state_dtype=torch.float32` keeps the hidden state in fp32 beside 16-bit data. `config` picks the precision,
    the reverse direction, the simulated SoC or a tiling. Its dtype follows the module's, as in `.half()`.
    `sources` is an emitted folder, or a list of them, to run in place of generated kernels.
    """

    _sources_text = ""

    def __init__(
        self,
        *args: Any,
        state_dtype: torch.dtype | None = None,
        config: GRUConfig | None = None,
        sources: Folders | None = None,
        **kwargs: Any,
    ) -> None:
        refuse_oversized(("input_size", "hidden_size", "num_layers"), args, kwargs)
        super().__init__(*args, **kwargs)
        check_options(self, state_dtype, config)
        self.state_dtype, self.config, self.sources = state_dtype, config, sources

    @property
    def sources(self) -> tuple[Path, ...] | None:
        """Setting it reads the folders, so set it again after an edit."""
        return paths_in(self._sources_text) if self._sources_text else None

    @sources.setter
    def sources(self, folders: Folders | None) -> None:
        self._sources_text = "" if folders is None else open_folders(folders)

    def extra_repr(self) -> str:
        return super().extra_repr() + (f", sources={list(map(str, self.sources))}" if self.sources else "")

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
        more = given_token_inputs(lengths=lengths, reset=reset, attention=attention)
        if hx is not None:
            check_dense("hx", hx)
        if isinstance(input, PackedSequence):
            data, batch_sizes, order, inverse = input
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

    @untraced
    def _run(self, x: Tensor, hx: Tensor | None, more: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        # By name on every call, so that swapped, pruned and parametrised weights are the ones used.
        parameters = self._parameters
        weights = [
            weight if (weight := parameters.get(name)) is not None else check_dense(name, getattr(self, name))
            for name in self._flat_weights_names
        ]
        step = 4 if self.bias else 2
        biases = (weights[2::4], weights[3::4]) if self.bias else ([], [])
        y, hn = run(
            Inputs(x, weights[0::step], weights[1::step], biases[0], biases[1], h0=hx, **more),
            _NAMES,
            direction="bidirectional" if self.bidirectional else "forward",
            batch_first=bool(self.batch_first),
            state_dtype=self.state_dtype,
            config=self.config,
            config_fixes_dtype=False,
            dropout=check_probability(self.dropout) if self.training else 0.0,
            sources=self._sources_text,
        )[:2]
        return y, hn


def _with_batch_axis(name: str, tensor: Tensor, input: Tensor, axis: int) -> Tensor:
    shapes = [(), (1,)] if name == "lengths" else [(input.shape[0],)]
    if tuple(tensor.shape) not in shapes:
        raise ArgumentError(
            f"{name} must have the shape {shapes[0]} for input with no batch, got {tuple(tensor.shape)}"
        )
    return tensor.reshape(1) if name == "lengths" else tensor.unsqueeze(axis)
