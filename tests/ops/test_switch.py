"""enable(), on the simulator: what reaches the kernel, what is left to PyTorch, and what the switch shows of it."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn
from torch.autograd import forward_ad
from torch.testing._internal.two_tensor import TwoTensor

from gru_codegen import GRU, BuildError, enable
from tests.ops.models import (
    DEEP,
    HIDDEN,
    INPUT,
    Operators,
    assert_accurate,
    assert_gradients,
    assert_identical,
    deep,
    packed,
    plain,
    refused,
    state_for,
    stock_twin,
    trained_once,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
PLAIN = "gru_fp32_h10_i6"


@pytest.fixture
def switch():
    with enable(cpu=True) as switch:
        yield switch


def registrations():
    return [torch._C._dispatch_dump(f"aten::{name}") for name in ("gru.input", "gru.data", "gru_cell")]


def ours_like(stock):
    module = (deep if stock.bidirectional else plain)(GRU, dropout=stock.dropout)
    module.load_state_dict(stock.state_dict())
    return module.train(stock.training)


class Subclass(nn.GRU):
    """As pytorch-forecasting's DeepAR has it."""

    def init_hidden_state(self, x):
        return x.new_zeros(1, x.size(1), self.hidden_size)


def through_a_subclass(module, x):
    twin = plain(Subclass)
    twin.load_state_dict(module.state_dict())
    return twin(x, twin.init_hidden_state(x))[1][0]


def through_a_cell_made_on_the_fly(module, x):
    """As WaveRNN generates."""
    cell = plain(nn.GRUCell)
    for name, weight in cell.named_parameters():
        weight.data = getattr(module, f"{name}_l0").data
    return cell(x[0])


PATTERNS = {
    "subclass": through_a_subclass,
    "cell on the fly": through_a_cell_made_on_the_fly,
    "aten.gru_cell": lambda module, x: torch.ops.aten.gru_cell.default(
        x[0], torch.zeros(3, HIDDEN), *module.parameters()
    ),
    "torch.gru": lambda module, x: torch.gru(
        x, torch.zeros(1, 3, HIDDEN), list(module.parameters()), True, 1, 0.0, False, False, False
    )[1][0],
    "loaded anew": lambda module, x: pickle.loads(pickle.dumps(module))(x)[1][0],
    "another thread": lambda module, x: ThreadPoolExecutor().submit(torch.no_grad()(module), x).result()[1][0],
    "inference mode": lambda module, x: torch.inference_mode()(module)(x)[1][0],
}


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
@torch.no_grad()
def test_code_that_convert_does_not_reach_runs_on_the_kernel(switch, pattern):
    module, x = plain(nn.GRU), torch.randn(1, 3, INPUT)
    assert_identical(pattern(module, x), ours_like(module)(x, torch.zeros(1, 3, HIDDEN))[1][0])
    assert (switch.calls, switch.passed, type(module)) == ({PLAIN: 1}, {}, nn.GRU)


@pytest.mark.parametrize(
    ("make", "make_input", "name"),
    [
        (lambda: plain(nn.GRU), lambda: torch.randn(4, 3, INPUT), f"{PLAIN}_tape"),
        (
            lambda: deep(nn.GRU, dropout=0.5),
            lambda: torch.randn(3, 4, DEEP),
            "gru_fp32_h12_i12_l2_bidirectional_batch_first_tape_dropout",
        ),
        (
            lambda: deep(nn.GRU, dropout=0.5).eval(),
            lambda: packed([2, 4, 1], DEEP),
            "gru_fp32_h12_i12_l2_bidirectional_packed_tape",
        ),
    ],
    ids=["plain", "dropout", "packed"],
)
def test_training_gives_pytorchs_gradients(make, make_input, name):
    module, x = make(), make_input()
    h0 = state_for(module, 3)
    exact, exact_gradients = trained_once(stock_twin(module), x, h0)
    with enable(cpu=True) as switch, Operators() as seen:
        outputs, gradients = trained_once(module, x, h0)
    assert_accurate(outputs, exact)
    assert_gradients(gradients, exact_gradients)
    assert switch.calls == {name: 1}
    assert [each for each in seen.names if "gru" in each] == ["gru_codegen.gru", "gru_codegen.gru_backward"]


def test_a_cell_trains_and_its_state_can_be_detached_in_place():
    cell, x = plain(nn.GRUCell), torch.randn(3, INPUT)
    (exact,) = torch.autograd.grad((twin := copy.deepcopy(cell).double())(x.double()).sum(), twin.weight_ih)
    with enable(cpu=True) as switch:
        state = cell(x)
        state.sum().backward()
    assert_gradients({"weight": cell.weight_ih.grad}, {"weight": exact})
    assert (state.detach_().requires_grad, switch.calls) == (False, {f"{PLAIN}_tape": 1})


def test_autocast_picks_the_16_bit_kernel_and_fp32_weights_get_their_gradients(switch):
    module, x = plain(nn.GRU), torch.randn(4, 3, INPUT).bfloat16()
    ours = ours_like(module)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = [each(x)[0] for each in (module, ours)]
    sum(outputs).float().sum().backward()
    assert_identical((outputs[0], module.weight_hh_l0.grad), (outputs[1], ours.weight_hh_l0.grad))
    assert switch.calls == {"gru_bf16_h10_i6_tape": 1}


