"""Dropout on an NPU, whose masks are not the CPU's."""

import pytest
import torch

from gru_codegen import GRU
from tests.ops.models import DEEP, assert_accurate, assert_identical, deep, exact_outputs, trained_once

pytestmark = pytest.mark.npu


def test_the_mask_follows_the_seed(device):
    module, x = deep(dropout=0.5).to(device), torch.randn(3, 5, DEEP)
    first = trained_once(module, x, seed=1)
    assert_identical(trained_once(module, x, seed=1), first)
    assert not torch.equal(trained_once(module, x, seed=2)[0][0], first[0][0])
    module.dropout = 1.0  # the one mask that the CPU's generator also gives
    assert_accurate(module(x.to(device)), exact_outputs(module, x))


@torch.no_grad()
@pytest.mark.parametrize("probability", [0.001, 0.3])
def test_the_share_that_is_dropped_is_right_in_bf16_too(device, probability):
    """bf16 has no number between 0.996 and 1. The upper layer here gives 0 exactly where its input was dropped."""
    module = GRU(1, 64, 2, bias=False, dropout=probability, dtype=torch.bfloat16)
    for weight in module.parameters():
        weight.zero_()
    module.weight_ih_l0[128:] = 1
    module.weight_ih_l1[128:] = torch.eye(64)
    y, _ = module.to(device)(torch.ones(1, 1024, 1, dtype=torch.bfloat16).to(device))
    expected = probability * y.numel()
    assert abs(int((y.cpu() == 0).sum()) - expected) < 4 * expected**0.5


def test_a_captured_training_step_draws_a_new_mask_at_each_replay(device):
    def step():
        y, _ = module(x)
        return y, *torch.autograd.grad(y, [x, *module.parameters()], y)

    module, x = deep(dropout=0.5).to(device), torch.randn(3, 5, DEEP).to(device).requires_grad_()
    graph, side = torch.npu.NPUGraph(), torch.npu.Stream()
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        torch.manual_seed(1)
        eager = [[each.cpu() for each in step()] for _ in range(3)]
    with torch.npu.graph(graph, stream=side):
        captured = step()
    torch.manual_seed(1)
    replayed = []
    for _ in range(3):
        graph.replay()
        replayed.append([each.cpu() for each in captured])
    assert len({tuple(results[0].flatten().tolist()) for results in replayed}) == 3
    assert_identical(replayed, eager)
