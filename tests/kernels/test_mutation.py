"""Every flag and barrier of the emitted kernels is needed, and the simulator notices when one is missing."""

import re

import pytest
import torch

from gru_codegen.emit.render import render
from gru_codegen.errors import SimulatorFault
from gru_codegen.plan import make_plan
from gru_codegen.verify.inputs import make_sample
from tests.kernels.variants import BANDS, COPIED, JOINT, STAGED, STREAMED, TALL, THREE_SLICES, prepared, variant

EXTRAS = {"packed": True, "gates": True, "tape": True, "dropout": True}
BACKWARD = {"backward": True, "packed": True, "dropout": True}
TOKENS = {"lengths": True, "reset": True, "attention": True}
GROUPS = {"halves": 2, "groups": 3, "rows": 1}
# The cube cannot read an fp32 h0 itself, so the vector cores send it, one group right after the other.
SENT_STATE = {"fp32_state": True, **GROUPS}
TWO_PHASES = {"reset_after": False, "hidden": 20}
CLIPPED = {"clip": 0.5, "attention_scales": "old", **TOKENS}
PIECEWISE = {"activation": "relu", "recurrent_activation": "hard_sigmoid"}
# Sizes at which a matmul has more blocks than its rings have slots.
LONG_MATMULS = {"input": 1200, "chunk_rows": 256}

