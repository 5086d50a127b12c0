"""Seeded inputs for any variant."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..device.dtypes import TORCH_DTYPES
from ..spec.variant import Sizes, Variant
from .cann_bench import Ranges
from .own_step import OwnStep

DROPOUT = 0.25
_RESETS = 0.2


@dataclass(frozen=True)
class Sample:
    """Values that the variant's dtypes hold exactly. Sequences are padded and time-major: (T, B, ...)."""

    variant: Variant
    lengths: Tensor
    x: Tensor
    parameters: dict[str, Tensor]
    """By argument label, such as `weight_ih[0]`."""
    h0: Tensor | None
    dropout_masks: list[Tensor]
    grad_y: Tensor
    grad_hn: Tensor
    token_inputs: dict[str, Tensor]
    """`reset` and `attention`, if the variant has them."""
    own_step: OwnStep | None = None
    """In place of the variant's recurrence."""

    @property
    def running(self) -> Tensor:
        """(T, B): whether the row has a token at the step."""
        return torch.arange(len(self.x)).unsqueeze(1) < self.lengths

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.x), len(self.lengths), len(self.tokens(self.running)))

    def tokens(self, padded: Tensor, *, time_major: bool = False) -> Tensor:
        """A padded sequence as the kernel has it: one row per token, in the order of x unless `time_major`."""
        if self.variant.config.batch_first and not time_major:
            return padded.transpose(0, 1).flatten(0, 1)
        return padded[self.running] if self.variant.features.packed else padded.flatten(0, 1)

    def with_junk(self, padded: Tensor) -> Tensor:
        """With NaN past each row's length, which must reach no result."""
        return torch.where(self.running.view(*self.running.shape, *[1] * (padded.dim() - 2)), padded, torch.nan)


def make_sample(variant: Variant, steps: int, batch: int, seed: int = 0, ranges: Ranges | None = None) -> Sample:
    """Without `ranges`, the weights are spread as nn.GRU initialises them."""
    config, generator = variant.config, torch.Generator().manual_seed(seed)
    ranges = ranges or Ranges(1.0, config.hidden**-0.5, config.hidden**-0.5, 1.0)

    def uniform(limit: float, *shape: int, dtype: str = config.dtype) -> Tensor:
        return torch.empty(shape).uniform_(-limit, limit, generator=generator).to(TORCH_DTYPES[dtype])

    lengths = torch.full((batch,), steps)
    if variant.features.packed:
        lengths[1:] = torch.randint(1, steps + 1, (batch - 1,), generator=generator).sort(descending=True).values
    elif variant.features.lengths:
        lengths = torch.randint(0, steps + 1, (batch,), generator=generator)
        lengths[-1] = max(steps - seed % 3, 1)
    sizes = Sizes(steps, batch, steps * batch)
    parameters = {
        each.label: uniform(ranges.weight if each.name.startswith("weight") else ranges.bias, *each.shape_at(sizes))
        for each in Variant(config).arguments()
        if each.sublayer is not None
    }
    state, y = (config.layers * config.directions, batch, config.hidden), (steps, batch, variant.output_width)
    boundaries = config.layers - 1 if variant.features.dropout else 0
    token_inputs = {}
    if variant.features.reset:
        token_inputs["reset"] = torch.rand(steps, batch, generator=generator) < _RESETS
    if variant.features.attention:
        token_inputs["attention"] = uniform(1.0, steps, batch).abs()
    return Sample(
        variant=variant,
        lengths=lengths,
        x=uniform(ranges.x, steps, batch, config.input),
        parameters=parameters,
        h0=None if ranges.h0 is None else uniform(ranges.h0, *state, dtype=variant.state_dtype),
        dropout_masks=[torch.rand(y, generator=generator) >= DROPOUT for _ in range(boundaries)],
        grad_y=uniform(1.0, *y),
        grad_hn=uniform(1.0, *state, dtype=variant.state_dtype),
        token_inputs=token_inputs,
    )
