"""Both ONNX exporters give standard GRU nodes, which onnxruntime runs at other sizes to our results."""

import onnx
import onnxruntime
import pytest
import torch
from torch import nn

from gru_codegen import GRUCell, GRUConfig, Recurrence, load_gru
from gru_codegen.ops.interop.onnx_recurrence import recurrence_attributes
from gru_codegen.spec.config import PlainRecurrence
from tests.ops.models import HIDDEN, INPUT, OTHER, deep, plain, state_for

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "error::torch.jit.TracerWarning"
)
needs_onnx_ops = pytest.mark.skipif(torch.__version__ < "2.8", reason="torch.onnx.ops came with torch 2.8")


@pytest.fixture(params=[pytest.param(False, id="torchscript"), pytest.param(True, id="dynamo", marks=needs_onnx_ops)])
def dynamo(request):
    return request.param


class Called(nn.Module):
    """Passes its inputs on under the given names."""

    def __init__(self, module, names):
        super().__init__()
        self.module, self.names = module, names

    def forward(self, *tensors):
        return self.module(**dict(zip(self.names, tensors, strict=True)))


def exported(module, example, axes, dynamo, path):
    """`axes` names the dynamic axes of each tensor of `example`."""
    if dynamo:
        shapes = tuple(dict.fromkeys(axes.get(name, ()), torch.export.Dim.DYNAMIC) for name in example)
        options = {"dynamic_shapes": (shapes,), "verbose": False}
    else:
        options = {"dynamic_axes": axes}
    model = Called(module, list(example)).train(module.training)
    torch.onnx.export(model, tuple(example.values()), path, input_names=list(example), dynamo=dynamo, **options)
    return path


def assert_runs_like(module, path, tensors, gru_nodes):
    onnx.checker.check_model(path, full_check=True)
    nodes = onnx.load(path).graph.node
    assert {node.domain for node in nodes} == {""}
    assert [node.op_type for node in nodes].count("GRU") == gru_nodes
    outputs = onnxruntime.InferenceSession(path).run(None, {name: each.numpy() for name, each in tensors.items()})
    with torch.no_grad():
        expected = module(**tensors)
    expected = [expected] if isinstance(expected, torch.Tensor) else list(expected)
    torch.testing.assert_close(list(map(torch.from_numpy, outputs)), expected)


def call_of(module, steps, batch, with_state):
    tokens = (batch, steps) if module.batch_first else (steps, batch)
    x = torch.randn(*tokens, module.input_size, dtype=module.weight_hh_l0.dtype)
    return {"input": x, "hx": state_for(module, batch)} if with_state else {"input": x}


def axes_of(module, names):
    tokens = dict(enumerate("BT" if module.batch_first else "TB"))
    return {name: {"input": tokens, "hx": {1: "B"}, "lengths": {0: "B"}}[name] for name in names}


MODELS = {
    "deep": (lambda: deep(dropout=0.5), True),
    "reverse": (
        lambda: plain(bias=False, config=GRUConfig(hidden=HIDDEN, input=INPUT, bias=False, direction="reverse")),
        False,
    ),
    "fp32 state": (lambda: plain(state_dtype=torch.float32).half(), True),
    "every field of a recurrence": (lambda: plain(recurrence=OTHER), True),
    # Two functions with an alpha, in two directions.
    "linear": (lambda: deep(recurrence=Recurrence(activation="linear", recurrent_activation="hard_sigmoid")), False),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_gru(name, dynamo, tmp_path):
    make, with_state = MODELS[name]
    module = make().eval()
    example = call_of(module, 4, 3, with_state)
    path = exported(module, example, axes_of(module, example), dynamo, tmp_path / "gru.onnx")
    for steps, batch in [(7, 2), (1, 1)]:
        assert_runs_like(module, path, call_of(module, steps, batch, with_state), module.num_layers)


def test_lengths_become_sequence_lens(dynamo, tmp_path):
    module = deep().eval()
    example = call_of(module, 4, 3, True) | {"lengths": torch.tensor([4, 1, 2])}
    path = exported(module, example, axes_of(module, example), dynamo, tmp_path / "gru.onnx")
    assert all(node.input[4] for node in onnx.load(path).graph.node if node.op_type == "GRU")
    other = call_of(module, 6, 4, True) | {"lengths": torch.tensor([3, 0, 6, 1])}
    other["input"][0, 3:] = float("nan")
    assert_runs_like(module, path, other, 2)


def test_a_cell(dynamo, tmp_path):
    cell = plain(GRUCell).eval()
    example, other = ({"input": torch.randn(batch, INPUT), "hx": torch.randn(batch, HIDDEN)} for batch in (3, 2))
    path = exported(cell, example, {name: {0: "B"} for name in example}, dynamo, tmp_path / "cell.onnx")
    assert_runs_like(cell, path, other, 1)


def test_a_gru_that_is_the_whole_model(dynamo, tmp_path):
    module, x = plain().eval(), torch.randn(4, 3, INPUT)
    torch.onnx.export(module, (x,), tmp_path / "gru.onnx", input_names=["input"], dynamo=dynamo)
    assert_runs_like(module, tmp_path / "gru.onnx", {"input": -x}, 1)
    assert torch.equal(load_gru(tmp_path / "gru.onnx").weight_hh_l0, module.weight_hh_l0)


@needs_onnx_ops
def test_a_program_that_already_holds_the_operator(tmp_path):
    module, x = plain().eval(), torch.randn(4, 3, INPUT)
    program = torch.export.export(Called(module, ["input"]), (x,))
    torch.onnx.export(program, (x,), tmp_path / "gru.onnx", input_names=["input"], dynamo=True, verbose=False)
    assert_runs_like(module, tmp_path / "gru.onnx", {"input": -x}, 1)


def test_the_torchscript_exporter_sees_real_values(tmp_path):
    module, x, seen = plain(), torch.randn(4, 3, INPUT), []
    module.register_forward_hook(lambda module, arguments, outputs: seen.append(outputs))
    exported(module, {"input": x}, {}, False, tmp_path / "gru.onnx")
    torch.testing.assert_close(seen[0], module(x), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["reset", "attention"])
def test_what_onnx_cannot_express_is_refused_by_name(name, dynamo, tmp_path):
    example = {"input": torch.randn(4, 3, INPUT), name: torch.ones(4, 3, dtype=torch.bool if name == "reset" else None)}
    with pytest.raises(RuntimeError, match=f"ONNX's GRU cannot express {name}"):
        exported(plain().eval(), example, {}, dynamo, tmp_path / "gru.onnx")


def test_a_recurrence_that_the_export_does_not_know_is_refused_by_name():
    with pytest.raises(NotImplementedError, match="ONNX's GRU cannot express activation='gelu'"):
        recurrence_attributes(PlainRecurrence(activation="gelu"), 1)


def test_packed_input_is_pointed_to_lengths(tmp_path):
    class Packing(nn.Sequential):
        def forward(self, x, lengths):
            return self[0](nn.utils.rnn.pack_padded_sequence(x, lengths))[1]

    with pytest.raises(NotImplementedError, match=r"PackedSequence: pass padded input and lengths=.*revert"):
        torch.onnx.export(
            Packing(plain()), (torch.randn(2, 2, INPUT), torch.tensor([2, 1])), tmp_path / "gru.onnx", dynamo=False
        )
