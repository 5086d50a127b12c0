"""torch.ops.gru_codegen: its registration, and PyTorch's compilers and tracers on top of it."""

import io

import pytest
import torch
from torch import nn

from gru_codegen import GRUConfig, gru, gru_with_gates
from gru_codegen.ops.launch.call import Gradients, Inputs, Settings, by_name
from tests.ops.models import (
    DEEP,
    HIDDEN,
    INPUT,
    assert_identical,
    deep,
    lists_of,
    packed,
    plain,
    state_for,
    trained_once,
)

DEEP_SETTINGS = Settings("bidirectional", batch_first=True)


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def compiled(function, **options):
    """aot_eager traces both passes as any backend does, and generates no code of its own."""
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def assert_passes_opcheck(operator, *records):
    assert set(torch.library.opcheck(operator, (), by_name(*records)).values()) == {"SUCCESS"}


def fixed_call():
    module = plain()
    x, h0 = torch.randn(4, 3, INPUT, requires_grad=True), state_for(module, 3).requires_grad_()
    return Inputs(x, *lists_of(module), h0), Settings()


def gates_call():
    return Inputs(torch.randn(4, 3, INPUT), *lists_of(plain().requires_grad_(False))), Settings(gates=True)


def packed_call():
    x = packed([3, 2, 2], DEEP)
    return Inputs(x.data.requires_grad_(), *lists_of(deep()), None, x.batch_sizes), Settings("bidirectional")


def dropout_call():
    mask = torch.rand(1, 12, 2 * DEEP).round()
    inputs = Inputs(torch.randn(3, 4, DEEP), *lists_of(deep()), dropout_mask=mask)
    return inputs, DEEP_SETTINGS._replace(dropout=0.5)


@pytest.mark.parametrize("call", [fixed_call, gates_call, packed_call, dropout_call])
def test_opcheck(call):
    assert_passes_opcheck(torch.ops.gru_codegen.gru.default, *call())


def test_opcheck_of_the_backward_operator():
    inputs = Inputs(torch.randn(3, 4, DEEP), *lists_of(deep().requires_grad_(False)))
    y, hn, saved = torch.ops.gru_codegen.gru(**by_name(inputs, DEEP_SETTINGS._replace(tape=True)))
    gradients = Gradients(saved, y, hn, wants_x=True, wants_h0=False)
    assert_passes_opcheck(torch.ops.gru_codegen.gru_backward.default, inputs, DEEP_SETTINGS, gradients)
    with pytest.raises(ValueError, match=r"grad_y must have the shape \(3, 4, 24\), got \(4, 3, 12\)"):
        torch.ops.gru_codegen.gru_backward(**by_name(inputs, DEEP_SETTINGS, gradients._replace(grad_y=hn)))
    with pytest.raises(ValueError, match="wants_attention must be False for a call with no attention"):
        torch.ops.gru_codegen.gru_backward(**by_name(inputs, DEEP_SETTINGS, gradients._replace(wants_attention=True)))


def test_a_call_by_position_means_what_it_meant_in_the_first_release():
    module, x = deep(), torch.randn(3, 4, DEEP, requires_grad=True)
    h0 = state_for(module, 3).requires_grad_()
    arguments = (x, *lists_of(module), h0, None, None, "bidirectional", True, 0.0, False, False, True, "")
    with torch.no_grad():
        y, hn, saved = torch.ops.gru_codegen.gru(*arguments)
        gradients = torch.ops.gru_codegen.gru_backward(*arguments, saved, y, hn, True, True)
    leaves = [x, h0, *(parameter for kind in lists_of(module) for parameter in kind)]
    assert_identical(gradients, torch.autograd.grad(module(x, h0), leaves, (y, hn)))


@pytest.mark.parametrize("config", [None, GRUConfig(hidden=HIDDEN, input=INPUT, dtype="fp32")], ids=["", "config"])
def test_gru_compiles_once_for_every_length_and_batch(config):
    def run(x, lists):
        return gru(x, *lists, inputSize=INPUT, hiddenSize=HIDDEN, config=config)[0].square().sum()

    module, fast = plain(), compiled(run, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for steps, batch in [(4, 3), (7, 5)]:
            x = torch.randn(steps, batch, INPUT, requires_grad=True)
            losses = [function(x, lists_of(module)) for function in (fast, run)]
            assert_identical(*[(loss, torch.autograd.grad(loss, [x, *module.parameters()])) for loss in losses])


@pytest.mark.parametrize("with_state", [False, True])
def test_packed_gru_with_gates_compiles(with_state):
    module, x = deep().requires_grad_(False), packed([3, 2, 2], DEEP)
    arguments = (x.data, *lists_of(module), x.batch_sizes, state_for(module, 3) if with_state else None)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=not with_state):
        outputs = compiled(gru_with_gates)(*arguments, direction="BIDIRECTIONAL")
    assert_identical(outputs, gru_with_gates(*arguments, direction="BIDIRECTIONAL"))


@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_the_module_compiles_given_allow_rnn(dropout):
    module, x = deep(dropout=dropout), torch.randn(3, 4, DEEP)
    expected = trained_once(module, x)
    with torch._dynamo.config.patch(allow_rnn=True):
        module.compile(fullgraph=True, backend="aot_eager", dynamic=dropout > 0)
        assert_identical(trained_once(module, x), expected)


def test_without_allow_rnn_the_module_still_runs_between_compiled_graphs():
    module, x = plain(), torch.randn(4, 3, INPUT)
    assert_identical(torch.compile(lambda x: module(2 * x)[0] + 1, backend="aot_eager")(x), module(2 * x)[0] + 1)


def test_an_exported_program_holds_the_operator_and_can_be_saved():
    model, x, file = nn.Sequential(plain()), torch.randn(4, 3, INPUT), io.BytesIO()
    torch.export.save(torch.export.export(model, (x,)), file)
    program = torch.export.load(io.BytesIO(file.getvalue()))
    assert torch.ops.gru_codegen.gru.default in [node.target for node in program.graph.nodes]
    assert_identical(program.module()(-x), model(-x))


def test_the_profiler_sees_the_operator():
    with torch.no_grad(), torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        plain()(torch.randn(4, 3, INPUT))
    assert "gru_codegen::gru" in [event.name for event in profile.events()]
