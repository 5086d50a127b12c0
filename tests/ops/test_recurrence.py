"""`recurrence=`: its rules, and its way through PyTorch's tools."""

import io
import pickle

import pytest
import torch

from gru_codegen import GRU, ConfigError, GRUCell, GRUConfig, Recurrence, gru, gru_cell, gru_with_gates, precompile
from gru_codegen.config import variant_of
from gru_codegen.emit.render import render
from gru_codegen.files.folder import write_sources
from gru_codegen.ops.launch.config_text import recurrence_in
from gru_codegen.ops.operator.schema import FORWARD
from gru_codegen.plan import make_plan
from gru_codegen.runtime import kernel
from gru_codegen.verify.step import next_state
from tests.ops.models import HIDDEN, INPUT, OTHER, assert_accurate, assert_gradients, assert_identical, plain, refused

CONFIG = GRUConfig(hidden=HIDDEN, input=INPUT, dtype="fp32")
CALLS = {
    "GRU": lambda x, weights, **options: torch.func.functional_call(plain(**options), named(weights, "_l0"), x)[1][0],
    "GRUCell": lambda x, weights, **options: torch.func.functional_call(
        plain(GRUCell, **options), named(weights), x[0]
    ),
    "gru": lambda x, weights, **options: gru(x, *weights, **options)[1][0],
    "gru_cell": lambda x, weights, **options: gru_cell(x[0], None, *weights, **options),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def named(weights, suffix=""):
    return {name + suffix: each for name, each in zip(plain(GRUCell).state_dict(), weights, strict=True)}


def arguments():
    return torch.randn(1, 3, INPUT), list(plain().state_dict().values())


def exact_state(x, weights):
    h, weights = torch.zeros(x.shape[1], HIDDEN).double(), named([each.double() for each in weights])
    for token in x.double():
        h = next_state(token, h, weights, OTHER.plain())
    return h


def recurrences_in(graph):
    nodes = graph.find_nodes(op="call_function", target=torch.ops.gru_codegen.gru.default)
    return [recurrence_in(FORWARD.records(node.args, node.kwargs)[1].config) for node in nodes]


@each_call
@pytest.mark.parametrize(
    "options",
    [
        {"recurrence": OTHER},
        {"config": CONFIG.replace(recurrence=OTHER)},
        {"recurrence": OTHER.model_copy(update={"clip": 0.7 + 1e-12}), "config": CONFIG.replace(recurrence=OTHER)},
    ],
    ids=["keyword", "config", "both"],
)
def test_each_entry_point_computes_the_recurrence(call, options):
    x, weights = arguments()
    assert_accurate([call(x, weights, **options)], [exact_state(x, weights)])


@each_call
def test_two_recurrences_that_differ_are_an_error(call):
    for own, of_config in [(OTHER, Recurrence()), (Recurrence(), OTHER), (Recurrence(clip=1), Recurrence(clip=2))]:
        with refused(ConfigError, f"recurrence is {own.plain()}, but config.recurrence is {of_config.plain()}"):
            call(*arguments(), recurrence=own, config=CONFIG.replace(recurrence=of_config))
    with refused(TypeError, "recurrence must be a Recurrence, got dict"):
        call(*arguments(), recurrence={"clip": 1})


@pytest.mark.parametrize("kind", [GRU, GRUCell])
def test_a_module_keeps_its_recurrence_when_its_config_changes(kind):
    module = plain(kind)
    assert module.recurrence == Recurrence()
    module.config = CONFIG.replace(recurrence=OTHER)
    with refused(ConfigError, "but config.recurrence is Recurrence()"):
        module.config = CONFIG
    module.config = None
    assert module.recurrence == OTHER
    assert f"(6, 10, recurrence={OTHER.plain()})" in repr(module)


def test_the_vendors_gates_are_only_for_its_own_function():
    x, weights = arguments()
    with refused(ConfigError, "gates are the outputs of the vendor's operator, which has no Recurrence("):
        gru_with_gates(x, *weights, config=CONFIG.replace(recurrence=OTHER))


@pytest.mark.parametrize("name", ["gru", "gru_cell", "GRUCell"])
@pytest.mark.parametrize("dynamic", [None, True])
def test_a_compiled_call_follows_its_recurrence(name, dynamic):
    def backend(traced, example):
        seen.extend(recurrences_in(traced.graph))
        return lambda *_: [torch.zeros(3, HIDDEN)]

    torch.compiler.reset()
    x, weights = arguments()
    seen, recurrences = [], [OTHER, OTHER.model_copy(update={"clip": 2.5}), Recurrence(clip=3.5), Recurrence()]
    compiled = torch.compile(
        (lambda cell: cell(x[0])) if name == "GRUCell" else CALLS[name],
        backend=backend,
        fullgraph=True,
        dynamic=dynamic,
    )
    for each in recurrences:
        if name == "GRUCell":
            compiled(plain(GRUCell, recurrence=each))
        else:
            compiled(x, weights, recurrence=each, config=CONFIG.replace(recurrence=each))
    assert seen == [each.plain() for each in recurrences]


def saved_and_loaded(module, x):
    torch.export.save(torch.export.export(module, (x,)), file := io.BytesIO())
    return torch.export.load(file).module()


TOOLS = {
    "compile": lambda module, x: torch.compile(module, backend="aot_eager", fullgraph=True),
    "export": saved_and_loaded,
    "trace": torch.jit.trace,
    "fx": lambda module, x: torch.fx.symbolic_trace(torch.nn.Sequential(module)),
    "vmap": lambda module, x: lambda x: [each[0] for each in torch.vmap(module)(x[None])],
    "pickle": lambda module, x: pickle.loads(pickle.dumps(module)),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning")
@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_a_tool_keeps_the_recurrence_in_both_passes(tool):
    torch.compiler.reset()
    module, x = plain(recurrence=OTHER), torch.randn(4, 3, INPUT, requires_grad=True)
    with torch._dynamo.config.patch(allow_rnn=True):
        state, exact = tool(module, x)(x)[1][0], exact_state(x, module.parameters())
    assert_accurate([state], [exact])
    gradient, exact_gradient = (torch.autograd.grad(each.square().sum(), x)[0] for each in (state, exact))
    assert_gradients({"x": gradient}, {"x": exact_gradient.double()})


@pytest.mark.parametrize("options", [{"recurrence": OTHER}, {"config": CONFIG.replace(recurrence=OTHER)}])
def test_fx_records_the_options_of_a_function(options):
    def run(x, weight_ih, weight_hh, bias_ih, bias_hh):
        return gru_cell(x, None, weight_ih, weight_hh, bias_ih, bias_hh, **options)

    x, weights = arguments()
    assert_identical(torch.fx.symbolic_trace(run)(x[0], *weights), run(x[0], *weights))


def test_precompile_builds_for_the_recurrence(monkeypatch):
    built = set()
    monkeypatch.setattr(kernel, "precompile", lambda sources, target: built.add(sources.manifest.config.recurrence))
    names = precompile(plain(GRUCell, recurrence=OTHER), torch.zeros(3, INPUT), target="sim")
    assert (names, built) == (["gru_fp32_h10_i6_reset_before_relu_hard_sigmoid_slope0p2_clip0p7"], {OTHER.plain()})


@torch.no_grad()
def test_an_emitted_folder_serves_only_its_own_recurrence(tmp_path):
    write_sources(render(make_plan(variant_of(CONFIG.replace(recurrence=OTHER)), 3)), tmp_path)
    module, x = plain(sources=tmp_path, recurrence=OTHER), torch.randn(4, 3, INPUT)
    assert_accurate(module(x)[1], [exact_state(x, module.parameters())])
    with refused(ConfigError, f"has recurrence={OTHER.plain()}"):
        plain(sources=tmp_path)(x)
