"""What FlopCounterMode counts for the operators: their matmuls, as it does for nn.GRU."""

from collections.abc import Sequence

from torch import Tensor

from ..launch.call import Gradients, Inputs, Names, Settings
from ..launch.checks import check_call


def forward(inputs: Inputs, settings: Settings) -> int:
    return _products(inputs.x.shape[:-1].numel(), [*inputs.weight_ih, *inputs.weight_hh])


def backward(inputs: Inputs, settings: Settings, gradients: Gradients) -> int:
    """Each product of the forward pass has two gradients, less those that lead only to an x or h0 that wants none."""
    _, sizes = check_call(inputs, settings, Names())
    for_x = 0 if gradients.wants_x else _products(sizes.tokens, inputs.weight_ih[: settings.directions])
    for_h0 = 0 if gradients.wants_h0 else _products(sizes.batch, inputs.weight_hh)
    return 2 * forward(inputs, settings) - for_x - for_h0


def _products(rows: int, weights: Sequence[Tensor]) -> int:
    return 2 * rows * sum(weight.numel() for weight in weights)
