"""Shorthand for the kernel tests."""

from dataclasses import fields, replace

from gru_codegen.config import GRUConfig, Recurrence, Tiling, variant_of
from gru_codegen.device.runner import Runner
from gru_codegen.emit.render import render
from gru_codegen.plan import make_plan
from gru_codegen.plan.chooser import complete_plan
from gru_codegen.runtime.kernel import Launch, load_kernel
from gru_codegen.simulator import Options
from gru_codegen.spec.variant import Features, Sizes
from gru_codegen.verify import Bench, verify_variant
from gru_codegen.verify.accuracy import judge_gradient
from gru_codegen.verify.inputs import DROPOUT
from gru_codegen.verify.judge import kernel_inputs, run_sample
from gru_codegen.verify.reference import reference

# A half has more rows than L0C holds sums for.
BANDS = {"hidden": 64, "schedule": "paired", "cores": 1, "halves": 2, "groups": 3, "rows": 16, "tile_n": 192}
# Neither weight fits in L1, and two teams read them.
STREAMED = {
    "hidden": 512,
    "input": 2100,
    "schedule": "split",
    "cores": 4,
    "units": 256,
    "rows": 4,
    "groups": 2,
    "chunk_rows": 128,
}
# L0C cannot hold a tile twice, no row of a weight starts a line, and UB holds h for many groups.
TALL = {
    "hidden": 380,
    "input": 300,
    "schedule": "split",
    "cores": 3,
    "units": 128,
    "halves": 2,
    "groups": 11,
    "rows": 4,
}
# The rows of x are far apart, and start anywhere in a line.
STAGED = {"hidden": 48, "input": 1000, "batch_first": True, "halves": 2, "rows": 16, "chunk_rows": 64}
THREE_SLICES = {"schedule": "split", "cores": 3, "units": 16}
# With so wide an input, a short backward call has a joint bundle. Its rows of dW_ih end inside a fractal.
JOINT = {"hidden": 40, "input": 1000, "cores": 6, "backward": True}
# A backward kernel whose L1 keeps only a part of W_hh.
COPIED = {"hidden": 500, "input": 16, "schedule": "split", "cores": 2, "units": 256, "backward": True}


def variant(**keys):
    """A variant from the keys of a config, its tiling, its recurrence and its features, all in one call."""
    features = {field.name: keys.pop(field.name) for field in fields(Features) if field.name in keys}
    tiling = {name: keys.pop(name) for name in Tiling.model_fields if name in keys}
    recurrence = Recurrence(**{name: keys.pop(name) for name in Recurrence.model_fields if name in keys})
    return variant_of(GRUConfig(**keys, tiling=Tiling(**tiling), recurrence=recurrence), Features(**features))


def bench_with(variant, change):
    """Runs the plan for large batches with a change to its CubeTiling, whatever the planner thinks of that."""
    plan = make_plan(variant, 1024)
    return Bench(sources=render(complete_plan(plan.team, change(plan.cube), plan.batch, plan.reason)))


def assert_passed(verdicts):
    assert verdicts
    failed = [verdict for verdict in verdicts if not verdict.passed]
    assert not failed, failed


def assert_right(variant, steps, batch, seed=0):
    assert_passed(verify_variant(variant, steps, batch, seed))


def workspace_size(variant, steps, batch):
    return Launch(load_kernel(variant, batch, "sim"), Sizes(steps, batch, steps * batch)).workspace_size


def trained(sample):
    """The backward kernel's outputs from the forward kernel's own tape, and the exact ones."""
    features = replace(sample.variant.features, backward=False, tape=True)
    forward, exact = replace(sample, variant=replace(sample.variant, features=features)), reference(sample)
    return run_sample(sample, exact | run_sample(forward, exact, Bench()), Bench()), exact


def assert_trains(sample):
    found, exact = trained(sample)
    dtype = sample.variant.config.dtype
    assert_passed([judge_gradient(name, each, exact[name], dtype) for name, each in found.items()])


def prepared(sample):
    """A function from the simulator's options to the kernel's outputs and the report."""
    runner, inputs = Runner(sample.variant, sample.sizes, DROPOUT), kernel_inputs(sample, reference(sample))
    return lambda **options: runner.simulate(inputs, Options(**options))
