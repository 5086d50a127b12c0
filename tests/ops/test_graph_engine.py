"""The converter for torchair's graph engine, with a torchair that only records its nodes."""

import sys
from types import SimpleNamespace

import pytest
import torch

import gru_codegen
from gru_codegen.spec.fused_gru import INPUTS

OPERATOR = torch.ops.gru_codegen


@pytest.fixture
def nodes(monkeypatch):
    found = []

    def custom_op(kind, *, inputs, outputs, attrs):
        found.append(SimpleNamespace(kind=kind, inputs=inputs, attrs=attrs))
        return outputs

    ge = SimpleNamespace(
        custom_op=custom_op,
        attr=SimpleNamespace(Str=lambda value: ("str", value), Bool=lambda value: ("bool", value)),
        DataType=SimpleNamespace(DT_INT64=torch.int64),
        Cast=lambda tensor, dst_type: tensor.to(dst_type),
    )
    monkeypatch.setitem(sys.modules, "torchair", SimpleNamespace(ge=ge))
    return found


def convert(operator, *arguments, **keywords):
    """As torchair finds and calls a converter."""
    converter = operator.default._ge_converter
    assert converter.require_meta is False
    return converter(*arguments, **keywords)


def test_an_exported_module_becomes_one_node(nodes):
    module = gru_codegen.GRU(3, 4, 2, bias=False, batch_first=True, bidirectional=True).eval()
    with torch.no_grad():
        program = torch.export.export(module, (torch.ones(2, 5, 3), torch.ones(4, 2, 4)))
    (call,) = program.graph.find_nodes(op="call_function", target=OPERATOR.gru.default)
    assert convert(OPERATOR.gru, *call.args, **call.kwargs) == ("y", "hn", [])
    (node,) = nodes
    assert (node.kind, tuple(node.inputs)) == ("FusedGru", INPUTS)
    assert [program.graph_signature.inputs_to_parameters[each.name] for each in node.inputs["weight_hh"]] == [
        f"weight_hh_l{layer}{suffix}" for layer in (0, 1) for suffix in ("", "_reverse")
    ]
    assert (node.inputs["bias_ih"], node.inputs["h0"].name, node.inputs["lengths"]) == ([], "hx", None)
    assert node.attrs == {
        "direction": ("str", "bidirectional"),
        "batch_first": ("bool", True),
        "fp32_state": ("bool", False),
    }


def test_the_node_names_another_function(nodes):
    convert(OPERATOR.gru, "x", ["ih"], ["hh"], [], [], config='{"recurrence": {"reset_after": false, "clip": 2.5}}')
    assert nodes[0].attrs["direction"] == ("str", "forward:reset_before_clip2p5")


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_lengths_reach_the_node_as_int64(nodes, dtype):
    convert(OPERATOR.gru, "x", ["ih"], ["hh"], [], [], lengths=torch.tensor([2, 1], dtype=dtype))
    assert nodes[0].inputs["lengths"].dtype == torch.int64


@pytest.mark.parametrize(
    ("operator", "keywords", "cause"),
    [
        ("gru", {"tape": True}, r"gradients.*no_grad"),
        ("gru", {"dropout_mask": object()}, r"dropout.*eval\(\)"),
        ("gru", {"batch_sizes": object()}, "PackedSequence"),
        ("gru", {"gates": True}, "gru_with_gates"),
        ("gru", {"reset": object()}, "reset="),
        ("gru", {"attention": object()}, "attention="),
        ("gru", {"sources": "folder"}, "--sources"),
        ("gru_backward", {}, "gradients"),
    ],
)
def test_what_the_operator_lacks_is_refused_by_name(nodes, operator, keywords, cause):
    with pytest.raises(NotImplementedError, match=f"{cause}.*revert"):
        convert(getattr(OPERATOR, operator), "x", ["ih"], ["hh"], [], [], **keywords)
    assert nodes == []
