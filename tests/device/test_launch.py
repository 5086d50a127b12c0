"""The launch beside torch_npu's queue, streams and allocator. test_calls.py links to the reports behind these.

Leave ASCEND_LAUNCH_BLOCKING unset: it turns off the queue whose faults they look for.
"""

import pytest
import torch

from gru_codegen import GRU, GRUConfig
from tests.ops.models import assert_accurate, assert_identical, exact_outputs, state_for

pytestmark = pytest.mark.npu
_FRACTAL_NZ = 29


@pytest.fixture
def module(device):
    """On the schedule that needs most of a launch: a workspace, and all its cores at once."""
    config = GRUConfig(hidden=256, tiling={"schedule": "split"})
    return GRU(256, 256, dtype=torch.float16, config=config).requires_grad_(False).to(device)


@pytest.fixture
def x(device):
    return torch.randn(4, 4, 256, dtype=torch.float16).to(device)


def test_a_launch_does_not_overtake_queued_operators(module, x, rounds):
    def outputs(wait):
        given, results = x.clone(), []
        for index in rounds(200):
            for _ in range(50):
                given += (-1) ** index / 64
            wait()
            results.append(module(given.transpose(0, 1)))
            wait()
        return results

    assert_identical(outputs(lambda: None), outputs(torch.npu.synchronize))


def test_calls_on_a_side_stream_are_ordered_there_and_memory_stays_flat(module, x, rounds):
    expected, side, used = module(x), torch.npu.Stream(), set()
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        for _ in rounds(1000):
            outputs = module(x.clone())
            used.add(torch.npu.memory_allocated())
        assert_identical(outputs, expected)
    assert len(used) == 1


def test_a_workspace_may_be_reused_as_soon_as_the_call_returns(module, x, rounds):
    torch.npu.reset_peak_memory_stats()
    expected, results = module(x), []
    workspace_bytes = torch.npu.max_memory_allocated() - torch.npu.memory_allocated()
    for _ in rounds(200):
        results.append(module(x))
        x.new_empty(workspace_bytes // x.itemsize).fill_(torch.nan)
    assert_identical(results, [expected] * len(results))


def test_the_device_is_that_of_the_tensors_and_not_the_current_one(module, x):
    if torch.npu.device_count() < 2:
        pytest.skip("needs two NPUs")
    module, x = module.to("npu:1"), x.to("npu:1")
    with torch.npu.device(0):
        outputs = module(x)
        assert torch.npu.current_device() == 0
    assert_accurate(outputs, exact_outputs(module, x), torch.float16)
    with pytest.raises(ValueError, match="hx must be on npu:1, like input, got npu:0"):
        module(x, state_for(module, 4).to("npu:0"))


def test_a_stream_with_few_cores(module, x):
    side = torch.npu.Stream()
    side.wait_stream(torch.npu.current_stream())
    torch.npu.set_stream_limit(side, cube_num=2, vector_num=4)
    try:
        with torch.npu.stream(side):
            assert_accurate(module(x), exact_outputs(module, x), torch.float16)
    finally:
        torch.npu.reset_stream_limit(side)


def test_a_weight_in_a_private_format(module, x):
    import torch_npu

    torch.npu.config.allow_internal_format = True
    try:
        weight = torch_npu.npu_format_cast(module.weight_hh_l0.data, _FRACTAL_NZ)
        assert torch_npu.get_npu_format(weight) == _FRACTAL_NZ
        assert_identical(torch.func.functional_call(module, {"weight_hh_l0": weight}, x), module(x))
    finally:
        torch.npu.config.allow_internal_format = False


def test_graph_capture_after_a_warm_call(module, x):
    expected, graph = module(-x), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        outputs = module(x)
    x.neg_()
    graph.replay()
    assert_identical(outputs, expected)
