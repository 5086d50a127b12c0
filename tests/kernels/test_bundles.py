"""The backward kernel multiplies its tokens a bundle at a time, beside the recurrence and in a bounded workspace."""

import pytest
import torch

from gru_codegen.plan import SCHEDULES, make_plan
from gru_codegen.runtime.kernel import Launch, load_kernel
from gru_codegen.runtime.simulation import model_time
from gru_codegen.spec.variant import Sizes
from gru_codegen.verify.inputs import make_sample
from tests.kernels.variants import assert_right, prepared, variant, workspace_size

# Each schedule has another order of tokens. Every job has several blocks where the schedule allows that.
KERNELS = {
    "vector": {"rows": 16, "lengths": True, "attention": True},
    "spread": {"rows": 16, "units": 32, "batch_first": True, "direction": "reverse"},
    "paired": {"rows": 16, "halves": 1, "packed": True},
    "split": {"rows": 8, "halves": 2, "units": 32, "dtype": "fp32"},
}


def kernel_of(schedule):
    return variant(schedule=schedule, hidden=40, input=21, cores=2, backward=True, **KERNELS[schedule])


def bundle_steps(kernel, steps, batch):
    plan = make_plan(kernel, batch)
    split = plan.sharing.fastest(steps, batch)
    return plan.bundles.steps(plan.team.running(split).shares * split.rows, steps * split.rounds)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_steps_that_end_with_a_bundle_or_just_after_it_once_the_ring_has_lapped(schedule):
    kernel = kernel_of(schedule)
    length = bundle_steps(kernel, 1000, 61)
    for steps in (4 * length, 4 * length + 1):
        assert steps > 3 * bundle_steps(kernel, steps, 61)
        assert_right(kernel, steps, batch=61, seed=steps)


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("steps", [1, 7])
def test_bundles_go_on_from_job_to_job(schedule, steps):
    assert_right(kernel_of(schedule), steps, batch=600 // steps)


def test_teams_that_change_their_direction():
    kernel = variant(schedule="paired", hidden=20, layers=2, direction="bi", cores=3, rows=1, halves=1, backward=True)
    assert make_plan(kernel, 9).sharing.fastest(30, 9)[:2] == (3, 4)
    assert_right(kernel, 30, 9)


def test_a_busy_team_arrives_early_and_copies_its_weights():
    kernel = variant(schedule="split", hidden=192, input=600, units=96, cores=2, backward=True)
    plan = make_plan(kernel, 50)
    assert plan.has.early_arrival
    assert plan.bundles.few_tokens <= 2 * 50 < plan.bundles.inputs[0].tokens_worth_copy <= 12 * 50
    for steps in (1, 2, 12):  # with few tokens, with W_ih as it is, and with its copy
        assert_right(kernel, steps, 50)


def test_a_large_team_repeats_its_results_in_any_order_of_the_cores():
    kernel = variant(schedule="split", hidden=200, input=24, units=16, backward=True)
    assert make_plan(kernel, 16).bundles.room.copies == 2
    assert_right(kernel, 20, 16)
    run = prepared(make_sample(kernel, 20, 16))
    assert all(map(torch.equal, run(seed=1)[0], run(seed=2)[0]))


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_workspace_of_one_layer_grows_with_the_steps_only_up_to_a_bound(schedule):
    sizes = [workspace_size(kernel_of(schedule), steps, 61) for steps in (*range(1, 300), 10**5, 10**6)]
    assert sizes == sorted(sizes)
    assert sizes[0] < sizes[-1] / 2
    assert sizes[-2] == sizes[-1]


def test_the_matmuls_run_beside_the_recurrence():
    """With `spread`, the cube cores multiply nothing else."""
    launch = Launch(load_kernel(kernel_of("spread"), 4, "sim"), Sizes(400, 4, 1600))
    timing = model_time(launch, trace=True).timing
    starts = sorted(event["ts"] for event in timing.trace_events if event["name"] == "Mmad")
    assert starts[len(starts) // 3] < 0.8 * timing.modelled_us
