"""A converted model under PyTorch's tracers, counters and transforms."""

import copy
import io
import pwd
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.func import functional_call, functionalize, grad, jacfwd, jacrev, stack_module_state, vjp, vmap
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils.flop_counter import FlopCounterMode

import gru_codegen
from gru_codegen import BuildError, GRUCell, gru, jit, revert
from gru_codegen.ops.operator.schema import FORWARD
from gru_codegen.spec.gates import TAPE_FORMAT
from tests.ops.models import (
    DEEP,
    INPUT,
    Net,
    Operators,
    assert_accurate,
    assert_gradients,
    assert_identical,
    deep,
    lists_of,
    plain,
    state_for,
)


def stock_copy(model):
    return revert(copy.deepcopy(model)).double()


@pytest.fixture
def traced(monkeypatch):
    """Those of our functions that Dynamo starts to trace on their own."""
    found, trace = set(), torch._dynamo.convert_frame._compile

    def watch(code, *arguments, **keywords):
        if Path(code.co_filename).is_relative_to(Path(gru_codegen.__file__).parent):
            found.add((Path(code.co_filename).name, code.co_name))
        return trace(code, *arguments, **keywords)

    monkeypatch.setattr(torch._dynamo.convert_frame, "_compile", watch)
    torch.compiler.reset()
    yield found
    torch.compiler.reset()


def test_dynamo_stays_above_the_operator_when_packed_input_breaks_the_graph(traced):
    module = deep()

    def step(x, lengths):
        y, _ = module(pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False))
        padded, _ = pad_packed_sequence(y)
        return padded, torch.autograd.grad(padded.sum(), list(module.parameters()))

    compiled = torch.compile(step, backend="aot_eager")
    for lengths in ([2, 3], [1, 5, 3]):
        arguments = torch.randn(len(lengths), max(lengths), DEEP), torch.tensor(lengths)
        assert_identical(compiled(*arguments), step(*arguments))
    assert ("module.py", "forward") in traced
    assert {file for file, _ in traced} <= {"base.py", "checks.py", "fx.py", "module.py"}
    assert not {"_run", "check_call"} & {function for _, function in traced}


def test_fx_records_each_module_as_one_node_whose_hooks_run_once():
    class Both(Net):
        def forward(self, x):
            return self.cell(x[0], hx=self.gru(x)[1][0])

    model, x = Both(plain()), torch.randn(4, 3, INPUT)
    model.cell = plain(GRUCell)
    model.gru.register_forward_hook(lambda module, arguments, outputs: (outputs[0], outputs[1] + 1))
    traced = torch.fx.symbolic_trace(model)
    assert [node.target for node in traced.graph.nodes if node.op == "call_module"] == ["gru", "cell"]
    assert_identical(traced(x), model(x))


def test_fx_records_the_function():
    def run(x, weight_ih, weight_hh, bias_ih, bias_hh):
        return gru(x, [weight_ih], [weight_hh], bias_ih, bias_hh)[0] + 1

    arguments = torch.randn(4, 3, INPUT), *plain().parameters()
    assert_identical(torch.fx.symbolic_trace(run)(*arguments), run(*arguments))


@pytest.mark.parametrize("model", [plain, deep])
@pytest.mark.parametrize("wants_x", [False, True])
@pytest.mark.parametrize("with_state", [False, True])
def test_operations_are_counted_as_for_the_stock_module(model, wants_x, with_state):
    def counts(module):
        x = torch.randn(3, 3, module.input_size, requires_grad=wants_x)
        with FlopCounterMode(display=False) as forward:
            y, _ = module(x, state_for(module, 3).requires_grad_() if with_state else None)
        with FlopCounterMode(display=False) as backward:
            y.sum().backward()
        return forward.get_total_flops(), backward.get_total_flops()

    assert counts(model()) == counts(model(nn.GRU)) != (0, 0)


