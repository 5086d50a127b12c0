"""load_gru on Flax's GRUCell in safetensors, judged by the equations of Flax's documentation."""

import pytest
import torch
from safetensors.torch import save_file
from torch.testing import assert_close

from gru_codegen import GRUCell, Recurrence, load_gru
from tests.weights.judge import refusal

SHAPES = {"ir": (4, 6), "iz": (4, 6), "in": (4, 6), "hr": (6, 6), "hz": (6, 6), "hn": (6, 6)}
KERNELS = {name: torch.randn(shape) for name, shape in SHAPES.items()}
BIASES = {name: torch.randn(6) for name in ("ir", "iz", "in", "hn")}
LINEN = {f"{name},kernel": each for name, each in KERNELS.items()} | {
    f"{name},bias": each for name, each in BIASES.items()
}


def saved(tmp_path, tensors, separator=","):
    named = {
        f"params,GRUCell_0,{key}".replace(",", separator): each for key, each in tensors.items() if each is not None
    }
    save_file(named, tmp_path / "flax.safetensors")
    return tmp_path / "flax.safetensors"


def step(x, h, biases):
    def dense(name, value):
        return value @ KERNELS[name] + biases.get(name, 0)

    r, z = (torch.sigmoid(dense(f"i{gate}", x) + dense(f"h{gate}", h)) for gate in "rz")
    return (1 - z) * torch.tanh(dense("in", x) + r * dense("hn", h)) + z * h


@pytest.mark.parametrize("separator", ",./")
@torch.no_grad()
def test_linens_cell(tmp_path, separator):
    cell = load_gru(saved(tmp_path, LINEN, separator), "GRUCell_0", recurrence=Recurrence())
    x, h = torch.randn(2, 4), torch.randn(2, 6)
    assert type(cell) is GRUCell
    assert_close(cell(x, h), step(x, h, BIASES))


@torch.no_grad()
def test_nnxs_cell(tmp_path):
    tensors = {f"dense_{side},kernel": torch.cat([KERNELS[side + gate] for gate in "rzn"], 1) for side in "ih"}
    tensors["dense_i,bias"] = torch.cat([BIASES[f"i{gate}"] for gate in "rzn"])
    x, h = torch.randn(2, 4), torch.randn(2, 6)
    assert_close(load_gru(saved(tmp_path, tensors), recurrence=Recurrence())(x, h), step(x, h, BIASES | {"hn": 0}))


def test_the_activations_are_not_guessed_silently(tmp_path):
    path = saved(tmp_path, LINEN)
    with pytest.warns(UserWarning, match="does not record the activations"):
        assert load_gru(path).recurrence == Recurrence()
    assert load_gru(path, recurrence=Recurrence(activation="relu")).recurrence.activation == "relu"
    assert "records reset_after=True" in refusal(path, recurrence=Recurrence(reset_after=False))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hn,bias": None}, "hn.bias is missing"),
        ({"ir,kernel": None}, "ir.kernel is missing"),
        ({"ir,kernel": torch.zeros(3, 4, 6)}, "ir.kernel has shape (3, 4, 6), which is not a matrix"),
        ({"iz,kernel": torch.zeros(4, 5)}, "iz.kernel has shape (4, 5), but ir.kernel has (4, 6)"),
    ],
)
def test_a_cell_that_is_not_whole_is_refused(tmp_path, changes, cause):
    assert cause in refusal(saved(tmp_path, LINEN | changes))
