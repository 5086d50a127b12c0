"""A state dict says which function its weights are for, unless that is nn.GRU's."""

import copy
import pickle

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.distributed.checkpoint.state_dict import get_model_state_dict, set_model_state_dict

from gru_codegen import GRU, GRUCell, GRUConfig, Recurrence
from tests.ops.models import HIDDEN, INPUT, Net, assert_identical, plain, refused

REVERSE = GRUConfig(hidden=HIDDEN, input=INPUT, direction="reverse")
RELU = Recurrence(activation="relu")
OTHERS = {
    "reverse": {"config": REVERSE},
    "relu": {"recurrence": RELU},
    "both": {"config": REVERSE.replace(recurrence=RELU)},
    "clip": {"recurrence": Recurrence(clip=0.1)},
    "another clip": {"recurrence": Recurrence(clip=0.2)},
}
each_other_function = pytest.mark.parametrize("options", OTHERS.values(), ids=OTHERS)


@pytest.mark.parametrize(
    "options",
    [{}, {"recurrence": Recurrence()}, {"config": REVERSE.replace(direction="forward", precision="fast")}],
)
@pytest.mark.parametrize(("kind", "stock"), [(GRU, nn.GRU), (GRUCell, nn.GRUCell)])
def test_a_plain_module_has_no_mark(kind, stock, options):
    assert list(plain(kind, **options).state_dict()) == list(plain(stock).state_dict())


@each_other_function
def test_marked_weights_load_only_into_their_own_function(options):
    source = Net(plain(**options))
    state = safetensors.torch.load(safetensors.torch.save(source.state_dict()))
    with refused(RuntimeError, 'Unexpected key(s) in state_dict: "gru.gru_codegen_function"'):
        Net(plain(nn.GRU)).load_state_dict(state)
    for other in ({}, *OTHERS.values()):
        target = Net(plain(**other))
        if other is options:
            target.load_state_dict(state)
            assert_identical(target.state_dict(), source.state_dict())
            continue
        before = copy.deepcopy(target.gru.state_dict())
        with refused(RuntimeError, "gru.gru_codegen_function says that the weights are for ...but the module computes"):
            target.load_state_dict(state, strict=False)
        assert_identical(target.gru.state_dict(), before)


def test_a_cell_is_marked_too():
    with refused(RuntimeError, "for Recurrence(activation='relu'), but the module computes nn.GRU's function"):
        plain(GRUCell).load_state_dict(plain(GRUCell, recurrence=RELU).state_dict())


@each_other_function
@pytest.mark.parametrize("assign", [False, True])
def test_unmarked_weights_load_into_any_module_which_stays_marked(options, assign):
    state, module = plain(nn.GRU).state_dict(), plain(**options, device="meta")
    (module if assign else module.to_empty(device="cpu")).load_state_dict(state, assign=assign)
    assert_identical(module.state_dict(), plain(**options).state_dict() | state)
    assert len(state) == 4


@pytest.mark.parametrize(
    "handled",
    [
        copy.deepcopy,
        lambda module: pickle.loads(pickle.dumps(module)),
        lambda module: module.to_empty(device="cpu"),
        lambda module: module.type(torch.float16),
    ],
    ids=["copy", "pickle", "to_empty", "type"],
)
def test_the_mark_stays_with_the_module(handled):
    mark = plain(recurrence=RELU).state_dict()["gru_codegen_function"]
    assert_identical(handled(plain(recurrence=RELU)).state_dict()["gru_codegen_function"], mark)


def test_the_mark_follows_the_options_that_are_set():
    module = plain(config=REVERSE)
    module.config = None
    plain(nn.GRU).load_state_dict(module.state_dict())
    module.recurrence = RELU
    plain(recurrence=RELU).load_state_dict(module.state_dict())
    assert "gru_codegen_function" in module.state_dict()


def test_the_loader_of_sharded_checkpoints_takes_it():
    source, target = Net(plain(recurrence=RELU)), Net(plain(recurrence=RELU))
    set_model_state_dict(target, get_model_state_dict(source))
    assert_identical(target.state_dict(), source.state_dict())
