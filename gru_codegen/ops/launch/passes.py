"""The forward and backward passes on real tensors, below autograd."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...device import npu
from ...device.runner import Runner
from ...errors import ArgumentError
from ...spec.variant import Sizes, Variant
from .call import PARAMETERS, Gradients, Inputs, Names, Settings, flattened, labelled_tensors, parameter_counts
from .checks import check_allocated, check_call, check_gradients, check_lengths, packed_sizes
from .folders import folder_for

_MOST_RUNNERS = 1024
_OPERATOR_NAMES = Names()
# By all that the checks look at, so that a call like an earlier one skips them.
_runners: dict[Hashable, Runner] = {}


def forward(inputs: Inputs, settings: Settings, names: Names = _OPERATOR_NAMES) -> list[Tensor]:
    """y, hn, then the gates and the tape if the settings ask for them."""
    key = _key(inputs, settings, names)
    runner = _runners.get(key) or _keep(key, forward_runner(*_checked(inputs, settings, names), settings))
    return runner.run(_on_device(inputs, runner.sizes))


def backward(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[Tensor]:
    """The wanted gradients of single inputs, then those of the parameters in the order of `inputs`."""
    key = _key(inputs, settings, _OPERATOR_NAMES), gradients.wanted, _described(gradients.tensors())
    runner = _runners.get(key)
    if runner is None:
        runner = backward_runner(*_checked(inputs, settings, _OPERATOR_NAMES), settings, gradients.wanted)
        check_gradients(_named(gradients, runner), inputs.x, runner)
        _keep(key, runner)
    return runner.run(_on_device(inputs, runner.sizes) | _named(gradients, runner))


def forward_runner(variant: Variant, sizes: Sizes, settings: Settings) -> Runner:
    results = [argument.label for argument in variant.arguments() if argument.role == "output"]
    return _runner(variant, sizes, settings, results)


def backward_runner(forward: Variant, sizes: Sizes, settings: Settings, wanted: Sequence[str]) -> Runner:
    variant = forward.backward()
    outputs = [argument for argument in variant.arguments() if argument.role == "output"]
    results = []
    for name in (*wanted, *PARAMETERS):
        labels = [argument.label for argument in outputs if argument.name == f"grad_{name}"]
        if name in wanted and not labels:
            raise ArgumentError(f"wants_{name} must be False for a call with no {name}")
        results += labels
    return _runner(variant, sizes, settings, results)


def _runner(variant: Variant, sizes: Sizes, settings: Settings, results: Sequence[str]) -> Runner:
    if not settings.sources:
        return Runner(variant, sizes, settings.dropout, results)
    sources = folder_for(settings.sources, variant)
    return Runner(replace(variant, config=sources.manifest.config), sizes, settings.dropout, results, sources)


def _on_device(inputs: Inputs, sizes: Sizes) -> dict[str, Any]:
    """The inputs by name, with those that may come on the CPU beside x."""
    named = inputs._asdict()
    if inputs.batch_sizes is not None:
        named["batch_sizes"] = npu.moved(inputs.batch_sizes, npu.device_of(inputs.x))
    if inputs.lengths is not None and not npu.owns(inputs.lengths):
        check_lengths(inputs.lengths, sizes.steps)
        named["lengths"] = npu.sent(inputs.lengths, npu.device_of(inputs.x))
    return named


def _named(gradients: Gradients, runner: Runner) -> dict[str, Tensor | None]:
    """`saved` holds those of the kernel's inputs that are no field of a call."""
    named = {"grad_y": gradients.grad_y, "grad_hn": gradients.grad_hn}
    saved = [each.name for each in runner.inputs if each.name not in named and each.name not in Inputs._fields]
    if len(gradients.saved) != len(saved):
        raise ArgumentError(f"saved must hold {' and '.join(saved)}, got {len(gradients.saved)} tensor(s)")
    return named | dict(zip(saved, gradients.saved, strict=True))


def _key(inputs: Inputs, settings: Settings, names: Names) -> Hashable:
    sizes = None if inputs.batch_sizes is None else packed_sizes(inputs.x, inputs.batch_sizes, names)
    return settings, sizes, parameter_counts(inputs), _described(flattened(inputs))


def _described(tensors: Sequence[Tensor | None]) -> Hashable:
    device_of, strided = npu.device_of, torch.strided
    return tuple(
        [
            None
            if each is None
            else (
                each.shape,
                each.dtype,
                device_of(each),
                each.layout is strided and each.untyped_storage().nbytes() > 0,
            )
            for each in tensors
        ]
    )


def _checked(inputs: Inputs, settings: Settings, names: Names) -> tuple[Variant, Sizes]:
    found = check_call(inputs, settings, names)
    for label, tensor in labelled_tensors(inputs, names):
        check_allocated(label, tensor)
    return found


def _keep(key: Hashable, runner: Runner) -> Runner:
    if len(_runners) >= _MOST_RUNNERS:
        _runners.clear()
    _runners[key] = runner
    return runner
