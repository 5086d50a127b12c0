"""The commands that measure, against doubles of torch_npu and CANN."""

import json
from pathlib import Path

import pytest

from tests.doubles.cann import fake_cann  # noqa: F401
from tests.doubles.ticking import LAUNCH_MS, ticking_npu

pytestmark = pytest.mark.usefixtures("fake_cann")
SMALL = "--hidden 8 --dtype fp32 --seq 2"


@pytest.fixture
def device(monkeypatch):
    with ticking_npu(monkeypatch, "Ascend910B2") as runtime:
        yield runtime


def test_profile_prints_the_model_the_kernel_and_the_stock_operator(cli, device):
    summary = json.loads(cli("profile --json", SMALL).out)
    assert summary["measured_us"] == pytest.approx(1000 * LAUNCH_MS)
    assert 0 < summary["stock_measured_us"] != summary["modelled_us"]
    text = cli("profile", SMALL).out
    for words in "Modelled time ", "Measured on npu:0", "Measured, stock nn.GRU":
        assert words in text


def test_tune_measures(cli, device):
    assert "250.00 us measured" in cli("tune --trials 1 --out tuned.toml", SMALL).out
    assert "measured" in Path("tuned.toml").read_text()


@pytest.mark.parametrize("faulty", [False, True])
def test_verify_judges_what_the_device_wrote(cli, monkeypatch, faulty):
    with ticking_npu(monkeypatch, "Ascend910B2", faulty) as runtime:
        result = cli("verify --target npu --hidden 8 --dtype fp16")
    assert (result.code, runtime.kinds().count("launch")) == (faulty, 1)
