"""The forward and backward passes on real tensors, below autograd. Only a call that has no record yet is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor

from ...device.native.records import ANY_SIZES, Counts, Record, Records, Slot
from ...device.runner import Runner, TensorType, tensor_type
from ...errors import ArgumentError
from ...spec.variant import Argument, Sizes, Variant
from .call import PARAMETERS, WISHES, Gradients, Inputs, Names, Settings, labelled_tensors
from .checks import check_allocated, check_call, check_gradients, check_lengths, check_probability
from .folders import folder_for

_OPERATOR_NAMES = Names()
_COUNTS = {"batch_sizes": Counts.ROWS_OF_EACH_STEP, "lengths": Counts.STEPS_OF_EACH_ROW}
_ON_REQUEST = [f"grad_{name}" for name in WISHES]


class RecordsBySettings(dict[Settings, Records]):
    """All chances of dropout above 0 share their records, since a schedule may change it at every step."""

    def find(self, settings: Settings) -> Records | None:
        return self.get(_shared(settings) if settings.dropout else settings)

    def find_or_make(self, settings: Settings) -> Records:
        return self.find(settings) or self.setdefault(_shared(settings), Records())


forward_records, backward_records = RecordsBySettings(), RecordsBySettings()


def forward(inputs: Inputs, settings: Settings, names: Names = _OPERATOR_NAMES) -> list[Tensor]:
    """y, hn, then the gates and the tape if the settings ask for them."""
    records = forward_records.find(settings)
    if records and (results := records.run(inputs, settings.dropout)):
        return results
    record = forward_record(inputs, settings, names)
    return forward_records.find_or_make(settings).run_new(inputs, settings.dropout, record)


def backward(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[Tensor]:
    """The wanted gradients of single inputs, then those of the parameters in the order of `inputs`."""
    return [result for result in backward_by_place(inputs, settings, gradients) if result is not None]


def backward_by_place(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[Tensor | None]:
    """The same, with None for each of WISHES that is not wanted. `grad_y` may be None too, for zeros."""
    _check_wishes(inputs, gradients)
    fields, records = (*inputs, *gradients.tensors()), backward_records.find(settings)
    wanted = [place for place, field in enumerate(WISHES.values()) if getattr(gradients, field)]
    if records and (results := records.run(fields, settings.dropout, *wanted)):
        return results
    record = _backward_record(inputs, settings, gradients)
    return backward_records.find_or_make(settings).run_new(fields, settings.dropout, record, *wanted)


def forward_record(inputs: Inputs, settings: Settings, names: Names) -> Record:
    """Check the call, and plan, build and load its kernel."""
    variant, sizes = _checked(inputs, settings, names)
    slots = _slots(variant, variant.arguments(), _operands(inputs))
    return runner_of(variant, sizes, settings).record(slots, inputs.x.device, _outputs(variant))


def forward_types(variant: Variant, sizes: Sizes, settings: Settings) -> list[TensorType]:
    types = runner_of(variant, sizes, settings).output_types
    return [types[label] for label in _outputs(variant)]


def backward_types(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[TensorType]:
    variant, sizes = check_call(inputs, settings, _OPERATOR_NAMES)
    _check_wishes(inputs, gradients)
    types = runner_of(variant.backward(), sizes, settings).output_types
    return [types[f"grad_{label}"] for label in (*gradients.wanted, *_parameter_labels(inputs))]


def runner_of(variant: Variant, sizes: Sizes, settings: Settings) -> Runner:
    if not settings.sources:
        return Runner(variant, sizes, settings.dropout)
    sources = folder_for(settings.sources, variant)
    return Runner(replace(variant, config=sources.manifest.config), sizes, settings.dropout, sources)


def _backward_record(inputs: Inputs, settings: Settings, gradients: Gradients) -> Record:
    variant, sizes = _checked(inputs, settings, _OPERATOR_NAMES)
    runner = runner_of(variant.backward(), sizes, settings)
    given = _named(gradients, runner)
    check_gradients(given, inputs.x, runner)
    slots = _slots(variant, variant.arguments(), _operands(inputs)) | _slots(variant, runner.inputs, given)
    results = [*_ON_REQUEST, *(f"grad_{label}" for label in _parameter_labels(inputs))]
    return runner.record(slots, inputs.x.device, results, on_request=_ON_REQUEST, zeros=["grad_y"])


def _shared(settings: Settings) -> Settings:
    return settings._replace(dropout=float(check_probability(settings.dropout) > 0))


def _outputs(variant: Variant) -> list[str]:
    return [argument.label for argument in variant.arguments() if argument.role == "output"]


def _operands(inputs: Inputs) -> dict[str, Tensor]:
    return dict(labelled_tensors(inputs, _OPERATOR_NAMES))


def _parameter_labels(inputs: Inputs) -> list[str]:
    return [label for label in _operands(inputs) if label.startswith(PARAMETERS)]


def _slots(variant: Variant, arguments: Sequence[Argument], tensors: Mapping[str, Any]) -> dict[str, Slot]:
    shapes = {argument.label: tensor_type(argument, variant, ANY_SIZES)[0] for argument in arguments}
    return {
        label: Slot(shapes[label], _COUNTS.get(label, Counts.NOTHING))
        for label, tensor in tensors.items()
        if tensor is not None
    }


def _named(gradients: Gradients, runner: Runner) -> dict[str, Tensor | None]:
    """`saved` holds those of the kernel's inputs that are no field of a call."""
    named = {"grad_y": gradients.grad_y, "grad_hn": gradients.grad_hn}
    saved = [each.name for each in runner.inputs if each.name not in named and each.name not in Inputs._fields]
    if len(gradients.saved) != len(saved):
        raise ArgumentError(f"saved must hold {' and '.join(saved)}, got {len(gradients.saved)} tensor(s)")
    return dict(zip(saved, gradients.saved, strict=True)) | named


def _check_wishes(inputs: Inputs, gradients: Gradients) -> None:
    for name in gradients.wanted:
        if getattr(inputs, name) is None and name != "h0":  # with no h0, the state starts from zeros
            raise ArgumentError(f"wants_{name} must be False for a call with no {name}")


def _checked(inputs: Inputs, settings: Settings, names: Names) -> tuple[Variant, Sizes]:
    variant, sizes = check_call(inputs, settings, names)
    for label, tensor in labelled_tensors(inputs, names):
        check_allocated(label, tensor)
    if inputs.lengths is not None and inputs.lengths.is_cpu:
        check_lengths(inputs.lengths, sizes.steps)
    return variant, sizes
