"""A module's stored state and lengths: when they are used, and that nothing loses them."""

import copy
import pickle

import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torch.testing import assert_close

from gru_codegen import GRU, ConfigError, load_gru, revert
from tests.weights.judge import looped
from tests.weights.onnx_models import from_runtime

X = torch.randn(5, 3, 4)


@pytest.fixture
def stock():
    return nn.GRU(4, 6).requires_grad_(False)


@pytest.fixture
def loaded(stock, tmp_path):
    def load(**stored):
        torch.save(stock.state_dict() | stored, tmp_path / "model.pt")
        return load_gru(tmp_path / "model.pt").requires_grad_(False)

    return load


def test_one_row_serves_every_call_that_gives_no_state(stock, loaded):
    h0, other = torch.randn(1, 1, 6), torch.randn(1, 3, 6)
    module = loaded(stored_state=h0.expand(1, 2, 6))
    assert_close(module(X), stock(X, h0.repeat(1, 3, 1)))
    assert_close(module(X[:, 0]), stock(X[:, 0], h0[:, 0]))
    assert_close(module(X, other), stock(X, other))
    assert "stored_state=(1, 1, 6)" in repr(module)


def test_rows_that_differ_serve_only_their_batch(stock, loaded):
    h0, packed = torch.randn(1, 3, 6), pack_padded_sequence(X, [2, 5, 3], enforce_sorted=False)
    module = loaded(stored_state=h0)
    assert_close(module(X), stock(X, h0))
    assert_close(module(packed), stock(packed, h0))
    for x in (X[:, :2], X[:, :1], X[:, 0]):
        with pytest.raises(ValueError, match=r"stored_state has 3 rows that differ.*Pass hx"):
            module(x)
    assert_close(module(X[:, :2], h0[:, :2]), stock(X[:, :2], h0[:, :2]))


def test_stored_lengths_yield_to_those_of_a_call(stock, loaded):
    module = loaded(stored_lengths=torch.tensor([2, 5, 3]))
    assert_close(module(X), looped(module, X))
    assert_close(module(X[:, :2], lengths=torch.tensor([5, 5])), stock(X[:, :2]))
    with pytest.raises(ValueError, match=r"stored_lengths has 3 rows that differ.*Pass lengths"):
        module(X[:, :2])


def test_copies_and_state_dicts_keep_it(stock, loaded, tmp_path):
    module, fresh = loaded(stored_state=torch.randn(1, 1, 6)), GRU(4, 6).requires_grad_(False)
    fresh.load_state_dict(module.state_dict())
    save_file(nn.Sequential(module).state_dict(), tmp_path / "own.safetensors")
    copies = [copy.deepcopy(module).double().to("cpu", torch.float32), pickle.loads(pickle.dumps(module)), fresh]
    module.load_state_dict(stock.state_dict())
    for each in (*copies, load_gru(tmp_path / "own.safetensors"), module):
        assert_close(each.requires_grad_(False)(X), stock(X, module.stored_state.repeat(1, 3, 1)))
    assert module.half().stored_state.dtype == torch.float16
    with pytest.raises(RuntimeError, match=r"Unexpected key.*stored_state"):
        stock.load_state_dict(module.state_dict())
    with pytest.raises(RuntimeError, match="size mismatch for stored_state"):
        fresh.load_state_dict(stock.state_dict() | {"stored_state": torch.ones(2, 1, 6)})


def test_revert_does_not_drop_it(loaded):
    module = loaded(stored_state=torch.randn(1, 1, 6))
    with pytest.raises(ConfigError, match="would not use its stored_state"):
        revert(module)
    del module.stored_state
    assert type(revert(module)) is nn.GRU


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "error::torch.jit.TracerWarning")
@pytest.mark.parametrize("dynamo", [False, True])
def test_our_onnx_export_keeps_both(loaded, path, dynamo):
    module = loaded(stored_state=torch.randn(1, 1, 6), stored_lengths=torch.tensor([3])).eval()
    axes = {"dynamic_shapes": ({1: torch.export.Dim.DYNAMIC},)} if dynamo else {"dynamic_axes": {"x": {1: "B"}}}
    torch.onnx.export(module, (X,), path, input_names=["x"], dynamo=dynamo, verbose=False, **axes)
    assert_close(from_runtime(path, X[:, :2]), module(X[:, :2]))
    assert_close(load_gru(path).state_dict(), module.state_dict())


def test_a_compiled_module_uses_it(loaded):
    module = loaded(stored_state=torch.randn(1, 1, 6))
    assert_close(torch.compile(module, backend="eager")(X), module(X))
    assert_close(torch.export.export(module, (X,)).module()(X), module(X))
