"""Runs a kernel on a sample and gives a verdict on each of its outputs."""

from dataclasses import dataclass, field, replace
from functools import partial

import torch
from torch import Tensor

from ..config import variant_of
from ..device.dtypes import TORCH_DTYPES
from ..device.runner import Runner
from ..emit.manifest import Sources, arguments_of
from ..simulator import Options
from ..spec.gates import TAPE_FORMAT
from ..spec.variant import Variant
from . import accuracy
from .accuracy import Verdict
from .cann_bench import Case, Ranges
from .inputs import DROPOUT, Sample, make_sample
from .own_step import OwnStep
from .reference import reference, stepped_from
from .tape import with_readable_tape

CALM_STEPS = 16
SMALL_SCALE = 1e-6


@dataclass(frozen=True)
class Bench:
    """Where and what to run."""

    device: torch.device | None = None
    """An NPU, or None for the simulator."""
    options: Options = field(default_factory=Options)
    sources: Sources | None = None
    own_step: OwnStep | None = None

    @property
    def tape_format(self) -> int:
        return self.sources.manifest.tape_format if self.sources else TAPE_FORMAT


def kernel_inputs(sample: Sample, exact: dict[str, Tensor], sources: Sources | None = None) -> list[Tensor | None]:
    """The variant's inputs, in order. A backward kernel gets the reference's tape."""
    given = {
        **exact,
        **sample.parameters,
        "x": sample.tokens(sample.with_junk(sample.x)),
        "lengths": sample.lengths,
        "h0": sample.h0,
        "batch_sizes": sample.running.sum(dim=1),
        "grad_y": sample.tokens(sample.with_junk(sample.grad_y)),
        "grad_hn": sample.grad_hn,
    }
    for name, values in sample.token_inputs.items():
        given[name] = sample.tokens(sample.with_junk(values))  # a NaN is also a true reset
    if sample.dropout_masks:
        given["dropout_mask"] = torch.stack([sample.tokens(mask, time_major=True) for mask in sample.dropout_masks])
    return [
        None if (tensor := given[argument.label]) is None else tensor.to(TORCH_DTYPES[argument.dtype])
        for argument in arguments_of(sample.variant, sources)
        if argument.role == "input"
    ]


def run_sample(sample: Sample, exact: dict[str, Tensor], bench: Bench) -> dict[str, Tensor]:
    """The kernel's outputs by label, on the CPU and in the reference's shapes."""
    runner, inputs = (
        Runner(sample.variant, sample.sizes, DROPOUT, bench.sources),
        kernel_inputs(sample, exact, bench.sources),
    )
    if bench.device is None:
        outputs = runner.simulate(inputs, bench.options)[0]
    else:
        outputs = runner([None if each is None else each.to(bench.device) for each in inputs])
    labels = [each.label for each in arguments_of(sample.variant, bench.sources) if each.role == "output"]
    return {label: each.cpu().view_as(exact[label]) for label, each in zip(labels, outputs, strict=True)}


def verify_variant(
    variant: Variant, steps: int, batch: int, seed: int = 0, bench: Bench | None = None
) -> list[Verdict]:
    """With no bias, small inputs keep all values small, so such a variant is also tried on those."""
    bench, config = bench or Bench(), variant.config
    verdicts = verify_sample(make_sample(variant, steps, batch, seed), bench)
    if not config.bias and (config.dtype == "fp32" if variant.features.backward else variant.exact_near_zero):
        small = make_sample(variant, steps, batch, seed, Ranges(SMALL_SCALE, config.hidden**-0.5, 0, SMALL_SCALE))
        found = [each for each in verify_sample(small, bench) if each.rule in ("small values", "gradient")]
        verdicts += [replace(each, output=f"{each.output} at {SMALL_SCALE:g}") for each in found]
    return verdicts


def verify_sample(sample: Sample, bench: Bench) -> list[Verdict]:
    sample = replace(sample, own_step=bench.own_step)
    variant, exact = sample.variant, reference(sample, tape_format=bench.tape_format)
    outputs = run_sample(sample, exact, bench)
    if bench.own_step:  # it does not show its gates
        outputs = {label: each for label, each in outputs.items() if not label.startswith(("tape", "gate_"))}
    verdicts = _verdicts(sample, outputs, exact, bench.tape_format)
    if "y" in outputs and variant.exact_near_zero and not variant.config.bias:
        verdicts.append(accuracy.judge_small("y", outputs["y"], exact["y"], reference(sample, outputs["y"].dtype)["y"]))
    return verdicts


def verify_case(case: Case, seed: int = 0, bench: Bench | None = None) -> list[Verdict]:
    sample = make_sample(variant_of(case.config), case.steps, case.batch, seed, case.ranges)
    exact = reference(sample)
    outputs = run_sample(sample, exact, bench or Bench())
    if case.chaotic:
        y, calm = outputs["y"].view(case.steps, case.batch, -1), CALM_STEPS * case.batch
        stepped = stepped_from(sample, y)
        (start,) = _verdicts(sample, {"y": outputs["y"][:calm]}, {"y": exact["y"][:calm]})
        return [
            start,
            accuracy.judge_steps("y", y, stepped),
            accuracy.judge_steps("hn", outputs["hn"], stepped[-1:]),
        ]
    verdicts = _verdicts(sample, outputs, exact)
    if sample.variant.terms == 1 and case.config.dtype != "fp32":
        return verdicts
    return [accuracy.with_plain_mere(verdict, case.config.dtype) for verdict in verdicts]


def _verdicts(
    sample: Sample, outputs: dict[str, Tensor], exact: dict[str, Tensor], tape_format: int = TAPE_FORMAT
) -> list[Verdict]:
    variant, dtype = sample.variant, sample.variant.config.dtype
    readable = partial(with_readable_tape, exact=exact, variant=variant, tape_format=tape_format)
    outputs, exact = readable(outputs), readable(exact)
    if variant.features.backward:
        return [accuracy.judge_gradient(label, each, exact[label], dtype) for label, each in outputs.items()]
    if variant.terms == 2 or dtype == "fp32":
        return [accuracy.judge_exact(label, each, exact[label], dtype) for label, each in outputs.items()]
    stock = reference(sample, TORCH_DTYPES[dtype], tape_format)
    stock = readable(stock) if "tape" in outputs else stock
    return [
        accuracy.judge_fast(label, each, exact[label], stock[label][: len(each)], dtype)
        for label, each in outputs.items()
    ]
