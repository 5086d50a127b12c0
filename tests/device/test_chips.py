"""Which chip a launch is planned for, and how many of its cores it may use."""

import pytest
import torch

from gru_codegen import LaunchError
from gru_codegen.chip.socs import SOCS
from gru_codegen.device import npu
from tests.standin.control import OPERATOR_US

pytestmark = [pytest.mark.npu, pytest.mark.usefixtures("runtime")]


@pytest.fixture
def side():
    stream = torch.npu.Stream()
    yield stream
    torch.npu.reset_stream_limit(stream)


@pytest.mark.parametrize(("cube", "vector", "cores"), [(8, 48, 8), (24, 11, 5), (24, 48, 24)])
def test_the_limit_is_that_of_the_current_stream(device, side, cube, vector, cores):
    torch.npu.set_stream_limit(side, cube_num=cube, vector_num=vector)
    with torch.npu.stream(side):
        assert npu.chip(device) == (SOCS["Ascend910B2"], cores)
    assert npu.chip(device)[1] == 24


def test_a_limit_that_leaves_no_whole_block_is_named(device, side):
    torch.npu.set_stream_limit(side, cube_num=24, vector_num=1)
    with torch.npu.stream(side), pytest.raises(LaunchError, match="24 cube and 1 vector cores"):
        npu.chip(device)


@pytest.mark.parametrize(
    ("name", "planned_as", "cores"),
    [("Ascend910B2X", "Ascend910B1", 24), ("Ascend910_9399", "Ascend910_9381", 24), ("Ascend910B3", "Ascend910B3", 20)],
)
def test_a_newer_chip_is_served_from_the_cores_that_it_reports(device, monkeypatch, name, planned_as, cores):
    monkeypatch.setattr(npu, "chip_name", lambda _: name)
    assert npu.chip(device) == (SOCS[planned_as], cores)


@pytest.mark.parametrize("name", ["Ascend910B", "Ascend910_9599", "Ascend310P3", "Ascend950PR_9599"])
def test_other_chips_are_refused_by_name(device, monkeypatch, name):
    monkeypatch.setattr(npu, "chip_name", lambda _: name)
    with pytest.raises(LaunchError, match=f"npu:0 is an unsupported chip, '{name}'"):
        npu.chip(device)


def test_a_call_on_an_unsupported_chip_leaves_the_current_device(child):
    text = """
        from gru_codegen import GRU, LaunchError

        torch.npu.set_device(0)
        try:
            GRU(2, 3).to("npu:1")(torch.zeros(1, 1, 2).to("npu:1"))
        except LaunchError as error:
            print(torch.npu.current_device(), error)
    """
    assert child(text, "Ascend310P3", cores=8)[-1].startswith("0 npu:1 is an unsupported chip, 'Ascend310P3'")


def test_elapsed_time_is_per_call_and_leaves_out_the_first(device):
    x, operators = torch.zeros(1).to(device), iter([900, 1, 3])

    def call():
        for _ in range(next(operators)):
            x.neg_()

    assert npu.elapsed_us(call, 2) == pytest.approx(2 * OPERATOR_US)
    with pytest.raises(ValueError, match="at least 1, not 0"):
        npu.elapsed_us(call, 0)
