"""A kernel's modelled time, from the instructions that it executes on the simulator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..emit.manifest import Manifest, Sources
from ..simulator import Report, Timing
from ..spec.variant import Sizes, Variant
from .kernel import Kernel, Launch, load_kernel
from .simulation import model_time

# A run this short is mostly start-up, so the steps beyond it show what a step costs.
START_UP_STEPS = 8


@dataclass(frozen=True)
class Profile:
    manifest: Manifest
    steps: int
    batch: int
    launches: int
    timing: Timing
    us_per_step: float

    def summary(self) -> dict[str, Any]:
        return {
            "variant": self.manifest.name,
            "soc": self.manifest.config.soc,
            "schedule": self.manifest.tiling.schedule,
            "seq": self.steps,
            "batch": self.batch,
            "launches": self.launches,
            "modelled_us": self.timing.modelled_us,
            "modelled_us_per_step": self.us_per_step,
            "modelled_pipe_busy": self.timing.pipe_busy,
            "modelled_critical_path_us": dict(self.timing.critical_path),
        }


def profile(sources: Sources, steps: int, batch: int, *, trace: bool = False) -> Profile:
    kernel = Kernel(sources, "sim")
    report = _model(kernel, steps, batch, trace=trace)
    assert report.timing
    total = report.timing.modelled_us
    if steps > START_UP_STEPS:
        per_step = (total - modelled_us(kernel, START_UP_STEPS, batch)) / (steps - START_UP_STEPS)
    else:
        per_step = total / steps
    return Profile(sources.manifest, steps, batch, report.launches, report.timing, per_step)


def modelled_us(kernel: Kernel, steps: int, batch: int, constants: Mapping[str, float] | None = None) -> float:
    timing = _model(kernel, steps, batch, constants=constants).timing
    assert timing
    return timing.modelled_us


def planned_us(variant: Variant, steps: int, batch: int, constants: Mapping[str, float] | None = None) -> float:
    """The modelled time of the kernel that the planner picks."""
    return modelled_us(load_kernel(variant, batch, "sim"), steps, batch, constants)


def _model(
    kernel: Kernel,
    steps: int,
    batch: int,
    *,
    trace: bool = False,
    constants: Mapping[str, float] | None = None,
) -> Report:
    return model_time(Launch(kernel, Sizes(steps, batch, steps * batch)), trace=trace, constants=constants)
