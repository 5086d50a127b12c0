"""The baseline is a correct GRU with the vendor's structure, and no slower than the stock operator was measured."""

import pytest
import torch

from benchmarks import baseline
from benchmarks.baseline import call
from benchmarks.baseline.results import compute
from gru_codegen.config import GRUConfig
from gru_codegen.device.dtypes import TORCH_DTYPES

# Outputs lie in [-1, 1], where one rounding is at most eps / 4. The state is rounded at every step.
TOLERANCE = {"fp32": 2e-6, "fp16": 2**-10, "bf16": 2**-7}
STOCK_US = 2813  # torch.gru in fp16 on an Ascend910B4, from flagos-ai/FlagGems pull 6201


def make_problem(config, steps, batch):
    torch.manual_seed(0)
    dtype, both_ways = TORCH_DTYPES[config.dtype], config.directions == 2
    module = torch.nn.GRU(
        config.input, config.hidden, config.layers, config.bias, config.batch_first, 0.0, both_ways, dtype=dtype
    )
    sizes = (batch, steps) if config.batch_first else (steps, batch)
    x = torch.rand(*sizes, config.input) * 2 - 1
    h0 = torch.rand(config.layers * config.directions, batch, config.hidden) * 2 - 1
    return module.requires_grad_(False), x.to(dtype), h0.to(dtype)


def assert_matches_torch(config, module, x, h0):
    y, hn = compute(config, x, module.all_weights, h0)
    flipped = [int(config.batch_first)] if config.direction == "reverse" else []
    golden_y, golden_hn = module.double()(x.double().flip(flipped), None if h0 is None else h0.double())
    torch.testing.assert_close(y.double(), golden_y.flip(flipped), rtol=0, atol=TOLERANCE[config.dtype])
    torch.testing.assert_close(hn.double(), golden_hn, rtol=0, atol=TOLERANCE[config.dtype])


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(
    ("fields", "steps", "batch", "with_h0"),
    [
        ({"hidden": 1}, 1, 1, False),
        ({"hidden": 128, "soc": "910B4"}, 6, 1, True),
        ({"hidden": 31, "input": 63, "direction": "reverse"}, 5, 6, False),
        ({"hidden": 4, "input": 8, "direction": "bidirectional", "batch_first": True}, 3, 70, True),
        ({"hidden": 24, "input": 6, "layers": 3, "bias": False, "batch_first": True}, 7, 3, False),
        ({"hidden": 127, "input": 40, "layers": 2, "direction": "bidirectional"}, 3, 17, True),
    ],
)
def test_matches_torch(dtype, fields, steps, batch, with_h0):
    config = GRUConfig(dtype=dtype, **fields)
    module, x, h0 = make_problem(config, steps, batch)
    assert_matches_torch(config, module, x, h0 if with_h0 else None)


@pytest.mark.parametrize(
    ("dtype", "width", "cores"), [("fp16", 300, 1), ("fp32", 700, 1), ("bf16", 40, 3), ("fp16", 40, 24)]
)
def test_matches_torch_on_any_number_of_cores(monkeypatch, dtype, width, cores):
    """Few cores have many tiles each. An input of 700 is too deep for a panel of weights to stay in L1."""
    monkeypatch.setattr(call, "best_cores", lambda layer: cores)
    config = GRUConfig(hidden=150, input=width, dtype=dtype, batch_first=True)
    assert_matches_torch(config, *make_problem(config, 2, 251))


def test_huge_inputs_saturate():
    config = GRUConfig(hidden=16, input=1)
    module, x, h0 = make_problem(config, 3, 4)
    assert_matches_torch(config, module, x.sign() * 60000, h0)


def test_carries_nothing_but_the_rounded_state():
    config = GRUConfig(hidden=32, dtype="bf16")
    module, x, h0 = make_problem(config, 8, 4)
    y, _ = compute(config, x, module.all_weights, h0)
    resumed, _ = compute(config, x[4:], module.all_weights, y[3:4])
    assert torch.equal(resumed, y[4:])


@pytest.mark.parametrize(
    ("fields", "with_h0", "expected"),
    [
        ({}, True, 5),
        ({}, False, 4),
        ({"batch_first": True}, True, 7),
        ({"layers": 3}, False, 13),
        ({"direction": "bidirectional"}, True, 12),
        ({"layers": 2, "direction": "bidirectional"}, True, 23),
    ],
)
def test_launches(fields, with_h0, expected):
    config = GRUConfig(hidden=16, **fields)
    assert baseline.launches(config, with_h0) == expected
    assert baseline.model_time(config, 2, 2, with_h0=with_h0).launches == expected


@pytest.mark.parametrize(
    ("constant", "count"),
    [("barrier_ns", 1 + 3 * 10), ("cross_core_hop_ns", 2 + 2 * 10), ("cube_launch_ns", 1), ("vector_launch_ns", 4)],
)
def test_ten_steps_pay_for_each_barrier_hop_and_launch(constant, count):
    config = GRUConfig(hidden=64)
    fast, slow = (baseline.modelled_us(config, 10, 4, constants={constant: ns}) for ns in (1000, 2000))
    assert slow - fast == pytest.approx(count, abs=0.1)


def test_is_no_slower_than_the_stock_operator():
    config = GRUConfig(hidden=128, input=128, dtype="fp16", soc="Ascend910B4")
    assert baseline.modelled_us(config, 512, 1) <= STOCK_US


def test_names_a_bad_argument():
    config = GRUConfig(hidden=8)
    module, x, h0 = make_problem(config, 2, 3)
    with pytest.raises(ValueError, match="h0 must be"):
        compute(config, x, module.all_weights, h0[:, :2])
    with pytest.raises(ValueError, match="weights must be"):
        compute(config.replace(bias=False), x, module.all_weights)
    with pytest.raises(ValueError, match="steps and batch"):
        baseline.modelled_us(config, 0, 1)
