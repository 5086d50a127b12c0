"""What has failed users of the stock GRU on Ascend, each as its public thread describes it."""

import torch

from gru_codegen import GRU
from gru_codegen.runtime import kernel
from tests.ops.models import (
    assert_accurate,
    assert_gradients,
    assert_trains_like_stock,
    deep,
    exact_outputs,
    packed,
    state_for,
    stock_twin,
)


@torch.no_grad()
def test_a_large_bf16_draft_head_decodes_step_by_step_with_one_build():
    """https://github.com/sgl-project/sglang/pull/40136"""
    module = GRU(2560, 1024, bias=False, batch_first=True, dtype=torch.bfloat16)
    twin, x = stock_twin(module), torch.randn(4, 2, 2560, dtype=torch.bfloat16)
    y, state = module(x)
    assert_accurate((y, state), exact_outputs(module, x), torch.bfloat16)
    builds = kernel.load_class.cache_info().misses
    for x in torch.randn(14, 4, 1, 2560, dtype=torch.bfloat16):
        exact = twin(x.double(), state.double())
        y, state = module(x, state)
        assert_accurate((y, state), exact, torch.bfloat16)
    assert y.dtype == state.dtype == torch.bfloat16
    assert kernel.load_class.cache_info().misses == builds


def test_bf16_trains_with_no_detour_through_fp16():
    """https://github.com/sgl-project/SpecForge/pull/584"""
    module, other = (GRU(64, 32, bias=False, dtype=torch.bfloat16) for _ in range(2))
    x = torch.randn(8, 16, 64, dtype=torch.bfloat16)
    assert_trains_like_stock(module, x)

    substitutes, twin = dict(other.named_parameters()), stock_twin(other)
    torch.func.functional_call(module, substitutes, x)[0].sum().backward()
    twin(x.double())[0].sum().backward()
    exact = {name: parameter.grad for name, parameter in twin.named_parameters()}
    assert_gradients({name: parameter.grad for name, parameter in substitutes.items()}, exact, torch.bfloat16)
    assert [parameter.grad.dtype for parameter in substitutes.values()] == [torch.bfloat16] * 2
    assert [parameter.grad for parameter in module.parameters()] == [None, None]


def test_sequence_lengths_are_obeyed():
    """https://github.com/PaddlePaddle/PaddleCustomDevice/pull/481"""
    module, lengths = deep(), [3, 7, 1, 5]
    x, h0 = packed(lengths, 12), state_for(module, 4)
    assert_trains_like_stock(module, x, h0)

    y, hn = module(x, h0)
    rows = zip(*map(torch.nn.utils.rnn.unpack_sequence, (x, y)), strict=True)
    for row, (row_x, row_y) in enumerate(rows):
        assert len(row_y) == lengths[row]
        assert_accurate((row_y, hn[:, row]), exact_outputs(module, row_x, h0[:, row]))
