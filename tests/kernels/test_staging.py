"""Input rows that the vector cores gather for the cube cores."""

import pytest
import torch

from gru_codegen.plan import make_plan
from gru_codegen.verify.inputs import make_sample
from gru_codegen.verify.judge import run_sample, verify_sample
from gru_codegen.verify.reference import reference
from tests.kernels.variants import BANDS, STAGED, THREE_SLICES, assert_passed, bench_with, variant


def bench(kernel, *, staged=True):
    return bench_with(kernel, lambda cube: cube._replace(projection=cube.projection._replace(staged=staged)))


def assert_right_when_staged(kernel, *sizes):
    staged = bench(kernel)
    for steps, batch in sizes:
        assert_passed(verify_sample(make_sample(kernel, steps, batch), staged))


def test_the_planner_stages_far_rows_but_not_near_ones():
    assert make_plan(variant(**STAGED, **THREE_SLICES), 64).has.staged_inputs
    assert not make_plan(
        variant(**STAGED | {"batch_first": False, "input": 1024}, **THREE_SLICES), 64
    ).has.staged_inputs


@pytest.mark.parametrize(
    "keys",
    [
        THREE_SLICES,
        {**THREE_SLICES, "cores": 6, "direction": "bi", "layers": 2, "lengths": True, "dtype": "bf16"},
        {**THREE_SLICES, "layers": 2, "wavefront": False, "reset_after": False, "batch_first": False},
        {"schedule": "paired", "cores": 1, "dtype": "fp32", "input": 2500, "hidden": 64, "direction": "reverse"},
        {"schedule": "split", "cores": 6, "units": 16, "hidden": 96, "input": 256},  # two copies
    ],
)
def test_chunks_of_one_step_and_of_several_lap_the_slots(keys):
    assert_right_when_staged(variant(**STAGED | keys), (8, 64), (22, 19), (4, 129))


@pytest.mark.parametrize("keys", [{"direction": "bi", "hidden": 144}, {"tape": True, "dropout": True, "hidden": 272}])
def test_upper_layers_stage_each_term(keys):
    kernel = variant(**STAGED | keys, layers=3, schedule="split", cores=6, units=48, wavefront=False)
    assert make_plan(kernel, 1024).staging.terms == 2
    assert_right_when_staged(kernel, (7, 70))


def test_a_lone_row_and_bands():
    kernel = variant(**BANDS, input=1000, batch_first=True)
    plan = make_plan(kernel, 1024)
    assert plan.has.bands
    assert_right_when_staged(kernel, (4, plan.team.job_rows + 1), (2 * plan.cube.projection.rows + 1, 1))


def test_staging_far_rows_changes_no_bit():
    kernel = variant(**STAGED | THREE_SLICES | {"input": 2048})
    sample = make_sample(kernel, 33, 64)
    exact = reference(sample)
    assert torch.equal(*(run_sample(sample, exact, bench(kernel, staged=each))["y"] for each in (False, True)))
