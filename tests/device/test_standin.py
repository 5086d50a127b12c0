"""The stand-in's own promises: what goes wrong on a device goes wrong on it."""

import pytest
import torch

from tests.device.planted import launched
from tests.ops.models import INPUT, assert_accurate, exact_outputs, plain

pytestmark = [pytest.mark.npu, pytest.mark.usefixtures("runtime")]


@pytest.fixture
def module(device):
    return plain().requires_grad_(False).to(device)


@pytest.fixture
def x(device):
    return torch.randn(4, 1, INPUT).to(device)


def test_the_planted_launcher_is_right_without_its_faults(module, x):
    assert_accurate(launched(module, x + 1), exact_outputs(module, x + 1))


def test_a_launch_that_overtakes_its_input_reads_the_old_values(runtime, module, x):
    before = x.cpu()
    launched(module, x)
    with runtime.stalled():
        outputs = launched(module, x.add_(1), "overtakes")
    assert_accurate(outputs, exact_outputs(module, before))
    with pytest.raises(AssertionError):
        assert_accurate(outputs, exact_outputs(module, x))


def test_a_workspace_that_is_freed_before_the_launch_faults_and_ours_does_not(child):
    """Without its cache, torch_npu really frees what is dropped.

    https://github.com/vllm-project/vllm-ascend/issues/13761
    """
    text = """
        from tests.device.planted import launched
        from tests.ops.models import assert_accurate, assert_trains_like_stock, exact_outputs, plain

        module, x = plain().npu(), torch.randn(6, 1, 4).npu().transpose(0, 2)
        assert_trains_like_stock(module, x)
        x = x.contiguous()
        assert_accurate(launched(module, x), exact_outputs(module, x))
        try:
            outputs = launched(module, x, "frees early")
            torch.npu.synchronize()
        except RuntimeError as error:
            print(error)
    """
    printed = " ".join(child(text, variables={"PYTORCH_NO_NPU_MEMORY_CACHING": "1"}))
    assert "is not live memory" in printed or "shares its memory" in printed


def test_memory_of_another_device_faults(module, x):
    elsewhere = plain().to("npu:1")
    launched(elsewhere, x)
    with pytest.raises(RuntimeError, match="is not live memory of device 0"):
        torch.npu.synchronize()


@pytest.mark.parametrize("waits", [False, True])
def test_a_stream_sees_the_work_of_another_only_after_waiting_for_it(device, waits):
    values, side = torch.zeros(4).to(device), torch.npu.Stream()
    values += 1
    if waits:
        side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        assert values.cpu().tolist() == [waits] * 4


def test_a_drain_of_the_host_queue_is_noticed(runtime, x):
    with pytest.raises(AssertionError, match="waited for torch_npu's queue"), runtime.stalled(patience_s=0.05):
        x.neg_()
        _ = torch.npu.current_stream().npu_stream


def test_captured_work_is_done_at_each_replay_and_not_before(device):
    count, graph = torch.zeros(1).to(device), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        count += 1
    assert count.item() == 0
    graph.replay()
    graph.replay()
    assert count.item() == 2
