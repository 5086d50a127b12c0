"""The ways in which a cube core runs its two matmuls, and a job's first step, which takes its own path."""

from dataclasses import replace

import pytest
import torch

from gru_codegen.plan import make_plan
from gru_codegen.verify.inputs import make_sample
from gru_codegen.verify.judge import Bench, verify_sample
from tests.kernels.variants import BANDS, STREAMED, TALL, assert_passed, assert_right, bench_with, prepared, variant

SPLIT = {"hidden": 40, "schedule": "split", "units": 16, "cores": 3, "halves": 2, "rows": 2}


def assert_right_without_h0(kernel, steps, batch):
    assert_passed(verify_sample(replace(make_sample(kernel, steps, batch), h0=None), Bench()))


@pytest.mark.parametrize(
    "keys", [{"batch_first": True}, {"layers": 2, "packed": True, "direction": "reverse"}, {"layers": 2, "input": 300}]
)
def test_rows_around_the_bands(keys):
    kernel = variant(**BANDS, **keys)
    plan = make_plan(kernel, 1024)
    assert plan.cube.product.band
    band = plan.cube.product.band
    for batch in (1, band + 1, 2 * band + 1, plan.team.job_rows + 1):
        assert_right(kernel, 3, batch, seed=batch)


@pytest.mark.parametrize(("halves", "packed"), [(1, True), (2, False)])
def test_streamed_weights_with_reused_slabs_and_staggered_tiles(halves, packed):
    kernel = variant(**STREAMED, halves=halves, packed=packed)
    cube = make_plan(kernel, 256).cube
    assert cube.pipelined
    assert cube.arrives_ahead == (halves == 2)
    assert cube.product.reused
    assert cube.projection.staggered
    assert cube.projection.stretch if packed else cube.projection.staged
    assert_right(kernel, steps=10, batch=40)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"dtype": "bf16", "layers": 2, "direction": "bi", "packed": True},
        {"dtype": "fp32", "hidden": 500, "input": 1100, "cores": 4, "tile_n": 128},
    ],
)
def test_tall_tiles_with_copied_weights(keys):
    kernel = variant(**TALL | keys)
    assert all(tile.head and tile.copied for tile in make_plan(kernel, 1024).cube.tiles)
    assert_right(kernel, steps=9, batch=97)


@pytest.mark.parametrize(
    "keys",
    [
        {"input": 600},
        {"packed": True, "layers": 2, "direction": "bi", "cores": 6},
        {"reset_after": False, "fp32_state": True, "input": 300},
    ],
)
def test_blocks_that_arrive_ahead_at_their_barriers(keys):
    kernel = variant(**SPLIT | {"tile_n": 16, "chunk_rows": 16} | keys)
    bench = bench_with(kernel, lambda cube: cube._replace(pipelined=True, deferred=cube.stages - 1, arrives_ahead=True))
    for steps, batch in (1, 8), (7, 3), (6, 17):  # 3 rows leave the second half empty
        assert_passed(verify_sample(make_sample(kernel, steps, batch), bench))


def test_rows_around_a_head():
    kernel = variant(**TALL)
    tile = make_plan(kernel, 1024).cube.projection
    for batch in (tile.rows - tile.head, tile.rows - tile.head + 1, tile.rows):
        assert_right(kernel, 2, batch, seed=batch)


@pytest.mark.parametrize(("keys", "batch"), [({}, 330), ({"lengths": True, "cores": 6}, 660)])
def test_rounds_of_two_lengths(keys, batch):
    assert_right(variant(**TALL | keys), steps=2, batch=batch)


def test_a_copy_of_the_weights_changes_no_bit():
    sample = make_sample(variant(**TALL), 9, 176)
    short = replace(sample, x=sample.x[:2], grad_y=sample.grad_y[:2], lengths=torch.full_like(sample.lengths, 2))
    assert torch.equal(outputs(short)[0], outputs(sample)[0][:2])


def test_a_row_has_the_same_bits_in_every_team():
    sample = make_sample(variant(**STREAMED, halves=2), 2, 64)
    flipped = replace(sample, x=sample.x.flip(1), h0=sample.h0.flip(1))
    assert torch.equal(outputs(sample)[1].flip(1), outputs(flipped)[1])


@pytest.mark.parametrize("keys", [{}, {"dtype": "fp32"}, {"fp32_state": True, "layers": 2, "direction": "bi"}])
def test_a_first_step_with_and_without_h0(keys):
    kernel = variant(**SPLIT, **keys)
    for steps, batch in (1, 1), (1, 35), (3, 17):
        assert_right(kernel, steps, batch)
        assert_right_without_h0(kernel, steps, batch)


def outputs(sample):
    return prepared(sample)()[0][:2]


@pytest.mark.parametrize("keys", [{}, {"dtype": "fp32"}, {"fp32_state": True}])
def test_no_h0_equals_zeros_bit_for_bit(keys):
    sample = make_sample(variant(**SPLIT, **keys), 3, 9)
    absent, zeros = replace(sample, h0=None), replace(sample, h0=torch.zeros_like(sample.h0))
    assert all(map(torch.equal, outputs(absent), outputs(zeros)))


@pytest.mark.parametrize("keys", [{"dtype": "fp32"}, {"fp32_state": True}])
def test_single_steps_equal_one_call_bit_for_bit(keys):
    sample = replace(make_sample(variant(**SPLIT, **keys), 3, 9), h0=None)
    (y, hn), state, steps = outputs(sample), None, []
    for x in sample.x.split(1):
        step, state = outputs(replace(sample, x=x, h0=state, lengths=torch.ones_like(sample.lengths)))
        steps.append(step)
    assert torch.equal(torch.cat(steps), y)
    assert torch.equal(state, hn)


def test_a_16_bit_h0_gives_what_its_two_terms_would():
    sample = make_sample(variant(**SPLIT), 3, 9)
    widened = replace(sample, variant=variant(**SPLIT, fp32_state=True), h0=sample.h0.float())
    assert torch.equal(outputs(sample)[0], outputs(widened)[0])
