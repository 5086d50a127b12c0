"""Pins what was read from the vendor's pages and implementation. docs/internals/conformance.md has the evidence."""

import numpy as np
import pytest

from gru_codegen.errors import SimulatorFault
from tests.simulator.harness import compute, run

SQUARE = np.random.default_rng(0).integers(-8, 9, (16, 16)).astype(np.float16)
COUNTING = np.arange(1, 321, dtype=np.float16)


def l1_after(kernel, *parameters):
    """A 16 x 32 matrix in L1 that held -1, as the cube sees it. The kernel's source is COUNTING."""
    data = np.concatenate([np.eye(32, dtype=np.float16).ravel(), COUNTING])
    return compute(kernel, *parameters, data=data, shape=(16, 32))


def fault_of(kernel, *parameters, **options):
    with pytest.raises(SimulatorFault) as caught:
        run(kernel, *parameters, **options)
    return caught.value


def test_fill_counts_blocks_and_gaps_and_repeats_all_32_bits():
    pattern = int(np.array([2, 3], np.float16).view(np.int32)[0])
    expected = np.full((16, 32), -1)
    expected[5:8] = [2, 3] * 16
    np.testing.assert_array_equal(l1_after("fill_rows_of_l1", 5, 3, pattern), expected)


def test_nd2nz_steps_over_rows_and_zeroes_only_its_own_tails():
    expected = np.full((16, 32), -1)
    expected[1::2] = np.pad(COUNTING.reshape(8, 40)[:, :23], ((0, 0), (0, 9)))
    np.testing.assert_array_equal(l1_after("interleave_rows_in_l1", 16), expected)


def test_nd2nz_may_not_put_two_blocks_in_one_place():
    # Row 7 of the first strip meets row 0 of the second, though the copy spans more bytes than it writes.
    fault = fault_of("interleave_rows_in_l1", 14)
    assert fault.kind == "overlap"
    assert "two blocks in one place" in str(fault)


def test_a_copy_from_l1_to_gm_keeps_the_order_and_needs_an_event():
    np.testing.assert_array_equal(compute("copy_through_l1", 1, data=COUNTING, shape=320, dtype=np.float16), COUNTING)
    assert fault_of("copy_through_l1", 0, output=np.empty(320, np.float16)).kind == "hazard"


def test_strides_of_a_copy_to_l1_are_gaps():
    blocks = COUNTING.reshape(-1, 16)
    expected = np.full((16, 32), -1)
    expected[:3] = np.hstack([blocks[0:3], blocks[4:7]])
    np.testing.assert_array_equal(l1_after("copy_to_l1_with_gaps"), expected)


def test_a_fixpipe_is_ordered_after_the_one_before():
    product = SQUARE.astype(np.float32) @ SQUARE.T
    assert (product < 0).any()
    np.testing.assert_array_equal(compute("fixpipe_over_fixpipe", data=SQUARE, shape=(16, 16)), product.clip(min=0))


def test_only_nz_output_must_start_on_a_block():
    run("fixpipe_off_a_block", False, 1, data=SQUARE)
    run("fixpipe_off_a_block", True, 8, data=SQUARE)
    fault = fault_of("fixpipe_off_a_block", True, 1, data=SQUARE)
    assert fault.kind == "misaligned"
    assert "32 bytes" in str(fault)


@pytest.mark.parametrize(("strides", "field"), [((0, 256), "srcNdStride"), ((1, 0), "dstNdStride")])
def test_a_fixpipe_of_several_matrices_needs_both_strides(strides, field):
    run("fixpipe_of_two_matrices", 1, 256, data=SQUARE)
    fault = fault_of("fixpipe_of_two_matrices", *strides, data=SQUARE)
    assert fault.kind == "parameter"
    assert f"{field} is 0" in str(fault)


@pytest.mark.parametrize(("restored", "expected"), [(False, 1 + 2**-12), (True, 1)])
def test_hf32_is_a_bit_of_the_control_register(restored, expected):
    data = np.zeros((16, 16), np.float32)
    data[:2, 0] = 1, 1 + 2**-12
    product = compute("hf32_through_the_control_register", restored, data=data, shape=(16, 16))
    assert product[0, 1] == expected


@pytest.mark.parametrize("seed", range(3))
def test_cores_set_one_flag_from_one_pipe(seed):
    run("one_flag_from_two_cores", False, blocks=2, seed=seed)
    fault = fault_of("one_flag_from_two_cores", True, blocks=2, seed=seed)
    assert fault.kind == "illegal_instruction"
    assert "must use one pipe" in str(fault)
