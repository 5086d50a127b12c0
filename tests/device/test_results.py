"""What the kernels compute on a device, by the rules that they meet on the simulator."""

import pytest
import torch

from gru_codegen import GRU, GRUConfig
from gru_codegen.config import variant_of
from gru_codegen.plan import SCHEDULES
from gru_codegen.spec.variant import Features
from gru_codegen.verify import Bench, verify_case, verify_variant
from gru_codegen.verify.cann_bench import cases
from tests.ops.models import (
    assert_identical,
    assert_trains_like_stock,
    deep,
    exact_outputs,
    packed,
    plain,
    state_for,
    trained_once,
)

pytestmark = pytest.mark.npu


@pytest.mark.parametrize("case", cases())
def test_cann_bench(device, case):
    assert [verdict for verdict in verify_case(case, bench=Bench(device)) if not verdict.passed] == []


@pytest.mark.parametrize("is_packed", [False, True], ids=["fixed", "packed"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("schedule", "hidden"), [("vector", 20), ("spread", 200), ("paired", 100), ("split", 300)])
def test_outputs_and_gradients_are_accurate_and_repeat_bit_for_bit(device, schedule, hidden, dtype, is_packed, rounds):
    config = GRUConfig(hidden=hidden, input=37, layers=2, direction="bidirectional", tiling={"schedule": schedule})
    module = GRU(37, hidden, 2, bidirectional=True, dtype=dtype, config=config).to(device)
    x = packed([3, 9, 1, 9, 4], 37, dtype) if is_packed else torch.randn(9, 5, 37, dtype=dtype)
    assert_trains_like_stock(module, x, state_for(module, 5))
    first = trained_once(module, x)
    for _ in rounds(20):  # a missing flag shows as a result that varies
        assert_identical(trained_once(module, x), first)


@pytest.mark.parametrize("backward", [False, True], ids=["forward", "backward"])
@pytest.mark.parametrize("dtype", ["fp32", "fp16", "bf16"])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_per_token_inputs(device, schedule, dtype, backward):
    config = GRUConfig(hidden=40, input=37, layers=2, dtype=dtype, tiling={"schedule": schedule})
    variant = variant_of(config, Features(lengths=True, reset=True, attention=True, backward=backward))
    assert [verdict for verdict in verify_variant(variant, 9, 5, bench=Bench(device)) if not verdict.passed] == []


@torch.no_grad()
def test_a_long_fp32_sequence(device):
    module, x = GRU(128, 128).to(device), torch.randn(512, 1, 128)
    y, _ = module(x.to(device))
    assert (y.cpu() - exact_outputs(module, x)[0]).abs().max() < 1e-5


@torch.no_grad()
def test_streaming_with_an_fp32_state(device):
    module = plain(dtype=torch.bfloat16, state_dtype=torch.float32).to(device)
    x, state = torch.randn(50, 3, module.input_size, dtype=torch.bfloat16).to(device), None
    for step in x.split(1):
        _, state = module(step, state)
    assert_identical(state, module(x)[1])


@torch.no_grad()
def test_huge_values_saturate_and_a_nan_stays_in_its_row(device):
    module, x = deep().to(device), 1e3 * torch.randn(5, 4, 12)
    clean = module(x.to(device))[0].cpu()
    assert clean.abs().max() <= 1
    x[2, 0, 0] = torch.nan
    y, others = module(x.to(device))[0].cpu(), [0, 1, 3, 4]
    assert y[2].isnan().all()
    assert_identical(y[others], clean[others])


def test_autocast(device):
    module, x = plain().to(device), torch.randn(4, 3, 6).to(device)
    with torch.autocast(device.type, torch.bfloat16):
        outputs = module(x)
    assert_identical(outputs, module.bfloat16()(x.bfloat16()))
