"""Launches one variant at fixed sizes on tensors: on their NPU, or on the simulator for CPU tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..chip.socs import Soc
from ..emit.manifest import Sources, arguments_of
from ..jit import Target
from ..runtime.kernel import Kernel, Launch, load_kernel
from ..runtime.simulation import Span, simulate
from ..simulator import Options, Report
from ..spec.variant import Argument, Sizes, Variant
from . import npu
from .dtypes import TORCH_DTYPES

TensorType = tuple[tuple[int, ...], torch.dtype]
_ALL_CHECKS = Options()
_CPU = torch.device("cpu")


def tensor_type(argument: Argument, variant: Variant, sizes: Sizes) -> TensorType:
    """An argument's shape and dtype in PyTorch, where tokens that are laid out like x have its two axes."""
    shape = argument.shape_at(sizes)
    if argument.shape[0] == "tokens" and not variant.features.packed:
        tokens = (sizes.batch, sizes.steps) if variant.config.batch_first else (sizes.steps, sizes.batch)
        shape = (*tokens, *shape[1:])
    return shape, TORCH_DTYPES[argument.dtype]


def variant_for_chip(variant: Variant, soc: Soc, cores: int) -> Variant:
    """The same variant, planned for the chip and the cores that are really there."""
    tiling = variant.config.tiling
    cores = min(cores, tiling.cores or cores)
    limit = None if cores == soc.cube_cores else cores
    config = replace(variant.config, soc=soc.name, tiling=replace(tiling, cores=limit))
    return Variant(config, variant.features)


class Runner:
    """Holds all that does not change from one call to the next, so that a warm call does little."""

    def __init__(
        self,
        variant: Variant,
        sizes: Sizes,
        dropout: float = 0.0,
        results: Sequence[str] = (),
        sources: Sources | None = None,
    ) -> None:
        """`results` labels the outputs to return, by default all. `sources` run in place of rendered ones."""
        self.variant, self.sizes, self.sources, self._dropout = variant, sizes, sources, dropout
        arguments = arguments_of(variant, sources)
        self.inputs = [each for each in arguments if each.role == "input"]
        outputs = {each.label: each for each in arguments if each.role == "output"}
        types = {label: tensor_type(each, variant, sizes) for label, each in outputs.items()}
        self.result_types = {label: types[label] for label in results or outputs}
        self._places = [list(outputs).index(label) for label in self.result_types]
        self._outputs = [
            None if each.optional and label not in self.result_types else types[label]
            for label, each in outputs.items()
        ]
        self._launches: dict[tuple[str, int] | None, Launch] = {}

    def run(self, named: Mapping[str, Any]) -> list[Tensor]:
        """Take each input from `named`, where a parameter is a list by layer and direction."""
        return self([named[each.name] if each.cell is None else named[each.name][each.cell] for each in self.inputs])

    def __call__(self, inputs: Sequence[Tensor | None]) -> list[Tensor]:
        """The same for tensors in the order of `self.inputs`."""
        x = inputs[0]
        assert x is not None
        if self.sizes.batch == 0:
            return [npu.empty(*output, npu.device_of(x)).zero_() for output in self.result_types.values()]
        if npu.owns(x):
            device = npu.device_of(x)
            with npu.guard(device):
                return self._on_device(inputs, device)
        return self.simulate(inputs, _ALL_CHECKS)[0]

    def simulate(self, inputs: Sequence[Tensor | None], options: Options) -> tuple[list[Tensor], Report]:
        launch = self._launches.get(None) or self._launches.setdefault(None, self._prepare(self.variant, "sim"))
        plain = [None if tensor is None else tensor.contiguous() for tensor in inputs]
        outputs = [output and torch.empty(output[0], dtype=output[1], device=_CPU) for output in self._outputs]
        report = simulate(launch, [_span(tensor) for tensor in plain + outputs], options)
        return self._results(outputs), report

    def _prepare(self, variant: Variant, target: Target) -> Launch:
        kernel = Kernel(self.sources, target) if self.sources else load_kernel(variant, self.sizes.batch, target)
        return Launch(kernel, self.sizes, variant.config.cores, self._dropout)

    def _on_device(self, inputs: Sequence[Tensor | None], device: torch.device) -> list[Tensor]:
        soc, cores = npu.chip(device)
        launch = self._launches.get((soc.name, cores))
        if launch is None:
            launch = self._prepare(variant_for_chip(self.variant, soc, cores), "npu")
            self._launches[soc.name, cores] = launch
        plain = [None if tensor is None else npu.plain(tensor) for tensor in inputs]
        outputs = [output and npu.empty(*output, device) for output in self._outputs]
        # Allocating also makes the device's context current on a new thread, which the launch needs.
        workspace = npu.empty((launch.workspace_size,), torch.uint8, device)
        addresses, start = _addresses(plain + outputs), workspace.data_ptr()
        # Reading the stream submits torch's queued operators, so no torch call may come between it and the launch.
        status = launch.kernel.launch(launch.problem, addresses, start, launch.workspace_size, npu.stream(device))
        launch.kernel.check(status, launch.problem)
        return self._results(outputs)

    def _results(self, outputs: list[Any]) -> list[Tensor]:
        return [outputs[place] for place in self._places]


def _span(tensor: Tensor | None) -> Span:
    return Span(0, 0) if tensor is None else Span(tensor.data_ptr(), tensor.nbytes)


def _addresses(tensors: Sequence[Tensor | None]) -> list[int]:
    return [0 if tensor is None else tensor.data_ptr() for tensor in tensors]
