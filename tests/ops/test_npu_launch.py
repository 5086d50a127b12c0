"""The NPU path against recording doubles of torch_npu and CANN, with the faults that other launchers have had."""

import pytest
import torch

from gru_codegen import GRU, LaunchError, gru
from gru_codegen.device import npu
from tests.doubles.npu import FRACTAL_NZ, Device
from tests.ops.models import (
    HIDDEN,
    INPUT,
    assert_accurate,
    assert_gradients,
    assert_identical,
    exact_outputs,
    lists_of,
    packed,
    plain,
    state_for,
    stock_twin,
    trained_once,
    with_data,
)

pytestmark = pytest.mark.usefixtures("fake_cann")


@pytest.fixture
def case(fake_npu):
    """A module on npu:0 that needs no gradient, its input, and the simulator's result."""
    module, x = plain().requires_grad_(False), torch.randn(4, 3, INPUT)
    expected = module(x)
    return fake_npu.module(module), fake_npu.tensor(x), expected


def on_cpu(fake_npu, tensors):
    return tuple(map(fake_npu.cpu, tensors))


@pytest.mark.parametrize("watched", [False, True], ids=["direct", "through the dispatcher"])
def test_a_call_is_one_launch_in_the_safe_order(fake_npu, case, watched):
    module, x, expected = case
    if watched:
        outputs = module(x)
    else:
        with fake_npu.unwatched():
            outputs = module(x)
    assert fake_npu.kinds() == ["set_device", "empty", "empty", "empty", "drain", "launch", "set_device"]
    assert_identical(on_cpu(fake_npu, outputs), expected)


def test_a_launch_that_the_runtime_refuses_is_an_error_and_the_next_works(fake_npu, case, monkeypatch):
    module, x, expected = case
    with monkeypatch.context() as patch:
        patch.setenv("FAKE_CANN_REFUSE", "1")
        with pytest.raises(LaunchError, match=r"refused to launch \w+ with CANN error 107002: EE1001: the context"):
            module(x)
    assert_identical(on_cpu(fake_npu, module(x)), expected)


def test_a_launch_does_not_overtake_queued_operators(fake_npu, case):
    """https://github.com/huawei-csl/megagdn-pto/pull/17"""
    module, x = case[0], fake_npu.tensor(torch.zeros(3, 4, INPUT))
    for _ in range(3):
        for _ in range(50):
            x += 1 / 128
        y, _ = gru(x.transpose(0, 1), *lists_of(module))
        kinds = fake_npu.kinds()
        assert kinds[-7:] == ["op", "empty", "empty", "empty", "drain", "launch", "set_device"]  # the op is the copy
        assert "synchronize" not in kinds
    with fake_npu.unwatched():
        assert_accurate([y], exact_outputs(module, x.transpose(0, 1))[:1])


def test_each_launch_gets_the_stream_of_its_call_and_memory_stays_flat(fake_npu, case):
    """https://github.com/tile-ai/tilelang-mlir-ascend/pull/180"""
    (module, x, expected), default, side = case, fake_npu.streams[0], fake_npu.new_stream()
    module(x)
    with fake_npu.on_stream(side):
        for _ in range(100):
            module(x)
    outputs, launches = module(x), fake_npu.details("launch")
    assert [launch.stream for launch in launches] == [default.handle, *[side.handle] * 100, default.handle]
    assert len({len(launch.storages) for launch in launches}) == 1
    assert_identical(on_cpu(fake_npu, outputs), expected)


def test_temporaries_live_until_the_launch_and_no_longer(fake_npu, case):
    """https://github.com/vllm-project/vllm-ascend/issues/13761"""
    module, x, expected = case
    strided = fake_npu.tensor(x.transpose(0, 1).contiguous()).transpose(0, 1)
    for _ in range(3):
        fake_npu.events.clear()
        outputs = module(strided)
        (launch,), (y, hn, workspace) = fake_npu.details("launch"), fake_npu.details("empty")
        assert [y(), hn(), workspace()] == [*(each.untyped_storage() for each in outputs), None]
        assert any(alive is workspace for alive in launch.storages)
        assert_identical(on_cpu(fake_npu, outputs), expected)
        del outputs
        assert sum(storage() is None for storage in launch.storages) == 4  # and the copy of x
        npu.empty((1 << 18,), torch.float32, Device(0)).fill_(torch.nan)


