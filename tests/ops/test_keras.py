"""A recurrence computes what the real Keras does, and has its gradients."""

import pytest
import torch

from gru_codegen import Recurrence
from tests.ops.models import HIDDEN, INPUT, plain

LAYERS = [
    {"reset_after": False},
    {"activation": "relu"},
    {"reset_after": False, "activation": "linear", "recurrent_activation": "hard_sigmoid"},
]


def in_our_order(weight):
    """Keras has a column for each unit, in the order z, r, n."""
    z, r, n = weight.chunk(3, dim=-1)
    return torch.cat([r, z, n], dim=-1).t()


def as_our_parameters(kernel, recurrent_kernel, bias):
    """With the reset before the product, Keras has one bias."""
    biases = bias if bias.dim() == 2 else [bias]
    names = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
    return dict(zip(names, map(in_our_order, (kernel, recurrent_kernel, *biases)), strict=False))


@pytest.mark.parametrize("options", LAYERS, ids=str)
def test_both_passes_agree_with_keras(keras, options):
    keras.utils.set_random_seed(0)
    layer = keras.layers.GRU(HIDDEN, return_sequences=True, bias_initializer="random_normal", **options)
    x, h0 = (3 * torch.randn(3, 5, INPUT)).requires_grad_(), torch.randn(3, HIDDEN, requires_grad=True)
    expected = layer(x, initial_state=[h0])
    weights = [each.value for each in layer.weights]
    of_x, of_h0, *of_weights = torch.autograd.grad(expected.square().sum(), [x, h0, *weights])

    module, parameters = plain(batch_first=True, recurrence=Recurrence(**options)), as_our_parameters(*weights)
    module.load_state_dict({"bias_hh_l0": torch.zeros(3 * HIDDEN)} | parameters)
    y, _ = module(x, h0[None])
    gradients = torch.autograd.grad(y.square().sum(), [x, h0, *map(module.get_parameter, parameters)])

    wanted = [expected, of_x, of_h0, *as_our_parameters(*of_weights).values()]
    for ours, theirs in zip([y, *gradients], wanted, strict=True):
        assert (ours - theirs).norm() < 1e-5 * theirs.norm()
