"""How the layers of a one-way GRU hand their outputs on: in a wavefront, or in turn for each segment of time."""

import pytest
import torch

from gru_codegen.plan import SCHEDULES, make_plan
from gru_codegen.runtime.kernel import Launch, load_kernel
from gru_codegen.spec.variant import Sizes
from gru_codegen.verify.inputs import make_sample
from tests.kernels.variants import assert_right, prepared, variant

ORDERS = {
    "vector": {"direction": "reverse", "packed": True, "dropout": True},
    "spread": {"hidden": 40, "units": 32, "batch_first": True, "lengths": True, "direction": "reverse"},
    "paired": {"lengths": True, "reset": True, "groups": 2, "dtype": "bf16"},
    "split": {"units": 16, "packed": True, "gates": True, "dtype": "fp32"},
}


def stacked(schedule, **keys):
    return variant(**{"hidden": 20, "layers": 3, "rows": 1, "schedule": schedule, **ORDERS[schedule], **keys})


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_layers_in_turn_at_the_edges_of_a_segment(schedule):
    kernel = stacked(schedule, wavefront=False, cores=2)
    plan = make_plan(kernel, 4)
    segment = plan.ring_rows // plan.team.job_rows
    for steps in (segment, segment + 1, 2 * segment + 3):
        assert_right(kernel, steps, batch=4 if steps > segment else plan.team.job_rows)


@pytest.mark.parametrize("schedule", [name for name, each in SCHEDULES.items() if each.has_wavefront])
def test_a_wavefront_from_less_than_a_chunk_to_several_laps_of_its_ring(schedule):
    kernel = stacked(schedule, wavefront=True, cores=6, chunk_rows=16)
    chunk = make_plan(kernel, 4).wavefront_chunk_steps
    for steps in (1, chunk + 1, 2 * chunk + 1, 7 * chunk):
        assert_right(kernel, steps, batch=4)


def test_segments_and_wavefronts_change_no_bit():
    shape = {"hidden": 20, "layers": 3, "schedule": "vector", "cores": 3, "rows": 1}
    whole, *others = (variant(**shape, wavefront=each, tape=tape) for each, tape in ((0, 1), (0, 0), (1, 0)))
    steps = make_plan(others[0], 2).ring_rows // 2 + 5
    y, hn, *_ = prepared(make_sample(whole, steps, 2))()[0]
    for kernel in others:
        assert all(map(torch.equal, prepared(make_sample(kernel, steps, 2))()[0], (y, hn)))


@pytest.mark.parametrize(
    ("schedule", "wavefront"),
    [(name, each) for name in SCHEDULES for each in (False, True)[: 1 + SCHEDULES[name].has_wavefront]],
)
def test_the_workspace_does_not_grow_with_the_sequence(schedule, wavefront):
    keys = {"cores": 6, "chunk_rows": 16} if wavefront else {"cores": 2}
    kernel = load_kernel(stacked(schedule, wavefront=wavefront, **keys), 4, "sim")
    assert len({Launch(kernel, Sizes(steps, 4, 4 * steps)).workspace_size for steps in (1, 100, 10**6)}) == 1
