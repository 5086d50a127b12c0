"""The kept mask, integers, single bytes and atomic adds, pinned by value."""

import numpy as np
import pytest

from gru_codegen.errors import SimulatorFault
from tests.simulator.harness import compute, run


@pytest.mark.parametrize(("between", "lanes"), [(0, 3), (1, 64), (2, 64)], ids=["nothing", "ResetMask", "count form"])
def test_an_instruction_that_sets_no_mask_has_the_last_one(between, lanes):
    result = compute("kept_mask", between, data=np.full(128, -2, np.float32), shape=64)
    assert result.tolist() == [2] * lanes + [-2] * (64 - lanes)


def test_and_clears_even_a_nan():
    values, mask = np.full(64, np.nan, np.float32), np.tile(np.array([0, -1], np.int32), 32)
    values[1] = 7
    result = compute("and_bits", data=np.concatenate([values.view(np.int32), mask]), shape=64)
    np.testing.assert_array_equal(result, np.where(mask, values, 0))


def test_or_sets_the_sign_even_of_a_zero():
    values, signs = np.arange(64, dtype=np.float32), np.tile(np.array([-0.0, 0.0], np.float32), 32)
    result = compute("or_bits", data=np.concatenate([values, signs]), shape=64)
    assert result.tobytes() == np.copysign(values, signs).tobytes()


@pytest.mark.parametrize("repeats", [0, 1])
def test_an_instruction_with_no_repeats_is_reported(repeats):
    report = run("sum_blocks", repeats, data=np.ones(128, np.float32), output=np.empty(64, np.float32))
    assert [call.split()[-1] for call in report.empty_calls] == ["BlockReduceSum"] * (repeats == 0)


def test_integers():
    values = np.arange(-64, 64, dtype=np.int32) * 1000003
    result = compute("add_and_clamp_integers", 5, -(10**7), -(10**6), data=values, shape=64, dtype=np.int32)
    np.testing.assert_array_equal(result, np.clip(values[:64] + 5, -(10**7), -(10**6)))
    with pytest.raises(SimulatorFault, match="overflows"):
        compute("add_and_clamp_integers", -(2**31), 0, 0, data=values, shape=64)


def test_a_lone_byte_fills_its_block():
    result = compute("bytes_to_blocks", data=np.arange(24, dtype=np.uint8), shape=(8, 32), dtype=np.uint8)
    np.testing.assert_array_equal(result, np.arange(1, 24, 3)[:, None].repeat(32, axis=1))


def test_a_fixpipe_adds_atomically():
    np.testing.assert_array_equal(compute("atomic_fixpipes", 0, 0, shape=256), np.full(256, 3 * 8))


@pytest.mark.parametrize(("parameters", "cause"), [((1, 0), "adds to .* never written"), ((0, 1), "leak")])
def test_atomic_adds_need_a_written_sum_and_must_end(parameters, cause):
    with pytest.raises(SimulatorFault, match=cause):
        compute("atomic_fixpipes", *parameters, shape=256)
