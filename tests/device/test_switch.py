"""enable() on the real torch_npu, which has GRU kernels of its own."""

import pytest
import torch
from torch import nn

from gru_codegen import enable
from tests.ops.models import (
    DEEP,
    INPUT,
    assert_accurate,
    assert_gradients,
    deep,
    exact_outputs,
    plain,
    state_for,
    stock_twin,
    trained_once,
)

pytestmark = pytest.mark.npu


def test_a_stock_module_trains_on_the_kernel(device):
    module, x = deep(nn.GRU).to(device), torch.randn(3, 4, DEEP)
    h0 = state_for(module, 3)
    with enable() as switch:
        outputs, gradients = trained_once(module, x, h0)
        exact, exact_gradients = trained_once(stock_twin(module), x, h0)  # the CPU is not taken
    assert_accurate(outputs, exact)
    assert_gradients(gradients, exact_gradients)
    assert (switch.calls, switch.passed) == ({"gru_fp32_h12_i12_l2_bidirectional_batch_first_tape": 1}, {})


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_module_and_a_cell_are_one_launch_each_and_wait_for_nothing(device, runtime, mode):
    module, cell, x = plain(nn.GRU).to(device), plain(nn.GRUCell).to(device), torch.randn(1, 3, INPUT).to(device)
    h0 = state_for(module, 3).to(device)
    cell.load_state_dict({name.removesuffix("_l0"): each for name, each in module.state_dict().items()})
    with enable() as switch, mode():
        module(x, h0), cell(x[0], h0[0])
        torch.npu.synchronize()
        with runtime.recorded() as calls:
            hn, state = module(x, h0)[1], cell(x[0], h0[0])
    assert [call.name for call in calls if call.name != "wait"] == ["kernel", "kernel"]
    assert_accurate([hn, state[None]], [exact_outputs(module, x, h0)[1]] * 2)
    assert switch.calls == {"gru_fp32_h10_i6": 4}


@torch.no_grad()
def test_autocast_takes_modules_and_cells(device):
    module, cell, x = plain(nn.GRU).to(device), plain(nn.GRUCell).to(device), torch.randn(1, 3, INPUT).to(device)
    with enable() as switch, torch.autocast("npu", torch.bfloat16):
        assert module(x)[0].dtype == cell(x[0]).dtype == torch.bfloat16
    assert switch.calls == {"gru_bf16_h10_i6": 2}


def test_a_call_past_the_limits_goes_to_torch_npu_and_counts_once(device):
    module, x = nn.GRU(2, 2, 17).to(device), torch.randn(2, 1, 2).to(device)
    with enable() as switch, pytest.warns(UserWarning, match="a size past our limits"):
        assert module(x)[1].shape == (17, 1, 2)
    assert (switch.calls, list(switch.passed.values())) == ({}, [1])


def test_torch_npus_own_kernels_come_back(device):
    before = torch._C._dispatch_dump("aten::gru.input")
    with enable():
        assert torch._C._dispatch_dump("aten::gru.input") != before
    assert torch._C._dispatch_dump("aten::gru.input") == before
    assert "torch_npu" in before
