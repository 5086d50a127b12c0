"""Vector instructions and copies, pinned by value. Each test also pins what is left untouched."""

import numpy as np
import pytest

from tests.simulator.harness import bfloat_bits, compute

AREA_BYTES = 4096
NONE, RINT, FLOOR, CEIL, ROUND, TRUNC, ODD = range(7)
SATURATE = 1

ELEMENTWISE = {
    "Add": lambda z, x, y, s: x + y,
    "Sub": lambda z, x, y, s: x - y,
    "Mul": lambda z, x, y, s: x * y,
    "Div": lambda z, x, y, s: x / y,
    "Max": lambda z, x, y, s: np.maximum(x, y),
    "Min": lambda z, x, y, s: np.minimum(x, y),
    "Adds": lambda z, x, y, s: x + s,
    "Muls": lambda z, x, y, s: x * s,
    "Maxs": lambda z, x, y, s: np.maximum(x, s),
    "Mins": lambda z, x, y, s: np.minimum(x, s),
    "Axpy": lambda z, x, y, s: z + x * s,
    "MulAddDst": lambda z, x, y, s: z + x * y,
    "Duplicate": lambda z, x, y, s: np.full_like(z, s),
    "Relu": lambda z, x, y, s: np.maximum(x, 0),
    "LeakyRelu": lambda z, x, y, s: np.where(x >= 0, x, x * s),
    "AddRelu": lambda z, x, y, s: np.maximum(x + y, 0),
    "SubRelu": lambda z, x, y, s: np.maximum(x - y, 0),
    "FusedMulAdd": lambda z, x, y, s: x * z + y,
    "Ln": lambda z, x, y, s: np.log(x.astype(np.float64)),
    "Sqrt": lambda z, x, y, s: np.sqrt(x),
    "Rsqrt": lambda z, x, y, s: 1 / np.sqrt(x.astype(np.float64)),
    "Reciprocal": lambda z, x, y, s: 1 / x.astype(np.float64),
    "Tanh": lambda z, x, y, s: np.tanh(x.astype(np.float64)),
    "Sigmoid": lambda z, x, y, s: 1 / (1 + np.exp(-x.astype(np.float64))),
    "Exp": lambda z, x, y, s: np.exp(x.astype(np.float64)).astype(x.dtype),
}
APPROXIMATE = ("Rsqrt", "Reciprocal")