def test_the_device_is_that_of_the_tensors_and_not_the_current_one(fake_npu, case):
    """https://github.com/flagos-ai/Torch-FL/issues/326"""
    module, x, expected = case
    module(x)
    module, x = fake_npu.module(module, 1), fake_npu.tensor(x, 1)
    fake_npu.events.clear()
    outputs = module(x)
    assert {event.device for event in fake_npu.events[:-1]} == {1}
    assert fake_npu.details("launch")[0].stream == fake_npu.streams[1].handle
    assert (fake_npu.current_device, npu.device_of(outputs[0])) == (0, Device(1))
    assert_identical(on_cpu(fake_npu, outputs), expected)

    module(x, fake_npu.tensor(state_for(module, 3), 1))
    for h0, place in [(fake_npu.tensor(state_for(module, 3), 0), "npu:0"), (state_for(module, 3), "cpu")]:
        fake_npu.events.clear()
        with pytest.raises(ValueError, match=f"hx must be on npu:1, like input, got {place}"):
            module(x, h0)
        assert fake_npu.events == []


def test_a_launch_has_no_more_blocks_than_the_cores_that_are_free_now(fake_npu):
    """https://github.com/hw-native-sys/pypto/pull/1145"""
    module, x = GRU(2, 3).requires_grad_(False), torch.randn(2, 256, 2)
    exact, module, x = exact_outputs(module, x), fake_npu.module(module), fake_npu.tensor(x)
    for soc, limit in [("Ascend910B2", {}), ("Ascend910B3", {}), ("Ascend910B3", {"cube_core_num": 8})]:
        fake_npu.soc, fake_npu.limits[0] = soc, limit
        assert_accurate(on_cpu(fake_npu, module(x)), exact)
    on_24, on_20, on_8 = (launch.blocks for launch in fake_npu.details("launch"))
    assert 24 >= on_24 > 20 >= on_20 > 8 >= on_8


def test_an_unsupported_chip_is_refused_and_the_device_restored(fake_npu, case):
    module, x = fake_npu.module(case[0], 1), fake_npu.tensor(case[1], 1)
    fake_npu.soc = "Ascend310P3"
    with pytest.raises(LaunchError, match="npu:1 is an unsupported chip, 'Ascend310P3'"):
        module(x)
    assert (fake_npu.current_device, fake_npu.details("launch")) == (0, [])


def test_a_weight_in_a_private_format_is_converted_first(fake_npu, case):
    module, x, expected = case
    weight_ih, (weight_hh,), *biases = lists_of(module)
    outputs = gru(x, weight_ih, fake_npu.tensor(weight_hh, 0, FRACTAL_NZ), *biases)
    assert_identical(on_cpu(fake_npu, outputs), expected)


def test_packed_training_with_dropout_is_two_launches(fake_npu):
    module, x = plain(num_layers=2, dropout=0.5), packed([4, 2, 1], INPUT, enforce_sorted=True)
    exact, exact_gradients = trained_once(stock_twin(module), x)
    module, x = fake_npu.module(module, 1), with_data(x, fake_npu.tensor(x.data, 1).requires_grad_())
    weights = torch.Generator().manual_seed(0)
    torch.manual_seed(1)
    y, hn = module(x)
    given = [fake_npu.tensor(torch.randint(-16, 17, each.shape, generator=weights) / 16, 1) for each in (y.data, hn)]
    gradients = torch.autograd.grad([y.data, hn], [x.data, *module.parameters()], given)

    assert {npu.device_of(each) for each in gradients} == {Device(1)}
    assert y.data.shape == (7, HIDDEN)
    assert_accurate(on_cpu(fake_npu, (y.data, hn)), exact)
    assert_gradients(dict(zip(exact_gradients, on_cpu(fake_npu, gradients), strict=True)), exact_gradients)
    kinds = fake_npu.kinds()
    assert [kinds[index - 1] for index, kind in enumerate(kinds) if kind == "launch"] == ["drain", "drain"]
