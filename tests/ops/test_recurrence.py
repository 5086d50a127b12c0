"""`recurrence=`: its rules, and its way through PyTorch's tools."""

import pytest
import torch

from gru_codegen import GRU, ConfigError, GRUCell, GRUConfig, Recurrence, gru, gru_cell, gru_with_gates
from gru_codegen.ops.launch.config_text import recurrence_in
from gru_codegen.ops.operator.schema import FORWARD
from tests.ops.models import HIDDEN, INPUT, plain, refused

OTHER = Recurrence(
    reset_after=False, activation="relu", recurrent_activation="hard_sigmoid", hard_sigmoid_slope=0.2, clip=0.7
)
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


def recurrences_in(graph):
    nodes = graph.find_nodes(op="call_function", target=torch.ops.gru_codegen.gru.default)
    return [recurrence_in(FORWARD.records(node.args, node.kwargs)[1].config) for node in nodes]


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
