import re
from itertools import combinations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gru_codegen.chip.arch import ARCH
from gru_codegen.chip.socs import SOCS
from gru_codegen.errors import TilingError
from gru_codegen.plan import batch_classes, batch_range, make_plan
from gru_codegen.plan.team import tiling_of
from gru_codegen.runtime.kernel import Launch, load_kernel
from gru_codegen.spec.variant import Sizes
from tests.kernels.variants import variant


@settings(max_examples=40)
@given(
    st.builds(
        variant,
        hidden=st.integers(1, 2048) | st.just(2048),
        input=st.integers(1, 8192),
        dtype=st.sampled_from(["fp32", "fp16", "bf16"]),
        direction=st.sampled_from(["forward", "bidirectional"]),
        layers=st.integers(1, 16),
        soc=st.sampled_from(list(SOCS)),
        cores=st.sampled_from([None, 8]),
        backward=st.booleans(),
    ),
    st.integers(1, 5000),
)
@example(variant(hidden=2048, input=734, direction="bi", layers=12, cores=8), 734)  # UB cannot hold the most groups
def test_every_supported_size_has_a_plan_whose_buffers_fit_side_by_side(kernel, batch):
    plan = make_plan(kernel, batch)
    assert plan.team.split(batch).teams * plan.team.least_cores <= kernel.config.cores
    assert all(buffer.offset + buffer.size <= ARCH.capacity[buffer.memory] for buffer in plan.buffers)
    for first, second in combinations(plan.buffers, 2):
        at_once = first.memory == second.memory
        assert not at_once or first.offset + first.size <= second.offset


@pytest.mark.parametrize(
    ("keys", "buffer", "memory"),
    [
        ({"hidden": 1024, "schedule": "paired"}, "l1RecurrentWeights", "L1"),
        ({"hidden": 256, "schedule": "paired", "rows": 128}, r"\w+", "UB"),
        ({"hidden": 256, "schedule": "split", "units": 128, "tile_n": 384, "tile_k": 64}, "l0B", "L0B"),
    ],
)
def test_a_tiling_that_does_not_fit_names_the_buffer_and_the_excess(keys, buffer, memory):
    with pytest.raises(TilingError) as refusal:
        make_plan(variant(**keys), 1)
    pattern = rf"buffer '{buffer}' .* in {memory}: the tiling needs (\d+) of (\d+) bytes (\d+) too many"
    needed, capacity, excess = map(int, re.search(pattern, str(refusal.value).replace(",", "")).groups())
    assert (capacity, excess) == (ARCH.capacity[memory], needed - capacity)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"hidden": 70, "schedule": "vector"}, "6 too many"),
        ({"hidden": 512, "schedule": "split", "units": 16}, "32 slices for 24 cores"),
        ({"hidden": 64, "schedule": "paired", "units": 32}, "one core has all 64 hidden units"),
        ({"hidden": 64, "wavefront": True}, "needs two or more one-way layers"),
        ({"hidden": 64, "layers": 9, "cores": 8, "wavefront": True}, "a core for each of 9 layers, and there are 8"),
        ({"hidden": 64, "layers": 2, "schedule": "paired", "wavefront": True}, "has no wavefront"),
        ({"hidden": 64, "schedule": "vector", "halves": 2}, "halves must be 1"),
        ({"hidden": 64, "schedule": "paired", "rows": 16, "chunk_rows": 16}, "one step of a job has 32 rows"),
    ],
)
def test_overrides_that_contradict_the_schedule(keys, cause):
    with pytest.raises(TilingError, match=cause):
        make_plan(variant(**keys), 1)


@pytest.mark.parametrize(
    ("hidden", "batch", "schedule"), [(32, 1, "vector"), (256, 1, "spread"), (128, 256, "paired"), (1024, 1, "split")]
)
def test_the_schedule_follows_the_size_and_its_tiling_asks_for_the_same_plan(hidden, batch, schedule):
    plan = make_plan(variant(hidden=hidden), batch)
    assert plan.team.schedule == schedule
    again = make_plan(plan.variant.with_tiling(tiling_of(plan.team, plan.cube)), batch)
    assert tiling_of(again.team, again.cube) == tiling_of(plan.team, plan.cube)
    assert again.vector_buffers == plan.vector_buffers  # no key of a tiling names the slabs, so L1 may differ


@pytest.mark.parametrize(
    ("keys", "batch", "kept"),
    [({}, 16, True), ({}, 256, False), ({"dtype": "fp32"}, 9, False), ({"soc": "Ascend910B4"}, 9, False)],
)
def test_a_tuned_tiling_yields_at_another_batch_or_where_it_does_not_fit(keys, batch, kept):
    model = {"hidden": 256, "layers": 3, **keys}
    plan = make_plan(variant(**model, wavefront=True, units=32, rows=1, tile_n=96, tile_k=128, batch=9), batch)
    assert (plan.team.rows == 1) is kept
    assert ("does not suit" in plan.reason) is not kept
    assert (plan.buffers == make_plan(variant(**model), plan.batch).buffers) is not kept


@pytest.mark.parametrize("keys", [{}, {"layers": 3}, {"layers": 3, "backward": True}])
def test_workspace_grows_no_faster_than_the_outputs(keys):
    kernel = variant(hidden=20, **keys)

    def workspace(steps, batch):
        return Launch(load_kernel(kernel, 300, "sim"), Sizes(steps, batch, steps * batch)).workspace_size

    assert workspace(1000, 3000) <= 100 * workspace(100, 300)
    assert workspace(1000, 300) <= 10 * workspace(100, 300)
    assert workspace(1000, 300) == workspace(100, 300) or "backward" in keys


@pytest.mark.parametrize("keys", [{"hidden": 128}, {"hidden": 256, "schedule": "split", "rows": 2, "batch": 9}])
def test_the_classes_cover_every_batch_once(keys):
    kernel = variant(**keys)
    ranges = [batch_range(kernel, planned) for planned in batch_classes(kernel)]
    assert [least for least, _ in ranges] == [1, *(most + 1 for _, most in ranges[:-1])]
    for planned, (least, most) in zip(batch_classes(kernel), ranges, strict=True):
        assert {make_plan(kernel, batch).batch for batch in (least, planned, most or 10**6)} == {planned}
    assert ((5, 16) in ranges) is ("batch" in keys)


def test_a_short_call_starts_fewer_cores():
    sharing = make_plan(variant(hidden=64), 96).sharing
    assert sharing.fastest(1, 96).teams < sharing.fastest(1000, 96).teams
