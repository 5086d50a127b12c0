"""Today's modelled figures, pinned so that a slower template or plan fails a test.

They are not the targets: `python -m benchmarks.targets` holds those, and prints each miss.
"""

from dataclasses import replace

import pytest

from benchmarks import sweep, targets
from benchmarks.shapes import BY_NAME
from benchmarks.steps import Point, us_per_step

# A figure may be so much slower than its pin. Pin one anew when it has become faster.
SLACK = 0.02
STEPS_US = {
    Point(16, 1): 0.2672,
    Point(48, 96): 0.6098,
    Point(64, 16): 0.4933,
    Point(64, 96): 0.7778,
    Point(16, 1, layers=4): 0.3702,
    Point(256, 1): 1.285,
    Point(256, 6): 1.614,
    Point(128, 24): 1.336,
    Point(384, 2): 1.505,
    Point(512, 16, "bidirectional"): 2.975,
    Point(256, 256): 3.392,
}
# The longest sequences are cut to so many steps.
MOST_STEPS = 32
CALLS_US = {
    "case 3": 70.94,
    "case 9": 28.92,
    "Streaming chunk": 40.78,
    "MAPPO": 6.319,
    "DIEN": 22.71,
    "GRU4Rec": 160.1,
    "WaveRNN": 102.3,
    "DeepSpeech2": 429,
    "Domino": 781.4,
}
TRAINING_US = {"case 2": 47.38, "DeepFilterNet3": 175.6, "Qlib": 337.3}
# The sweep's two thinnest leads, and a size whose rows are not whole lines.
LARGE_US = {
    sweep.Point(8, 4096, 1024, "bf16"): 1916,
    sweep.Point(8, 1000, 2048, "bf16"): 1881,
    sweep.Point(64, 256, 1000, "fp16"): 1181,
}
BACKWARD_US = {targets.WIDE_INPUT: 124.2, targets.SHORT_BACKWARD_CALLS[1].shape(): 104.7}


def shortened(name):
    return replace(BY_NAME[name], steps=min(BY_NAME[name].steps, MOST_STEPS))


@pytest.mark.parametrize("point", STEPS_US, ids=str)
def test_a_step_has_not_slipped(point):
    assert us_per_step(point) <= STEPS_US[point] * (1 + SLACK)


@pytest.mark.parametrize("name", CALLS_US)
def test_a_call_has_not_slipped(name):
    assert shortened(name).modelled_us() <= CALLS_US[name] * (1 + SLACK)


@pytest.mark.parametrize("point", LARGE_US, ids=str)
def test_a_large_call_has_not_slipped(point):
    assert point.shape().modelled_us() <= LARGE_US[point] * (1 + SLACK)


@pytest.mark.parametrize("name", TRAINING_US)
def test_a_training_step_has_not_slipped(name):
    assert shortened(name).training_us() <= TRAINING_US[name] * (1 + SLACK)


@pytest.mark.parametrize("shape", BACKWARD_US, ids=lambda shape: shape.name)
def test_a_short_backward_call_has_not_slipped(shape):
    assert shape.modelled_us(backward=True) <= BACKWARD_US[shape] * (1 + SLACK)


def test_the_benchmark_prints_each_miss_and_fails(monkeypatch, capsys):
    checks = [targets.Check("slow", 2, 1), targets.Check("quick", 1, 2), targets.Check("low", 1, 2, at_least=True)]
    monkeypatch.setitem(targets.GROUPS, "calls", lambda: checks)
    monkeypatch.setattr("sys.argv", ["targets", "--only", "calls"])
    assert targets.main() == 1
    printed = capsys.readouterr().out
    assert [check.what for check in checks if f"| {check.what} |" in printed] == ["slow", "low"]
