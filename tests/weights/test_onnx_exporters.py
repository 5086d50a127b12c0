"""For any GRU that either of torch's exporters writes, stock or ours, export and then load gives the same function."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils import parametrizations, prune, rnn
from torch.testing import assert_close

from gru_codegen import GRU, GRUConfig, Recurrence, load_gru
from tests.weights.judge import looped

pytestmark = pytest.mark.filterwarnings("ignore")
INPUT, HIDDEN, STEPS = 4, 6, 3


class Model(nn.Module):
    """A GRU with one of the ways in which people give it a state."""

    def __init__(self, gru, state, batch, returns):
        super().__init__()
        self.gru, self.state, self.returns = gru, state, returns
        self.h0 = nn.Parameter(
            torch.randn(gru.num_layers * (1 + gru.bidirectional), batch if state == "rows" else 1, HIDDEN)
        )

    def start(self, x):
        batch = x.shape[0 if self.gru.batch_first else 1]
        return {
            "none": lambda: None,
            "zeros": lambda: x.new_zeros(len(self.h0), batch, HIDDEN),
            "expanded": lambda: self.h0.expand(-1, batch, -1).contiguous(),
            "repeated": lambda: self.h0.tanh().repeat(1, batch, 1),
            "rows": lambda: self.h0,
        }[self.state]()

    def forward(self, x):
        return self.gru(x, self.start(x))[self.returns]


RECURRENCES = st.builds(
    Recurrence,
    reset_after=st.booleans(),
    activation=st.sampled_from(["tanh", "relu", "linear"]),
    recurrent_activation=st.sampled_from(["sigmoid", "hard_sigmoid"]),
    hard_sigmoid_slope=st.sampled_from([1 / 6, 0.2]),
    clip=st.sampled_from([None, 0.9]),
)
CASES = st.fixed_dictionaries(
    {
        "layers": st.integers(1, 3),
        "direction": st.sampled_from(["forward", "bidirectional", "reverse"]),
        "bias": st.booleans(),
        "batch_first": st.booleans(),
        "recurrence": RECURRENCES,
        "state": st.sampled_from(["none", "zeros", "expanded", "repeated", "rows"]),
        "batch": st.sampled_from([4, 1, 2, STEPS]),
        "returns": st.sampled_from([slice(None), 0, 1]),
        "dynamic": st.booleans(),
        "folded": st.booleans(),
    }
)
HARDEST = {
    **{"layers": 2, "direction": "bidirectional", "bias": True, "batch_first": True, "state": "expanded", "batch": 2},
    **{"returns": slice(None), "dynamic": True, "folded": True, "recurrence": Recurrence(reset_after=False)},
}


def module_of(case, ours):
    sizes = {"input_size": INPUT, "hidden_size": HIDDEN, "num_layers": case["layers"]}
    shape = {"bias": case["bias"], "batch_first": case["batch_first"]}
    options = sizes | shape | {"bidirectional": case["direction"] == "bidirectional"}
    if not ours:
        return nn.GRU(**options)
    same = {key: case[key] for key in ("layers", "direction", "recurrence")}
    return GRU(**options, config=GRUConfig(input=INPUT, hidden=HIDDEN, **shape, **same))


def check_round_trip(case, ours, dynamo, path):
    torch.manual_seed(0)
    gru, batch = module_of(case, ours), case["batch"]
    model, axis = Model(gru, case["state"], batch, case["returns"]).eval(), 0 if gru.batch_first else 1

    def random_input(batch):
        return torch.randn(STEPS, batch, INPUT).movedim(1, axis).contiguous()

    axes = [0, 1] if case["dynamic"] else []
    if dynamo:
        options = {"dynamic_shapes": (dict.fromkeys(axes, torch.export.Dim.AUTO),), "optimize": case["folded"]}
    else:
        options = {"dynamic_axes": {"x": {each: f"n{each}" for each in axes}}, "do_constant_folding": case["folded"]}
    torch.onnx.export(model, (random_input(batch),), path, input_names=["x"], dynamo=dynamo, verbose=False, **options)

    x = random_input(batch if case["state"] == "rows" else batch + 1)
    with torch.no_grad():
        expected = looped(gru, x, model.start(x)) if ours else gru(x, model.start(x))
    assert_close(looped(load_gru(path), x), expected, rtol=1e-5, atol=1e-5)


# The stock module through TorchScript is quick. Dynamo takes seconds for each, and so does a build of our kernel.
@pytest.mark.parametrize(
    ("ours", "dynamo", "count"), [(False, False, 30), (False, True, 2), (True, False, 2), (True, True, 2)]
)
def test_export_and_load_give_the_same_function(tmp_path, ours, dynamo, count):
    if ours and dynamo and torch.__version__ < "2.8":
        pytest.skip("torch.onnx.ops came with torch 2.8")

    @settings(max_examples=count)
    @given(CASES)
    @example(HARDEST | {"folded": False})
    def check(case):
        check_round_trip(case, ours, dynamo, tmp_path / "model.onnx")

    check()


@torch.no_grad()
def test_a_learned_state_is_found_behind_the_sorting_of_packed_input(path):
    class Packing(Model):
        def forward(self, x, lengths):
            packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            return rnn.pad_packed_sequence(self.gru(packed, self.start(x))[0], batch_first=True)[0]

    model = Packing(nn.GRU(INPUT, HIDDEN, 2, batch_first=True), "expanded", 3, 0).eval()
    arguments = (torch.randn(3, STEPS, INPUT), torch.tensor([2, STEPS, 1]))
    torch.onnx.export(
        model, arguments, path, input_names=["x", "n"], dynamic_axes={"x": {0: "B"}, "n": {0: "B"}}, dynamo=False
    )
    loaded = load_gru(path, "gru")
    assert loaded.batch_first
    assert_close(loaded.state_dict(), model.gru.state_dict() | {"stored_state": model.h0})


@torch.no_grad()
def test_pruned_and_normalised_weights_are_computed(path):
    gru, x = nn.GRU(INPUT, HIDDEN), torch.randn(STEPS, 2, INPUT)
    prune.l1_unstructured(parametrizations.weight_norm(gru, "weight_hh_l0"), "weight_ih_l0", 0.5)
    gru.parametrizations.weight_hh_l0.original0.mul_(2)
    torch.onnx.export(gru, (x,), path, dynamo=False, do_constant_folding=False)
    assert_close(looped(load_gru(path), x), gru(x))
