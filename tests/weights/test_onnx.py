"""load_gru on one ONNX node, judged by onnxruntime and by the onnx package's own cases."""

import re

import numpy as np
import onnx
import pytest
import torch
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from torch.testing import assert_close

from gru_codegen import Recurrence, load_gru
from tests.weights.judge import looped, refusal
from tests.weights.onnx_models import (
    BATCH,
    HIDDEN,
    INPUT,
    STEPS,
    X,
    from_runtime,
    function,
    graph,
    gru,
    op,
    random,
    saved,
    weights,
)

BOTH = weights(directions=2)
QUARTER = numpy_helper.from_array(np.float32([0.25]))
STATE = {"h": random(1, 1, HIDDEN), "one": [1], "zero": [0]}
BATCH_SHAPE = [op("Shape", "x", "b", start=1, end=2), op("Concat", "one,b,one", "shape", axis=0)]
FROM_H0 = gru("x,W,R,B,,h0")
SAME = {
    "plain": ([gru(activations=["Sigmoid", "Tanh"])], {}),
    "reverse with no bias": ([gru("x,W,R,", direction="reverse")], {}),
    "bidirectional": ([gru(direction="bidirectional")], BOTH),
    "reset before by default": ([gru(linear_before_reset=None)], {}),
    "clip": ([gru(clip=0.7, linear_before_reset=0)], {}),
    "default hard sigmoid": ([gru(activations=["HardSigmoid", "Relu"])], {}),
    "parameters in turn": (
        [
            gru(
                direction="bidirectional",
                activations=["HardSigmoid", "Affine"] * 2,
                activation_alpha=[0.3, 1.0] * 2,
                activation_beta=[0.5, 0.0] * 2,
            )
        ],
        BOTH,
    ),
    "relu by another name": ([gru(activations=["Sigmoid", "LeakyRelu"], activation_alpha=[0.0])], {}),
    "rearranged and out of order": (
        [gru("x,W,R,b"), op("Concat", "q,p", "b", axis=1), op("Split", "B", "p,q", axis=1)],
        {},
    ),
    "bias from ConstantOfShape": (
        [op("ConstantOfShape", "n", "b", value=QUARTER), gru("x,W,R,b")],
        {"n": [1, 6 * HIDDEN]},
    ),
    "weight norm": ([op("ReduceL2", "R", "n", axes=[2]), op("Div", "R,n", "r"), gru("x,W,r,B")], {}),
    "quantised": (
        [op("DequantizeLinear", "q,scale", "r"), gru("x,W,r,B")],
        {"q": (99 * weights()["R"]).astype(np.int8), "scale": np.float32(0.01)},
    ),
    "state with rows that differ": ([FROM_H0], {"h0": random(1, BATCH, HIDDEN)}),
    "expanded state": ([*BATCH_SHAPE, op("Expand", "h,shape", "h0"), FROM_H0], STATE),
    "computed and tiled state": ([*BATCH_SHAPE, op("Tanh", "h", "t"), op("Tile", "t,shape", "h0"), FROM_H0], STATE),
    "filled state": (
        [
            BATCH_SHAPE[0],
            op("Concat", "one,b,units", "n", axis=0),
            op("ConstantOfShape", "n", "h0", value=QUARTER),
            FROM_H0,
        ],
        STATE | {"units": [HIDDEN]},
    ),
    "lengths": ([gru("x,W,R,B,n", direction="bidirectional")], BOTH | {"n": np.int32([2, 4])}),
    "equal lengths": ([gru("x,W,R,B,n")], {"n": np.int32([4, 4])}),
}


@pytest.mark.parametrize("name", SAME)
def test_the_module_is_the_node(path, name):
    saved(path, *SAME[name])
    assert_close(looped(load_gru(path), X), from_runtime(path))


@pytest.mark.parametrize("name", ["expanded state", "lengths", "default hard sigmoid"])
@torch.no_grad()
def test_the_kernel_computes_what_the_node_does(path, name):
    saved(path, *SAME[name])
    assert_close(load_gru(path)(X), from_runtime(path))


@pytest.fixture(scope="module")
def backend_cases():
    """Importing the module makes its cases, where collecting would make those of every operator."""
    from onnx.backend.test.case import node
    from onnx.backend.test.case.node import gru as _  # noqa: F401

    return [case for case in node._NodeTestCases if case.name.startswith("test_gru")]