# For each kernel text, variants with the (T, B) to run them at. A sync may guard a case that only one run has, such
# as a team with no rows left or a ring that comes full circle.
FAMILIES = {
    "vector": [
        (
            variant(schedule="vector", hidden=20, layers=2, cores=2, rows=3, chunk_rows=16, wavefront=False, **EXTRAS),
            [(10, 14), (9, 4)],
        ),
        (variant(schedule="vector", hidden=64, bias=False, dtype="fp32", cores=1, **LONG_MATMULS), [(130, 5)]),
        (variant(schedule="vector", hidden=20, layers=2, direction="bi", cores=2, rows=1, chunk_rows=16), [(20, 3)]),
        (variant(schedule="vector", hidden=20, layers=3, cores=1, rows=1, chunk_rows=16), [(600, 2), (3, 3)]),
        (variant(schedule="vector", wavefront=True, hidden=20, layers=3, cores=3, rows=1, chunk_rows=16), [(19, 3)]),
        (variant(schedule="vector", hidden=20, layers=3, direction="bi", cores=3, rows=1), [(30, 7)]),
        # So large a batch that the cube core computes the first product.
        (variant(schedule="vector", hidden=60, layers=2, cores=1, rows=2, wavefront=False), [(2, 130)]),
    ],
    "paired": [
        (variant(schedule="paired", hidden=20, layers=3, cores=2, rows=1, halves=1, **EXTRAS), [(40, 5), (9, 3)]),
        (variant(schedule="paired", hidden=96, cores=1, halves=2, tile_n=48, tile_k=16, **LONG_MATMULS), [(20, 16)]),
        (variant(schedule="paired", hidden=20, cores=1, precision="fast", tape=True, **SENT_STATE), [(4, 12)]),
        (variant(**BANDS), [(2, 200)]),
        (variant(schedule="paired", hidden=256, layers=2, cores=1, rows=1), [(2, 1)]),  # L1 keeps none of W_ih
    ],
    "split": [
        (variant(schedule="split", hidden=50, layers=2, direction="bi", cores=4, units=32, rows=1), [(20, 9), (4, 2)]),
        (variant(schedule="split", hidden=160, dtype="fp32", cores=2, halves=2, tile_n=48, **LONG_MATMULS), [(20, 16)]),
        (variant(schedule="split", hidden=20, cores=2, precision="fast", **SENT_STATE), [(4, 12)]),
        (variant(schedule="split", hidden=20, layers=2, cores=2, units=16, rows=1, halves=1), [(150, 2), (1, 3)]),
        (variant(**STREAMED, halves=2), [(5, 70)]),
        (variant(**TALL), [(5, 170)]),
        (variant(**STAGED, **THREE_SLICES), [(8, 64)]),
    ],
    "spread": [
        (
            variant(schedule="spread", hidden=150, layers=2, cores=3, rows=3, wavefront=False, **EXTRAS),
            [(30, 5), (3, 2)],
        ),
        (variant(schedule="spread", hidden=20, cores=2, rows=1, chunk_rows=16, tape=True, **TOKENS), [(60, 3)]),
        (variant(schedule="spread", hidden=20, dtype="fp32", cores=2, rows=1, lengths=True), [(5, 3)]),
    ],
    "spread wavefront": [
        (variant(schedule="spread", wavefront=True, hidden=40, layers=3, cores=6, rows=1, dropout=True), [(30, 2)]),
    ],
    "spread backward": [
        (variant(schedule="spread", cores=1, rows=1, backward=True, **TWO_PHASES), [(5, 2)]),
        (
            variant(schedule="spread", hidden=150, layers=2, cores=5, rows=3, wavefront=False, **BACKWARD),
            [(6, 5), (5, 4)],
        ),
        (variant(schedule="spread", wavefront=True, hidden=40, layers=3, cores=6, rows=1, backward=True), [(30, 2)]),
        (variant(schedule="spread", hidden=20, dtype="fp32", cores=1, backward=True, **TOKENS), [(7, 2), (4, 9)]),
    ],
    "per-token": [
        (variant(schedule="vector", hidden=20, dtype="bf16", cores=1, rows=2, tape=True, **TOKENS), [(60, 7)]),
        (variant(schedule="paired", hidden=20, cores=1, precision="fast", **GROUPS, **TOKENS), [(9, 14)]),
        (variant(schedule="vector", cores=1, rows=2, tape=True, **TWO_PHASES, **CLIPPED), [(9, 7)]),
        (variant(schedule="spread", cores=1, rows=1, tape=True, activation="linear", hidden=20, **CLIPPED), [(9, 2)]),
        (variant(schedule="spread", cores=1, rows=1, **TWO_PHASES, **PIECEWISE), [(9, 2)]),
        (variant(schedule="split", cores=2, tape=True, **TWO_PHASES, **PIECEWISE, **GROUPS), [(4, 12)]),
    ],
    "per-token backward": [
        (variant(schedule="vector", cores=1, rows=4, backward=True, **TWO_PHASES, **CLIPPED), [(9, 7)]),
        (
            variant(schedule="paired", cores=1, backward=True, attention=True, **TWO_PHASES, **PIECEWISE, **GROUPS),
            [(4, 12)],
        ),
        (variant(schedule="vector", hidden=20, layers=2, cores=2, rows=2, backward=True, **TOKENS), [(9, 7)]),
        (
            variant(schedule="split", hidden=80, layers=2, cores=4, wavefront=True, backward=True, **GROUPS, **TOKENS),
            [(9, 14)],
        ),
    ],
    "wavefront": [
        (
            variant(schedule="split", wavefront=True, hidden=20, layers=3, cores=6, units=16, rows=1, **EXTRAS),
            [(30, 5), (3, 2)],
        ),
        (
            variant(schedule="split", wavefront=True, hidden=16, layers=2, cores=2, precision="fast", **SENT_STATE),
            [(6, 12)],
        ),
        (variant(schedule="split", wavefront=True, hidden=16, layers=2, cores=2, halves=2, rows=1), [(1, 12)]),
    ],
    "wavefront backward": [
        (
            variant(schedule="split", wavefront=True, hidden=20, layers=3, cores=6, units=16, rows=1, **BACKWARD),
            [(30, 5)],
        ),
        (
            variant(schedule="split", wavefront=True, hidden=16, input=300, layers=2, cores=2, backward=True, **GROUPS),
            [(40, 12)],
        ),
        (variant(schedule="split", wavefront=True, hidden=16, layers=2, cores=2, backward=True), [(5, 60)]),
    ],
    "vector backward": [
        (variant(schedule="vector", hidden=20, layers=2, cores=2, rows=2, **BACKWARD), [(6, 9)]),
        (variant(schedule="vector", hidden=64, input=300, dtype="fp32", cores=1, backward=True), [(40, 9)]),
        (variant(schedule="vector", direction="bi", **JOINT), [(3, 4)]),
    ],
    "paired backward": [
        (variant(schedule="paired", hidden=20, layers=2, cores=2, rows=1, halves=1, **BACKWARD), [(6, 5), (5, 4)]),
        (variant(schedule="paired", hidden=96, input=300, dtype="fp32", cores=1, backward=True, **GROUPS), [(40, 9)]),
        (variant(schedule="paired", layers=2, wavefront=False, **JOINT), [(3, 4)]),
        # Its last bundle closes before the last product, so no flag orders that against the next direction's W_hh.
        (variant(schedule="paired", hidden=16, direction="bi", cores=1, rows=1, halves=1, backward=True), [(128, 1)]),
    ],
    "split backward": [
        (variant(schedule="split", hidden=50, layers=2, direction="bi", cores=4, units=32, **BACKWARD), [(6, 5)]),
        (variant(schedule="split", hidden=160, dtype="fp32", cores=2, backward=True, **GROUPS), [(130, 12)]),
        (variant(schedule="split", hidden=32, input=600, cores=4, units=16, rows=4, backward=True), [(50, 32), (3, 9)]),
        # L1 keeps none of W_hh, so nothing but the joint bundle's own hand-off holds the next layer's loads back.
        (variant(**COPIED | {"units": 512, "cores": 1}, dtype="fp32", layers=2, halves=1, rows=1), [(64, 1)]),
    ],
}


