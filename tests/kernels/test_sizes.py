"""The kernels against nn.GRU in fp64, with all simulator checks on, at sizes on and around the edges of their tiles."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gru_codegen.errors import TilingError
from gru_codegen.plan import SCHEDULES, make_plan
from tests.kernels.variants import assert_right, variant

SOCS = ["Ascend910B2", "Ascend910B3"]  # 24 and 20 cube cores
DTYPES = ["fp32", "fp16", "bf16"]


def around(*edges):
    return [size for edge in edges for size in (edge - 1, edge, edge + 1)]


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("backward", [False, True])
def test_all_sizes_one(schedule, backward):
    assert_right(variant(hidden=1, input=1, schedule=schedule, backward=backward), steps=1, batch=1)


@pytest.mark.parametrize(
    ("hidden", "width", "dtype", "soc"),
    [(2048, 8192, "fp16", SOCS[0]), (2047, 33, "fp32", SOCS[1]), (40, 8191, "bf16", SOCS[1])],
)
def test_largest_sizes(hidden, width, dtype, soc):
    assert_right(variant(hidden=hidden, input=width, dtype=dtype, soc=soc), steps=2, batch=2)


def test_most_layers():
    assert_right(variant(hidden=9, layers=16, direction="bidirectional"), steps=3, batch=2)


# A 32-byte block, a fractal, a vector repeat, and two of them, which is also the depth of a block.
@pytest.mark.parametrize(("index", "size"), list(enumerate(around(8, 16, 64, 128))))
def test_hidden_and_input_around_the_chips_units(index, size):
    kernel = variant(hidden=size, input=size, dtype=DTYPES[index // 3 % 3], soc=SOCS[index % 2])
    assert_right(kernel, steps=3, batch=3)


@pytest.mark.parametrize("hidden", around(96))
def test_hidden_around_a_slice_and_a_leaf(hidden):
    assert_right(variant(hidden=hidden, input=5, schedule="split", units=48, tile_n=48, tile_k=32), steps=3, batch=2)


@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_input_around_a_slab_of_the_projection(offset):
    depth = make_plan(variant(hidden=64, input=4096, schedule="paired", chunk_rows=64), 1).cube.projection.depth
    assert_right(variant(hidden=64, input=depth + offset, schedule="paired", chunk_rows=64), steps=3, batch=2)


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_steps_and_batch_around_a_chunk_a_job_and_a_round(schedule, soc):
    kernel = variant(hidden=24, soc=soc, schedule=schedule, rows=2, chunk_rows=16, direction="bidirectional")
    team = make_plan(kernel, 1).team
    for steps in around(16 // team.job_rows, 32 // team.job_rows, 16):
        assert_right(kernel, steps, batch=team.job_rows, seed=steps)
    one_round = kernel.config.cores // team.slices // 2 * team.job_rows
    for batch in around(team.rows, team.job_rows, one_round):
        assert_right(kernel, 3, batch, seed=batch)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("keys", [{"direction": "reverse", "batch_first": True}, {"packed": True, "dropout": True}])
@pytest.mark.parametrize("team", [{"schedule": "split", "halves": 2}, {"schedule": "spread"}])
def test_wavefront_around_the_steps_by_which_a_layer_trails(team, keys, backward):
    kernel = variant(hidden=40, layers=4, wavefront=True, cores=16, units=32, rows=2, **team, **keys, backward=backward)
    plan = make_plan(kernel, 1)
    chunk = plan.wavefront_chunk_steps
    for steps in sorted({1, *around(chunk, 2 * chunk, 2 * chunk + 2), 5 * chunk + 1} - {0}):
        assert_right(kernel, steps, batch=3, seed=steps)
    for batch in set(around(plan.team.job_rows, 2 * plan.team.job_rows)) - {0}:
        assert_right(kernel, 2 * chunk + 2, batch, seed=batch)


# A vector core's units, a block's, a band of W_hh and two of them, and the most that fits.
@pytest.mark.parametrize(("index", "hidden"), list(enumerate([17, 33, *around(64, 128), 192, 383, 512])))
def test_spread_around_a_core_and_a_band(index, hidden):
    kernel = variant(hidden=hidden, input=3, schedule="spread", dtype=DTYPES[index % 3], backward=index % 2 == 1)
    assert_right(kernel, steps=3, batch=1 if hidden > 256 else 3)


@pytest.mark.parametrize("backward", [False, True])
def test_batch_around_the_groups_of_a_half(backward):
    kernel = variant(hidden=40, schedule="split", cores=2, units=32, rows=2, groups=3, halves=2, backward=backward)
    for batch in (1, 3, 5, *around(12, 24)):
        assert_right(kernel, steps=3, batch=batch, seed=batch)


def test_groups_with_streamed_weights():
    kernel = variant(hidden=1024, input=1000, units=128, rows=11, groups=4, halves=1)
    assert not make_plan(kernel, 256).product.keeps_all
    assert_right(kernel, steps=3, batch=70)


def test_a_deep_fp32_projection_is_summed_in_parts():
    assert_right(variant(hidden=256, input=8192, dtype="fp32"), steps=64, batch=16)


def test_both_matmuls_in_all_of_l0c():
    kernel = variant(hidden=300, input=1000, schedule="split", cores=3, units=112, rows=22, halves=1, tile_n=336)
    assert make_plan(kernel, 44).cube.shared_sums
    assert_right(kernel, steps=7, batch=43)


@pytest.mark.parametrize("tokens", [*around(128, 512), 1025])
def test_tokens_around_the_tiles_of_the_gradients(tokens):
    assert_right(variant(hidden=20, input=130, backward=True), steps=tokens, batch=1)


@pytest.mark.parametrize("backward", [False, True])
def test_rows_too_far_apart_for_one_copy(backward):
    """A copy's row pitch has 16 bits, and batch first puts the rows T x I apart."""
    assert_right(variant(hidden=8, input=2048, batch_first=True, backward=backward), steps=33, batch=5)


