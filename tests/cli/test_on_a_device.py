"""The commands that measure, on the stand-in for CANN."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.standin.control import LAUNCH_US

pytestmark = [pytest.mark.npu, pytest.mark.usefixtures("runtime")]
SMALL = "--hidden 8 --dtype fp32 --seq 2"


def test_profile_prints_the_model_the_kernel_and_the_stock_operator(cli):
    summary = json.loads(cli("profile --json", SMALL).out)
    assert summary["measured_us"] == pytest.approx(LAUNCH_US)
    assert 0 < summary["stock_measured_us"] != summary["modelled_us"]
    text = cli("profile", SMALL).out
    for words in "Modelled time ", "Measured on npu:0", "Measured, stock nn.GRU":
        assert words in text


def test_tune_measures(cli):
    assert "250.00 us measured" in cli("tune --trials 1 --out tuned.toml", SMALL).out
    assert "measured" in Path("tuned.toml").read_text()


@pytest.mark.parametrize("faulty", [False, True])
def test_verify_judges_what_the_device_wrote(cli, runtime, faulty):
    with runtime.recorded() as calls, runtime.spoiling() if faulty else nullcontext():
        result = cli("verify --target npu --hidden 8 --dtype fp16")
    assert (result.code, [call.name for call in calls].count("kernel")) == (faulty, 1)