def with_a_tangent(module, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(module(forward_ad.make_dual(x, torch.ones_like(x)))[0]).tangent


PASSED = {
    "fp64": lambda: deep(nn.GRU, dropout=0.5).double()(torch.randn(3, 2, DEEP).double()),
    "a size past our limits (layers: should be less than or equal to 16, got 17)": lambda: nn.GRU(2, 2, 17)(
        torch.randn(2, 1, 2)
    ),
    "a size past our limits (input: should be less than or equal to 8192, got 8193)": lambda: nn.GRUCell(8193, 2)(
        torch.randn(1, 8193)
    ),
    "complex64": lambda: nn.GRUCell(2, 2, dtype=torch.complex64)(torch.randn(1, 2, dtype=torch.complex64)),
    "forward-mode differentiation": lambda: with_a_tangent(plain(nn.GRU), torch.randn(2, 1, INPUT)),
    "tensors of the class TwoTensor": lambda: (
        plain(nn.GRUCell)(TwoTensor(torch.randn(3, INPUT), torch.randn(3, INPUT))).b
    ),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("reason", PASSED)
def test_what_no_kernel_serves_is_left_to_pytorch_with_one_warning(reason):
    def seeded_call():
        torch.manual_seed(0)
        return PASSED[reason]()

    expected = seeded_call()
    with enable(cpu=True) as switch, pytest.warns(UserWarning, match="leaves these GRU calls to PyTorch") as warned:
        results = [seeded_call(), seeded_call()]
    assert_identical(results, [expected, expected])
    assert (switch.calls, switch.passed, len(warned)) == ({}, {reason: 2}, 1)
    assert reason in str(warned[0].message)


def test_a_mistake_is_an_error_and_is_not_counted(switch):
    x, h, weights = torch.randn(3, INPUT), torch.zeros(3, HIDDEN), list(plain(nn.GRU).parameters())
    with refused(RuntimeError, "input has inconsistent input_size: got 5 expected 6"):
        torch.gru_cell(x[:, :5], h, *weights)
    with refused(RuntimeError, "dtype"):
        torch.gru_cell(x, h.half(), *weights)
    with refused(RuntimeError, "params must hold 2 set(s) of weights"):
        torch.gru(x[None], h[None], weights, True, 2, 0.0, False, False, False)
    assert (switch.calls, switch.passed) == ({}, {})


def test_a_kernel_that_cannot_be_built_is_an_error_and_no_reason_to_pass(switch, empty_cache, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with refused(BuildError, "no-such-compiler"):
        nn.GRU(3, 7)(torch.randn(2, 1, 3))
    assert not switch.passed


def test_double_backward_names_the_way_out(switch):
    x = torch.randn(4, 3, INPUT, requires_grad=True)
    (gradient,) = torch.autograd.grad(plain(nn.GRU)(x)[0].sum(), x, create_graph=True)
    with refused(NotImplementedError, "double backward...disable()"):
        gradient.sum().backward()


@torch.no_grad()
def test_switches_nest_and_the_last_one_restores_pytorch():
    def is_served():
        with Operators() as seen:
            module(x)
        return "gru_codegen.gru" in seen.names

    module, x, before = plain(nn.GRU), torch.randn(4, 3, INPUT), registrations()
    with enable() as npu_only:
        assert not is_served()
        first = enable(cpu=True)
        with pytest.raises(KeyError), enable(cpu=True) as inner:
            raise KeyError(is_served())
        assert is_served()
        second = enable(cpu=True)
        first.disable()
        first.disable()
        assert is_served()
        second.disable()
        assert not is_served()
    assert [each.calls[PLAIN] for each in (npu_only, first, inner, second)] == [0, 2, 1, 1]
    assert registrations() == before
    assert repr(second) == f"<gru_codegen switch, off: calls={{'{PLAIN}': 1}}, passed={{}}>"


def test_a_graph_recorded_under_the_switch_is_differentiated_after_it():
    module, x = plain(nn.GRU), torch.randn(4, 3, INPUT)
    with enable(cpu=True):
        y, _ = module(x)
    exact = torch.autograd.grad(module(x)[0].sum(), module.weight_hh_l0)[0].double()
    assert_gradients({"weight": torch.autograd.grad(y.sum(), module.weight_hh_l0)[0]}, {"weight": exact})


def test_threads_may_call_while_another_switches():
    def call():
        count = 0
        while not done.is_set():
            assert_accurate([cell(x)], [exact])
            count += 1
        return count

    cell, x, done = plain(nn.GRUCell).requires_grad_(False), torch.randn(3, INPUT), threading.Event()
    exact = copy.deepcopy(cell).double()(x.double())
    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(2)]
        try:
            for _ in range(20):
                with enable(cpu=True):
                    cell(x)
        finally:
            done.set()
    assert all(caller.result() for caller in callers)


def test_our_own_modules_are_not_counted(switch):
    plain()(torch.randn(4, 3, INPUT))
    assert not switch.calls
