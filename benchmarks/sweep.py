"""Our modelled time against the baseline's, over a grid of sizes: one layer with I = H and an h0, on Ascend910B2.

`--backward` sweeps the backward pass.
"""

from argparse import ArgumentParser
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks import baseline
from benchmarks.baseline import backward as backward_baseline
from benchmarks.report import print_table, run_all
from benchmarks.shapes import Shape
from gru_codegen.config import GRUConfig

STEPS = (1, 8, 100)
BATCHES = (1, 7, 100, 1000, 4096, 20000)
SIZES = (16, 50, 100, 256, 512, 1000, 1024, 2048)
DTYPES = ("fp16", "bf16", "fp32")
# Most of the run is the baseline's, which tries nine core counts for each point. This is about how many steps that is.
_SIMULATED_STEPS = {1: 10, 8: 80, 100: 316}
_MOST_WORK = 4e11
_MOST_BACKWARD_WORK = 2e11  # its baseline takes longer to simulate


class Point(NamedTuple):
    steps: int
    batch: int
    hidden: int
    dtype: str
    backward: bool = False

    def shape(self, precision: str = "exact") -> Shape:
        config = GRUConfig(hidden=self.hidden, dtype=self.dtype, precision=precision)
        return Shape(str(self), config, self.steps, self.batch, with_h0=True)

    def __str__(self) -> str:
        return f"T={self.steps}, B={self.batch}, H={self.hidden}, {self.dtype}" + ", backward" * self.backward


def points(*, backward: bool) -> list[Point]:
    """Each B and H has one dtype, in rotation. The longest runs of the largest sizes are left out."""
    most = _MOST_BACKWARD_WORK if backward else _MOST_WORK
    return [
        Point(steps, batch, hidden, DTYPES[(row + column) % len(DTYPES)], backward)
        for row, hidden in enumerate(SIZES)
        for column, batch in enumerate(BATCHES)
        for steps in STEPS
        if _SIMULATED_STEPS[steps] * batch * hidden * max(hidden, 256) <= most
    ]


@dataclass(frozen=True)
class Result:
    point: Point
    ours_us: float
    baseline_us: float
    fast_us: float | None = None
    """Only where the forward pass of `exact` loses."""

    @property
    def speedup(self) -> float:
        return self.baseline_us / self.ours_us

    @property
    def peak_us(self) -> float:
        """What the products of `exact` alone take at the peak of all cubes. The first step has no second term."""
        steps, terms = self.point.steps, self.point.shape().variant().terms
        return self.point.shape().share_of_cube_peak(1) * (2 * steps + (terms - 1) * (steps - 1)) / (2 * steps)


def measure(point: Point) -> Result:
    shape = point.shape()
    if point.backward:
        theirs = backward_baseline.modelled_us(shape.config, point.steps, point.batch)
        return Result(point, shape.modelled_us(backward=True), theirs)
    result = Result(point, shape.modelled_us(), baseline.modelled_us(shape.config, point.steps, point.batch))
    if result.speedup >= 1 or point.dtype == "fp32":
        return result
    return replace(result, fast_us=point.shape("fast").modelled_us())


def measure_all(*, backward: bool = False) -> list[Result]:
    return run_all(measure, points(backward=backward))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--backward", action="store_true")
    backward = parser.parse_args().backward
    results = measure_all(backward=backward)

    def cell(hidden: int, batch: int) -> str:
        found = {each.point.steps: each for each in results if each.point[1:3] == (batch, hidden)}
        return " / ".join(f"{found[steps].speedup:.2f}" for steps in STEPS if steps in found)

    rows = ([hidden, *(cell(hidden, batch) for batch in BATCHES)] for hidden in SIZES)
    print_table([f"Speed-up at T = {' / '.join(map(str, STEPS))}", *(f"B={batch}" for batch in BATCHES)], rows)
    losses = [each for each in results if each.speedup < 1]
    mean = geometric_mean(each.speedup for each in results)
    print(f"{len(results) - len(losses)} of {len(results)} points win. The geometric mean over all is {mean:.2f}.\n")
    if backward:
        times = ([each.point, f"{each.baseline_us:,.0f}", f"{each.ours_us:,.0f}"] for each in losses)
        return print_table(["Slower than the baseline", "Baseline, us", "Ours"], times)
    return print_table(
        ["Slower than the baseline", "Baseline, us", "`exact`", "Its products at peak", "`fast`"],
        (
            [
                each.point,
                *(f"{us:,.0f}" if us else "" for us in (each.baseline_us, each.ours_us, each.peak_us, each.fast_us)),
            ]
            for each in losses
        ),
    )


if __name__ == "__main__":
    main()
