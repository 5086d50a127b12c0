"""Dropout between layers. The mask is drawn as nn.GRU draws it on the CPU, so one seed gives both the same one."""

import pytest
import torch

from gru_codegen import gru
from tests.ops.models import (
    DEEP,
    INPUT,
    assert_accurate,
    assert_identical,
    assert_trains_like_stock,
    deep,
    exact_outputs,
    lists_of,
    packed,
    plain,
    state_for,
    trained_once,
)


@pytest.mark.parametrize("probability", [0.1, 0.5, 0.9, 1])
def test_mask_scaling_and_gradient_are_those_of_the_stock_gru(probability):
    module = deep(dropout=probability)
    assert_trains_like_stock(module, torch.randn(3, 5, DEEP), state_for(module, 3))


def test_each_boundary_of_a_packed_16_bit_stack_has_a_mask_of_its_own():
    module = plain(num_layers=3, dropout=0.3, dtype=torch.float16)
    assert_trains_like_stock(module, packed([2, 5, 3], INPUT, torch.float16))


def test_the_mask_follows_the_seed_and_changes_from_call_to_call():
    module, x = deep(dropout=0.5), torch.randn(3, 5, DEEP)
    first = trained_once(module, x, seed=1)
    assert not torch.equal(module(x)[0], first[0][0])
    assert not torch.equal(trained_once(module, x, seed=2)[0][0], first[0][0])
    assert_identical(trained_once(module, x, seed=1), first)


def test_dropping_everything_cuts_the_output_off_from_the_input():
    module, x = deep(dropout=1.0), torch.randn(3, 5, DEEP, requires_grad=True)
    y, _ = module(x)
    assert_identical(y, module(2 * x)[0])
    assert_identical(torch.autograd.grad(y.sum(), x)[0], torch.zeros_like(x))


def test_gru_drops_only_when_told_that_it_is_training():
    module, x = deep(dropout=0.5), torch.randn(3, 5, DEEP)
    options = {"numLayers": 2, "batchFirst": True, "bidirectional": True, "dropout": 0.5}
    generator = torch.get_rng_state()
    assert_accurate(gru(x, *lists_of(module), **options), exact_outputs(module.eval(), x))
    assert torch.equal(torch.get_rng_state(), generator)
    dropped = gru(x, *lists_of(module), **options, training=True)
    torch.set_rng_state(generator)
    assert_accurate(dropped, exact_outputs(module.train(), x))


def test_nothing_is_dropped_after_the_last_layer():
    module, x = plain(), torch.randn(4, 3, INPUT)
    assert_identical(gru(x, *lists_of(module), dropout=1.0, training=True), module(x))
