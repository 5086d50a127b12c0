"""A training step's modelled time against the baseline's, and the backward kernel against its targets."""

import sys
from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks import baseline
from benchmarks.baseline import backward
from benchmarks.report import print_table, run_all
from benchmarks.shapes import CASES, MODELS, Shape

BACKWARD_TARGETS_US = {"RNNoise": 9500, "DeepSpeech2": 9000, "Domino": 1900, "Qlib": 400}


@dataclass(frozen=True)
class Result:
    name: str
    forward_us: float
    backward_us: float
    baseline_forward_us: float
    baseline_backward_us: float

    @property
    def backward_speedup(self) -> float:
        return self.baseline_backward_us / self.backward_us

    @property
    def step_speedup(self) -> float:
        return (self.baseline_forward_us + self.baseline_backward_us) / (self.forward_us + self.backward_us)


def measure(shape: Shape) -> Result:
    sizes = shape.config, shape.steps, shape.batch
    ours = shape.modelled_us(tape=True), shape.modelled_us(backward=True)
    return Result(shape.name, *ours, baseline.modelled_us(*sizes, with_h0=shape.with_h0), backward.modelled_us(*sizes))


def row(result: Result) -> list[str]:
    times = result.forward_us, result.backward_us, result.baseline_forward_us, result.baseline_backward_us
    return [
        result.name,
        *(f"{us:,.1f}" for us in times),
        f"{result.backward_speedup:.2f}",
        f"{result.step_speedup:.2f}",
    ]


def summary(speedups: list[float]) -> str:
    return f"{geometric_mean(speedups):.2f} (least {min(speedups):.2f})"


def misses(results: list[Result]) -> list[str]:
    found = []
    for result in results:
        if result.backward_us > (target := BACKWARD_TARGETS_US.get(result.name, float("inf"))):
            found.append(f"{result.name}: the backward kernel takes {result.backward_us:,.0f} us, against {target:,}")
        if min(result.backward_speedup, result.step_speedup) < 1:
            found.append(f"{result.name}: slower than the baseline")
    return found


def main() -> int:
    results = run_all(measure, CASES + MODELS)
    groups = results[: len(CASES)], results[len(CASES) :]
    print_table(
        ["Modelled speed-up", "cann-bench's 20 cases", "12 models"],
        [
            ["Backward pass", *(summary([each.backward_speedup for each in group]) for group in groups)],
            ["Training step", *(summary([each.step_speedup for each in group]) for group in groups)],
        ],
    )
    header = ["Modelled us", "Forward, with tape", "Backward", "Baseline forward", "Baseline backward"]
    print_table([*header, "Speed-up, backward", "Speed-up, step"], map(row, results))
    missed = misses(results)
    print(*(f"MISS {each}" for each in missed), f"{len(missed)} missed", sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
