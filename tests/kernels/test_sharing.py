"""A call chooses its teams from T and B, and that choice shows in no result."""

import pytest
import torch

from gru_codegen import GRU, GRUConfig
from gru_codegen.config import variant_of
from gru_codegen.plan import make_plan
from gru_codegen.spec.variant import Features


@pytest.mark.parametrize(("schedule", "batch"), [("vector", 30), ("spread", 7), ("paired", 90), ("split", 40)])
@torch.no_grad()
def test_short_calls_on_few_teams_give_the_bits_of_a_long_one_on_many(schedule, batch):
    steps, config = 40, GRUConfig(hidden=40, input=24, tiling={"schedule": schedule})
    sharing = make_plan(variant_of(config, Features(fp32_state=True)), batch).sharing
    assert sharing.fastest(1, batch).teams < sharing.fastest(steps, batch).teams
    module = GRU(24, 40, dtype=torch.float16, state_dtype=torch.float32, config=config)
    x, state = torch.randn(steps, batch, 24, dtype=torch.float16), None
    y, hn = module(x)
    for step, expected in zip(x.split(1), y.split(1), strict=True):
        output, state = module(step, state)
        assert torch.equal(output, expected)
    assert torch.equal(state, hn)
