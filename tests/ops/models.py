"""The few small models that these tests share, since each new kernel is a build, and their judge: nn.GRU in fp64."""

import re

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence
from torch.utils._python_dispatch import TorchDispatchMode

from gru_codegen import GRU, Recurrence
from gru_codegen.device.dtypes import DTYPE_NAMES
from gru_codegen.verify.accuracy import judge_exact, judge_gradient

INPUT, HIDDEN = 6, 10
DEEP = 12
OTHER = Recurrence(
    reset_after=False, activation="relu", recurrent_activation="hard_sigmoid", hard_sigmoid_slope=0.2, clip=0.7
)


def plain(kind=GRU, **options):
    return kind(INPUT, HIDDEN, **options)


def deep(kind=GRU, **options):
    return kind(DEEP, DEEP, 2, bidirectional=True, batch_first=True, **options)


class Net(nn.Module):
    """A GRU among other layers."""

    def __init__(self, gru):
        super().__init__()
        self.gru, self.head = gru, nn.Linear(gru.hidden_size * (1 + gru.bidirectional), 2)

    def forward(self, x):
        y, _ = self.gru(x)
        return self.head(y)


def lists_of(module):
    """weight_ih, weight_hh, bias_ih and bias_hh, as gru() takes them."""
    return [list(kind) for kind in zip(*module.all_weights, strict=True)]


def state_for(module, batch):
    sublayers, dtype = module.num_layers * (1 + module.bidirectional), module.weight_hh_l0.dtype
    return torch.rand(sublayers, batch, module.hidden_size, dtype=getattr(module, "state_dtype", None) or dtype) * 2 - 1


def packed(lengths, features, dtype=torch.float32, *, enforce_sorted=False):
    padded = torch.randn(max(lengths), len(lengths), features, dtype=dtype)
    return pack_padded_sequence(padded, lengths, enforce_sorted=enforce_sorted)


def data_of(sequence):
    return sequence.data if isinstance(sequence, PackedSequence) else sequence


def with_data(sequence, data):
    return sequence.to(data.device)._replace(data=data) if isinstance(sequence, PackedSequence) else data


def stock_twin(module):
    """PyTorch's own GRU in fp64 on the CPU, with the module's present weights. It draws no random number."""
    options = {
        name: getattr(module, name) for name in ("num_layers", "bias", "batch_first", "dropout", "bidirectional")
    }
    twin = nn.GRU(module.input_size, module.hidden_size, **options, device="meta")
    weights = {name: getattr(module, name).detach().cpu().double() for name in twin.state_dict()}
    twin.load_state_dict(weights, assign=True)
    return twin.train(module.training)


def exact_outputs(module, x, h0=None):
    with torch.no_grad():
        return stock_twin(module)(x.cpu().double(), None if h0 is None else h0.cpu().double())


def assert_accurate(outputs, exact, dtype=torch.float32):
    for index, (actual, expected) in enumerate(zip(map(data_of, outputs), map(data_of, exact), strict=True)):
        assert actual.shape == expected.shape
        verdict = judge_exact(f"output {index}", actual.detach().cpu(), expected.detach(), DTYPE_NAMES[dtype])
        assert verdict.passed, verdict


def assert_identical(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def refused(error, message):
    """`...` in the message stands for any text."""
    return pytest.raises(error, match=".*".join(map(re.escape, message.split("..."))))


def trained_once(module, x, h0=None, seed=1):
    """(y, hn) and every gradient by name. The loss weighs each output by a number that all dtypes hold exactly."""
    like = module.weight_hh_l0
    leaves = {"x": data_of(x).detach().to(like).requires_grad_()}
    if h0 is not None:
        leaves["h0"] = h0.detach().to(like.device, getattr(module, "state_dtype", None) or like.dtype).requires_grad_()
    torch.manual_seed(seed)
    y, hn = module(with_data(x, leaves["x"]), leaves.get("h0"))
    outputs, generator = (data_of(y), hn), torch.Generator().manual_seed(0)
    weights = [(torch.randint(-16, 17, each.shape, generator=generator) / 16).to(each) for each in outputs]
    leaves |= dict(module.named_parameters())
    return outputs, dict(zip(leaves, torch.autograd.grad(outputs, list(leaves.values()), weights), strict=True))


def assert_gradients(gradients, exact, dtype=torch.float32):
    assert gradients.keys() == exact.keys()
    for name, gradient in gradients.items():
        assert gradient.shape == exact[name].shape
        verdict = judge_gradient(name, gradient.detach().cpu(), exact[name], DTYPE_NAMES[dtype])
        assert verdict.passed, verdict


def assert_trains_like_stock(module, x, h0=None):
    outputs, gradients = trained_once(module, x, h0)
    exact, exact_gradients = trained_once(stock_twin(module), x, h0)
    assert_accurate(outputs, exact, module.weight_hh_l0.dtype)
    assert_gradients(gradients, exact_gradients, module.weight_hh_l0.dtype)


class Operators(TorchDispatchMode):
    """Lists the operators that run, with those inside ours."""

    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.names.append(str(operator.overloadpacket))
        if operator.namespace != "gru_codegen":
            return operator(*args, **(kwargs or {}))
        with self:  # a mode is off while it handles an operator
            return operator.redispatch(torch.DispatchKeySet(torch.DispatchKey.CPU), *args, **(kwargs or {}))
