"""The keywords lengths, reset and attention. Batches of 2 to 4 rows and few combinations keep the builds few."""

import copy

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import zeros
from torch.func import vmap

from gru_codegen import gru
from gru_codegen.ops.launch.call import Inputs, Settings, by_name
from tests.ops.loop import assert_trains_like_the_loop, trained
from tests.ops.models import (
    DEEP,
    INPUT,
    assert_accurate,
    assert_identical,
    deep,
    lists_of,
    packed,
    plain,
    refused,
    state_for,
)

STEPS = 5
NAN = float("nan")
rows_of_lengths = st.lists(st.integers(0, STEPS), min_size=2, max_size=4)


def call_of(module, lengths, reset_chance=0.3):
    """x, h0 and all three keywords, with NaN wherever no result may depend on the value."""
    dtype, lengths = module.weight_hh_l0.dtype, torch.tensor(lengths)
    padding = torch.arange(STEPS)[:, None] >= lengths
    x = torch.randn(*padding.shape, module.input_size, dtype=dtype).masked_fill(padding[..., None], NAN)
    attention = torch.rand(padding.shape, dtype=dtype).masked_fill(padding, NAN)
    by_token = [x, torch.rand(padding.shape) < reset_chance, attention]
    x, reset, attention = [each.transpose(0, 1) for each in by_token] if module.batch_first else by_token
    return x, state_for(module, len(lengths)), {"lengths": lengths, "reset": reset, "attention": attention}


@settings(max_examples=25)
@given(lengths=rows_of_lengths, reset_chance=st.sampled_from([0, 0.3, 1]), seed=st.integers(0, 99))
@example(lengths=[0, 0], reset_chance=1, seed=0)
@example(lengths=[STEPS, 0, 2], reset_chance=1, seed=0)
def test_all_three_together(lengths, reset_chance, seed):
    torch.manual_seed(seed)
    module = plain()
    x, h0, keywords = call_of(module, lengths, reset_chance)
    (y, hn), gradients = assert_trains_like_the_loop(module, x, h0, **keywords)
    padding, is_empty = x.isnan().any(2), keywords["lengths"] == 0
    assert not any(each[padding].any() for each in (y, gradients["x"], gradients["attention"]))
    assert_identical(hn[:, is_empty], h0[:, is_empty])


@settings(max_examples=10)
@given(lengths=rows_of_lengths, seed=st.integers(0, 99))
@example(lengths=[0, STEPS, 1], seed=0)
def test_int32_lengths_and_attention_in_both_directions_of_two_layers_with_dropout(lengths, seed):
    torch.manual_seed(seed)
    module = deep(dropout=0.25)
    x, h0, keywords = call_of(module, lengths)
    assert_trains_like_the_loop(module, x, h0, lengths=keywords["lengths"].int(), attention=keywords["attention"])


@settings(max_examples=10)
@given(lengths=rows_of_lengths, reset_chance=st.sampled_from([0.3, 1]), seed=st.integers(0, 99))
@example(lengths=[0, STEPS, 1], reset_chance=0.3, seed=0)
def test_all_three_reach_every_layer_in_fp16_with_dropout_and_an_fp32_state(lengths, reset_chance, seed):
    torch.manual_seed(seed)
    module = plain(num_layers=2, dropout=0.5, batch_first=True, dtype=torch.float16, state_dtype=torch.float32)
    x, h0, keywords = call_of(module, lengths, reset_chance)
    (y, hn), _ = assert_trains_like_the_loop(module, x, h0, **keywords)
    assert (y.dtype, hn.dtype) == (torch.float16, torch.float32)


def test_a_reset_at_the_first_step_drops_a_state_of_nan():
    module = plain()
    x, h0, keywords = call_of(module, [STEPS] * 3)
    keywords["reset"][0, 1], h0[:, 1] = True, NAN
    _, gradients = assert_trains_like_the_loop(module, x, h0, **keywords)
    assert not gradients["h0"][:, 1].any()


def test_autocast_casts_attention_and_leaves_an_fp32_state():
    module = plain(state_dtype=torch.float32)
    x, h0, keywords = call_of(module, [4, 0, STEPS])
    with torch.autocast("cpu", torch.bfloat16):
        outputs, gradients = trained(module, module.named_parameters(), x, h0, **keywords)
    keywords["attention"] = keywords["attention"].bfloat16()
    expected, narrow = assert_trains_like_the_loop(copy.deepcopy(module).bfloat16(), x.bfloat16(), h0, **keywords)
    assert_identical((outputs, gradients), (expected, {name: each.float() for name, each in narrow.items()}))