@st.composite
def variants(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    schedule, layers, dtype = pick(*SCHEDULES), pick(1, 2, 3), pick(*DTYPES)
    backward, packed = draw(st.booleans()), draw(st.booleans())
    direction = pick("forward", "reverse", "bidirectional")
    tokens = {} if packed else {name: draw(st.booleans()) for name in ("lengths", "reset", "attention")}
    tokens["reset"] = tokens.get("reset", False) and direction == "forward"
    # At H=1 a gradient is three numbers, which may cancel past what 16 bits hold. docs/training.md says how often.
    least = 2 if backward and dtype != "fp32" else 1
    return variant(
        hidden=pick(least, 5, *around(16, 32, 48), 63, 64, *([] if schedule == "vector" else around(80, 144))),
        input=pick(1, 6, *around(16, 128, 256)),
        dtype=dtype,
        direction=direction,
        layers=layers,
        bias=draw(st.booleans()),
        batch_first=not packed and draw(st.booleans()),
        precision=pick("exact", "fast"),
        soc=pick(*SOCS),
        schedule=schedule,
        cores=pick(None, 2, 7),
        packed=packed,
        backward=backward,
        gates=not backward and not any(tokens.values()) and draw(st.booleans()),
        tape=not backward and draw(st.booleans()),
        dropout=layers > 1 and draw(st.booleans()),
        fp32_state=dtype != "fp32" and draw(st.booleans()),
        **tokens,
    )


@settings(max_examples=40)
@given(variants(), st.integers(1, 20), st.sampled_from([1, 2, 3, *around(16, 48), 100]), st.integers(0, 2**16))
def test_any_variant(kernel, steps, batch, seed):
    try:
        make_plan(kernel, batch)
    except TilingError:
        assume(kernel.config.tiling.schedule == "split")  # the one schedule that must fit every size
        raise
    assert_right(kernel, steps, batch, seed)


@pytest.mark.parametrize("backward", [False, True])
def test_a_call_uses_only_the_groups_that_it_needs(backward):
    kernel = variant(hidden=20, schedule="paired", cores=1, halves=2, groups=3, rows=2, backward=backward)
    for batch, groups in ((7, 1), (13, 2), (23, 3)):
        assert make_plan(kernel, batch).sharing.fastest(3, batch).groups == groups
        assert_right(kernel, steps=3, batch=batch)
