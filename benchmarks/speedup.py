"""Our modelled time against the baseline's, and the cost of training, on the cases and the models. Draws the chart."""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks import baseline
from benchmarks.report import print_table, run_all
from benchmarks.shapes import CASES, MODELS, Shape
from gru_codegen.chip.timing import constant_values
from gru_codegen.plan import make_plan

CHART = Path(__file__).parents[1] / "docs" / "speedup.svg"
# What a trip between cores costs is the least certain part of the model.
CROSS_CORE = ("cross_core_hop_ns", "fixpipe_visible_ns", "barrier_ns")
# So is the scalar unit's speed, since we count the instructions of another processor.
SCALAR = ("issue_cycles", "operand_cycles", "copy_setup_cycles", "cube_fields_cycles", "cube_operator_cycles")
SCALES = {
    "as modelled": ((), 1.0),
    "hops and barriers at a third": (CROSS_CORE, 1 / 3),
    "hops and barriers at three times": (CROSS_CORE, 3.0),
    "scalar work at half": (SCALAR, 0.5),
    "scalar work at twice": (SCALAR, 2.0),
}
# Below this a shape waits on its serial chain, and the cube's peak says nothing.
LEAST_SHARE_SHOWN = 0.03


@dataclass(frozen=True)
class Result:
    shape: Shape
    ours_us: dict[str, float]
    baseline_us: dict[str, float]
    training_us: float

    def speedup(self, scale: str = "as modelled") -> float:
        return self.baseline_us[scale] / self.ours_us[scale]


def measure(shape: Shape) -> Result:
    ours, theirs, values = {}, {}, constant_values()
    for scale, (names, factor) in SCALES.items():
        constants = {name: values[name] * factor for name in names}
        ours[scale] = shape.modelled_us(constants)
        theirs[scale] = baseline.modelled_us(
            shape.config, shape.steps, shape.batch, with_h0=shape.with_h0, constants=constants
        )
    return Result(shape, ours, theirs, shape.training_us())


def row(result: Result) -> list[object]:
    shape, config, ours = result.shape, result.shape.config, result.ours_us["as modelled"]
    sizes = f"{shape.steps}, {shape.batch}, {config.input}, {config.hidden}, {config.layers}, {config.directions}"
    return [
        shape.name,
        sizes,
        make_plan(shape.variant(), shape.batch).team.schedule,
        f"{ours:,.1f}",
        f"{result.baseline_us['as modelled']:,.1f}",
        baseline.launches(config, shape.with_h0),
        f"{result.speedup():.2f}",
        f"{share:.0%}" if (share := shape.share_of_cube_peak(ours)) >= LEAST_SHARE_SHOWN else "",
        f"{result.training_us / ours:.2f}",
    ]


def summary(group: list[Result], scale: str) -> str:
    speedups = [result.speedup(scale) for result in group]
    return f"{geometric_mean(speedups):.2f} (least {min(speedups):.2f})"


def draw(groups: dict[str, list[Result]]) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    figure.suptitle("Modelled speed-up over a kernel with the vendor's structure (Ascend910B2, not run on a device)")
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[len(group) for group in groups.values()])
    for panel, (title, group) in zip(panels, groups.items(), strict=True):
        speedups = [result.speedup() for result in group]
        bars = panel.bar([result.shape.name.removeprefix("case ") for result in group], speedups, color="#2b6cb0")
        panel.bar_label(bars, fmt="%.1f", fontsize=7)
        panel.axhline(1, color="#c53030", linewidth=1)
        panel.set_title(f"{title}: geometric mean {geometric_mean(speedups):.1f}x", fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("baseline time / our time")
    panels[1].tick_params(axis="x", labelrotation=90)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(CHART, metadata={"Date": None})


def main() -> None:
    results = run_all(measure, CASES + MODELS)
    groups = {"cann-bench's 20 cases": results[: len(CASES)], "12 models": results[len(CASES) :]}
    print_table(
        ["Modelled speed-up", *groups],
        ([scale, *(summary(group, scale) for group in groups.values())] for scale in SCALES),
    )
    header = ["Shape", "T, B, I, H, L, D", "Schedule", "Ours, modelled us", "Baseline, modelled us", "Its launches"]
    print_table([*header, "Speed-up", "Share of cube peak", "Training / inference"], map(row, results))
    draw(groups)


if __name__ == "__main__":
    main()
