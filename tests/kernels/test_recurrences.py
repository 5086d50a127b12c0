"""The other GRUs on every schedule, against a plain loop in fp64. Gradients come from the kernel's own tape."""

from dataclasses import replace
from itertools import combinations, product

import pytest
import torch

from gru_codegen.plan import SCHEDULES, make_plan
from gru_codegen.verify import Bench
from gru_codegen.verify.accuracy import judge_gradient
from gru_codegen.verify.inputs import Ranges, make_sample
from gru_codegen.verify.judge import run_sample, verify_sample
from gru_codegen.verify.reference import reference
from tests.kernels.variants import assert_passed, assert_right, assert_trains, trained, variant

# The limits are low, so that many arguments lie on each side of them.
BEFORE, RELU, LINEAR = {"reset_after": False}, {"activation": "relu"}, {"activation": "linear"}
HARD = {"recurrent_activation": "hard_sigmoid", "hard_sigmoid_slope": 0.7}
CLIP, OLD = {"clip": 0.5}, {"attention": True, "attention_scales": "old"}
STACKED, MASKS = {"layers": 2, "dropout": True}, {"lengths": True, "reset": True}
GROUPS = {"halves": 2, "groups": 2, "rows": 1, "cores": 2}
CASES = [
    ("vector", "fp16", BEFORE | CLIP | OLD | MASKS | STACKED),
    ("vector", "fp32", RELU | HARD | CLIP | {"packed": True, "direction": "bi"}),
    ("vector", "bf16", BEFORE | LINEAR | {"packed": True, "bias": False, "direction": "reverse"}),
    ("spread", "bf16", BEFORE | RELU | OLD | STACKED | {"wavefront": True}),
    ("spread", "fp32", LINEAR | HARD | OLD | MASKS),
    ("paired", "fp16", BEFORE | LINEAR | HARD | CLIP | GROUPS | MASKS | {"attention": True}),
    ("paired", "bf16", CLIP | {"batch_first": True, "fp32_state": True}),
    ("split", "fp32", BEFORE | HARD | STACKED | {"wavefront": True, "packed": True}),
    ("split", "fp16", BEFORE | RELU | GROUPS | {"direction": "bi", "layers": 2, "units": 32}),
]


def test_the_cases_have_each_pair_of_fields_and_both_kinds_of_step_on_each_schedule():
    for one, other in combinations((BEFORE, RELU, LINEAR, HARD, CLIP, OLD), 2):
        if one.keys() != other.keys():
            assert any((one | other).items() <= keys.items() for *_, keys in CASES), (one, other)
    assert {schedule for schedule, _, keys in CASES if "reset_after" in keys} == set(SCHEDULES)


@pytest.mark.parametrize(("schedule", "dtype", "keys"), CASES)
def test_both_passes(schedule, dtype, keys):
    keys = {"hidden": 40, "input": 9, "schedule": schedule, "dtype": dtype} | keys
    for steps in (1, 21):
        assert_right(variant(**keys, tape=True), steps, batch=7)
        assert_trains(make_sample(variant(**keys, backward=True), steps, 7))


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_two_phases_from_no_state_in_several_rounds_and_layers(schedule):
    kernel = variant(hidden=33, schedule=schedule, cores=2, rows=1, layers=2, **BEFORE)
    for steps, h0 in product((1, 40), (None, 1.0)):
        assert_passed(verify_sample(make_sample(kernel, steps, 11, 0, Ranges(1.0, 0.2, 0.2, h0)), Bench()))


@pytest.mark.parametrize("backward", [False, True])
def test_two_phases_with_a_part_of_the_weights_kept_in_l1(backward):
    kernel = variant(hidden=1400, input=8, schedule="split", units=80, backward=backward, **BEFORE)
    product = make_plan(kernel, 2).product
    assert 0 < product.tile.kept < product.depth
    assert_right(kernel, steps=3, batch=2)


def with_a_state_near(size, **keys):
    """No sum cancels, so each output has a relative error of its own. The cube takes the state as two terms."""
    kernel = variant(hidden=20, layers=2, schedule="paired", **RELU, **keys)
    sample = make_sample(kernel, 8, 3, 0, Ranges(size, 0.04, 1, size))
    for name, values in sample.parameters.items():
        values.abs_()[:40] /= size if name.startswith("weight") else 1  # r and z do not saturate
    return replace(sample, x=sample.x.abs(), h0=sample.h0.abs(), grad_y=sample.grad_y / 64, grad_hn=sample.grad_hn / 64)


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_a_state_far_beyond_one(dtype):
    sample = with_a_state_near(6e4, dtype=dtype, tape=True)
    assert reference(sample)["y"].max() > 2**15
    assert_passed(verify_sample(sample, Bench()))
    assert_trains(with_a_state_near(300, dtype=dtype, backward=True))  # dW grows with its square


@pytest.mark.parametrize("keys", [{}, BEFORE | HARD])
def test_a_large_state_that_is_all_but_forgotten_leaves_no_rounding_error(keys):
    sample = make_sample(variant(hidden=20, dtype="fp32", **RELU, **keys), 1, 50, 0, Ranges(1, 1e-9, 8, 1e4))
    sample.parameters["bias_ih[0]"][20:] = -20  # z is below 1e-5, and n is 0
    assert_passed(verify_sample(sample, Bench()))


@pytest.mark.parametrize("schedule", ["vector", "spread"])
def test_padding_stays_finite_when_nothing_bounds_it(schedule):
    """Instructions also cover the units and rows past the last. These schedules multiply those units by zeros."""
    assert_right(variant(hidden=17, schedule=schedule, tape=True, **BEFORE, **LINEAR), steps=400, batch=1)


def test_a_row_that_overflows_spoils_no_other():
    kernel = variant(hidden=20, schedule="paired", **BEFORE, **LINEAR)
    sample = make_sample(kernel, 6, 3)
    exact = reference(sample)
    expected = run_sample(sample, exact, Bench())["hn"]
    sample.x[2, 1] = torch.inf
    found = run_sample(sample, exact, Bench())["hn"]
    assert torch.equal(found[:, ::2], expected[:, ::2])
    assert not found[:, 1].isfinite().any()


@pytest.mark.parametrize("dtype", ["fp32", "fp16"])
def test_a_flat_gate_has_no_gradient_at_all_and_leaves_the_others_theirs(dtype):
    """A closed r is a zero, and its sign on the tape says whether n has a slope."""
    kernel = variant(hidden=20, dtype=dtype, backward=True, **HARD, clip=2.0)
    for gate, bias in product(range(3), (-8, 8)):
        sample = make_sample(kernel, 6, 3)
        sample.parameters["bias_ih[0]"][gate * 20 : (gate + 1) * 20] = bias
        found, exact = trained(sample)
        for name in ("grad_weight_ih[0]", "grad_weight_hh[0]"):
            assert not found[name].view(3, -1)[gate].any()
        assert_passed([judge_gradient(name, each, exact[name], dtype) for name, each in found.items()])


@pytest.mark.parametrize("keys", [{"clip": 3e38}, HARD | {"hard_sigmoid_slope": 2e-38}])
def test_numbers_at_the_ends_of_fp32(keys):
    assert_right(variant(hidden=8, dtype="fp32", tape=True, **keys), steps=3, batch=2)
