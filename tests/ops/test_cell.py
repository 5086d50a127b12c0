"""GRUCell, beside the nn.GRUCell that it replaces."""

import copy

import pytest
import torch
from torch import nn

from gru_codegen import GRUCell, convert, gru_cell, revert
from tests.ops.models import (
    HIDDEN,
    INPUT,
    Operators,
    assert_accurate,
    assert_gradients,
    assert_identical,
    plain,
    refused,
)


def decoded(cell, frames):
    """The last state, and every gradient."""
    state, frames = None, frames.to(cell.weight_ih).requires_grad_()
    for frame in frames:
        state = cell(frame, state)
    leaves = {"x": frames, **dict(cell.named_parameters())}
    return state, dict(zip(leaves, torch.autograd.grad(state.square().sum(), list(leaves.values())), strict=True))


def test_it_is_an_nn_gru_cell_with_the_same_initial_weights():
    ours = plain(GRUCell)
    torch.manual_seed(0)
    assert_identical(ours.state_dict(), plain(nn.GRUCell).state_dict())
    assert isinstance(ours, nn.GRUCell)


@pytest.mark.parametrize("batch", [(3,), ()], ids=["batch", "no batch"])
def test_a_decoder_trains_like_the_stock_one(batch):
    cell, frames = convert(plain(nn.GRUCell), cells=True), torch.randn(4, *batch, INPUT)
    state, gradients = decoded(cell, frames)
    exact, exact_gradients = decoded(revert(copy.deepcopy(cell)).double(), frames)
    assert_accurate([state], [exact])
    assert_gradients(gradients, exact_gradients)


@torch.no_grad()
def test_a_step_is_one_launch_and_an_fp32_state_loses_nothing_between_steps():
    cell, whole = (plain(**kind, state_dtype=torch.float32).bfloat16() for kind in ({"kind": GRUCell}, {}))
    whole.load_state_dict({f"{name}_l0": value for name, value in cell.state_dict().items()})
    frames, state = torch.randn(4, 3, INPUT).bfloat16(), torch.zeros(3, HIDDEN).bfloat16()
    with Operators() as seen:
        for frame in frames:
            state = cell(frame, state)
    assert seen.names.count("gru_codegen.gru") == len(frames)
    assert_identical(state, whole(frames)[1][0])


def test_its_state_can_be_detached_in_place():
    cell, x = plain(GRUCell), torch.randn(3, INPUT)
    state = cell(x)
    state.sum().backward()
    cell(x, state.detach_()).sum().backward()
    assert not state.requires_grad


def test_it_can_be_made_without_initial_weights():
    cell = nn.utils.skip_init(GRUCell, INPUT, HIDDEN, state_dtype=torch.float32)
    assert (cell.weight_hh.device.type, cell.state_dtype) == ("cpu", torch.float32)


def test_a_cell_of_no_units_gives_an_empty_state():
    assert GRUCell(INPUT, 0)(torch.randn(3, INPUT), torch.randn(3, 0)).shape == (3, 0)


def test_it_compiles_whole():
    cell, x, h = plain(GRUCell), torch.randn(3, INPUT), torch.randn(3, HIDDEN)
    assert_identical(torch.compile(cell, fullgraph=True, backend="aot_eager")(x, h), cell(x, h))


@pytest.mark.parametrize("biases", [(2, 3), (2,), (3,), ()], ids=["both", "bias_ih", "bias_hh", "none"])
def test_the_function_is_torch_gru_cell(biases):
    def results(function, dtype):
        leaves = {place: each.detach().to(dtype).requires_grad_() for place, each in given.items()}
        state = function(*(leaves.get(place) for place in range(-2, 4)))
        return state, dict(zip(leaves, torch.autograd.grad(state.square().sum(), list(leaves.values())), strict=True))

    weights = list(plain(nn.GRUCell).parameters())
    given = {-2: torch.randn(3, INPUT), -1: torch.randn(3, HIDDEN)} | {at: weights[at] for at in (0, 1, *biases)}
    (state, gradients), (exact, exact_gradients) = (
        results(gru_cell, torch.float32),
        results(torch.gru_cell, torch.float64),
    )
    assert_accurate([state], [exact])
    assert_gradients(gradients, exact_gradients)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": torch.zeros(3, 5)}, RuntimeError, "x has inconsistent input_size: got 5 expected 6"),
        ({"x": torch.zeros(1, 3, INPUT)}, RuntimeError, "x: Expected input to be 1D or 2D"),
        ({"h": torch.zeros(2, HIDDEN)}, RuntimeError, "h must have the shape (3, 10), got (2, 10)"),
        ({"h": torch.zeros(3, HIDDEN).half()}, TypeError, "h must be torch.float32, like x"),
        ({"weight_hh": torch.zeros(())}, RuntimeError, "weight_hh[0] must have the shape (3 * hidden, hidden)"),
        ({"weight_ih": None}, TypeError, "weight_ih must be a tensor, got NoneType"),
        ({"bias_hh": 0}, TypeError, "bias_hh must be a tensor, got int"),
    ],
)
def test_the_function_names_a_bad_argument(changes, error, message):
    arguments = {"x": torch.zeros(3, INPUT), "h": None, **plain(nn.GRUCell).state_dict()}
    with refused(error, message):
        gru_cell(**arguments | changes)
