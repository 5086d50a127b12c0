"""Prints the table of docs/internals/timing-model.md. The instructions depend a little on the host's compiler."""

from benchmarks.report import print_table, run_all
from benchmarks.scalar_work import comparison
from benchmarks.shapes import BY_NAME

NAMES = ("WaveRNN", "RNNoise", "Qlib", "Tacotron", "GRU4Rec")


def row(name: str) -> list[str]:
    shape = BY_NAME[name]
    works = comparison.ours(shape), comparison.ours(shape, backward=True), comparison.baseline(shape)
    return [name, *(f"{work.charged_cycles:,.0f} / {work.instructions:,.0f}" for work in works)]


if __name__ == "__main__":
    print_table(["Cycles charged / instructions, for a step", "Forward", "Backward", "Baseline"], run_all(row, NAMES))
