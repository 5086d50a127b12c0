"""Modelled time per step, and of two whole calls: fp16, exact, Ascend910B2, I = H."""

from itertools import product
from typing import NamedTuple

from benchmarks.report import print_table, run_all
from benchmarks.shapes import PUBLISHED, STREAMING, Shape
from gru_codegen.config import GRUConfig
from gru_codegen.plan import make_plan

SHORT, LONG = 8, 264
SIZES = (16, 32, 64, 128, 256, 512, 1024)
SMALL_BATCHES = (1, 4, 8, 16)
LARGE_BATCH = 256
LAYERS = 4
UNALIGNED = 1000


class Point(NamedTuple):
    hidden: int
    batch: int
    direction: str = "forward"
    layers: int = 1

    def shape(self, steps: int) -> Shape:
        config = GRUConfig(hidden=self.hidden, direction=self.direction, layers=self.layers)
        return Shape(str(self), config, steps, self.batch)

    def __str__(self) -> str:
        marks = [self.direction] * (self.direction != "forward") + [f"{self.layers} layers"] * (self.layers > 1)
        return ", ".join([f"H={self.hidden}", f"B={self.batch}", *marks])


def us_per_step(point: Point) -> float:
    return (point.shape(LONG).modelled_us() - point.shape(SHORT).modelled_us()) / (LONG - SHORT)


def main() -> None:
    batches = (*SMALL_BATCHES, LARGE_BATCH)
    points = [Point(*each) for each in product(SIZES, batches)]
    points += [Point(*each, "bidirectional") for each in product(SIZES, SMALL_BATCHES)]
    points += [Point(hidden, 1, layers=LAYERS) for hidden in SIZES]
    times = dict(zip(points, run_all(us_per_step, points), strict=True))

    def cell(point: Point) -> str:
        return f"{times[point]:.2f} {make_plan(point.shape(LONG).variant(), point.batch).team.schedule}"

    def both_ways(hidden: int) -> str:
        ratios = (times[Point(hidden, batch, "bidirectional")] / times[Point(hidden, batch)] for batch in SMALL_BATCHES)
        return f"{max(ratios):.2f}"

    def peak(point: Point) -> str:
        return f"{point.shape(1).share_of_cube_peak(times[point]):.0%}"

    rows = [[f"B={batch}", *(cell(Point(hidden, batch)) for hidden in SIZES)] for batch in batches]
    rows.append([f"B=1, {LAYERS} layers", *(cell(Point(hidden, 1, layers=LAYERS)) for hidden in SIZES)])
    rows.append([f"Share of cube peak at B={LARGE_BATCH}", *(peak(Point(hidden, LARGE_BATCH)) for hidden in SIZES)])
    rows.append([f"Bidirectional over one-way, worst B up to {SMALL_BATCHES[-1]}", *map(both_ways, SIZES)])
    print_table(["Modelled us, by H", *SIZES], rows)
    unaligned = Point(UNALIGNED, LARGE_BATCH)
    print(f"{unaligned}: {us_per_step(unaligned):.2f} us a step\n")
    calls = ((shape.name, shape.modelled_us(), shape.speedup()) for shape in (STREAMING, PUBLISHED))
    print_table(
        ["Modelled us", "Ours", "Baseline"], ([name, f"{us:,.1f}", f"{us * up:,.1f}"] for name, us, up in calls)
    )


if __name__ == "__main__":
    main()
