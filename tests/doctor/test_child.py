"""However a child process ends, the parent learns how, and nothing of the child lives on."""

import fcntl

import pytest

from gru_codegen.doctor.child import run_child

PATIENT_S = 600
CHILD = """
import os, signal, sys

def main(tell, action):
    tell(stage="working", found="中文")
    print("said before the end")
    exec(action)
"""
LEAVE_AN_ORPHAN = """
import fcntl, subprocess
held = open({lock!r}, "w")
fcntl.flock(held, fcntl.LOCK_EX)
subprocess.Popen("sleep 60; echo survived", shell=True, stdout=held)
"""


@pytest.fixture
def run(site):
    site.install("patient", "1", CHILD)
    return lambda action, limit_s=PATIENT_S: run_child("patient", {"action": action}, limit_s)


@pytest.mark.parametrize(
    ("action", "failure"),
    [
        ("pass", None),
        ("raise OSError('first\\nsecond')", "failed while working: OSError: first"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "crashed (Killed) while working"),
        ("os._exit(3)", "exited with status 3 while working"),
        ("sys.exit(0)", "exited while working"),
    ],
)
def test_facts_and_output_outlive_the_child(run, action, failure):
    outcome = run(action)
    assert outcome.failure == failure
    assert outcome.facts["found"] == "中文"
    assert "said before the end" in outcome.output


def test_a_child_that_hangs_is_stopped(run):
    assert run("signal.pause()", 0.5).failure.startswith("was stopped after 0.5 s while")


def test_what_the_child_started_is_stopped_too(run, tmp_path):
    lock = tmp_path / "lock"
    assert run(LEAVE_AN_ORPHAN.format(lock=str(lock))).failure is None
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # free once the orphan is gone
        assert file.read() == ""
