"""Run these with `pytest -m npu` on an Ascend A2 or A3, or with `make test-npu` on the stand-in for CANN."""

import subprocess
import sys
import textwrap

import pytest

from tests.standin import Runtime, environment


@pytest.fixture
def rounds():
    """A race on a device needs many tries to show. The stand-in takes the unfriendly order at once, and is slow."""
    return lambda on_a_device: range(3 if Runtime.present() else on_a_device)


@pytest.fixture
def child(runtime):
    """Runs Python text on a stand-in of its own, and gives the lines that it printed."""

    def run(text, *chip, variables=None, **options):
        command = [sys.executable, "-c", "import torch\n" + textwrap.dedent(text)]
        result = subprocess.run(
            command, env=environment(*chip, **options) | (variables or {}), capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return run