def areas(dtype=np.float32, count=3):
    return np.random.default_rng(0).normal(size=(count, AREA_BYTES // np.dtype(dtype).itemsize)).astype(dtype)


def apply(kernel, *parameters, z, x, y=None):
    """Returns z after the kernel."""
    data = b"".join(area.tobytes().ljust(AREA_BYTES, b"\0") for area in (z, x, x if y is None else y))
    return compute(kernel, *parameters, data=np.frombuffer(data, np.uint8), shape=z.shape, dtype=z.dtype)


def cast(kernel, values, dtype, *parameters):
    z = np.zeros(AREA_BYTES // np.dtype(dtype).itemsize, dtype)
    return apply(kernel, *parameters, z=z, x=values)[: len(values)]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_count_form(name, dtype):
    z, x, y = areas(dtype)
    x[3], y[4], x[5] = np.nan, np.nan, np.inf
    count = 777
    expected = z.copy()
    expected[:count] = ELEMENTWISE[name](z, x, y, z.dtype.type(0.75))[:count]
    result = apply(f"elementwise_{dtype}", list(ELEMENTWISE).index(name), count, z=z, x=x, y=y)
    eps = np.finfo(dtype).eps
    relative = {"Exp": eps, "Ln": eps, **dict.fromkeys(APPROXIMATE, 2**-9 + eps)}.get(name, 0)
    np.testing.assert_allclose(result, expected, rtol=relative, atol=2 * eps if name in ("Tanh", "Sigmoid") else 0)
    if name in APPROXIMATE:  # as the vendor warns
        assert not np.allclose(result, expected, rtol=1e-3, equal_nan=True)


@pytest.mark.parametrize(
    ("mask", "strides"),
    [(64, (1, 1, 1, 8, 8, 8)), (37, (2, 1, 3, 20, 9, 1)), (64, (1, 0, 1, 8, 1, 0)), (16, (1, 1, 1, 2, 2, 2))],
)
def test_strides_and_lane_mask(mask, strides):
    z, x, y = areas()
    repeat, lane = np.mgrid[:3, :mask]
    at_z, at_x, at_y = ((repeat * strides[3 + i] + lane // 8 * strides[i]) * 8 + lane % 8 for i in range(3))
    expected = z.copy()
    expected[at_z] = x[at_x] - y[at_y]
    np.testing.assert_array_equal(apply("strided_sub", mask, *strides, z=z, x=x, y=y), expected)


def test_bit_mask():
    z, x, y = areas(np.float16)
    lane = np.array([0, 2, *range(17, 32), 64, 127])
    expected = z.copy()
    for repeat in range(2):
        expected[repeat * 256 + lane // 16 * 32 + lane % 16] = (x + y)[repeat * 128 + lane]
    np.testing.assert_array_equal(apply("bit_masked_add", z=z, x=x, y=y), expected)


def test_repeats_fold_in_order():
    z, x, _ = areas()
    expected = z.copy()
    for row in x.reshape(16, 64):
        expected[:64] += row
    np.testing.assert_array_equal(apply("folding_add", z=z, x=x), expected)


def test_half_sources_add_to_floats():
    z = areas()[0]
    x, y = areas(np.float16, 2)
    expected = z.copy()
    expected[:128] += 3 * x[:128].astype(np.float32)
    expected[128:228] += x[:100].astype(np.float32) * y[:100]
    np.testing.assert_array_equal(apply("halves_into_floats", z=z, x=x, y=y), expected)


def test_every_half_widens_exactly():
    for halves in np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(-1, 1024):
        np.testing.assert_array_equal(cast("half_to_float", halves, np.float32, NONE), halves.astype(np.float32))


def test_floats_at_and_around_every_tie_round_to_the_nearest_half():
    steps = np.append(np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32), np.float32(65536))
    ties = (steps[:-1] + steps[1:]) / 2
    for values in np.stack([ties, -np.nextafter(ties, 0), np.nextafter(ties, np.inf)]).reshape(-1, 1024):
        with np.errstate(over="ignore"):
            np.testing.assert_array_equal(cast("float_to_half", values, np.float16, RINT), values.astype(np.float16))


ROUNDED = {
    RINT: [0, 0, 2, 1, 0, -1],
    FLOOR: [0, 0, 1, 1, -1, -1],
    CEIL: [1, 1, 2, 1, 0, 0],
    ROUND: [0, 1, 2, 1, -1, -1],
    TRUNC: [0, 0, 1, 1, 0, 0],
    ODD: [1, 1, 1, 1, -1, -1],
}


@pytest.mark.parametrize("mode", ROUNDED)
def test_rounding_modes(mode):
    """Each type has a spacing of 1 from its base on."""
    offsets = np.array([0.25, 0.5, 1.5, 1, -0.5, -0.75], np.float32)
    signs, rounded = np.sign(offsets), np.array(ROUNDED[mode])
    result = cast("float_to_half", signs * 1024 + offsets, np.float16, mode)
    np.testing.assert_array_equal(result, signs * 1024 + rounded)
    if mode != ODD:
        result = cast("float_to_bfloat", signs * 128 + offsets, np.uint16, mode)
        np.testing.assert_array_equal(result, bfloat_bits(signs * 128 + rounded))
        np.testing.assert_array_equal(cast("float_to_float", offsets, np.float32, mode), rounded)


def test_casts_saturate_until_the_kernel_says_otherwise():
    values = np.array([np.nan, np.inf, -1e9, 1], np.float32)
    np.testing.assert_array_equal(cast("float_to_half", values, np.float16, RINT, SATURATE), [0, 65504, -65504, 1])
    np.testing.assert_array_equal(cast("float_to_half", values, np.float16, RINT), [np.nan, np.inf, -np.inf, 1])
    assert list(cast("float_to_bfloat", values[:2], np.uint16, RINT, SATURATE)) == [0, 0x7F7F]


def test_a_cast_keeps_the_sign_of_zero_only_on_the_way_to_bf16():
    zero = np.array([-0.0], np.float32)
    assert list(cast("float_to_bfloat", zero, np.uint16, RINT)) == [0x8000]
    assert list(cast("float_to_half", zero, np.uint16, RINT)) == [0]
    assert list(cast("half_to_float", zero.astype(np.float16), np.uint32, NONE)) == [0]
    assert list(cast("bfloat_to_float", bfloat_bits(zero), np.uint32, NONE)) == [0]


def test_bfloats_widen():
    values = np.array([1.5, -(2.0**100), np.inf, 2.0**-130], np.float32)
    np.testing.assert_array_equal(cast("bfloat_to_float", bfloat_bits(values), np.float32, NONE), values)


def test_copy_instruction():
    z, x, _ = areas()
    repeat, lane = np.mgrid[:2, :20]
    expected = z.copy()
    expected[repeat * 128 + lane // 8 * 16 + lane % 8] = x[repeat * 8 + lane % 8]
    np.testing.assert_array_equal(apply("strided_copy", z=z, x=x), expected)


def test_brcb():
    z, x, _ = areas()
    expected = z.copy()
    expected[:128] = np.repeat(x[:16].reshape(2, 8).T.ravel(), 8)
    np.testing.assert_array_equal(apply("broadcast", z=z, x=x), expected)


def test_block_sums_skip_masked_blocks():
    z, x = areas()[0], np.arange(1024, dtype=np.float32)
    expected = z.copy()
    for repeat in range(2):
        expected[repeat * 16 :][:3] = np.add.reduceat(x[repeat * 64 :][:20], [0, 8, 16])
    np.testing.assert_array_equal(apply("block_sums", z=z, x=x), expected)


def test_whole_sums_add_in_pairs():
    z, x, _ = areas()
    sums = x[:192].reshape(3, 64) * (np.arange(64) < 50)
    while sums.shape[1] > 1:
        sums = sums[:, ::2] + sums[:, 1::2]
    expected = z.copy()
    expected[1:7:2] = sums[:, 0]
    np.testing.assert_array_equal(apply("whole_sums", 50, z=z, x=x), expected)


def test_transpose():
    z, x, _ = areas(np.float16)
    expected = z.copy()
    expected[:256] = x[:256].reshape(16, 16).T.ravel()
    expected[256:512] = z[256:512].reshape(16, 16).T.ravel()
    np.testing.assert_array_equal(apply("transpose", z=z, x=x), expected)


def test_a_copy_rounds_its_count_down():
    z, x, _ = areas()
    np.testing.assert_array_equal(apply("copy_count", z=z, x=x), np.r_[x[:16], z[16:]])


def test_a_copy_leaves_gaps():
    z, x, _ = areas()
    expected = z.copy()
    for block in range(3):
        expected[block * 32 :][:16] = x[1 + block * 24 :][:16]
    np.testing.assert_array_equal(apply("copy_with_gaps", z=z, x=x), expected)


@pytest.mark.parametrize(("left", "right", "width"), [(0, 0, 8), (0, 1, 8), (2, 3, 16)])
def test_padding(left, right, width):
    z, x, _ = areas()
    expected = z.copy()
    for block in range(2):
        data, row = x[block * 7 :][:5], expected[block * (width + 8) :][:width]
        row[:] = -1 if left or right else data[0]
        row[left : left + 5] = data
    np.testing.assert_array_equal(apply("copy_padded", left, right, z=z, x=x), expected)


def test_get_value_reads_64_bits():
    data = np.arange(3 * AREA_BYTES // 8, dtype=np.int64) << 41
    assert compute("scalar_read", data=data, shape=AREA_BYTES // 4)[0] == 6
