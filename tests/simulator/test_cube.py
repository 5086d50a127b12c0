"""The cube's layouts and arithmetic, pinned by value. Small integers make every product exact."""

import numpy as np
import pytest

from gru_codegen.errors import SimulatorFault
from gru_codegen.simulator import Options, Session
from tests.simulator.harness import SOC, add_buffers, bfloat_bits, compute, launch

STORED_BY_DEPTH, HF32, TWICE, SATURATE, FROM_WORKSPACE = 1, 2, 4, 8, 16
DTYPES = ["float16", "bfloat16", "float32"]


def operands(m, n, k):
    random = np.random.default_rng(m * n * k)
    return random.integers(-8, 9, (m, k)).astype(np.float32), random.integers(-8, 9, (n, k)).astype(np.float32)


def pack(dtype, *matrices):
    values = np.concatenate([matrix.ravel() for matrix in matrices])
    return bfloat_bits(values) if dtype == "bfloat16" else values.astype(dtype)


def product(a, b, dtype="float16", flags=0, **options):
    (m, k), n = a.shape, len(b)
    data = pack(dtype, a.T, b.T) if flags & STORED_BY_DEPTH else pack(dtype, a, b)
    return compute(f"product_{dtype}", m, n, k, flags, data=data, shape=(m, n), **options)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(16, 16, 16), (1, 32, 40), (2, 16, 1), (30, 48, 70), (33, 64, 17)])
def test_product(dtype, shape):
    a, b = operands(*shape)
    np.testing.assert_array_equal(product(a, b, dtype), a @ b.T)


@pytest.mark.parametrize("dtype", DTYPES)
def test_transposing_loads(dtype):
    a, b = operands(32, 48, 64)
    np.testing.assert_array_equal(product(a, b, dtype, STORED_BY_DEPTH), a @ b.T)


def test_accumulation():
    a, b = operands(20, 32, 24)
    np.testing.assert_array_equal(product(a, b, flags=TWICE), 2 * a @ b.T)


def test_a_ragged_fixpipe_needs_its_option():
    a, b = operands(40, 50, 70)
    np.testing.assert_array_equal(product(a, b, ragged_fixpipe=True), a @ b.T)
    with pytest.raises(SimulatorFault, match=r"parameter.*nSize is 50"):
        product(a, b)


def test_fixpipe_rounds_to_half_and_rectifies():
    a, b = operands(18, 32, 64)
    a *= 9
    result = compute(
        "product_to_half_with_relu", 18, 32, 64, data=pack("float16", a, b), shape=(18, 32), dtype=np.float16
    )
    assert (a @ b.T).max() > 2048  # so that some results are rounded
    np.testing.assert_array_equal(result, np.maximum(a @ b.T, 0).astype(np.float16))


def test_fixpipe_to_nz():
    a, b = operands(18, 48, 16)
    result = compute("product_to_nz", 18, 48, 16, data=pack("float16", a, b), shape=(3, 18, 16))
    np.testing.assert_array_equal(result, (a @ b.T).reshape(18, 3, 16).transpose(1, 0, 2))


def test_hf32_is_on_until_the_kernel_turns_it_off():
    a, b = np.full((2, 1), 1 + 2**-10 + 2**-14), np.ones((16, 1))
    assert (product(a, b, "float32") == 1 + 2**-10 + 2**-14).all()
    assert (product(a, b, "float32", HF32) == 1 + 2**-10).all()


def test_special_values_stay_in_their_rows_unless_the_cube_saturates():
    a, b = np.array([[np.nan], [np.inf], [3]]), np.ones((16, 1))
    np.testing.assert_array_equal(product(a, b)[:, 0], [np.nan, np.inf, 3])
    np.testing.assert_array_equal(product(a, b, flags=SATURATE)[:, 0], [0, np.finfo(np.float32).max, 3])


def test_the_tail_of_k_is_left_out():
    result = compute("product_with_tail", 0x4000, shape=(16, 16))
    np.testing.assert_array_equal(result[:2, 0], [16 + 8 * 2, 24])


def test_an_infinity_in_the_tail_of_k_spoils_its_row():
    result = compute("product_with_tail", 0x7C00, shape=(16, 16))
    np.testing.assert_array_equal(result[:2, 0], [np.nan, 24])


@pytest.mark.parametrize(
    ("flush", "source", "expected"),
    [(False, FROM_WORKSPACE, 2**-20), (True, 0, 2**-20), (True, FROM_WORKSPACE, 0)],
)
def test_only_operands_that_a_kernel_made_are_flushed(flush, source, expected):
    data = pack("float16", np.full((16, 16), 2**-20), np.eye(16))
    output = np.empty((16, 16), np.float32)
    with Session(SOC, Options(flush_subnormals=flush)) as session:
        addresses = add_buffers(session, data, output)
        launch(session, "input_to_workspace", addresses, data.size)
        launch(session, "product_float16", addresses, 16, 16, 16, source)
        assert session.finish().launches == 2
    assert (output == expected).all()
