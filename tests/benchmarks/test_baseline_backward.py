"""The backward baseline gives a GRU's gradients, with the vendor's structure."""

import pytest
import torch

from benchmarks.baseline import backward
from benchmarks.baseline.backward import call
from benchmarks.baseline.backward.results import compute
from gru_codegen.config import GRUConfig
from tests.benchmarks.test_baseline import make_problem

LIMITS = {"fp32": 1e-5, "fp16": 2e-3, "bf16": 1.6e-2}  # of the relative error, as for our own kernels


def assert_matches_autograd(config, steps, batch):
    module, x, h0 = make_problem(config, steps, batch)
    dy = torch.randn(*x.shape[:2], config.directions * config.hidden).to(x.dtype)
    dhn = torch.randn_like(h0)
    found = compute(config, x, module.all_weights, h0, dy, dhn)

    flipped = [int(config.batch_first)] if config.direction == "reverse" else []
    module, x, h0 = (each.double().requires_grad_() for each in (module, x, h0))
    y, hn = module(x.flip(flipped), h0)
    golden = torch.autograd.grad((y.flip(flipped), hn), (x, h0, *module.parameters()), (dy.double(), dhn.double()))
    for ours, theirs in zip(found, golden, strict=True):
        assert (ours - theirs).norm() <= LIMITS[config.dtype] * theirs.norm()


@pytest.mark.parametrize("dtype", LIMITS)
@pytest.mark.parametrize(
    ("fields", "steps", "batch", "cores"),
    [
        ({"hidden": 3, "input": 2}, 1, 1, 1),
        ({"hidden": 31, "input": 63, "direction": "reverse"}, 5, 6, 24),
        ({"hidden": 24, "input": 6, "layers": 3, "bias": False, "batch_first": True}, 4, 3, 2),
        ({"hidden": 40, "input": 9, "layers": 2, "direction": "bidirectional"}, 3, 17, 3),
        ({"hidden": 100, "input": 270, "batch_first": True}, 2, 141, 1),  # many tiles and slabs on one core
    ],
)
def test_matches_autograd(monkeypatch, dtype, fields, steps, batch, cores):
    monkeypatch.setattr(call, "best_cores", lambda layer: cores)
    assert_matches_autograd(GRUConfig(dtype=dtype, **fields), steps, batch)


@pytest.mark.parametrize(
    ("constant", "count"),
    [("barrier_ns", 3 * 10 + 6), ("cross_core_hop_ns", 2 * (10 + 3)), ("cube_launch_ns", 1), ("vector_launch_ns", 5)],
)
def test_ten_steps_pay_for_each_barrier_hop_and_launch(constant, count):
    config = GRUConfig(hidden=64)
    fast, slow = (backward.modelled_us(config, 10, 4, constants={constant: ns}) for ns in (1000, 2000))
    assert slow - fast == pytest.approx(count, abs=0.1)
