"""The modelled time of a step with each field of `Recurrence`, over that of the plain step: fp16, I = H."""

from argparse import ArgumentParser
from functools import cache, partial

from benchmarks.report import print_table, run_all
from benchmarks.shapes import Shape
from gru_codegen.config import GRUConfig, Recurrence, Tiling

SHORT, LONG = 8, 136
FIELDS = {
    "reset before": Recurrence(reset_after=False),
    "relu": Recurrence(activation="relu"),
    "linear": Recurrence(activation="linear"),
    "hard sigmoid": Recurrence(recurrent_activation="hard_sigmoid"),
    "clip": Recurrence(clip=3.0),
    "old attention": Recurrence(attention_scales="old"),
}
# Schedule, H and B: for each, a step that waits for its chain and one that is busy.
POINTS = [
    ("vector", 16, 1),
    ("vector", 64, 16),
    ("vector", 32, 1024),
    ("spread", 128, 1),
    ("spread", 512, 1),
    ("paired", 128, 64),
    ("paired", 128, 1024),
    ("split", 512, 16),
    ("split", 1024, 256),
]
Point = tuple[str, int, int]


@cache
def us_per_step(point: Point, recurrence: Recurrence, *, attention: bool, training: bool) -> float:
    schedule, hidden, batch = point
    config = GRUConfig(hidden=hidden, recurrence=recurrence, tiling=Tiling(schedule=schedule))
    time = Shape.training_us if training else Shape.modelled_us
    short, long = (time(Shape("", config, steps, batch), attention=attention) for steps in (SHORT, LONG))
    return (long - short) / (LONG - SHORT)


def ratio(point: Point, field: str, *, training: bool = False) -> float:
    """The rule of attention is compared with the other rule."""
    time = partial(us_per_step, point, attention=field == "old attention", training=training)
    return time(FIELDS[field]) / time(Recurrence())


def bound(point: Point, field: str) -> float:
    if field == "reset before":
        return 1.5 if point[0] == "vector" else 2
    return 1.25 if (point[0], field) == ("vector", "clip") else 1.1


def row(point: Point, *, training: bool) -> list[str]:
    ratios = {field: ratio(point, field, training=training) for field in FIELDS}
    cells = [f"{each:.2f}{' (over)' * (not training and each > bound(point, field))}" for field, each in ratios.items()]
    return ["`{}`, H={}, B={}".format(*point), *cells]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--training", action="store_true", help="time both passes")
    print_table(["Times the plain step", *FIELDS], run_all(partial(row, training=parser.parse_args().training), POINTS))


if __name__ == "__main__":
    main()
