"""What a call asks of the runtime, which only the stand-in can show."""

import pytest
import torch

from gru_codegen import GRU
from tests.ops.models import (
    HIDDEN,
    INPUT,
    assert_accurate,
    assert_identical,
    exact_outputs,
    plain,
    refused,
    state_for,
)

pytestmark = pytest.mark.npu


@pytest.fixture
def module(device):
    return plain().requires_grad_(False).to(device)


@pytest.fixture
def x(device):
    return torch.randn(4, 3, INPUT).to(device)


def names(calls):
    return [call.name for call in calls]


def test_a_call_is_one_launch_and_gives_the_simulators_result(runtime, module, x):
    with runtime.recorded() as calls:
        outputs = module(x)
    assert names(calls) == ["kernel"]
    assert_identical([each.cpu() for each in outputs], list(module.cpu()(x.cpu())))


def test_a_launch_stays_behind_the_operators_in_the_host_queue(runtime, module, x):
    """https://github.com/huawei-csl/megagdn-pto/pull/17"""
    module(x.transpose(0, 1))
    with runtime.stalled():
        for _ in range(50):
            x += 1 / 128
        outputs = module(x.transpose(0, 1))
    assert_accurate(outputs, exact_outputs(module, x.transpose(0, 1)))


def test_streaming_neither_drains_the_queue_nor_waits_for_the_device(runtime, module, x):
    """https://github.com/LMCache/LMCache-Ascend/issues/219"""
    step = x[:1]
    _, state = module(step, module(step)[1])
    with runtime.recorded() as calls, runtime.stalled():
        for _ in range(20):
            _, state = module(step.neg_(), state)
    assert names(calls)[1::2] == ["kernel"] * 20
    assert "wait" not in names(calls)


def test_each_launch_gets_the_stream_of_its_call(runtime, module, x):
    """https://github.com/tile-ai/tilelang-mlir-ascend/pull/180"""
    default, side = torch.npu.current_stream(), torch.npu.Stream()
    with runtime.recorded() as calls:
        for stream in (default, side, side, default):
            with torch.npu.stream(stream):
                module(x)
    assert [call.stream for call in calls] == [each.npu_stream for each in (default, side, side, default)]


def test_a_state_on_another_device_is_refused_before_any_launch(runtime, module, x):
    """https://github.com/flagos-ai/Torch-FL/issues/326"""
    module, x, h0 = module.to("npu:1"), x.to("npu:1"), state_for(module, 3)
    elsewhere = {"npu:0": h0.to("npu:0"), "cpu": h0}
    h0 = h0.to("npu:1")
    with runtime.recorded() as calls:
        module(x, h0)
        for place, wrong in elsewhere.items():
            with refused(ValueError, f"hx must be on npu:1, like input, got {place}"):
                module(x, wrong)
    assert [(call.name, call.stream) for call in calls] == [("kernel", torch.npu.current_stream(1).npu_stream)]


def test_a_launch_has_no_more_blocks_than_the_cores_that_are_free_now(runtime, device, child):
    """The cache is warm from 24 cores when a chip with 20 comes. https://github.com/hw-native-sys/pypto/pull/1145"""
    module, x = GRU(2, 3).requires_grad_(False).to(device), torch.randn(8, 1536, 2).to(device)
    with runtime.recorded() as calls:
        module(x)
    assert 24 >= calls[0].blocks > 20
    text = """
        from gru_codegen import GRU
        from tests.ops.models import assert_accurate, exact_outputs
        from tests.standin import Runtime

        module, x = GRU(2, 3).requires_grad_(False).npu(), torch.randn(8, 1536, 2).npu()
        for limit in (None, 8):
            if limit:
                torch.npu.set_device_limit(0, cube_num=limit, vector_num=2 * limit)
            with Runtime().recorded() as calls:
                outputs = module(x)
            assert_accurate(outputs, exact_outputs(module, x))
            print(calls[0].blocks)
    """
    on_20, on_8 = map(int, child(text, "Ascend910B3"))
    assert 20 >= on_20 > 8 >= on_8


def test_training_with_per_token_inputs_is_one_launch_each_way(runtime, device):
    def step(module, x, h0, grad_y, **keywords):
        leaves = [x.requires_grad_(), h0.requires_grad_(), keywords["attention"].requires_grad_()]
        y, hn = module(x, h0, **keywords)
        return [y, hn, *torch.autograd.grad(y, [*leaves, *module.parameters()], grad_y)]

    module = plain()
    given = {"x": torch.randn(4, 3, INPUT), "h0": state_for(module, 3), "grad_y": torch.randn(4, 3, HIDDEN)}
    given |= {"lengths": torch.tensor([3, 0, 4]), "reset": torch.rand(4, 3) < 0.3, "attention": torch.rand(4, 3)}
    there = {name: each.to(device) for name, each in given.items()}
    expected = step(module, **given)
    module.to(device)
    with runtime.recorded() as calls:
        results = step(module, **there)
    assert names(calls) == ["kernel", "kernel"]
    assert_identical([each.cpu() for each in results], expected)


def test_lengths_are_clamped_unread_and_may_also_come_from_the_cpu(runtime, module, x):
    lengths, wild = torch.tensor([4, 0, 2]), torch.tensor([2**40, -7, 2]).to(x.device)
    with runtime.recorded() as calls:
        outputs = [module(x, lengths=wild), module(x, lengths=lengths)]
    assert names(calls) == ["kernel", "copy", "kernel"]
    with refused(ValueError, "lengths must be on npu:0, like input, or on the CPU, got npu:1"):
        module(x, lengths=lengths.to("npu:1"))
    expected = module.cpu()(x.cpu(), lengths=lengths)
    assert_identical([tuple(each.cpu() for each in pair) for pair in outputs], [expected] * 2)
