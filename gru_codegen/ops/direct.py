"""Calls that nothing watches or transforms. They skip PyTorch's dispatcher, which costs more than they do."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import Parameter

from ..device.native.records import ANY_SIZES, Backward, Record, Source, is_loaded, served
from .interop.dynamo import untraced
from .launch import passes
from .launch.call import Gradients, Inputs, Layout, Names, Settings, gradient_places, layout_of, present, rebuilt
from .launch.checks import check_call
from .operator import autograd

_step_records = passes.RecordsBySettings()


@untraced
def warm(inputs: Inputs, settings: Settings) -> list[Tensor] | None:
    """The results of a call that is like an earlier one. It may come before any check: a bad call is like none."""
    records = passes.forward_records.get(settings)
    return records.shortcut(inputs) if records else None


def forward(inputs: Inputs, settings: Settings, names: Names) -> list[Tensor] | None:
    """Serve a call that has no record yet, and add one. None if the dispatcher must have the call."""
    if not _is_plain(inputs, settings, names):
        return None
    records = passes.forward_records.find_or_make(settings)
    if (results := records.call(inputs, settings.dropout)) is not None:
        return results or None
    is_recorded = autograd.is_recorded(present(inputs))
    records.add(inputs, (_recorded if is_recorded else passes.forward_record)(inputs, settings, names))
    return served(records.call(inputs, settings.dropout))


@untraced
def warm_step(inputs: Inputs, settings: Settings) -> Tensor | None:
    """The next state, for an x and an h0 with no axis of steps or layers, if `step` has seen the like."""
    records = _step_records.get(settings)
    results = records and records.shortcut(inputs)
    return results[1] if results else None


@untraced
def step(inputs: Inputs, sequence: Inputs, settings: Settings, names: Names) -> Tensor | None:
    """`sequence` is the same call with those axes. None if the call needs them.

    One with gradients does: a checkpoint may repeat it under the dispatcher, and compares the shapes that both save.
    """
    if autograd.is_recorded(present(inputs)) or not _is_plain(sequence, settings, names):
        return None
    records = _step_records.find_or_make(settings)
    if (results := records.call(inputs, 0.0)) is not None:
        return results[1] if results else None
    record, rank = passes.forward_record(sequence, settings, names), inputs.x.dim()
    slots = [slot._replace(shape=slot.shape[-rank:]) if len(slot.shape) == 3 else slot for slot in record.slots]
    pointers = [
        each._replace(shape=each.shape[-rank:]) if each.source is Source.OUTPUT and each.place >= 0 else each
        for each in record.pointers
    ]
    known = (1, ANY_SIZES.batch if rank == 2 else 1, ANY_SIZES.tokens)
    state: Tensor = records.run_new(inputs, 0.0, record._replace(slots=slots, pointers=pointers, known=known))[1]
    return state


def _is_plain(inputs: Inputs, settings: Settings, names: Names) -> bool:
    """The native operator decides. But neither a bad call nor one that it will not take should wait for its build."""
    if is_loaded():
        return True
    for tensor in present(inputs):
        if type(tensor) not in (Tensor, Parameter) or tensor.is_meta or torch.func.debug_unwrap(tensor) is not tensor:
            return False
    check_call(inputs, settings, names)
    return True


def _recorded(inputs: Inputs, settings: Settings, names: Names) -> Record:
    taped = autograd.with_tape(settings)
    layout = layout_of(inputs)
    in_python = partial(_backward, layout, taped)
    records = passes.backward_records.find_or_make(taped)
    backward = Backward(autograd.DIFFERENTIABLE, settings.first_saved, gradient_places(layout), records, in_python)
    return passes.forward_record(inputs, taped, names)._replace(backward=backward)


@untraced
def _backward(
    layout: Layout, settings: Settings, tensors: list[Tensor], wanted: list[int], dropout: float, needs_operator: bool
) -> Sequence[Tensor | None]:
    inputs, (*saved, grad_y, grad_hn) = rebuilt(layout, tensors)
    backward = autograd.through_operator if needs_operator else passes.backward_by_place
    return backward(inputs, settings._replace(dropout=dropout), Gradients.of(saved, grad_y, grad_hn, wanted))
