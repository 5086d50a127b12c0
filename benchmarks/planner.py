"""How the planner's choice compares with the best tiling that `tune` finds, in modelled time."""

from benchmarks.report import print_table, run_all
from benchmarks.shapes import CASES, MODELS, Shape
from gru_codegen.plan import tuning
from gru_codegen.runtime.profiling import planned_us

TRIALS = 12
# Beyond this, a longer sequence only repeats the same steps.
MOST_STEPS = 128


def compare(shape: Shape) -> tuple[str, str, str, str, str, str]:
    steps = min(shape.steps, MOST_STEPS)
    candidates = tuning.candidates(shape.variant(), shape.batch, TRIALS)
    times = [planned_us(each, steps, shape.batch) for each in candidates]
    planned, best = planned_us(shape.variant(), steps, shape.batch), times.index(min(times))
    chosen, tuned = (str(candidates[index].config.tiling.schedule) for index in (0, best))
    return shape.name, chosen, f"{planned:.1f}", tuned, f"{times[best]:.1f}", f"{planned / times[best] - 1:.1%}"


if __name__ == "__main__":
    print_table(["Shape", "Planned", "Modelled us", "Tuned", "Modelled us", "Gap"], run_all(compare, CASES + MODELS))