@pytest.mark.parametrize("model", [plain, deep])
@pytest.mark.parametrize("axes", [(0, 0), (2, None), (None, 3)])
def test_vmap_over_inputs_is_one_launch(model, axes):
    module = model()
    both = torch.randn(2, 3, 3, module.input_size), torch.stack([state_for(module, 3), state_for(module, 3)])
    given = list(zip(both, axes, strict=True))
    slices = [[each[0 if axis is None else index] for each, axis in given] for index in range(2)]
    stacked = [each[0] if axis is None else each.movedim(0, axis) for each, axis in given]
    with Operators() as seen:
        outputs = vmap(module, axes)(*stacked)
    assert seen.names.count("gru_codegen.gru") == 1
    expected = [torch.stack(each) for each in zip(*(module(*arguments) for arguments in slices), strict=True)]
    assert_accurate(outputs, [each.double() for each in expected])
    ours, exact = (torch.autograd.grad(each[0].square().sum(), module.weight_hh_l0)[0] for each in (outputs, expected))
    assert_gradients({"weight": ours}, {"weight": exact.double()})


def test_vmap_over_an_ensemble():
    models, x = [plain(), plain()], torch.randn(4, 3, INPUT)
    outputs = vmap(lambda weights: functional_call(models[0], weights, x)[0])(stack_module_state(models)[0])
    assert_identical(outputs, torch.stack([model(x)[0] for model in models]))


def test_vmap_over_no_slices_gives_empty_results():
    module, x = plain(), torch.randn(4, 3, INPUT)
    weights = {name: each.new_empty(0, *each.shape) for name, each in module.named_parameters()}
    assert vmap(lambda weights: functional_call(module, weights, x)[0])(weights).shape == (0, *module(x)[0].shape)
    empty = x[:, :0]
    assert jacrev(lambda x: module(x)[1])(empty).shape == (*module(empty)[1].shape, *empty.shape)


def test_vmap_gives_each_sample_its_gradients():
    model, samples = Net(plain()), torch.randn(3, 4, INPUT)
    weights = dict(model.named_parameters())
    gradient = grad(lambda weights, sample: functional_call(model, weights, sample).square().sum())
    for index, sample in enumerate(samples):
        mapped = {name: each[index] for name, each in vmap(gradient, (None, 0))(weights, samples).items()}
        assert_gradients(mapped, {name: each.double() for name, each in gradient(weights, sample).items()})


@pytest.mark.parametrize("randomness", ["same", "different"])
def test_vmap_draws_dropout_as_it_is_told(randomness):
    x = torch.randn(3, 4, DEEP).expand(2, -1, -1, -1)
    first, second = vmap(deep(dropout=0.5), randomness=randomness)(x)[0]
    assert torch.equal(first, second) == (randomness == "same")


def test_vmap_reports_a_mistake_in_the_shapes_of_one_slice():
    with pytest.raises(ValueError, match=r"hx must have the shape \(1, 3, 10\), got \(1, 2, 10\)"):
        vmap(plain())(torch.zeros(5, 4, 3, INPUT), torch.zeros(5, 1, 2, 10))


@pytest.mark.parametrize("transform", [vmap, lambda run: grad(lambda x: vmap(run)(x).sum())], ids=["vmap", "grad"])
def test_transforms_compile(transform):
    lists, x = lists_of(plain()), torch.randn(2, 4, 3, INPUT)
    run = transform(lambda x: gru(x, *lists)[0])
    assert_identical(torch.compile(run, fullgraph=True, backend="aot_eager")(x), run(x))


def test_a_compiled_gradient_refuses_double_backward_only_when_it_is_tried():
    lists, x = lists_of(plain()), torch.randn(4, 3, INPUT)
    gradient = torch.compile(grad(lambda x: gru(x, *lists)[0].sum()), fullgraph=True, backend="aot_eager")(x)
    with pytest.raises(NotImplementedError, match="double backward"):
        gradient.sum().backward()


def test_compiled_autograd():
    module, x = plain(), torch.randn(4, 3, INPUT)
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="aot_eager")):
        module(x)[0].sum().backward()
    assert_identical(module.weight_hh_l0.grad, torch.autograd.grad(module(x)[0].sum(), module.weight_hh_l0)[0])


