"""A launch in torch_npu's host queue: nothing waits for it, and its failure is not lost."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn.utils.rnn import PackedSequence

from gru_codegen import GRUCell
from tests.ops.models import INPUT, assert_accurate, assert_identical, exact_outputs, packed, plain

pytestmark = pytest.mark.npu

CALL = """
    from tests.ops.models import INPUT, plain
    from tests.standin import Runtime

    module, x = plain().requires_grad_(False).npu(), torch.zeros(4, 3, INPUT).npu()

    def attempt(action):
        try:
            action()
        except RuntimeError as error:
            print(type(error).__name__, " ".join(str(error).split()))
"""
REFUSAL = "CANN's runtime refused to launch gru_fp32_h10_i6 with CANN error"


def packed_on(device, lengths):
    x = packed(lengths, INPUT, enforce_sorted=True)
    return PackedSequence(x.data.to(device), x.batch_sizes)


def test_packed_training_at_new_lengths_neither_drains_the_queue_nor_waits(runtime, device):
    def step(module, x):
        y, hn = module(x)
        return [y.data, *torch.autograd.grad(hn, list(module.parameters()), hn)]

    module, x = plain(), packed_on(device, [5, 5, 2])
    expected = step(module, x.cpu())
    step(module.to(device), packed_on(device, [4, 2, 1]))
    with runtime.recorded() as calls, runtime.stalled():
        results = step(module, x)
        x.batch_sizes.zero_()  # its copy is still in the queue
    names = [call.name for call in calls]
    assert (names.count("kernel"), names.count("wait")) == (2, 0)
    assert_identical([each.cpu() for each in results], expected)


@torch.no_grad()
def test_a_cell_is_one_launch_and_nothing_else(runtime, device):
    cell, x = plain(GRUCell), torch.randn(3, INPUT)
    expected = cell(x, cell(x))
    cell, x = cell.to(device), x.to(device)
    cell(x, cell(x))
    with runtime.recorded() as calls, runtime.stalled():
        state = cell(x, cell(x))
    assert [call.name for call in calls] == ["kernel", "kernel"]
    assert_identical(state.cpu(), expected)


@torch.no_grad()
def test_a_captured_packed_call_keeps_its_own_batch_sizes(device):
    module, x, other = plain().to(device), packed_on(device, [4, 2, 1]), packed_on(device, [4, 4, 4])
    expected, graph = module(x), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        outputs = module(x)
    for _ in range(3):
        module(other)
        torch.npu.synchronize()  # which frees pinned memory for the next call
    graph.replay()
    assert_identical((outputs[0].data, outputs[1]), (expected[0].data, expected[1]))


def test_a_warm_call_may_be_the_first_thing_that_a_thread_does(device):
    module, x = plain().requires_grad_(False).to(device), torch.randn(4, 3, INPUT).to(device)
    module(x)
    with ThreadPoolExecutor(1) as pool:
        assert_accurate(pool.submit(module, x).result(), exact_outputs(module, x))


def test_launch_blocking_waits_after_our_launch_and_raises_at_our_call(child):
    text = f"""{CALL}
    with Runtime().recorded() as calls:
        module(x)
    print(*(call.name for call in calls))
    with Runtime().refusing():
        attempt(lambda: module(x))
    print(module(x)[0].cpu().isfinite().all().item())
    """
    *_, order, refusal, next_call = child(text, variables={"ASCEND_LAUNCH_BLOCKING": "1"})
    assert order == "kernel wait"
    assert refusal.startswith(f"LaunchError {REFUSAL}")
    assert next_call == "True"


def test_a_launch_that_is_refused_in_the_queue_fails_the_next_wait_and_our_next_call_says_why(child):
    text = f"""{CALL}
    module(x)
    with Runtime().refusing():
        with Runtime().stalled():
            x.neg_()
            module(x)
        attempt(torch.npu.synchronize)
        attempt(lambda: module(x))
    """
    *_, waiting, calling = child(text)
    assert waiting.startswith("RuntimeError")
    assert "gru_fp32_h10_i6" in waiting
    assert calling.startswith(f"LaunchError an earlier launch has stopped torch_npu's queue: {REFUSAL}")
