"""Streaming, extreme values, and the promise that all arithmetic is the kernel's."""

import pytest
import torch
from torch import nn

from gru_codegen import GRUConfig, gru
from tests.ops.models import (
    DEEP,
    HIDDEN,
    INPUT,
    Operators,
    assert_accurate,
    assert_identical,
    assert_trains_like_stock,
    deep,
    exact_outputs,
    lists_of,
    packed,
    plain,
    state_for,
)


def streamed(module, x, state=None):
    steps = []
    for step in x.split(1):
        y, state = module(step, state)
        steps.append(y)
    return torch.cat(steps), state


@pytest.mark.parametrize(("dtype", "layers"), [(torch.float16, 2), (torch.bfloat16, 1)])
@torch.no_grad()
def test_with_an_fp32_state_many_calls_of_one_step_equal_one_call(dtype, layers):
    module, x = plain(num_layers=layers, dtype=dtype, state_dtype=torch.float32), torch.randn(12, 3, INPUT, dtype=dtype)
    y, hn = streamed(module, x)
    assert (y.dtype, hn.dtype) == (dtype, torch.float32)
    assert_identical((y, hn), module(x))
    assert_accurate((y, hn), exact_outputs(module, x), dtype)


@torch.no_grad()
def test_a_long_memory_survives_streaming_only_in_an_fp32_state():
    module, x = plain(dtype=torch.bfloat16), torch.randn(40, 1, INPUT, dtype=torch.bfloat16)
    module.bias_hh_l0[HIDDEN : 2 * HIDDEN] = 7  # each step now moves h by less than bf16 resolves
    h0 = torch.full((1, 1, HIDDEN), 0.75)
    exact = exact_outputs(module, x, h0)[1]
    assert (streamed(module, x, h0.bfloat16())[1] - exact).abs().max() > 1e-2
    module.state_dtype = torch.float32
    assert (streamed(module, x, h0)[1] - exact).abs().max() < 1e-5


def test_an_fp32_state_has_an_fp32_gradient():
    module = plain(dtype=torch.bfloat16, state_dtype=torch.float32)
    assert_trains_like_stock(module, torch.randn(4, 3, INPUT, dtype=torch.bfloat16), state_for(module, 3))


@pytest.mark.parametrize(("dtype", "scale"), [(torch.float32, 1e3), (torch.float32, 1e30), (torch.bfloat16, 1e30)])
def test_huge_pre_activations_saturate(dtype, scale):
    module, x = plain(dtype=dtype), (scale * torch.randn(4, 3, INPUT)).to(dtype).requires_grad_()
    h0 = state_for(module, 3)
    y, hn = module(x, h0)
    assert_accurate((y, hn), exact_outputs(module, x, h0), dtype)
    assert all(each.isfinite().all() for each in torch.autograd.grad(y.sum(), [x, *module.parameters()]))


@pytest.mark.parametrize("schedule", ["vector", "paired", "split"])
@pytest.mark.parametrize("poisoned", ["x", "h0"])
@torch.no_grad()
def test_a_nan_stays_in_its_batch_row(schedule, poisoned):
    config = GRUConfig(hidden=HIDDEN, input=INPUT, layers=2, tiling={"schedule": schedule, "cores": 1})
    module = plain(num_layers=2, dtype=torch.float16, config=config)  # on one core, so that rows share its buffers
    given = {"x": torch.randn(4, 7, INPUT, dtype=torch.float16), "h0": state_for(module, 7)}
    clean = module(*given.values())
    given[poisoned][0, 2, 1] = torch.nan
    for output, expected in zip(module(*given.values()), clean, strict=True):
        others = torch.arange(7) != 2
        assert output[-1, 2].isnan().all()
        assert_identical(output[:, others], expected[:, others])


def test_a_nan_stays_out_of_the_input_gradients_of_other_rows():
    module, x = deep(), torch.randn(5, 4, DEEP)
    x[2, 1, 0] = torch.nan
    (gradient,) = torch.autograd.grad(module(x.requires_grad_())[0].sum(), x)
    assert gradient.isnan().flatten(1).any(dim=1).tolist() == [False, False, True, False, False]


def operators_of(module, x):
    """Of one forward and one backward pass."""
    with torch.no_grad():
        y, hn = module(x)
    given = [torch.ones_like(y.data), torch.ones_like(hn)]
    with Operators() as seen:
        y, hn = module(x)
        torch.autograd.grad([y if isinstance(y, torch.Tensor) else y.data, hn], list(module.parameters()), given)
    bookkeeping = ("aten.empty", "aten.detach", "aten.resolve_conj", "aten.resolve_neg")  # the last two are tolist()'s
    return [name for name in seen.names if name not in bookkeeping]


def test_pytorch_does_no_arithmetic_in_a_call():
    ours, x = ["gru_codegen.gru", "gru_codegen.gru_backward"], torch.randn(3, 4, DEEP)
    assert operators_of(deep(), x) == ours
    assert operators_of(deep(), packed([4, 2, 1], DEEP, enforce_sorted=True)) == ours
    assert any(name.startswith("aten.sigmoid") for name in operators_of(deep(nn.GRU), x))


def test_gru_takes_the_keywords_of_cann_bench():
    module, x = deep(), torch.randn(3, 4, DEEP)
    h0, lists = (
        state_for(module, 3),
        zip(["weight_ih", "weight_hh", "bias_ih", "bias_hh"], lists_of(module), strict=True),
    )
    sizes = {"inputSize": DEEP, "hiddenSize": DEEP, "numLayers": 2}
    outputs = gru(x=x, **dict(lists), h0=h0, **sizes, bias=True, batchFirst=True, dropout=0.0, bidirectional=True)
    assert_accurate(outputs, exact_outputs(module, x, h0))
