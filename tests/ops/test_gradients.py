"""The backward kernel through autograd, against nn.GRU in fp64."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

from gru_codegen import GRU, GRUConfig, Tiling
from gru_codegen.device import runner
from gru_codegen.plan import SCHEDULES
from tests.ops.models import (
    DEEP,
    HIDDEN,
    INPUT,
    assert_gradients,
    assert_identical,
    assert_trains_like_stock,
    deep,
    packed,
    plain,
    state_for,
    stock_twin,
    trained_once,
)

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
# Spread over the grid below, so that each meets every dtype and every schedule.
SHAPES = [{"direction": "bidirectional", "layers": 2}, {"bias": False, "batch_first": True}, {}]


@pytest.mark.parametrize("is_packed", [False, True], ids=["fixed", "packed"])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_gradients_are_accurate_and_repeat_bit_for_bit(schedule, dtype, is_packed):
    shape = SHAPES[(list(SCHEDULES).index(schedule) + DTYPES.index(dtype) + is_packed) % 3]
    tiling = Tiling(schedule=schedule, units=16 if schedule == "split" else None)
    config = GRUConfig(hidden=20, input=7, tiling=tiling, **shape)
    options = {"bias": config.bias, "batch_first": config.batch_first, "bidirectional": config.directions == 2}
    module = GRU(7, 20, config.layers, **options, dtype=dtype, config=config)
    x = packed([3, 6, 1, 6, 4], 7, dtype) if is_packed else torch.randn(5, 5, 7, dtype=dtype)
    h0 = state_for(module, 5)
    assert_trains_like_stock(module, x, h0)
    assert_trains_like_stock(module, x)
    assert_identical(trained_once(module, x, h0), trained_once(module, x, h0))


@pytest.mark.parametrize("output", [0, 1], ids=["y", "hn"])
def test_a_loss_on_one_output_alone(output):
    def gradients(module, x):
        module(x)[output].sum().backward()  # whose gradient has strides of 0
        return {name: parameter.grad for name, parameter in module.named_parameters()}

    module, x = deep(), torch.randn(3, 4, DEEP)
    assert_gradients(gradients(module, x), gradients(stock_twin(module), x.double()))


@pytest.mark.parametrize("wanted", ["x", "h0", "bias_hh_l0"])
def test_one_gradient_alone_is_the_same_as_among_all(wanted):
    module = plain()
    leaves = {"x": torch.randn(4, 3, INPUT), "h0": state_for(module, 3), **dict(module.named_parameters())}

    def gradient(*names):
        for name, leaf in leaves.items():
            leaf.requires_grad_(name in names)
        return torch.autograd.grad(module(leaves["x"], leaves["h0"])[0].square().sum(), leaves[wanted])

    assert_identical(gradient(wanted), gradient(*leaves))


def test_gradients_flow_through_a_carried_state_and_an_output_edited_in_place():
    def gradients(module, x):
        first, state = module(x[:2])
        (first.relu_().sum() + module(x[2:], state)[0].square().sum()).backward()
        return {name: parameter.grad for name, parameter in module.named_parameters()}

    module, x = plain(), torch.randn(5, 3, INPUT)
    assert_gradients(gradients(module, x), gradients(stock_twin(module), x.double()))


def test_backward_works_in_eval_mode():
    assert_trains_like_stock(deep(dropout=0.5).eval(), torch.randn(3, 4, DEEP))


@pytest.mark.parametrize("training", [False, True])
def test_gates_are_saved_only_when_a_gradient_is_needed(monkeypatch, training):
    module, x, sizes, simulate = plain().train(training), torch.randn(9, 3, INPUT), [], runner.simulate

    def allocated():
        sizes.clear()
        module(x)
        return sum(sizes) // x.itemsize

    def counting(launch, spans, options):
        arguments = launch.kernel.manifest.arguments
        sizes.extend(span.size for span, each in zip(spans, arguments, strict=True) if each.role == "output")
        return simulate(launch, spans, options)

    monkeypatch.setattr(runner, "simulate", counting)
    y, hn = 9 * 3 * HIDDEN, 3 * HIDDEN
    assert allocated() == y + hn + 5 * y
    for context in (torch.no_grad, torch.inference_mode):
        with context():
            assert allocated() == y + hn
    module.requires_grad_(False)
    assert allocated() == y + hn


def test_a_retained_graph_gives_the_same_gradients_again():
    module = plain()
    loss = module(torch.randn(4, 3, INPUT))[0].sum()
    first = torch.autograd.grad(loss, list(module.parameters()), retain_graph=True)
    assert_identical(torch.autograd.grad(loss, list(module.parameters())), first)


def test_a_weight_edited_before_backward_is_an_error():
    module = plain()
    y, _ = module(torch.randn(4, 3, INPUT))
    with torch.no_grad():
        module.weight_hh_l0.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpointing(reentrant):
    module, x = plain(), torch.randn(4, 3, INPUT, requires_grad=True)
    checkpoint(module, x, use_reentrant=reentrant)[0].sum().backward()
    assert_identical(x.grad, torch.autograd.grad(module(x)[0].sum(), x)[0])


def test_torch_func_grad():
    module, x = plain(), torch.randn(4, 3, INPUT)
    weights = dict(module.named_parameters())
    found = torch.func.grad(lambda given: torch.func.functional_call(module, given, x)[0].sum())(weights)
    assert_identical(list(found.values()), list(torch.autograd.grad(module(x)[0].sum(), list(weights.values()))))


def test_double_backward_is_an_error():
    x = torch.randn(4, 3, INPUT, requires_grad=True)
    (gradient,) = torch.autograd.grad(plain()(x)[0].sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="double backward"):
        (gradient.square().sum() + x.sum()).backward()


def test_forward_mode_is_an_error():
    module, x = plain().requires_grad_(False), torch.randn(4, 3, INPUT)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        module(forward_ad.make_dual(x, torch.ones_like(x)))
