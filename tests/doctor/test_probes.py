"""The self-test's probes on the stand-in for CANN, and the way from their constants to the planner."""

import json
import os
import re
import subprocess
import sys

import pytest

from gru_codegen.chip.measured import MEASURABLE, read_measured, save_measured
from gru_codegen.doctor import probe_trial
from gru_codegen.doctor.child import Outcome
from gru_codegen.doctor.probes import ON_DEVICE, PROBES, probes_named, verdict
from gru_codegen.errors import ConfigError
from tests.standin.control import timed

SOC = "Ascend910B4"
# A device that is not as the model assumes.
TRUTH = {"cross_core_hop_ns": 120.0, "fixpipe_visible_ns": 700.0, "barrier_ns": 2000.0}


def finding_of(name, known=()):
    facts = {}
    probe_trial.main(lambda **told: facts.update(told), name, dict(known))
    return verdict(probes_named([name])[-1], Outcome(facts, None, ""))


@pytest.mark.npu
def test_the_probes_find_the_constants_of_a_device(runtime, monkeypatch):
    monkeypatch.setattr(probe_trial, "_DEVICE_ROUNDS", (10, 30))
    known = {}
    with runtime.timed(TRUTH):
        for probe in PROBES:
            finding = finding_of(probe.name, known)
            known |= finding.constants
            assert finding.status == ("note" if probe.name in ("hop", "barrier") else "ok"), finding
    assert known == pytest.approx(TRUTH, abs=2)
    assert tuple(known) == MEASURABLE


@pytest.mark.npu
@pytest.mark.parametrize(
    ("name", "status", "text"),
    [
        ("barrier", "note", "more rounds took no longer"),
        ("exp", "note", r"measured \d\d+\.\d+ units in the last place \(simulated 0\."),
        ("div", "note", r"measured \d\d+\.\d+ units in the last place \(simulated 0\."),
        ("shared-block", "FAIL", "lost 1 of 24576"),
        ("nan", "note", "gave another result"),
    ],
)
def test_a_device_that_spoils_one_value_is_found_out(runtime, monkeypatch, name, status, text):
    monkeypatch.setattr(probe_trial, "_DEVICE_ROUNDS", (2, 4))
    with runtime.spoiling():
        finding = finding_of(name)
    assert (finding.status, finding.constants) == (status, {})
    assert re.search(text, finding.text), finding


@pytest.mark.parametrize(
    ("name", "stage", "status"),
    [("nan", ON_DEVICE, "note"), ("nan", "building the probe", "FAIL"), ("barrier", ON_DEVICE, "FAIL")],
)
def test_only_a_nan_may_stop_the_device(name, stage, status):
    finding = verdict(*probes_named([name]), Outcome({"stage": stage}, f"crashed while {stage}", "its last words"))
    assert (finding.status, finding.details) == (status, "its last words")
    assert "crashed" in finding.text


def emit(folder, timing):
    command = [sys.executable, "-m", "gru_codegen", "emit", "--hidden", "256", "--out", folder]
    return subprocess.run(command, env=os.environ | {"GRU_CODEGEN_TIMING": str(timing)}, capture_output=True, text=True)


@pytest.mark.npu
@pytest.mark.usefixtures("runtime")
def test_saved_constants_steer_the_planner(site, tmp_path):
    site.plug_in(SOC, timed({"barrier_ns": 90000}, SOC))
    printed = site.doctor("--self-test", "--probe", "barrier", "--save-timing", "timing.json", status=0)
    assert "GRU_CODEGEN_TIMING" in printed
    assert read_measured(site.folder / "timing.json") == pytest.approx({"barrier_ns": 90000}, abs=2)

    def has_barrier(name, timing):
        assert emit(tmp_path / name, timing).returncode == 0
        return "__schedmode__(1)" in (tmp_path / name / "gru_kernel.asc").read_text()

    save_measured({"barrier_ns": 0}, tmp_path / "free.json")
    assert has_barrier("free", tmp_path / "free.json")
    assert not has_barrier("dear", site.folder / "timing.json")


def test_a_bad_timing_file_is_named_and_the_doctor_still_starts(site, tmp_path, monkeypatch):
    result = emit(tmp_path / "out", tmp_path / "absent.json")
    assert (result.returncode, result.stderr.split(": cannot read")[0]) == (2, "error: GRU_CODEGEN_TIMING")
    site.install("torch", "2.9.0", "__version__ = '2.9.0'")
    monkeypatch.setenv("GRU_CODEGEN_TIMING", str(tmp_path / "absent.json"))
    assert re.search("FAIL +timing .*absent.json", site.doctor(status=1))


@pytest.mark.parametrize("text", ["notes", "[1]", '{"hidden": 8}', '{"barrier_ns": NaN}', '{"barrier_ns": "5"}'])
def test_another_file_is_neither_read_nor_replaced(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ConfigError, match=r"not a timing file|must be a number"):
        save_measured({"barrier_ns": 1}, tmp_path / "file")
    assert (tmp_path / "file").read_text() == text


def test_saving_adds_to_a_file_that_an_editor_saved(tmp_path):
    (tmp_path / "file").write_text('{\r\n"barrier_ns": 7}\r\n', encoding="utf-8-sig")
    save_measured({"cross_core_hop_ns": 1}, tmp_path / "file")
    assert json.loads((tmp_path / "file").read_text()) == {"barrier_ns": 7, "cross_core_hop_ns": 1}
