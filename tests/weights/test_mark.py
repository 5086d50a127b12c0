"""The mark of a function in a state dict. Users store it, so its form is fixed."""

import pytest
import torch

from gru_codegen import ConfigError, Recurrence
from gru_codegen.weights.mark import Function, decode, encode

FUNCTION = Function(True, Recurrence(reset_after=False, recurrent_activation="hard_sigmoid", hard_sigmoid_slope=0.2))


def mark_of(text):
    return torch.tensor(list(text.encode()))


def test_the_stored_form():
    mark = encode(Function(recurrence=Recurrence(activation="relu", clip=3)))
    assert bytes(mark.tolist()) == b'{"reverse": false, "recurrence": {"activation": "relu", "clip": 3.0}}'


@pytest.mark.parametrize(
    "handled",
    [torch.clone, torch.Tensor.half, torch.Tensor.bfloat16, lambda mark: sum([mark] * 7) * (1 / 7)],
    ids=["as it is", "fp16", "bf16", "averaged"],
)
def test_a_mark_survives_what_scripts_do_to_a_state_dict(handled):
    assert decode(handled(encode(FUNCTION))) == FUNCTION != Function()


def test_a_field_with_no_effect_is_no_other_function():
    assert Function(recurrence=Recurrence(hard_sigmoid_slope=0.2)).is_plain


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        ("text", "a short tensor"),
        (torch.zeros(2, 2), "a short tensor"),
        (torch.zeros(1).expand(10**9), "a short tensor"),
        (torch.tensor([float("nan")]), "bytes of a text"),
        (torch.tensor([300]), "bytes of a text"),
        (mark_of('{"reverse": tr'), "Invalid JSON"),
        (mark_of('{"recurrence": {"peephole": true}}'), "newer gru_codegen: unknown key 'recurrence.peephole'"),
    ],
)
def test_a_mark_that_is_not_understood_is_refused(mark, cause):
    with pytest.raises(ConfigError, match=f"gru_codegen_function is damaged.*{cause}"):
        decode(mark)
