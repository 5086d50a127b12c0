"""Which ONNX nodes load as the layers of one module, and in which layout."""

import pytest
import torch
from torch.testing import assert_close

from gru_codegen import load_gru
from gru_codegen.weights import each_gru
from tests.weights.judge import looped, refusal
from tests.weights.onnx_models import BATCH, HIDDEN, INPUT, STEPS, X, from_runtime, gru, op, random, saved, weights

SQUEEZE = [op("Squeeze", "y1,one", "x2")]
SWAP = op("Transpose", "y1", "t", perm=[0, 2, 1, 3])
NUMBERS = {"zero": [0], "one": [1], "two": [2], "many": [100], "keep": [0, 0, -1]}
BATCH_FIRST_X = op("Transpose", "x", "x1", perm=[1, 0, 2])
BATCH_FIRST_Y = [op("Squeeze", "y2,one", "s"), op("Transpose", "s", "y", perm=[1, 0, 2])]


def two_nodes(path, between, directions=1, second=(), stored=(), before=None, after=None, outputs=("y",), **options):
    both = {"direction": "bidirectional" if directions == 2 else "forward"}
    nodes = [
        before or op("Identity", "x", "x1"),
        gru("x1,W,R,B", "y1", "first", **both),
        *between,
        gru(**{"inputs": "x2,W2,R2,B2", "outputs": "y2", "name": "second", **both, **dict(second)}),
        *(after or [op("Identity", "y2", "y")]),
    ]
    tensors = weights("", directions) | weights("2", directions, directions * HIDDEN, seed=2) | NUMBERS | dict(stored)
    return saved(path, nodes, tensors, outputs=outputs, **options)


def halves(order):
    squeezes = [op("Squeeze", f"{name},one", name.upper() * 2) for name in "fb"]
    return [op("Split", "y1", "f,b", axis=1), *squeezes, op("Concat", order, "x2", axis=2)]


STATIC = {"inputs": {"x": [STEPS, BATCH, INPUT]}}
STACKS = {
    "squeezed": {"between": SQUEEZE},
    "sliced whole": {
        "between": [op("Slice", "y1,zero,end,zero", "s"), op("Gather", "s,first", "x2", axis=1)],
        "stored": {"end": [2**63 - 1], "first": 0},
    },
    "reshaped": {"between": [SWAP, op("Reshape", "t,keep", "x2")], "directions": 2},
    "to fixed sizes": {"between": [op("Reshape", "y1,n", "x2")], "stored": {"n": [STEPS, BATCH, HIDDEN]}, **STATIC},
    "split and joined": {"between": halves("FF,BB"), "directions": 2},
    "one has no bias and a state": {
        "between": SQUEEZE,
        "second": {"inputs": "x2,W2,R2,,,h"},
        "stored": {"h": random(1, BATCH, HIDDEN)},
    },
}
APART = {
    "directions swapped": {"between": halves("BB,FF"), "directions": 2},
    "directions mixed with rows": {
        "between": [op("Reshape", "y1,n", "x2")],
        "directions": 2,
        "stored": {"n": [STEPS, BATCH, -1]},
        **STATIC,
    },
    "steps refolded": {"between": [op("Reshape", "y1,n", "x2")], "stored": {"n": [BATCH, STEPS, HIDDEN]}, **STATIC},
    "steps become rows": {"between": [op("Squeeze", "y1,one", "s"), op("Transpose", "s", "x2", perm=[1, 0, 2])]},
    "long sequences cut": {"between": [op("Slice", "y1,zero,many,zero", "s"), op("Squeeze", "s,one", "x2")]},
    "an activation between": {"between": [op("Relu", "y1", "r"), op("Squeeze", "r,one", "x2")]},
    "rounded between": {
        "between": [op("Cast", "y1", "h", to=10), op("Cast", "h", "f", to=1), op("Squeeze", "f,one", "x2")]
    },
    "the lower output is used": {"between": SQUEEZE, "outputs": ("y", "x2")},
    "another function": {"between": SQUEEZE, "second": {"linear_before_reset": 0}},
    "another direction": {"between": SQUEEZE, "second": {"direction": "reverse"}},
    "other lengths": {
        "between": SQUEEZE,
        "second": {"inputs": "x2,W2,R2,B2,n"},
        "stored": {"n": torch.tensor([1, 2]).int()},
    },
}


@pytest.mark.parametrize("name", STACKS)
def test_the_layers_of_one_gru_are_one_module(path, name):
    (expected,) = from_runtime(two_nodes(path, **STACKS[name]))
    whole, first, second = (load_gru(path, each) for each in (None, "first", "second"))
    assert (whole.num_layers, first.num_layers, second.num_layers) == (2, 1, 1)
    assert_close(looped(whole, X)[0], expected)
    assert_close(looped(second, looped(first, X)[0])[0], expected)
    assert load_gru(path, "first..second").num_layers == 2


@pytest.mark.parametrize("name", APART)
def test_other_nodes_stay_apart(path, name):
    assert refusal(two_nodes(path, **APART[name])).startswith("it holds 2 GRUs, so name one of them: 'first', 'second'")


def test_a_stack_past_the_limit_loads_node_by_node(path):
    layers = [
        node
        for at in range(17)
        for node in (gru(f"x{at},R,R", f"y{at}", f"/rnn/GRU_{at}"), op("Squeeze", f"y{at},one", f"x{at + 1}"))
    ]
    saved(path, layers, NUMBERS, {"x0": ["T", "B", HIDDEN]}, ["x17"])
    assert refusal(path, "rnn") == "in '/rnn', layers: should be less than or equal to 16, got 17"
    assert load_gru(path, "GRU_16").num_layers == 1


def test_batch_first_grus_in_a_row_are_all_batch_first(path):
    """The transposes between them have cancelled."""
    two_nodes(path, SQUEEZE, second={"linear_before_reset": 0}, before=BATCH_FIRST_X, after=BATCH_FIRST_Y)
    first, second = load_gru(path, "first"), load_gru(path, "second")
    assert_close(looped(second, looped(first, X)[0])[:1], from_runtime(path))
    assert not load_gru(path, "first", batch_first=False).batch_first


@pytest.mark.parametrize(
    ("before", "after", "batch_first"),
    [
        (BATCH_FIRST_X, None, False),
        (None, BATCH_FIRST_Y, False),
        (BATCH_FIRST_X, [op("Gather", "y2,one", "y")], True),
        (BATCH_FIRST_X, [op("Transpose", "y2", "y", perm=[2, 1, 3, 0])], True),
        (op("Transpose", "x", "x1", perm=[2, 0, 1]), BATCH_FIRST_Y, True),
        (op("Transpose", "x", "x1", perm=[2, 0, 1]), [op("Transpose", "y2", "y", perm=[2, 1, 3, 0])], False),
    ],
)
def test_the_layout_is_taken_only_where_the_file_shows_it(path, before, after, batch_first):
    ((_, trained),) = each_gru(two_nodes(path, SQUEEZE, before=before, after=after))
    assert trained.config.batch_first == batch_first
