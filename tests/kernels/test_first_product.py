"""With a large batch, the cube core computes the first product of the `vector` schedule."""

from dataclasses import replace

import pytest
import torch

from gru_codegen.plan import make_plan
from gru_codegen.verify.inputs import make_sample
from gru_codegen.verify.judge import Bench, verify_sample
from tests.kernels.variants import assert_passed, assert_right, prepared, variant

BATCH = 129  # the last job has a lone row


def outputs(sample):
    return prepared(sample)()[0][:2]


@pytest.mark.parametrize(
    "keys",
    [
        {"hidden": 64},
        {"hidden": 50, "input": 5, "dtype": "bf16", "batch_first": True, "tape": True, "reset": True, "rows": 4},
        {"hidden": 44, "input": 2000, "cores": 3, "rows": 4},  # L1 keeps only a part of W_ih
        {"hidden": 60, "layers": 2, "wavefront": True, "cores": 6, "rows": 4},  # some teams have no rows at the end
    ],
)
def test_one_step_and_several_with_and_without_h0(keys):
    kernel = variant(schedule="vector", **keys)
    assert make_plan(kernel, BATCH).has.first_product
    for steps in (1, 3):
        assert_right(kernel, steps, BATCH)
        assert_passed(verify_sample(replace(make_sample(kernel, steps, BATCH), h0=None), Bench()))


def test_only_a_jobs_first_segment_starts_from_h0():
    kernel = variant(schedule="vector", hidden=60, layers=2, wavefront=False, cores=8, rows=6)
    plan = make_plan(kernel, BATCH)
    assert plan.has.first_product
    assert_right(kernel, plan.ring_rows // plan.team.job_rows + 1, BATCH)


def test_the_first_step_has_the_same_bits_whatever_follows_and_with_zeros_for_no_h0():
    sample, sharing = make_sample(variant(hidden=64), 8, BATCH), make_plan(variant(hidden=64), BATCH).sharing
    assert sharing.fastest(1, BATCH).teams < sharing.fastest(8, BATCH).teams
    first = replace(sample, x=sample.x[:1], lengths=torch.ones_like(sample.lengths))
    assert torch.equal(outputs(first)[0], outputs(sample)[0][:1])
    absent, zeros = replace(first, h0=None), replace(first, h0=torch.zeros_like(first.h0))
    assert all(map(torch.equal, outputs(absent), outputs(zeros)))


@pytest.mark.parametrize("keys", [{"dtype": "fp32"}, {"fp32_state": True}, {"packed": True}, {"lengths": True}])
def test_where_its_other_order_of_sums_could_show_the_vector_cores_keep_it(keys):
    assert not make_plan(variant(schedule="vector", hidden=64, **keys), BATCH).has.first_product


@pytest.mark.parametrize("batch", [65, 96, 128, 190])
def test_batches_below_a_few_rows_for_each_core_get_the_schedule_with_the_shortest_steps(batch):
    team = make_plan(variant(hidden=64), batch).team
    assert (team.schedule, team.first_product) == ("vector", True)
