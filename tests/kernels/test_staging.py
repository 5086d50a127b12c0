"""Rows of x that the vector cores gather for the cube cores."""

from dataclasses import replace

import pytest
import torch

from gru_codegen.plan import make_plan
from gru_codegen.verify.inputs import make_sample
from tests.kernels.variants import BANDS, STAGED, THREE_SLICES, assert_right, prepared, variant


def staged(**keys):
    kernel = variant(**keys)
    assert all(make_plan(kernel, batch).has.staged_inputs for batch in (64, 1024))
    return kernel


@pytest.mark.parametrize(
    "keys",
    [
        THREE_SLICES,
        {**THREE_SLICES, "cores": 6, "direction": "bi", "layers": 2, "lengths": True, "dtype": "bf16"},
        {**THREE_SLICES, "layers": 2, "wavefront": False, "reset_after": False, "tape": True},
        {"schedule": "paired", "cores": 1, "dtype": "fp32", "hidden": 64, "tile_n": 48, "direction": "reverse"},
    ],
)
def test_chunks_of_one_step_and_of_several_lap_the_slots(keys):
    kernel = staged(**STAGED | keys)
    for steps, batch in (8, 64), (22, 19), (4, 129):
        assert_right(kernel, steps, batch)


def test_a_lone_row_and_bands():
    kernel = staged(**BANDS, input=1000, batch_first=True)
    assert_right(kernel, steps=4, batch=make_plan(kernel, 1024).team.job_rows + 1)
    assert_right(kernel, steps=129, batch=1)


def test_time_major_rows():
    assert_right(staged(hidden=128, input=1000, schedule="split", cores=8, units=16, halves=2, rows=32), 7, 100)


def test_whole_lines_are_staged_only_when_far_apart_and_give_the_same_bits():
    sample = make_sample(staged(**STAGED | THREE_SLICES | {"input": 2048}), 33, 64)
    near = replace(sample, x=sample.x[:8], grad_y=sample.grad_y[:8], lengths=torch.full_like(sample.lengths, 8))
    assert torch.equal(prepared(near)()[0][0], prepared(sample)()[0][0][:, :8])
