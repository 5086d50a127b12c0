"""Shorthand for the kernel tests."""

from dataclasses import fields

from gru_codegen.config import GRUConfig, Recurrence, Tiling, variant_of
from gru_codegen.device.runner import Runner
from gru_codegen.simulator import Options
from gru_codegen.spec.variant import Features
from gru_codegen.verify import verify_variant
from gru_codegen.verify.inputs import DROPOUT
from gru_codegen.verify.judge import kernel_inputs
from gru_codegen.verify.reference import reference


def variant(**keys):
    """A variant from the keys of a config, its tiling, its recurrence and its features, all in one call."""
    features = {field.name: keys.pop(field.name) for field in fields(Features) if field.name in keys}
    tiling = {name: keys.pop(name) for name in Tiling.model_fields if name in keys}
    recurrence = Recurrence(**{name: keys.pop(name) for name in Recurrence.model_fields if name in keys})
    return variant_of(GRUConfig(**keys, tiling=Tiling(**tiling), recurrence=recurrence), Features(**features))


def assert_passed(verdicts):
    assert verdicts
    assert [verdict for verdict in verdicts if not verdict.passed] == []


def assert_right(variant, steps, batch, seed=0):
    assert_passed(verify_variant(variant, steps, batch, seed))


def prepared(sample):
    """A function from the simulator's options to the kernel's outputs and the report."""
    runner, inputs = Runner(sample.variant, sample.sizes, DROPOUT), kernel_inputs(sample, reference(sample))
    return lambda **options: runner.simulate(inputs, Options(**options))
