"""In a child process: one kernel on the simulator and on the device, compared and timed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from ..config import parse_config, variant_of
from ..device import npu
from ..device.measure import measure_kernel, measure_stock
from ..device.native import build as native
from ..device.runner import variant_for_chip
from ..runtime.kernel import load_kernel
from ..runtime.profiling import planned_us
from ..spec.variant import Features
from ..verify.accuracy import judge_exact, judge_gradient
from ..verify.inputs import Sample, make_sample
from ..verify.judge import Bench, run_sample
from ..verify.reference import reference
from ..verify.tape import with_readable_tape
from .child import Tell
from .discovery import required_device

# A missing flag tends to show as launches that disagree with each other.
_LAUNCHES = 3


def main(tell: Tell, config: dict[str, Any], features: Sequence[str], steps: int, batch: int) -> None:
    device = required_device(tell)
    asked = variant_of(parse_config(config), Features(**dict.fromkeys(features, True)))
    variant = variant_for_chip(asked, *npu.chip(device))

    tell(stage="building for the device", variant=variant.name)
    load_kernel(variant, batch, "npu")
    native.precompile()

    tell(stage="running on the simulator")
    sample = make_sample(variant, steps, batch)
    exact = reference(sample)
    simulated = run_sample(sample, exact, Bench())
    tell(modelled_us=planned_us(variant, steps, batch))

    tell(stage="running on the device")
    first, *later = (run_sample(sample, exact, Bench(device)) for _ in range(_LAUNCHES))
    repeats = all(_same_bits(first[label], again[label]) for again in later for label in first)
    first, simulated, exact = [with_readable_tape(each, exact, variant) for each in (first, simulated, exact)]
    pairs = {
        "device against simulator": (first, simulated),
        "device against fp64": (first, exact),
        "simulator against fp64": (simulated, exact),
    }
    judge = judge_gradient if variant.features.backward else judge_exact
    errors = {
        f"{label}, {name}": judge(label, actual[label], golden[label].double(), variant.config.dtype).share
        for name, (actual, golden) in pairs.items()
        for label in first
    }
    tell(errors=errors, repeats=repeats)
    if not variant.features.backward:
        tell(starts_from_zeros=_starts_from_zeros(sample, exact, Bench(device)))

    tell(stage="timing the kernel")
    tell(measured_us=measure_kernel(variant, steps, batch))
    if not features:
        tell(stage="timing nn.GRU")
        tell(stock_us=measure_stock(variant, steps, batch))


def _starts_from_zeros(sample: Sample, exact: dict[str, torch.Tensor], bench: Bench) -> bool:
    """With no h0, a kernel skips its first product."""
    assert sample.h0 is not None
    absent, given = (run_sample(replace(sample, h0=h0), exact, bench) for h0 in (None, torch.zeros_like(sample.h0)))
    return torch.equal(absent["hn"], given["hn"])


def _same_bits(one: torch.Tensor, other: torch.Tensor) -> bool:
    return torch.equal(one.view(torch.uint8), other.view(torch.uint8))
