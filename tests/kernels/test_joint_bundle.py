"""A short backward call gathers all tokens in one bundle, which all blocks multiply after the last step."""

from dataclasses import replace

import pytest
import torch

from gru_codegen.plan import make_plan
from gru_codegen.verify import Bench
from gru_codegen.verify.inputs import make_sample
from gru_codegen.verify.judge import run_sample
from gru_codegen.verify.reference import reference
from tests.kernels.variants import COPIED, JOINT, assert_right, prepared, variant, workspace_size

KERNELS = {
    "vector": {"rows": 2, "lengths": True, "attention": True},
    "spread": {"rows": 2, "units": 32, "batch_first": True, "direction": "bi", "dtype": "bf16"},
    "paired": {"rows": 1, "halves": 1, "packed": True, "layers": 2, "wavefront": False, "dropout": True},
    "split": {"rows": 1, "halves": 2, "units": 32, "dtype": "fp32", "reset_after": False},
}


def kernel_of(schedule):
    return variant(schedule=schedule, **JOINT, **KERNELS[schedule])


@pytest.mark.parametrize("schedule", KERNELS)
def test_with_teams_that_have_no_rows_and_with_several_rounds(schedule):
    kernel = kernel_of(schedule)
    few, many = (make_plan(kernel, batch).sharing for batch in (1, 29))
    assert few.is_joint(5, 1)
    assert few.launched_teams(5, 1) > few.fastest(5, 1).teams
    assert many.is_joint(3, 29)
    assert many.fastest(3, 29).rounds > 1
    for steps, batch in ((1, 1), (5, 1), (3, 29)):
        assert_right(kernel, steps, batch, seed=steps)


def test_the_longest_call_that_has_one_and_the_next():
    kernel = variant(schedule="paired", **JOINT)
    steps = make_plan(kernel, 64).sharing.most_joint_tokens // 64
    assert 0 < steps < 100
    assert_right(kernel, steps, 64)
    assert_right(kernel, steps + 1, 64)
    sizes = [workspace_size(kernel, each, 64) for each in (*range(1, 2 * steps), 10**5, 10**6)]
    assert sizes == sorted(sizes)
    assert sizes[-2] == sizes[-1]


def test_its_workspace_holds_no_dw():
    kernel = variant(hidden=1024, backward=True)
    assert workspace_size(kernel, 1, 1) < 2 * 3 * 1024**2 * 4 / 16


def test_a_gradient_that_the_cube_cores_round_overflows_to_infinity():
    """A loss scaler looks for that."""
    kernel = kernel_of("vector")
    assert any(each.is_final for each in make_plan(kernel, 29).joint.short_layers[0].products)
    sample = make_sample(kernel, 3, 29)
    deaf = sample.parameters | {"weight_ih[0]": torch.zeros_like(sample.parameters["weight_ih[0]"])}
    sample = replace(sample, x=sample.x.sign() * 2**15, parameters=deaf)
    exact = reference(sample)
    found, wanted = (each["grad_weight_ih[0]"] for each in (run_sample(sample, exact, Bench()), exact))
    assert (wanted.abs() > 70000).any()
    assert found[wanted.abs() > 70000].isinf().all()
    assert found[wanted.abs() < 60000].isfinite().all()


def test_results_repeat_in_any_order_of_the_cores():
    run = prepared(make_sample(kernel_of("paired"), 3, 29))
    assert all(map(torch.equal, run(seed=1)[0], run(seed=2)[0]))


@pytest.mark.parametrize("keys", [{"dtype": "fp32"}, {"layers": 2, "wavefront": False, "direction": "bi"}])
def test_a_call_of_enough_steps_copies_what_l1_does_not_keep_of_w_hh(keys):
    kernel = variant(**COPIED, **keys)
    assert make_plan(kernel, 3).cube.product.copied
    assert workspace_size(kernel, 1, 3) < workspace_size(kernel, 5, 3) - 500 * 500
    for steps in (1, 5):
        assert_right(kernel, steps, 3)
