"""A PackedSequence that is made on an NPU keeps its padding. The judge is the same code on the CPU."""

from contextlib import nullcontext

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pack_sequence, pad_packed_sequence
from torch.utils.checkpoint import checkpoint

from gru_codegen import GRU, enable, gru_with_gates
from gru_codegen.errors import UnsupportedError
from tests.ops.models import DEEP, assert_accurate, assert_gradients, assert_identical, deep, refused, stock_twin

pytestmark = pytest.mark.npu
LENGTHS = [3, 5, 1, 4]


@pytest.fixture
def x():
    """Batch first, and two steps longer than its longest row."""
    return torch.randn(len(LENGTHS), 7, DEEP, generator=torch.Generator().manual_seed(1))


def pack(x, lengths=LENGTHS):
    return pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)


def plainly(layer, x):
    y, hn = layer(pack(x))
    return pad_packed_sequence(y, batch_first=True)[0], hn


def time_major(layer, x):
    y, hn = layer(pack_padded_sequence(x.transpose(0, 1), [7, 5, 5, 2]))
    return pad_packed_sequence(y)[0], hn


def with_operators_between(layer, x):
    """The packed data also has a second user, and goes through the layer twice."""
    packed = pack(x)
    y, _ = layer(packed._replace(data=packed.data.tanh()))
    y, hn = layer(y._replace(data=y.data[:, :DEEP] * packed.data))
    return pad_packed_sequence(y)[0], hn


def from_a_list(layer, x):
    y, hn = layer(pack_sequence([row[:length] for row, length in zip(x, LENGTHS, strict=True)], enforce_sorted=False))
    return pad_packed_sequence(y)[0], hn


def checkpointed(layer, x):
    return checkpoint(plainly, layer, x, use_reentrant=False)


def checkpointed_again(layer, x):
    return checkpoint(plainly, layer, x, use_reentrant=True)


def packed_in_a_checkpoint(layer, x):
    data = checkpoint(lambda x: pack(x).data, x, use_reentrant=True)
    y, hn = layer(pack(x.detach())._replace(data=data))
    return pad_packed_sequence(y)[0], hn


def packed_before_a_checkpoint(layer, x):
    def rest(data):
        y, hn = layer(packed._replace(data=data.tanh()))
        return pad_packed_sequence(y)[0], hn

    packed = pack(x)
    return checkpoint(rest, packed.data, use_reentrant=True)


def with_compiled_code_between(layer, x):
    packed = pack(x)
    y, hn = layer(packed._replace(data=torch.compile(torch.tanh, backend="aot_eager")(packed.data)))
    return pad_packed_sequence(y)[0], hn


def trained(model, layer, x):
    """The outputs and every gradient. The loss weighs the padding too."""
    x, weights = x.to(layer.weight_hh_l0).requires_grad_(), torch.Generator().manual_seed(0)
    outputs = model(layer, x)
    given = [(torch.randint(-16, 17, each.shape, generator=weights) / 16).to(each) for each in outputs]
    torch.autograd.backward(outputs, given)
    return outputs, {name: each.grad for name, each in [("x", x), *layer.named_parameters()]}


def assert_trains_as_on_the_cpu(model, layer, x):
    (outputs, gradients), (exact, exact_gradients) = trained(model, layer, x), trained(model, stock_twin(layer), x)
    assert_accurate(outputs, exact)
    assert_gradients(gradients, exact_gradients)


MODELS = [plainly, time_major, with_operators_between, from_a_list, checkpointed, checkpointed_again]
HIDDEN_PACKING = [packed_in_a_checkpoint, packed_before_a_checkpoint, with_compiled_code_between]


@pytest.mark.parametrize("model", MODELS)
def test_pack_gru_and_unpack_give_the_cpus_results_and_gradients(device, x, model):
    assert_trains_as_on_the_cpu(model, deep().to(device), x)


@pytest.mark.parametrize("kind", [nn.GRU, GRU])
@pytest.mark.parametrize("model", MODELS + HIDDEN_PACKING)
def test_so_they_do_under_enable(device, x, model, kind):
    with enable() as switch:
        assert_trains_as_on_the_cpu(model, deep(kind).to(device), x)
    assert (bool(switch.calls), switch.passed) == (kind is nn.GRU, {})


@pytest.mark.parametrize("model", HIDDEN_PACKING)
def test_a_packing_that_is_out_of_reach_is_an_error_that_names_the_way_out(device, x, model):
    with refused(UnsupportedError, "would misread it...lengths=...enable()"):
        trained(model, deep().to(device), x)