def identity(family, group, plan, files):
    """Names a sync by its text, since line numbers and flag ids differ between variants. A wait stands for its sets."""
    site = min(group, key=lambda site: ("Wait" not in site.what, site))
    flags = {str(flag.id + index): f"{flag.name} + {index}" for flag in plan.flags for index in range(flag.count)}
    what = re.sub(r"(?<=CrossCoreWaitFlag\()\d+", lambda number: flags[number[0]], site.what)
    # The cube's pipeline is one class that all kernels share, and whether a ring laps depends on the tiles.
    owner = "Cube" if site.what.startswith(("AIC WaitFlag", "AIC PipeBarrier<PIPE_M>")) else family
    return (owner, what, *(line.strip() for line in files[site.file][site.line - 2 : site.line + 1]))


def test_skipping_any_sync_is_reported():
    seen, reported = set(), set()
    runs = [(family, kernel, *size) for family in FAMILIES for kernel, sizes in FAMILIES[family] for size in sizes]
    for family, kernel, steps, batch in runs:
        run, plan = prepared(make_sample(kernel, steps, batch)), make_plan(kernel, batch)
        assert plan.team.schedule == kernel.tiling.schedule
        files = {name: text.splitlines() for name, text in render(plan).files.items()}
        report = run()[1]
        assert report.empty_calls == []
        for group in report.sync_groups:
            seen.add(name := identity(family, group, plan, files))
            if name not in reported:
                try:
                    run(skip_syncs=group)
                except SimulatorFault:
                    reported.add(name)
    print(f"{len(reported)} of {len(seen)} syncs are reported when skipped, in {len(runs)} runs")
    assert {name[0] for name in seen} == {"Cube", *FAMILIES}
    assert sorted(seen - reported) == []


@pytest.mark.parametrize("family", FAMILIES)
def test_results_do_not_depend_on_the_order_of_the_cores(family):
    kernel, sizes = FAMILIES[family][0]
    run = prepared(make_sample(kernel, *sizes[0]))
    expected, _ = run()
    for seed in range(1, 5):
        assert all(map(torch.equal, run(seed=seed)[0], expected))
