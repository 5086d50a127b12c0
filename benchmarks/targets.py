"""Every speed and memory target of the project, and each one that is missed. Times are modelled us on Ascend910B2.

`--only` picks some groups. It exits with 1 if it finds a miss.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import pairwise, product
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks import memory, planner, steps, sweep, token_inputs, training
from benchmarks.report import print_table, run_all
from benchmarks.shapes import BY_NAME, CASES, MODELS, PUBLISHED, STREAMING, Shape
from benchmarks.steps import Point
from gru_codegen.config import GRUConfig, variant_of
from gru_codegen.plan import SCHEDULES, batch_classes, batch_range
from gru_codegen.plan.cost import TYPICAL_STEPS
from gru_codegen.runtime.kernel import load_kernel
from gru_codegen.runtime.profiling import modelled_us
from gru_codegen.spec.variant import Features, Sizes

MEAN_SPEEDUPS = {"20 cases": (CASES, 5.8), "12 models": (MODELS, 3.4)}
CALLS = {
    "MAPPO": 6.7,
    "GRU4Rec": 285,
    "Domino": 860,
    "WaveRNN": 4050,
    "RNNoise": 7200,
    "DeepSpeech2": 5900,
    STREAMING.name: 45,
    # A batch of 1 is to stay as fast as it was released.
    "DeepFilterNet3": 176.6,
    "GTCRN": 216.4,
    "RMVPE": 1379.7,
    PUBLISHED.name: 633,
}
# By batch, then by hidden size. Each also binds all smaller sizes and batches.
STEPS = {
    1: {128: 1.35, 256: 1.55, 512: 2.05},
    2: {384: 1.75},
    6: {256: 1.7},
    8: {16: 0.40, 64: 0.60},
    16: {16: 0.5, 32: 0.55, 64: 1.0, 256: 2.8, 512: 3.2, 1024: 5.0},
    24: {128: 1.45},
    256: {64: 2.3, 256: 5.0, 1024: 20.0},
}
SINGLE_STEPS = {
    **{
        Point(hidden, 1): us for hidden, us in zip(steps.SIZES, (0.35, 0.40, 0.52, 1.13, 1.34, 1.89, 3.69), strict=True)
    },
    Point(16, 1, layers=4): 0.7,
}
IN_BETWEEN = (4, 12, 17, 24, 33, 48, 63, 65, 80, 96, 100, 127, 129, 160, 192, 255, 257, 320, 384, 500, 513, 768, 1000)
BATCHES = (1, 2, 3, 4, 6, 8, 13, 16, 20, 24, 256)
PLANNER_GAP = 0.03
CLIFF = 1.1
PER_TOKEN_SHARE = 0.1
SECOND_DIRECTION = 1.2
TRAINING_OVER_INFERENCE = 3.5
# Large weights and few steps, between the points of the sweep.
SHORT_BACKWARD_CALLS = [
    sweep.Point(8, 256, 2048, "fp16", backward=True),
    sweep.Point(1, 512, 1024, "bf16", backward=True),
]
WIDE_INPUT, WIDE_INPUT_BACKWARD_US = Shape("I=4096, H=64, T=100, B=8", GRUConfig(input=4096, hidden=64), 100, 8), 126


class Check(NamedTuple):
    what: str
    found: float
    target: float
    at_least: bool = False

    @property
    def is_met(self) -> bool:
        return self.found >= self.target if self.at_least else self.found <= self.target


def calls() -> Iterator[Check]:
    for name, us in zip(CALLS, run_all(Shape.modelled_us, [BY_NAME[name] for name in CALLS]), strict=True):
        yield Check(f"{name}, us", us, CALLS[name])


def speedups() -> Iterator[Check]:
    for name, (shapes, target) in MEAN_SPEEDUPS.items():
        found = run_all(Shape.speedup, shapes)
        yield Check(f"Mean speed-up on the {name}", geometric_mean(found), target, at_least=True)
        for shape, speedup in zip(shapes, found, strict=True):
            yield Check(f"{shape.name}, speed-up", speedup, 1, at_least=True)


def step_target(point: Point) -> float:
    bounds = ((batch, hidden, us) for batch, targets in STEPS.items() for hidden, us in targets.items())
    return min(us for batch, hidden, us in bounds if batch >= point.batch and hidden >= point.hidden)


def per_step() -> Iterator[Check]:
    grid = [Point(*each) for each in product(sorted({*steps.SIZES, *IN_BETWEEN}), BATCHES)]
    both_ways = [Point(*each, "bidirectional") for each in product(steps.SIZES[:-1], steps.SMALL_BATCHES)]
    points = list(dict.fromkeys([*grid, *SINGLE_STEPS, *both_ways]))
    times = dict(zip(points, run_all(steps.us_per_step, points), strict=True))
    for point, target in [*((point, step_target(point)) for point in grid), *SINGLE_STEPS.items()]:
        yield Check(f"{point}, us per step", times[point], target)
    for point in both_ways:
        ratio = times[point] / times[point._replace(direction="forward")]
        yield Check(f"{point}, over one direction", ratio, SECOND_DIRECTION)


def against_tune() -> Iterator[Check]:
    for result in run_all(planner.compare, CASES + MODELS):
        yield Check(f"{result.name}, the planner's time over tune's", 1 + result.gap, 1 + PLANNER_GAP)


def _edges_of(hidden: int) -> list[Check]:
    variant, checks = variant_of(GRUConfig(hidden=hidden)), []
    for pair in pairwise(batch_classes(variant)):
        kernels, most = [load_kernel(variant, planned, "sim") for planned in pair], batch_range(variant, pair[0])[1]
        for batch, (own, other) in ((most, kernels), (most + 1, reversed(kernels))):
            ratio = modelled_us(own, TYPICAL_STEPS, batch) / modelled_us(other, TYPICAL_STEPS, batch)
            checks.append(Check(f"H={hidden}, B={batch}, over the neighbouring class", ratio, CLIFF))
    return checks


def class_edges() -> Iterator[Check]:
    """A cliff is a batch at the edge of its class that the next class's kernel would run much faster."""
    for checks in run_all(_edges_of, steps.SIZES):
        yield from checks