def test_a_sequence_that_was_packed_before_enable_gets_its_gradient(device, x):
    def model(layer, x):
        packed = pack(x)
        with enable():
            y, hn = layer(packed)
        return pad_packed_sequence(y)[0], hn

    assert_trains_as_on_the_cpu(model, deep(nn.GRU).to(device), x)


@pytest.mark.parametrize("where", ["npu", "cpu"])
def test_under_enable_unpacking_obeys_its_arguments_wherever_the_packing_was(device, x, where):
    def model(layer, x):
        y, hn = layer(pack(x.to(where) if x.device == device else x).to(x.device))
        padded, lengths = pad_packed_sequence(y._replace(data=y.data + 1), True, padding_value=-3, total_length=9)
        assert lengths.tolist() == LENGTHS
        return padded, hn

    with enable():
        assert_trains_as_on_the_cpu(model, deep(nn.GRU).to(device), x)


def test_a_nan_in_the_padding_reaches_nothing(device, x):
    for row, length in zip(x, LENGTHS, strict=True):
        row[length:] = torch.nan
    assert_trains_as_on_the_cpu(plainly, deep().to(device), x)


@torch.no_grad()
def test_the_gates_keep_the_padding_too(device, x):
    layer = nn.GRU(DEEP, 5).to(device)
    packed, on_the_cpu = pack(x.to(device)), pack(x)
    y, _, *gates = gru_with_gates(packed.data, *layer.all_weights[0], batch_sizes=packed.batch_sizes)
    exact, _, *exact_gates = gru_with_gates(
        on_the_cpu.data, *layer.cpu().all_weights[0], batch_sizes=packed.batch_sizes
    )
    for found, expected in zip([y, *gates], [exact, *exact_gates], strict=True):
        found, expected = packed._replace(data=found), on_the_cpu._replace(data=expected)
        assert_accurate(*([pad_packed_sequence(each)[0]] for each in (found, expected)))


@pytest.mark.parametrize("switch", [nullcontext, enable])
@torch.no_grad()
def test_torch_npus_lstm_still_gets_the_padded_layout(device, x, switch):
    lstm = nn.LSTM(DEEP, 16).eval()
    exact = pad_packed_sequence(lstm(pack(x))[0])[0]
    theirs = pack(x.to(device))
    with switch():
        packed = pack(x.to(device))
        y = pad_packed_sequence(lstm.to(device)(packed)[0])[0]
    assert packed.data.shape == (max(LENGTHS) * len(LENGTHS), DEEP)
    assert_identical(tuple(packed), tuple(theirs))
    torch.testing.assert_close(y.cpu(), exact, rtol=0, atol=5e-3)  # a device computes it in fp16


def test_under_enable_a_layer_that_misreads_the_padding_still_fails(device, x):
    with enable(), pytest.raises(RuntimeError, match="invalid for input of size"):
        pad_packed_sequence(nn.RNN(DEEP, 3).to(device)(pack(x.to(device)))[0])


@pytest.mark.parametrize(
    ("lengths", "cause"),
    [([1, 2, 3, 4], "sorted in decreasing"), ([3, 2, 1, 0], "greater than 0"), ([8, 1, 1, 1], "8")],
)
def test_under_enable_bad_lengths_are_refused(device, x, lengths, cause):
    with enable(), pytest.raises(RuntimeError, match=cause):
        pack_padded_sequence(x.to(device), lengths, batch_first=True)


def test_compiled_code_is_right_and_a_single_graph_names_the_way_out(device, x):
    compiled, layer = torch.compile(plainly, backend="aot_eager"), deep().to(device)
    with torch._dynamo.config.patch(allow_rnn=True):
        assert_trains_as_on_the_cpu(lambda layer, x: (plainly if x.is_cpu else compiled)(layer, x), layer, x)
        torch.compiler.reset()
        with refused(ValueError, "keeps its padding...lengths="):
            torch.compile(layer, backend="aot_eager", fullgraph=True)(pack(x.to(device)))


@torch.no_grad()
def test_under_enable_all_three_can_be_captured(device, x):
    layer, x, graph = deep(nn.GRU).to(device), x.to(device), torch.npu.NPUGraph()
    with enable():
        expected = time_major(layer, -x)
        with torch.npu.graph(graph):
            outputs = time_major(layer, x)
        plainly(layer, x.neg_())  # it would reuse any pinned memory that the graph had let go
    graph.replay()
    assert_identical(outputs, expected)


def test_the_layer_neither_drains_the_queue_nor_waits_for_the_device(runtime, device, x):
    layer, packed = deep().requires_grad_(False).to(device), pack(x.to(device))
    layer(packed)
    with runtime.recorded() as calls, runtime.stalled():
        layer(packed)
    names = [call.name for call in calls]
    assert (names.count("kernel"), names.count("wait")) == (1, 0)
