"""Values so small that an absolute error would show, and gates so saturated that a rounded tape could."""

from dataclasses import replace
from itertools import product

import pytest
import torch

from gru_codegen.emit.render import render
from gru_codegen.plan import make_plan
from gru_codegen.spec.variant import DTYPE_BYTES, Sizes
from gru_codegen.verify import Bench, verify_variant
from gru_codegen.verify.accuracy import GRADIENT_LIMITS
from gru_codegen.verify.inputs import Ranges, make_sample
from gru_codegen.verify.judge import verify_sample
from gru_codegen.verify.reference import reference
from tests.kernels.variants import assert_passed, assert_right, assert_trains, trained, variant

HIDDEN = 24


@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
def test_with_no_bias_y_is_right_at_every_scale(dtype):
    kernel = variant(hidden=HIDDEN, dtype=dtype, bias=False, tape=True)
    for scale in (10 ** (-exponent / 2) for exponent in range(17)):
        verdicts = verify_sample(make_sample(kernel, 12, 3, 0, Ranges(scale, HIDDEN**-0.5, 0, None)), Bench())
        assert_passed([each for each in verdicts if each.rule == "small values"])


def test_with_no_bias_fp32_gradients_are_right_at_every_scale():
    kernel = variant(hidden=HIDDEN, dtype="fp32", bias=False, backward=True)
    for scale in (10.0**-exponent for exponent in range(9)):
        sample = make_sample(kernel, 12, 3, 0, Ranges(scale, HIDDEN**-0.5, 0, scale))
        assert_trains(sample)


def test_sixteen_layers_with_no_bias():
    assert_right(variant(hidden=HIDDEN, dtype="fp32", bias=False, layers=16), steps=8, batch=2)


def test_verify_sees_a_tanh_with_an_absolute_error():
    kernel = variant(hidden=HIDDEN, dtype="fp32", bias=False)
    sources = render(make_plan(kernel, 3))
    text = sources.files["gru_kernel.asc"].replace("kReach = 0.125f", "kReach = 0.0f")
    bench = Bench(sources=replace(sources, files={**sources.files, "gru_kernel.asc": text}))
    failed = [(each.output, each.rule) for each in verify_variant(kernel, 8, 3, bench=bench) if not each.passed]
    assert failed == [("y at 1e-06", "small values")]


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_a_16_bit_tape_holds_saturated_gates(dtype):
    """The first case is a long memory: z is within 0.003 of 1."""
    kernel = variant(hidden=HIDDEN, dtype=dtype, backward=True)
    for gate, shift, steps in ((1, 6.0, 400), (1, -5.0, 30), (2, 2.5, 30), (0, 6.0, 30)):
        sample = make_sample(kernel, steps, 3)
        sample.parameters["bias_ih[0]"][gate * HIDDEN : (gate + 1) * HIDDEN] += shift
        assert_trains(sample)


@pytest.mark.parametrize("reset_after", [True, False])
@pytest.mark.parametrize("dtype", ["fp16", "bf16", "fp32"])
def test_each_gates_rows_of_the_gradients_are_right_when_one_saturates(dtype, reset_after):
    kernel = variant(hidden=HIDDEN, dtype=dtype, reset_after=reset_after, backward=True)
    for gate, bias in product((0, 1), (-12, -8, -6, -3, 3, 6, 8)):
        sample = make_sample(kernel, 12, 3)
        sample.parameters["bias_ih[0]"][gate * HIDDEN : (gate + 1) * HIDDEN] = bias
        found, exact = trained(sample)
        stock = reference(sample, sample.x.dtype)
        for name in (f"grad_{each}" for each in sample.parameters):
            ours, theirs, size = (
                each.double().view(3, -1).norm(dim=1)
                for each in (found[name] - exact[name], stock[name] - exact[name], exact[name])
            )
            assert (ours <= torch.maximum(GRADIENT_LIMITS[dtype] * size, 2 * theirs)).all(), (gate, bias, name)


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_gates_far_beyond_saturation_leave_a_finite_tape(dtype):
    sample = make_sample(variant(hidden=HIDDEN, dtype=dtype, backward=True), 6, 3)
    sample.parameters["bias_ih[0]"][: 2 * HIDDEN : 3] = 300
    sample.parameters["bias_ih[0]"][1 : 2 * HIDDEN : 3] = -300
    assert_trains(sample)


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_training_saves_ten_bytes_for_each_unit_and_token(dtype):
    (tape,) = (each for each in variant(hidden=HIDDEN, dtype=dtype, tape=True).arguments() if each.name == "tape")
    assert torch.Size(tape.shape_at(Sizes(1, 1, 1))).numel() * DTYPE_BYTES[tape.dtype] == 10 * HIDDEN
