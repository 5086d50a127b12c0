"""What each per-token input adds to the modelled time, and one call with resets against the calls that it replaces."""

from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks import baseline
from benchmarks.report import print_table, run_all
from benchmarks.shapes import BY_NAME, ROLLOUT, Shape
from gru_codegen.spec.token_inputs import TOKEN_INPUTS
from gru_codegen.spec.variant import Features

SHAPES = [replace(BY_NAME[name], features=Features()) for name in ("DIEN", "GRU4Rec", "Tacotron", ROLLOUT.name)]
NAMES = [each.name for each in TOKEN_INPUTS]
RESET_SHARE = 0.02


def added_share(shape: Shape, name: str, *, training: bool = False) -> float:
    """With all rows at full length, so that no job stops early."""
    if name == "reset":
        shape = replace(shape, config=shape.config.replace(direction="forward"))
    time = shape.training_us if training else shape.modelled_us
    return time(**{name: True}) / time() - 1


def row(shape: Shape) -> list[str]:
    shares = (added_share(shape, name, training=training) for training in (False, True) for name in NAMES)
    return [shape.name, *(f"{share:+.1%}" for share in shares)]


def pieces() -> Counter[int]:
    """The lengths of the calls that a rollout is cut into: one starts wherever any row has a reset."""
    resets = np.random.default_rng(0).random((ROLLOUT.steps, ROLLOUT.batch)) < RESET_SHARE
    cuts = np.unique([0, *np.flatnonzero(resets.any(axis=1)), ROLLOUT.steps])
    return Counter(np.diff(cuts).tolist())


def main() -> None:
    print_table(["Modelled time added", *NAMES, *(f"{name}, training" for name in NAMES)], run_all(row, SHAPES))
    cut = pieces()
    ours = sum(count * replace(ROLLOUT, steps=steps).modelled_us() for steps, count in cut.items())
    theirs = sum(count * baseline.modelled_us(ROLLOUT.config, steps, ROLLOUT.batch) for steps, count in cut.items())
    rows = [
        ["One call with `reset`", 1, f"{ROLLOUT.modelled_us(reset=True):,.0f}"],
        ["Cut at every reset, our kernel", cut.total(), f"{ours:,.0f}"],
        ["Cut at every reset, the baseline", cut.total(), f"{theirs:,.0f}"],
    ]
    print_table(["Rollout", "Calls", "Modelled us"], rows)


if __name__ == "__main__":
    main()
