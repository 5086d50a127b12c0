"""How the planner's choice compares with the best tiling that `tune` finds, in modelled time."""

from typing import NamedTuple

from benchmarks.report import print_table, run_all
from benchmarks.shapes import CASES, MODELS, Shape
from gru_codegen.plan import make_plan, tuning
from gru_codegen.runtime.profiling import planned_us

TRIALS = 12
# Beyond this, a longer sequence only repeats the same steps.
MOST_STEPS = 128


class Result(NamedTuple):
    name: str
    planned: str
    planned_us: float
    tuned: str
    tuned_us: float

    @property
    def gap(self) -> float:
        return self.planned_us / self.tuned_us - 1


def compare(shape: Shape) -> Result:
    steps, variant = min(shape.steps, MOST_STEPS), shape.variant()
    times = {each: planned_us(each, steps, shape.batch) for each in tuning.candidates(variant, shape.batch, TRIALS)}
    best, planned = min(times, key=times.__getitem__), make_plan(variant, shape.batch).team.schedule
    return Result(shape.name, planned, planned_us(variant, steps, shape.batch), str(best.tiling.schedule), times[best])


if __name__ == "__main__":
    rows = (
        [each.name, each.planned, f"{each.planned_us:.1f}", each.tuned, f"{each.tuned_us:.1f}", f"{each.gap:.1%}"]
        for each in run_all(compare, CASES + MODELS)
    )
    print_table(["Shape", "Planned", "Modelled us", "Tuned", "Modelled us", "Gap"], rows)
