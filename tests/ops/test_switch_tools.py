"""enable() under PyTorch's compiler, exporters and transforms."""

import onnx
import pytest
import torch
from torch import nn

from gru_codegen import enable, precompile
from tests.ops.models import INPUT, Net, Operators, assert_gradients, assert_identical, plain

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning")
MODELS = {"GRU": (lambda: Net(plain(nn.GRU)), (4, 3, INPUT)), "GRUCell": (lambda: plain(nn.GRUCell), (3, INPUT))}


@pytest.fixture(params=MODELS)
def example(request):
    make, shape = MODELS[request.param]
    return make().eval(), torch.randn(shape)


@pytest.mark.parametrize("allow_rnn", [False, True])
def test_a_compiled_model_reaches_the_kernel(example, allow_rnn):
    model, x = example
    torch.compiler.reset()
    with torch._dynamo.config.patch(allow_rnn=allow_rnn), enable(cpu=True) as switch:
        compiled = torch.compile(model, backend="aot_eager", fullgraph=allow_rnn, dynamic=True)
        y = compiled(x)
        assert list(switch.calls) == ["gru_fp32_h10_i6_tape"]
        assert_identical(y, model(x))
        with Operators() as seen:
            y.sum().backward()
    assert "gru_codegen.gru_backward" in seen.names


def test_the_cache_of_compiled_graphs_tells_a_switch_apart():
    def backend(traced, example):
        tags.append(torch.compiler.config.cache_key_tag)
        return traced

    def compile_anew():
        torch.compiler.reset()
        torch.compile(plain(nn.GRUCell), backend=backend)(torch.randn(3, INPUT))

    tags = []
    compile_anew()
    with enable(cpu=True):
        compile_anew()
    compile_anew()
    assert tags[0] == tags[2] != tags[1]


def test_an_exported_program_holds_pytorchs_operator_and_runs_on_the_kernel(example):
    model, x = example
    with enable(cpu=True) as switch:
        program = torch.export.export(model, (x,))
        assert not switch.calls
        assert_identical(program.module()(x), model(x))
        decomposed = program.run_decompositions()
    assert switch.calls.total() == 2
    assert str(decomposed.graph) == str(torch.export.export(model, (x,)).run_decompositions().graph)


@pytest.mark.parametrize("dynamo", [False, True])
def test_onnx_export_writes_what_it_writes_without_a_switch(example, dynamo, tmp_path):
    def operators():
        torch.onnx.export(model, (x,), tmp_path / "model.onnx", dynamo=dynamo, verbose=False)
        return [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node]

    model, x = example
    with enable(cpu=True):
        found = operators()
    assert found == operators()


def test_a_traced_cell_is_reported_as_left_to_pytorch():
    with enable(cpu=True) as switch:
        traced = torch.jit.trace(plain(nn.GRUCell), torch.randn(3, INPUT), check_trace=False)
    assert "gru" not in {node.kind().split("::")[1] for node in traced.inlined_graph.nodes()}
    assert (switch.calls, ["tracer" in reason for reason in switch.passed]) == ({}, [True])


def test_functional_gradients(example):
    model, x = example
    gradient = torch.func.grad(lambda x: model(x).sum())
    exact = gradient(x).double()
    with enable(cpu=True) as switch:
        assert_gradients({"x": gradient(x)}, {"x": exact})
    assert switch.calls.total() == 1


def test_precompile_finds_the_calls_of_stock_modules(example, monkeypatch):
    built = []
    monkeypatch.setattr("gru_codegen.runtime.kernel.precompile", lambda sources, target: built.append(target))
    with enable(cpu=True):
        assert precompile(*example, target="sim") == ["gru_fp32_h10_i6"]
    assert built
