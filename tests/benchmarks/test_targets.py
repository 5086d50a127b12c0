"""Modelled times are exact and repeatable, so a template or plan that has become slower can fail a test."""

import pytest

from benchmarks import speedup, steps
from benchmarks.shapes import CASES, MODELS, Shape
from gru_codegen import GRUConfig

TARGETS = {16: steps.SMALL_BATCH_TARGETS, 256: steps.LARGE_BATCH_TARGETS}
SHAPES = {shape.name: shape for shape in CASES + MODELS}


@pytest.mark.parametrize(("batch", "hidden"), [(batch, hidden) for batch in TARGETS for hidden in TARGETS[batch]])
def test_time_per_step(batch, hidden):
    assert steps.us_per_step((hidden, batch, "forward")) <= TARGETS[batch][hidden]


def test_a_second_direction_costs_little():
    assert steps.us_per_step((512, 16, "bidirectional")) <= 1.2 * steps.us_per_step((512, 16, "forward"))


def test_the_shape_with_published_device_times():
    assert Shape("", GRUConfig(hidden=128, soc="Ascend910B4"), 512, 1).modelled_us() <= 1200


@pytest.mark.parametrize("name", ["case 2", "case 3", "DeepFilterNet3", "MAPPO"])
def test_faster_than_the_baseline_and_cheap_to_train(name):
    result = speedup.measure(SHAPES[name])
    assert min(map(result.speedup, speedup.SCALES)) > 1
    assert result.training_us <= 3.5 * result.ours_us["as modelled"]
