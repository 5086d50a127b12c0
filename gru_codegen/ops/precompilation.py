"""precompile(): find the kernels that a model calls, and build them."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ..chip.socs import SOCS, Soc, find_soc
from ..device import npu, private
from ..device.native import build as native
from ..device.runner import Runner, variant_for_chip
from ..emit.render import render
from ..jit import Target
from ..jit.request import check_target
from ..runtime import kernel
from ..runtime.planning import PLANNER, plan_ahead
from ..spec.variant import Variant
from .launch import passes
from .launch.call import Names
from .launch.checks import check_call
from .operator import library  # noqa: F401 (importing `library` registers the operators)
from .operator.schema import FORWARD


def precompile(
    model: nn.Module,
    *example: Any,
    kwargs: Mapping[str, Any] | None = None,
    target: Target | None = None,
    soc: str | None = None,
    training: bool = False,
) -> list[str]:
    """Build all that `model(*example, **kwargs)` needs under no_grad, at any T and B. Returns the variants' names.

    With `training=True`, also what it needs with gradients, in train and in eval mode. A copy of the model runs,
    in which every GRU returns zeros, so no device is needed. `target` is "npu" or "sim", by default "npu" where
    CANN is found. `soc` is the chip to build for, by default the example's device, or else that of the config.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, got {type(model).__name__}")
    target = kernel.default_target() if target is None else target
    check_target(target)
    chip = None if soc is None else find_soc(soc)
    calls = _calls_of(model, example, kwargs or {}, training=training)
    if not calls:
        warnings.warn("precompile() built nothing: the model called no GRU of ours. convert() it first", stacklevel=2)
    # Each once, as a model may call a cell a thousand times.
    kernels = {(_variant_for(runner, device, chip), id(runner.sources)): runner.sources for runner, device in calls}
    names = []
    for (variant, _), sources in kernels.items():
        names.append(sources.manifest.name if sources else variant.name)
        plans = () if sources else (plan_ahead(variant, batch) for batch in PLANNER.batch_classes(variant))
        for each in [sources] if sources else map(render, plans):
            kernel.precompile(each, target)
    if names:
        native.precompile()
    return list(dict.fromkeys(names))


def _variant_for(runner: Runner, device: torch.device, chip: Soc | None) -> Variant:
    if chip is None and device.type == "npu":
        return variant_for_chip(runner.variant, *npu.chip(device))
    chip = chip or SOCS[runner.variant.config.soc]
    return variant_for_chip(runner.variant, chip, chip.cube_cores)


def _calls_of(
    model: nn.Module, args: tuple[Any, ...], kwargs: Mapping[str, Any], *, training: bool
) -> list[tuple[Runner, torch.device]]:
    calls = []
    for mode in (None, False, True) if training else (None, False):  # None leaves each module in its present mode
        for has_gradients in (False, True) if training else (False,):
            with _CopyingAnyTensor():
                twin, twin_args, twin_kwargs = copy.deepcopy((model, args, kwargs), _shared_with_copies(model))
            if mode is not None:
                twin.train(mode)
            recorder = _Recorder(has_gradients=has_gradients)
            with _same_random_state(model), torch.set_grad_enabled(has_gradients), recorder:
                twin(*twin_args, **twin_kwargs)
            calls += recorder.calls
    return calls


def _shared_with_copies(model: nn.Module) -> dict[int, Any]:
    """The attributes that cannot be copied, such as a lock or an open file, in the form of deepcopy's memo."""
    shared = {}
    for value in (value for module in model.modules() for value in vars(module).values()):
        try:
            copy.copy(value)
        except TypeError:
            shared[id(value)] = value
    return shared


def _same_random_state(model: nn.Module) -> Any:
    devices = {parameter.device for parameter in model.parameters() if parameter.device.type == "npu"}
    return torch.random.fork_rng(devices, device_type="npu" if devices else "cpu")


class _Recorder(private.TorchDispatchMode):  # type: ignore[misc]
    """Notes what each call of the operator would launch, and answers it with zeros."""

    def __init__(self, *, has_gradients: bool) -> None:
        super().__init__()
        self.calls: list[tuple[Runner, torch.device]] = []
        self._has_gradients = has_gradients

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operator is not torch.ops.gru_codegen.gru.default:
            return operator(*args, **(kwargs or {}))
        inputs, settings = FORWARD.records(args, kwargs)
        variant, sizes = check_call(inputs, settings, Names())
        variants = [variant]
        # A checkpoint turns gradients off, and repeats the call with them during the backward pass.
        may_be_repeated = self._has_gradients and not torch.is_grad_enabled() and not settings.sources
        if settings.tape or may_be_repeated:
            taped = check_call(inputs, settings._replace(tape=True), Names())[0]
            variants += [taped, taped.backward()]
        self.calls += [(passes.runner_of(each, sizes, settings), inputs.x.device) for each in variants]
        types = passes.forward_types(variant, sizes, settings)
        return FORWARD.returned([inputs.x.new_zeros(shape, dtype=dtype) for shape, dtype in types])


class _CopyingAnyTensor(TorchFunctionMode):
    """deepcopy refuses a tensor that was computed with gradients, such as a pruned weight or a carried state."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone().requires_grad_()
        return function(*args, **(kwargs or {}))
