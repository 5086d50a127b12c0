"""Each rule refuses what it should."""

import pytest
import torch

from gru_codegen.verify import accuracy

EXACT = torch.linspace(0.5, 0.9, 800, dtype=torch.float64)
ULP = 2.0**-11  # of fp16, between 0.5 and 1


def off_by(error, count):
    actual = EXACT.half().double()
    actual[:count] += error
    return actual.half()


@pytest.mark.parametrize(
    ("error", "count", "passed"),
    [(0, 0, True), (ULP, 50, True), (ULP, 400, False), (9 * ULP, 1, True), (11 * ULP, 1, False), (torch.nan, 1, False)],
)
def test_exact_rule_bounds_the_largest_error_and_the_sum(error, count, passed):
    assert accuracy.judge_exact("y", off_by(error, count), EXACT, "fp16").passed is passed


def test_outputs_next_to_zero_are_held_to_the_floor_but_count_in_plain_mere():
    exact = torch.full((8,), 1e-4, dtype=torch.float64)
    verdict = accuracy.judge_exact("y", (exact + 2e-6).half(), exact, "fp16")
    assert verdict.passed
    assert not accuracy.with_plain_mere(verdict, "fp16").passed


@pytest.mark.parametrize(("error", "passed"), [(7 * ULP, True), (9 * ULP, False)])
def test_fast_rule_allows_twice_the_error_of_pytorch(error, passed):
    assert accuracy.judge_fast("y", off_by(error, 800), EXACT, off_by(4 * ULP, 800), "fp16").passed is passed


@pytest.mark.parametrize(("scale", "passed"), [(1.001, True), (1.003, False)])
def test_gradient_rule_bounds_the_relative_norm(scale, passed):
    assert accuracy.judge_gradient("grad_x", EXACT * scale, EXACT, "fp16").passed is passed


def test_a_gradient_that_should_be_zero_must_be():
    zeros = torch.zeros(4, dtype=torch.float64)
    assert accuracy.judge_gradient("grad_x", zeros, zeros, "fp32").passed
    assert not accuracy.judge_gradient("grad_x", zeros + 1e-30, zeros, "fp32").passed
