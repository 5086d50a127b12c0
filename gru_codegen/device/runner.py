"""One variant at fixed sizes on tensors: on their NPU, or on the simulator for CPU tensors."""

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, replace
from functools import partial

import torch
from torch import Tensor

from ..chip.socs import Soc
from ..emit.manifest import Sources, arguments_of
from ..jit import Target
from ..runtime.kernel import Kernel, Launch, load_kernel
from ..runtime.planning import PLANNER
from ..runtime.simulation import Span, simulate
from ..simulator import Options, Report
from ..spec.variant import Argument, Sizes, Variant
from . import npu
from .dtypes import TORCH_DTYPES
from .native.records import ANY_SIZES, EntryPoints, Pointer, Record, Records, Slot, Source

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
    def __init__(self, variant: Variant, sizes: Sizes, dropout: float = 0.0, sources: Sources | None = None) -> None:
        """`sources` run in place of rendered ones."""
        self.variant, self.sizes, self.sources, self._dropout = variant, sizes, sources, dropout
        self._arguments = arguments_of(variant, sources)
        self.inputs = [each for each in self._arguments if each.role == "input"]
        self.output_types = {
            each.label: tensor_type(each, variant, sizes) for each in self._arguments if each.role == "output"
        }
        self._records: Records | None = None

    def __call__(self, inputs: Sequence[Tensor | None]) -> list[Tensor]:
        """All outputs, for tensors in the order of `self.inputs`. Only their memory counts, not their shapes."""
        fields, records = tuple(inputs), self._records or Records()
        if (outputs := records.run(fields, self._dropout)) is not None:
            return outputs
        given = {each.label: tensor for each, tensor in zip(self.inputs, inputs, strict=True) if tensor is not None}
        record = self.record({label: Slot(each.shape) for label, each in given.items()}, given["x"].device)
        self._records = records
        return records.run_new(fields, self._dropout, record._replace(known=astuple(self.sizes)))

    def simulate(self, inputs: Sequence[Tensor | None], options: Options) -> tuple[list[Tensor], Report]:
        """The same for CPU tensors, with the simulator's options and its report."""
        plain = [None if tensor is None else tensor.contiguous() for tensor in inputs]
        outputs = [torch.empty(shape, dtype=dtype, device=_CPU) for shape, dtype in self.output_types.values()]
        spans = [_span(tensor) for tensor in (*plain, *outputs)]
        return outputs, simulate(self._launch(self.variant, "sim"), spans, options)

    def record(
        self,
        slots: Mapping[str, Slot],
        device: torch.device,
        results: Sequence[str] = (),
        *,
        on_request: Collection[str] = (),
        zeros: Collection[str] = (),
    ) -> Record:
        """The launch record of calls with these operands, at any sizes that share this kernel. All go by label.

        `results` are the outputs to return, by default all. Those `on_request` are computed only when a call asks.
        An input that is in `zeros` is zeros where a call lacks it.
        """
        operands, results = list(slots), results or list(self.output_types)

        def pointer(argument: Argument) -> Pointer:
            label, shape_and_dtype = argument.label, tensor_type(argument, self.variant, ANY_SIZES)
            if argument.role == "input" and label in operands:
                return Pointer(Source.OPERAND, operands.index(label), *shape_and_dtype)
            if argument.role == "input":
                return Pointer(Source.ZEROS if label in zeros else Source.NULL, -1, *shape_and_dtype)
            if label in results:
                source = Source.OPTIONAL_OUTPUT if label in on_request else Source.OUTPUT
                return Pointer(source, results.index(label), *shape_and_dtype)
            return Pointer(Source.NULL if argument.optional else Source.OUTPUT, -1, *shape_and_dtype)

        pointers = [pointer(argument) for argument in self._arguments]
        kernel = self._entry_points(device) if self.sizes.batch else None
        return Record(list(slots.values()), astuple(ANY_SIZES), pointers, len(results), kernel)

    def _entry_points(self, device: torch.device) -> EntryPoints:
        variant = self.variant
        if device.type == "npu":
            with npu.guard(device):
                variant = variant_for_chip(variant, *npu.chip(device))
        launch = self._launch(variant, "npu" if device.type == "npu" else "sim")
        kernel, cores = launch.kernel, launch.problem.cores
        least, most = (1, None) if self.sources else PLANNER.batch_range(variant, self.sizes.batch)
        simulated = partial(simulate_call, kernel, cores)
        return EntryPoints(kernel.manifest.name, *kernel.entry_points, cores, least, most or sys.maxsize, simulated)

    def _launch(self, variant: Variant, target: Target) -> Launch:
        kernel = Kernel(self.sources, target) if self.sources else load_kernel(variant, self.sizes.batch, target)
        return Launch(kernel, self.sizes, variant.config.cores, self._dropout)


def simulate_call(
    kernel: Kernel, cores: int, steps: int, batch: int, tokens: int, dropout: float, spans: Sequence[tuple[int, int]]
) -> None:
    """What the native operator calls for CPU tensors, in place of a launch."""
    simulate(Launch(kernel, Sizes(steps, batch, tokens), cores, dropout), [Span(*each) for each in spans], _ALL_CHECKS)


def _span(tensor: Tensor | None) -> Span:
    return Span(0, 0) if tensor is None else Span(tensor.data_ptr(), tensor.nbytes)