def test_a_traced_graph_names_the_format_of_its_tape():
    """Inductor's cache outlives an upgrade, and a graph in it may reuse the tape's memory at the size it had then."""
    module = plain()
    graph = make_fx(lambda x: module(x)[0])(torch.randn(4, 3, INPUT)).graph
    (node,) = graph.find_nodes(op="call_function", target=torch.ops.gru_codegen.gru.default)
    assert FORWARD.records(node.args, node.kwargs)[1].tape_format == TAPE_FORMAT


def test_a_graph_that_names_an_older_tape_still_trains():
    """Both of its passes run today's kernels, and the tape has the size that it had."""
    module, x = plain(), torch.randn(4, 3, INPUT)

    def gradient(x):
        return torch.autograd.grad(module(x)[0].sum(), module.weight_hh_l0)[0]

    traced, changed = make_fx(gradient)(x), 0
    for node in traced.graph.nodes:
        if getattr(node.target, "namespace", None) == "gru_codegen":
            index = [each.name for each in node.target._schema.arguments].index("tape_format")
            node.update_arg(index, 2) if index < len(node.args) else node.update_kwarg("tape_format", 2)
            changed += 1
    traced.recompile()
    assert changed == 2
    assert_identical(traced(x), gradient(x))


def test_functionalize():
    model, x = Net(plain()), torch.randn(4, 3, INPUT)
    assert_identical(functionalize(model)(x), model(x))


def test_an_outer_gradient_passes_through_a_call_inside_an_inner_one():
    module, x = plain(), torch.randn(4, 3, INPUT)

    def inner_value(x):
        return vjp(module, x)[0][0].sum()

    assert_identical(grad(inner_value)(x), grad(lambda x: module(x)[0].sum())(x))


@pytest.mark.parametrize(
    "jacobian",
    [
        lambda model, x: jacrev(model)(x),
        lambda model, x: torch.autograd.functional.jacobian(model, x),
        lambda model, x: torch.autograd.functional.jacobian(model, x, vectorize=True),
    ],
    ids=["jacrev", "jacobian", "vectorised"],
)
def test_jacobians_are_those_of_the_stock_module(jacobian):
    model, x = Net(plain()), torch.randn(3, 2, INPUT)
    exact = torch.autograd.functional.jacobian(stock_copy(model), x.double())
    assert_gradients({"x": jacobian(model, x)}, {"x": exact})


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    "tool",
    [
        lambda model, x: torch.jit.script(model),
        lambda model, x: torch.jit.script(nn.Sequential(plain(GRUCell))),
        lambda model, x: jacfwd(model)(x),
        lambda model, x: jacrev(jacrev(model))(x),
        lambda model, x: jacfwd(jacrev(model))(x),
        lambda model, x: torch.onnx.export(torch.jit.trace(model, x), (x,), io.BytesIO(), dynamo=False),
    ],
    ids=["script", "script a cell", "forward mode", "double backward", "hessian", "ONNX of a trace"],
)
def test_what_cannot_work_names_revert(tool):
    with pytest.raises(NotImplementedError, match=r"gru_codegen\.revert\(model\)"):
        tool(Net(plain()), torch.randn(2, 1, INPUT))


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning", "ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_torchscript_trace_runs_at_other_sizes():
    model, x = Net(plain()), torch.randn(5, 2, INPUT)
    assert_identical(torch.jit.trace(model, torch.randn(4, 3, INPUT))(x), model(x))


def test_a_user_with_no_home_folder_is_told_how_to_name_a_cache(monkeypatch):
    def no_entry(uid):
        raise KeyError(uid)

    for name in ("HOME", "XDG_CACHE_HOME", "GRU_CODEGEN_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", no_entry)
    with pytest.raises(BuildError, match=r"no home folder.*GRU_CODEGEN_CACHE_DIR"):
        jit.cache_dir()