@torch.no_grad()
def test_the_onnx_packages_cases_pass(path, backend_cases):
    assert len(backend_cases) >= 4
    for case in backend_cases:
        ((x, *given), expected), main = case.data_sets[0], case.model.graph
        main.initializer.extend(
            numpy_helper.from_array(each, info.name) for each, info in zip(given, main.input[1:], strict=True)
        )
        onnx.save(case.model, path)
        module = load_gru(path)
        y, hn = module(torch.from_numpy(x))
        y = y.unflatten(2, (-1, module.hidden_size))
        found = {"Y": y, "Y_h": hn.transpose(0, 1)} if module.batch_first else {"Y": y.transpose(1, 2), "Y_h": hn}
        for info, values in zip(main.output, expected, strict=True):
            np.testing.assert_allclose(found[info.name], values, rtol=case.rtol, atol=case.atol, err_msg=case.name)


def test_equal_rows_serve_any_batch_and_zeros_are_no_state(path):
    saved(path, [FROM_H0], {"h0": STATE["h"].repeat(3, 1)})
    assert_close(load_gru(path).stored_state, torch.from_numpy(STATE["h"]))
    saved(path, [FROM_H0], {"h0": np.zeros((1, 3, HIDDEN), np.float32)})
    assert "stored_state" not in load_gru(path).state_dict()


def test_a_state_that_the_model_takes_is_hx_unless_it_has_a_default(path):
    h0, takes = random(1, BATCH, HIDDEN), {"h0": [1, BATCH, HIDDEN]}
    saved(path, [FROM_H0], {}, takes)
    assert_close(looped(load_gru(path), X, torch.from_numpy(h0)), from_runtime(path, h0=h0))
    saved(path, [FROM_H0], {"h0": h0}, takes)
    assert_close(looped(load_gru(path), X), from_runtime(path))


def test_lengths_that_are_the_whole_sequence_are_none(path):
    steps = [
        op("Shape", "x", "t", end=1),
        BATCH_SHAPE[0],
        op("Expand", "t,b", "e"),
        op("Cast", "e", "n", to=TensorProto.INT32),
    ]
    assert "stored_lengths" not in load_gru(saved(path, [*steps, gru("x,W,R,B,n")])).state_dict()
    saved(path, [gru("x,W,R,B,n")], {"n": np.int32([STEPS] * BATCH)}, {"x": list(X.shape)})
    assert "stored_lengths" not in load_gru(path).state_dict()


def test_layout_1_has_its_state_batch_first_too(path):
    """With B = D, only the values show which axis is which. onnxruntime does not run this layout."""
    h0 = random(2, BATCH, HIDDEN)
    y, hn = from_runtime(saved(path, [gru("x,W,R,B,,h0", direction="bidirectional")], BOTH | {"h0": h0}))
    saved(path, [gru("x,W,R,B,,h0", direction="bidirectional", layout=1)], BOTH | {"h0": h0.swapaxes(0, 1)})
    assert_close(looped(load_gru(path), X.transpose(0, 1)), (y.transpose(0, 1), hn))


@torch.no_grad()
def test_a_reverse_node_may_be_made_batch_first(path):
    y, hn = from_runtime(saved(path, [gru(direction="reverse")]))
    later = load_gru(path)
    later.batch_first = True
    for module in (later, load_gru(path, batch_first=True)):
        assert_close(module(X.transpose(0, 1)), (y.transpose(0, 1), hn))


@pytest.mark.parametrize("names", [("a", "b"), ("", "")])
def test_each_branch_has_its_own_names(path, names):
    then, other = (
        graph([gru("x,W,R,bias", "u,v", name)], weights(seed=seed), outputs="uv") for seed, name in enumerate(names, 1)
    )
    branching = op("If", "flag", "y,hn", name="if", then_branch=then, else_branch=other)
    saved(path, [branching], {"bias": weights()["B"]}, {"flag": ([], TensorProto.BOOL)})
    for flag, name, scope in zip((True, False), names, ("then_branch/v", "else_branch/v"), strict=True):
        assert_close(looped(load_gru(path, name or scope), X), from_runtime(path, flag=flag))


def test_a_stored_condition_picks_the_state(path):
    then, other = (graph([op("Identity", name, "out")], {}, outputs=["out"]) for name in ("h", "given"))
    nodes = [op("If", "flag", "h0", then_branch=then, else_branch=other), FROM_H0]
    h = random(1, BATCH, HIDDEN)
    saved(path, nodes, {"flag": True, "h": h}, {"given": list(h.shape)})
    assert_close(looped(load_gru(path), X), from_runtime(path, given=-h))


def test_each_call_of_a_local_function_is_a_gru(path):
    inner = gru("x,R,W", "y,hn", "gru", linear_before_reset=None)  # the names are not the caller's
    inner.attribute.append(helper.make_attribute_ref("linear_before_reset", AttributeProto.INT))
    inner.attribute[-1].ref_attr_name = "after"
    calls = [
        op("Layer", "x,W,R", "y,hn", name="one", domain="own", after=1),
        op("Layer", "x,W2,R2", "y2,hn2", name="two", domain="own", after=0),
    ]
    saved(
        path,
        calls,
        weights("2", seed=2),
        outputs=("y", "hn", "y2", "hn2"),
        functions=[function("Layer", "x,R,W", "y,hn", [inner], ["after"])],
    )
    assert_close((*looped(load_gru(path, "one/gru"), X), *looped(load_gru(path, "two/gru"), X)), from_runtime(path))


