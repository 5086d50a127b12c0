"""gru_with_gates(): the vendor's operator, with its gates and packed input."""

import re

import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from gru_codegen import GRUConfig, gru, gru_with_gates
from gru_codegen.config import variant_of
from gru_codegen.emit.render import render
from gru_codegen.plan import make_plan
from gru_codegen.spec.variant import Features
from tests.ops.models import (
    DEEP,
    HIDDEN,
    INPUT,
    assert_accurate,
    assert_identical,
    deep,
    exact_outputs,
    lists_of,
    packed,
    plain,
    state_for,
)


def sublayer_by_hand(x, h0, weights, lengths, *, reverse=False):
    """y, hn, r, z, n and n_h of one sublayer in fp64, one row and one step at a time. x is (T, B, I)."""
    wi, wh, bi, bh = (weight.detach().double() for weight in weights)
    planes, hn = torch.zeros(5, *x.shape[:2], h0.shape[1], dtype=torch.float64), h0.double()
    for row, length in enumerate(lengths):
        for step in reversed(range(length)) if reverse else range(length):
            (xr, xz, xn), (hr, hz, n_h) = (wi @ x[step, row].double() + bi).chunk(3), (wh @ hn[row] + bh).chunk(3)
            r, z = torch.sigmoid(xr + hr), torch.sigmoid(xz + hz)
            n = torch.tanh(xn + r * n_h)
            hn[row] = (1 - z) * n + z * hn[row]
            planes[:, step, row] = torch.stack([hn[row], r, z, n, n_h])
    return [planes[0], hn.unsqueeze(0), *planes[1:]]


@pytest.mark.parametrize(
    ("dtype", "direction", "batch_first"),
    [(torch.float32, "UNIDIRECTIONAL", False), (torch.float16, "REDIRECTIONAL", True)],
)
def test_gates_are_time_major_and_at_the_index_of_their_input(dtype, direction, batch_first):
    module, x = plain(dtype=dtype).requires_grad_(False), torch.randn(5, 3, INPUT, dtype=dtype)
    h0, given = state_for(module, 3), x.transpose(0, 1) if batch_first else x
    outputs = gru_with_gates(given, *module.parameters(), None, h0, direction=direction, batch_first=batch_first)
    exact = sublayer_by_hand(x, h0[0], module.parameters(), [5] * 3, reverse=direction == "REDIRECTIONAL")
    exact[0] = exact[0].transpose(0, 1) if batch_first else exact[0]
    assert_accurate(outputs, exact, dtype)
    assert {(each.dtype, each.is_contiguous()) for each in outputs} == {(dtype, True)}


def test_packed_gates_of_every_layer_and_direction():
    module, lengths = deep().requires_grad_(False), [6, 4, 4, 1]
    x, h0 = packed(lengths, DEEP, enforce_sorted=True), state_for(module, 4)
    outputs = gru_with_gates(x.data, *lists_of(module), x.batch_sizes, h0, direction="BIDIRECTIONAL")

    layer_input, sublayers = pad_packed_sequence(x)[0], []
    for layer in (0, 2):
        for sublayer in (layer, layer + 1):
            sublayers.append(
                sublayer_by_hand(layer_input, h0[sublayer], module.all_weights[sublayer], lengths, reverse=sublayer % 2)
            )
        layer_input = torch.cat([sublayers[-2][0], sublayers[-1][0]], dim=2)
    gates = [
        torch.stack([pack_padded_sequence(sublayer[i], lengths).data for sublayer in sublayers]) for i in range(2, 6)
    ]
    assert_accurate(outputs, [*exact_outputs(module, x, h0), *gates])


def test_lists_of_one_tensor_give_the_gates_a_leading_axis():
    module, x = plain().requires_grad_(False), torch.randn(5, 3, INPUT)
    single, listed = gru_with_gates(x, *module.parameters()), gru_with_gates(x, *lists_of(module))
    assert_identical(listed, (*single[:2], *(gate.unsqueeze(0) for gate in single[2:])))


def test_without_training_there_are_no_gates_and_the_same_results():
    module, x = plain().requires_grad_(False), torch.randn(5, 3, INPUT)
    y, hn, *gates = gru_with_gates(x, *module.parameters(), is_training=False)
    assert gates == [None] * 4
    assert_identical((y, hn), gru_with_gates(x, *module.parameters())[:2])
    assert_identical((y, hn), gru(x, *lists_of(module)))


def test_gradients_flow_through_y_and_not_through_the_gates():
    module, x = plain(), torch.randn(5, 3, INPUT)
    y, hn, *gates = gru_with_gates(x, *module.parameters())
    assert [each.requires_grad for each in (y, hn, *gates)] == [True, True, False, False, False, False]
    weights = list(module.parameters())
    assert_identical(torch.autograd.grad(y.sum(), weights), torch.autograd.grad(module(x)[0].sum(), weights))


@pytest.mark.parametrize("schedule", ["vector", "paired", "split"])
def test_an_inference_kernel_holds_no_trace_of_the_gate_outputs(schedule):
    def traces(**features):
        config = GRUConfig(hidden=HIDDEN, layers=2, tiling={"schedule": schedule})
        texts = render(make_plan(variant_of(config, Features(**features)), 4)).files.values()
        return re.findall(r"(?:gate_|gm\.gate)(?:r|z|n|n_?h)\b|tape|StoreGates", "\n".join(texts), re.IGNORECASE)

    assert traces() == []
    assert traces(gates=True)
    assert traces(tape=True)


@pytest.mark.parametrize("lengths", [[1], [5], [4, 4, 4], [7, 1, 1, 1], [6, 5, 4, 3, 2, 1]], ids=str)
def test_each_packed_row_runs_in_reverse_from_its_own_end(lengths):
    module, x = plain().requires_grad_(False), packed(lengths, INPUT, enforce_sorted=True)
    outputs = gru_with_gates(
        x.data, *module.parameters(), x.batch_sizes, direction="REDIRECTIONAL", is_training=False, batch_first=True
    )
    h0 = torch.zeros(len(lengths), HIDDEN)
    y, hn = sublayer_by_hand(pad_packed_sequence(x)[0], h0, module.parameters(), lengths, reverse=True)[:2]
    assert_accurate(outputs[:2], (pack_padded_sequence(y, lengths), hn))