def test_the_function_and_input_with_no_batch_take_them_too():
    module = plain()
    x, h0, keywords = call_of(module, [3, 2])
    y, hn = module(x, h0, **keywords)
    assert_identical(gru(x, *lists_of(module), h0, **keywords), (y, hn))
    one_row = {name: each[..., 1] for name, each in keywords.items()}
    assert_accurate(module(x[:, 1], h0[:, 1], **one_row), (y[:, 1].double(), hn[:, 1].double()))


def test_they_compile_once_for_every_length_and_batch():
    module = plain()
    fast = torch.compile(module, fullgraph=True, backend="aot_eager", dynamic=True)
    with torch._dynamo.config.patch(allow_rnn=True, error_on_recompile=True):
        for lengths in ([3, 0], [1, STEPS, 2]):
            x, h0, keywords = call_of(module, lengths)
            assert_identical(*(trained(run, module.named_parameters(), x, h0, **keywords) for run in (fast, module)))


def test_opcheck():
    module = plain()
    x, h0, keywords = call_of(module, [STEPS] * 3)
    keywords["attention"].requires_grad_()
    call = by_name(Inputs(x, *lists_of(module), h0, **keywords), Settings())
    assert set(torch.library.opcheck(torch.ops.gru_codegen.gru.default, (), call).values()) == {"SUCCESS"}


def test_vmap_folds_them_into_the_batch():
    module = plain()
    x, h0, keywords = call_of(module, [STEPS, 3])
    mapped = {"lengths": torch.tensor([[4, 0], [1, 3]]), "attention": torch.rand(2, STEPS, 2)}

    def run(varying):
        return module(x, h0, **keywords | varying)

    slices = [run({name: each[index] for name, each in mapped.items()}) for index in range(2)]
    assert_accurate(vmap(run)(mapped), [torch.stack(each).double() for each in zip(*slices, strict=True)])


def test_lengths_edited_in_place_are_checked_again():
    module, x, lengths = plain().requires_grad_(False), zeros(4, 3, INPUT), torch.tensor([4, 0, 2])
    module(x, lengths=lengths)
    lengths[2] = 5
    with refused(ValueError, "lengths must be from 0 to the 4 steps, got 5 in row 2"):
        module(x, lengths=lengths)


MISTAKES = [
    ({"lengths": [4, 4, 4]}, TypeError, "lengths must be a tensor, got list"),
    ({"lengths": zeros(3)}, TypeError, "lengths must be torch.int32 or torch.int64, got torch.float32"),
    ({"lengths": zeros(4).long()}, ValueError, "lengths must have the shape (3,), got (4,)"),
    ({"lengths": torch.tensor([1, -1, 1])}, ValueError, "lengths must be from 0 to the 4 steps, got -1 in row 1"),
    ({"lengths": zeros(3, device="meta").long()}, ValueError, "lengths must be on cpu, like input, got meta"),
    ({"reset": zeros(4, 3)}, TypeError, "reset must be torch.bool, got torch.float32"),
    ({"reset": zeros(3, 4).bool()}, ValueError, "reset must have the shape (4, 3), got (3, 4)"),
    ({"reset": zeros(4, 3, device="meta").bool()}, ValueError, "reset must be on cpu, like input, got meta"),
    ({"attention": zeros(4, 3).half()}, TypeError, "attention must be torch.float32, like input, got torch.float16"),
    ({"attention": zeros(4, 3, 1)}, ValueError, "attention must have the shape (4, 3), got (4, 3, 1)"),
    ({"attention": zeros(12)}, ValueError, "attention must have the shape (4, 3), got (12,)"),
    ({"input": zeros(4, INPUT), "reset": zeros(4, 1).bool()}, ValueError, "reset must have the shape (4,) for input"),
    ({"input": packed([2, 1], INPUT), "attention": zeros(3)}, ValueError, "attention cannot...a PackedSequence"),
    ({"input": packed([2, 1], INPUT), "lengths": zeros(2).long()}, ValueError, "lengths cannot...a PackedSequence"),
]


@pytest.mark.parametrize(("bad", "error", "message"), MISTAKES, ids=[each[2][:60] for each in MISTAKES])
def test_a_mistake_is_refused_by_name(bad, error, message):
    with refused(error, message):
        plain()(**{"input": zeros(4, 3, INPUT)} | bad)


def test_reset_needs_the_forward_direction():
    with refused(ValueError, "reset needs the forward direction, got a bidirectional GRU"):
        deep()(zeros(3, 4, DEEP), reset=zeros(3, 4).bool())
