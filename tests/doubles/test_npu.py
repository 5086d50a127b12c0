"""gru_codegen.device.npu against the double, and the double's own promises."""

import sys

import pytest
import torch

from gru_codegen.chip.socs import SOCS
from gru_codegen.device import npu
from gru_codegen.errors import LaunchError
from tests.doubles.npu import FRACTAL_NZ, NCHW, ND, Device

VALUES = torch.arange(24.0).reshape(4, 6)


def test_cpu_tensors_need_no_torch_npu(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_npu", None)
    assert not npu.available()
    assert not npu.owns(VALUES)
    made = npu.empty((2, 3), torch.bfloat16, npu.device_of(VALUES))
    assert (made.shape, made.dtype, made.device) == ((2, 3), torch.bfloat16, VALUES.device)
    with pytest.raises(LaunchError, match=r"cannot import torch_npu.*the one for your CANN"):
        npu.chip(Device(0))


def test_views_results_and_gradients_stay_on_their_device(fake_npu):
    x = fake_npu.tensor(VALUES, 1).requires_grad_()
    (x * 2).sum().backward()
    for tensor in (x, x.t()[1:], x + x, x.grad, npu.empty((3,), torch.uint8, npu.device_of(x))):
        assert npu.owns(tensor)
        assert str(npu.device_of(tensor)) == "npu:1"
    assert npu.available()
    assert not npu.owns(fake_npu.cpu(x))
    with pytest.raises(RuntimeError, match="npu:0 and npu:1"):
        x + fake_npu.tensor(VALUES, 0)


def test_operators_inside_a_custom_operator_are_logged(fake_npu):
    @torch.library.custom_op("double_test::packed", mutates_args=())
    def packed(x: torch.Tensor) -> torch.Tensor:
        result = npu.plain(x)
        npu.stream(npu.device_of(result))
        return result

    assert npu.owns(packed(fake_npu.tensor(VALUES).t()))
    assert fake_npu.kinds() == ["op", "drain"]


def test_the_guard_restores_the_device_even_after_an_error(fake_npu):
    with pytest.raises(KeyError), npu.guard(Device(1)):
        assert fake_npu.current_device == 1
        raise KeyError
    assert fake_npu.current_device == 0


@pytest.mark.parametrize(
    ("soc", "device_limit", "stream_limit", "cores"),
    [
        ("Ascend910B2", {}, {}, 24),
        ("Ascend910B4-1", {}, {}, 20),
        ("Ascend910B2", {"cube_core_num": 8}, {}, 8),
        ("Ascend910B2", {"vector_core_num": 11}, {}, 5),
        ("Ascend910B2", {"cube_core_num": 8}, {"cube_core_num": 4}, 4),
        ("Ascend910B2", {"cube_core_num": 8}, {"cube_core_num": 12}, 8),
        ("Ascend910_9382", {}, {"vector_core_num": 6}, 3),
        ("Ascend910B3", {"cube_core_num": 24, "vector_core_num": 48}, {}, 20),
    ],
)
def test_the_chip_has_only_the_cores_that_every_limit_leaves(fake_npu, soc, device_limit, stream_limit, cores):
    fake_npu.soc = soc
    fake_npu.limits[1] = device_limit
    fake_npu.streams[1].limit = stream_limit
    assert npu.chip(Device(1)) == (SOCS[soc], cores)
    assert npu.chip(Device(0)) == (SOCS[soc], SOCS[soc].cube_cores)
    assert "drain" not in fake_npu.kinds()


@pytest.mark.parametrize(
    ("name", "reported", "planned_as", "cores"),
    [
        ("Ascend910B5", 16, "Ascend910B3", 16),
        ("Ascend910B2X", 24, "Ascend910B1", 24),
        ("Ascend910_9399", 25, "Ascend910_9392", 24),
        ("Ascend910_9363", None, "Ascend910_9363", 20),
    ],
)
def test_a_newer_chip_is_served_from_the_cores_that_it_reports(fake_npu, name, reported, planned_as, cores):
    fake_npu.soc, fake_npu.unlisted_cores = name, reported
    assert npu.chip(Device(0)) == (SOCS[planned_as], cores)


def test_a_limit_follows_the_current_stream(fake_npu):
    side = fake_npu.new_stream()
    side.limit = {"vector_core_num": 1}
    assert npu.chip(Device(0))[1] == 24
    with fake_npu.on_stream(side), pytest.raises(LaunchError, match="24 cube and 1 vector cores"):
        npu.chip(Device(0))


@pytest.mark.parametrize("name", ["Ascend910B", "Ascend910_9599", "Ascend310P3", "Ascend950PR_9599"])
def test_other_chips_are_refused_by_name(fake_npu, name):
    fake_npu.soc = name
    with pytest.raises(LaunchError, match=f"npu:0 is an unsupported chip, '{name}'"):
        npu.chip(Device(0))


@pytest.mark.parametrize("storage_format", [ND, NCHW])
def test_a_plain_tensor_is_not_copied(fake_npu, storage_format):
    tensor = fake_npu.tensor(VALUES, 0, storage_format)
    assert npu.plain(tensor) is tensor
    assert fake_npu.events == []


@pytest.mark.parametrize("storage_format", [ND, FRACTAL_NZ])
@pytest.mark.parametrize("view", [lambda t: t, lambda t: t.t(), lambda t: t[1:], lambda t: t[:, ::2]])
def test_plain_gives_row_major_memory(fake_npu, storage_format, view):
    tensor = view(fake_npu.tensor(VALUES, 1, storage_format))
    assert torch.equal(fake_npu.cpu(tensor), view(VALUES)) == (storage_format == ND)
    result = npu.plain(tensor)
    assert result.is_contiguous()
    assert npu.device_of(result) == Device(1)
    assert torch.equal(fake_npu.cpu(result), view(VALUES))


def test_every_read_of_the_stream_drains_the_queue_of_the_current_one(fake_npu):
    default, side = fake_npu.streams[1], fake_npu.new_stream(1)
    handles = [npu.stream(Device(1))]
    with fake_npu.on_stream(side):
        handles += [npu.stream(Device(1)), npu.stream(Device(1))]
    assert handles == [default.handle, side.handle, side.handle]
    assert fake_npu.details("drain") == [default, side, side]


def test_a_failed_drain_is_not_taken_for_the_null_stream(fake_npu):
    fake_npu.streams[0].handle = 0
    with pytest.raises(LaunchError, match="could not submit"):
        npu.stream(Device(0))


def test_elapsed_time_is_per_call_and_leaves_out_the_first(fake_npu):
    durations_ms = iter([900.0, 0.25, 0.75])

    def call():
        fake_npu.clock_ms += next(durations_ms)

    assert npu.elapsed_us(call, 2) == 500
    with pytest.raises(ValueError, match="at least 1, not 0"):
        npu.elapsed_us(call, 0)