def swept() -> Iterator[Check]:
    for result in sweep.measure_all():
        yield Check(f"{result.point}, speed-up", result.speedup, 1, at_least=True)
        if result.fast_us:
            yield Check(f"{result.point}, speed-up of `fast`", result.baseline_us / result.fast_us, 1, at_least=True)


def swept_backward() -> Iterator[Check]:
    for result in [*sweep.measure_all(backward=True), *run_all(sweep.measure, SHORT_BACKWARD_CALLS)]:
        yield Check(f"{result.point}, speed-up", result.speedup, 1, at_least=True)
    yield Check(f"{WIDE_INPUT.name}, backward, us", WIDE_INPUT.modelled_us(backward=True), WIDE_INPUT_BACKWARD_US)


def training_steps() -> Iterator[Check]:
    shapes = CASES + MODELS
    for result, inference in zip(run_all(training.measure, shapes), run_all(Shape.modelled_us, shapes), strict=True):
        name, ratio = result.name, (result.forward_us + result.backward_us) / inference
        yield Check(f"{name}, training over inference", ratio, TRAINING_OVER_INFERENCE)
        yield Check(f"{name}, speed-up of the backward pass", result.backward_speedup, 1, at_least=True)
        yield Check(f"{name}, speed-up of a training step", result.step_speedup, 1, at_least=True)
        if name in training.BACKWARD_TARGETS_US:
            yield Check(f"{name}, backward kernel, us", result.backward_us, training.BACKWARD_TARGETS_US[name])


def per_token() -> Iterator[Check]:
    for shape, name in product(token_inputs.SHAPES, token_inputs.NAMES):
        yield Check(f"{shape.name} with {name}", 1 + token_inputs.added_share(shape, name), 1 + PER_TOKEN_SHARE)


def workspaces() -> Iterator[Check]:
    kernels = {f"{layers} layers": variant_of(GRUConfig(hidden=512, layers=layers)) for layers in (1, 2, 16)}
    kernels["backward"] = variant_of(GRUConfig(hidden=512), Features(backward=True))
    for name, schedule in SCHEDULES.items():
        for wavefront in (False, True)[: 1 + schedule.has_wavefront]:
            config = GRUConfig(hidden=64, layers=3, tiling={"schedule": name, "wavefront": wavefront})
            kernels[f"{name}, wavefront {wavefront}"] = variant_of(config)
    for name, variant in kernels.items():
        least = 1000 if variant.features.backward else 100  # a shorter call cannot fill its bundles, and has less
        short, long = (memory.workspace(variant, Sizes(length, 32, length * 32)) for length in (least, 10_000))
        yield Check(f"Workspace at T=10,000 over T={least:,}: {name}", long / short, 1)


GROUPS = {
    "calls": calls,
    "speedups": speedups,
    "steps": per_step,
    "planner": against_tune,
    "edges": class_edges,
    "sweep": swept,
    "backward-sweep": swept_backward,
    "training": training_steps,
    "per-token": per_token,
    "memory": workspaces,
}


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    missed = 0
    for name in parser.parse_args().only:
        checks = list(GROUPS[name]())
        misses = [check for check in checks if not check.is_met]
        print(f"{name}: {len(checks) - len(misses)} of {len(checks)} targets are met.\n", flush=True)
        if misses:
            rows = ([check.what, f"{check.found:,.3f}", f"{check.target:,}"] for check in misses)
            print_table(["Missed", "Modelled", "Target"], rows)
        missed += len(misses)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
