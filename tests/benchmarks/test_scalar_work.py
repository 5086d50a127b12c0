"""The stubs with which instructions are counted keep up with the simulator's API."""

from benchmarks.baseline.native import KERNEL_DIR
from benchmarks.scalar_work.compiled import build


def test_the_baseline_builds_against_the_packing_stubs():
    files = {path.name: path.read_text() for path in KERNEL_DIR.iterdir()}
    assert build("gru_baseline", files, ["launchers.cpp"]).recurrence_fp16