def test_a_given_recurrence_must_be_the_files(path):
    saved(path, [gru(activations=["HardSigmoid", "Tanh"])])
    same = Recurrence(recurrent_activation="hard_sigmoid", hard_sigmoid_slope=0.2, attention_scales="old")
    assert load_gru(path).recurrence.hard_sigmoid_slope == 0.2
    assert load_gru(path, recurrence=same).recurrence == same
    assert "records recurrent_activation='hard_sigmoid'" in refusal(path, recurrence=Recurrence())
    assert "records hard_sigmoid_slope=0.2" in refusal(path, recurrence=Recurrence(recurrent_activation="hard_sigmoid"))


def test_only_the_data_files_that_the_gru_needs_are_opened(path):
    expected = load_gru(saved(path, [gru()])).state_dict()
    apart = {"save_as_external_data": True, "all_tensors_to_one_file": False, "size_threshold": 0}
    saved(path, [gru()], {"other": random(9)}, **apart)
    path.with_name("other").unlink()
    assert_close(load_gru(path, "encoder/GRU").state_dict(), expected)
    path.with_name("R").write_bytes(b"short")
    assert f"'R' cannot be read from the data file {path.with_name('R')}" in refusal(path)
    path.with_name("R").unlink()
    assert refusal(path).endswith(f"data file {path.with_name('R')}, which is missing")


@pytest.mark.parametrize(
    ("nodes", "stored", "cause"),
    [
        ([gru(activations=["Tanh", "Tanh"])], {}, "Tanh is not supported for the gates"),
        ([gru(activations=["HardSigmoid", "Tanh"], activation_beta=[0.25])], {}, "alpha=0.2 and beta=0.25"),
        ([gru(activations=["Sigmoid", "LeakyRelu"])], {}, "LeakyRelu with alpha=0.01 is not supported for the new"),
        ([gru(activations=["Sigmoid", "Affine"])], {}, "Affine with no alpha"),
        ([gru(direction="bidirectional", activations=["Sigmoid", "Tanh", "Sigmoid", "Relu"])], BOTH, "differ between"),
        ([gru(clip=-1.0)], {}, "clip: should be a positive number"),
        ([gru(peepholes=1)], {}, "attribute peepholes is not known"),
        ([gru(direction="bidirectional")], {}, r"W has shape \(1, 18, 4\), but .* need \(2, 18, 4\)"),
        ([gru(hidden_size=5)], {}, "hidden_size=5"),
        ([gru("x,x,R")], {}, "W comes from the input 'x'"),
        ([op("Exp", "R", "e"), gru("x,W,e")], {}, "R is computed by the operator Exp"),
        ([op("RandomNormal", "", "h0", shape=[1, BATCH, HIDDEN]), FROM_H0], {}, "initial_h .* operator RandomNormal"),
        ([FROM_H0], {"h0": random(BATCH, 1, HIDDEN)}, r"initial_h has shape \(2, 1, 6\)"),
        ([FROM_H0], {"h0": np.full((1, 1, HIDDEN), np.inf, np.float32)}, "initial_h is not finite"),
        (
            [BATCH_SHAPE[0], op("Slice", "all,zero,b,one", "h0"), FROM_H0],
            STATE | {"all": random(1, 9, HIDDEN)},
            "change with the size",
        ),
        ([gru("x,W,R,B,n")], {"n": np.int32([3, 0])}, "stored lengths hold 0"),
        ([gru()], {"R": np.full((1, 3 * HIDDEN, HIDDEN), np.nan, np.float32)}, "weight_hh_l0 is not finite"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(path, nodes, stored, cause):
    assert re.match(f"in node '/encoder/GRU', .*{cause}", refusal(saved(path, nodes, stored)))


def test_a_model_with_no_gru_node_is_told_why(path):
    saved(path, [op("MatMul", "x,m", "y")], {"m": random(INPUT, HIDDEN)}, outputs=["y"])
    assert re.match("it holds no GRU node.* a Loop or as plain operators cannot be read", refusal(path))


def test_a_damaged_model_is_called_so(path):
    assert "damaged: nothing in its scope has the name 'gone'" in refusal(saved(path, [gru("x,W,gone")]))
    assert "is computed from itself" in refusal(saved(path, [op("Neg", "a", "b"), op("Neg", "b", "a"), gru("x,W,a")]))
    path.write_bytes(path.read_bytes()[:500])
    assert "damaged, or is not an ONNX model" in refusal(path)
