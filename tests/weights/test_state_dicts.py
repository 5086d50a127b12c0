"""load_gru on PyTorch's checkpoints and on safetensors."""

import argparse
import collections
import dataclasses
import datetime
import enum
import functools
import os
import pathlib
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn.utils import parametrizations, prune
from torch.testing import assert_close
from torch.utils import serialization

import gru_codegen
from gru_codegen import GRU, ConfigError, GRUCell, GRUConfig, Recurrence, load_gru
from tests.weights.judge import refusal


def saved(tmp_path, contents, name="model.pt"):
    (save_file if name.endswith("safetensors") else torch.save)(contents, tmp_path / name)
    return tmp_path / name


@pytest.mark.parametrize("name", ["model.pt", "我的 model.safetensors"])
@pytest.mark.parametrize(
    "options", [{"num_layers": 11, "bidirectional": True}, {"bias": False, "dtype": torch.bfloat16}]
)
def test_the_one_gru_is_found_among_other_cells(tmp_path, name, options):
    stock = nn.GRU(4, 6, **options)
    model = nn.Sequential(nn.LSTM(4, 6), nn.LSTM(4, 6, proj_size=5), stock, nn.RNN(4, 6), nn.Linear(6, 2))
    path, random_state = saved(tmp_path, model.state_dict(), name), torch.get_rng_state()
    loaded = load_gru(str(path))
    assert type(loaded) is gru_codegen.GRU and torch.equal(torch.get_rng_state(), random_state)
    assert all(each.requires_grad for each in loaded.parameters())
    assert_close(loaded.state_dict(), stock.state_dict(), rtol=0, atol=0)


@torch.no_grad()
def test_a_training_checkpoint_is_searched_by_the_end_of_a_name(tmp_path):
    model = nn.ModuleDict({"encoder": nn.ModuleDict({"gru": nn.GRU(4, 6).double()}), "gru": nn.GRU(2, 3)})
    state = {f"module.{key}": value for key, value in model.state_dict().items()}
    path = saved(tmp_path, {"epoch": 3, "model": state, "optimizer": torch.optim.Adam(model.parameters()).state_dict()})
    x = torch.randn(3, 2, 4)
    assert_close(load_gru(path, "encoder.gru")(x), model["encoder"]["gru"].float()(x))
    assert load_gru(path, "module.gru").hidden_size == 3
    with pytest.raises(ConfigError, match=r"2 GRUs.*'model\.module\.encoder\.gru', 'model\.module\.gru'"):
        load_gru(path, "gru")
    with pytest.raises(ConfigError, match="no GRU named 'ru'"):
        load_gru(path, "ru")


def changed(**tensors):
    return {key: value for key, value in (nn.GRU(4, 6, 2).state_dict() | tensors).items() if value is not None}


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (changed(bias_hh_l1=None), "bias_hh_l1 is missing"),
        (changed(weight_hh_l0=None), "weight_hh_l0 is missing"),
        (changed(weight_ih_l1=torch.zeros(18, 4)), r"weight_ih_l1 has shape \(18, 4\), but the others need \(18, 6\)"),
        (changed(weight_ih_l0=torch.zeros(18)), "not a matrix"),
        (changed(weight_ih_l99=torch.zeros(1)), "layers: should be less than or equal to 16"),
        (changed(bias_ih_l0=torch.zeros(18, dtype=torch.int8)), "torch.float32 and torch.int8"),
        (nn.GRU(4, 6, device="meta").state_dict(), "not a dense tensor with values"),
        (nn.utils.spectral_norm(nn.GRU(4, 6), "weight_hh_l0").state_dict(), "weight_hh_l0_orig belongs to a parametr"),
        (nn.Sequential(parametrizations.orthogonal(nn.GRU(4, 6), "weight_hh_l0")).state_dict(), "in '0', parametri"),
        (changed(weight_hh_l0_raw=torch.zeros(18, 6)), "weight_hh_l0_raw belongs to a parametrised"),
        (changed(bias_ih_l1=torch.full((18,), torch.nan)), "bias_ih_l1 is not finite: it holds a NaN"),
        ({key: 1e300 * each.double() for key, each in changed().items()}, "weight_ih_l0 is not finite in fp32"),
        (changed(bias_ih_l0=np.zeros(18)), "bias_ih_l0 is made by numpy.*not a plain tensor"),
        (changed(stored_state=torch.ones(1, 1, 6)), r"stored state has shape \(1, 1, 6\), but .* \(2, B, 6\)"),
        (nn.GRUCell(4, 6).state_dict(prefix="cell.") | {"cell.norm.weight": torch.ones(6)}, "norm.weight is no part"),
        (nn.LSTM(4, 6).state_dict(), "holds no GRU"),
        (torch.zeros(3), "holds no GRU"),
        (nn.GRU(4, 6), r"Python object torch\.nn\.modules\.rnn\.GRU.*state_dict"),
    ],
)
def test_a_file_that_is_not_a_whole_gru_is_refused(tmp_path, contents, cause):
    with pytest.raises(ConfigError, match=rf"model\.pt: .*{cause}"):
        load_gru(saved(tmp_path, contents))


class Planted:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call

    def __call__(self):
        """A pickle may call the result of a call."""


@pytest.mark.parametrize("zipped", [True, False])
def test_a_planted_program_is_never_run(tmp_path, zipped):
    ran, path, state = tmp_path / "ran", tmp_path / "model.pt", changed()
    safe_before = set(torch.serialization.get_safe_globals())
    for planted in (Planted(exec, f"open({str(ran)!r}, 'w')"), Planted(pathlib.Path.touch, ran)):
        torch.save({"model": state, "extra": planted}, path, _use_new_zipfile_serialization=zipped)
        assert_close(load_gru(path).state_dict(), state)
    torch.save({"model": state, "extra": Planted(os.makedirs, str(ran))}, path, _use_new_zipfile_serialization=zipped)
    assert "weights-only loader refuses it: it holds the Python object os.makedirs" in refusal(path)
    assert not ran.exists() and set(torch.serialization.get_safe_globals()) == safe_before


class AttributeDict(dict):
    """As Lightning keeps its hyperparameters."""


class Mode(enum.Enum):
    MIN = "min"


class Image(torch.Tensor):
    pass


@dataclasses.dataclass
class Checkpoint:
    weights: dict
    parent: object = None


@pytest.mark.parametrize("zipped", [True, False])
def test_weights_are_read_among_the_objects_of_a_training_run(tmp_path, zipped):
    modules = {"loss": nn.L1Loss(), "encoder": nn.GRU(2, 2)} if zipped else {}
    state, parameters = changed(), AttributeDict(rate=np.float64(0.1), **modules)
    parameters.note = "an attribute too"
    held = Checkpoint(AttributeDict(state))
    held.parent = held
    beside = [
        argparse.Namespace(folder=tmp_path, mode=Mode.MIN, parameters=parameters),
        *(np.arange(3), np.random.default_rng(0), torch.zeros(2).as_subclass(Image), range(3), frozenset("a"), b"x"),
        *(collections.defaultdict(list, a=[1]), collections.deque([1, 2]), functools.partial(max, 1)),
        *(
            datetime.datetime.now(datetime.timezone.utc),
            Planted(Planted(getattr, Mode, "x"), 1),
            {Mode: 1, (1, 2): 2},
        ),
    ]
    torch.save({"run": held, "beside": beside}, tmp_path / "last.ckpt", _use_new_zipfile_serialization=zipped)
    assert_close(load_gru(tmp_path / "last.ckpt", "run.weights").state_dict(), state)
    assert load_gru(tmp_path / "last.ckpt").num_layers == 2


@pytest.mark.parametrize("name", ["model.pt", "model.safetensors"])
@torch.no_grad()
def test_a_cell_loads_as_a_cell(tmp_path, name):
    model = nn.ModuleDict({"gru": nn.GRU(4, 6), "cell": nn.GRUCell(4, 6), "lstm": nn.LSTMCell(4, 6)})
    path, x = saved(tmp_path, model.state_dict(), name), torch.randn(2, 4)
    assert "2 GRUs" in refusal(path) and "is an LSTM" in refusal(path, "lstm")
    cell = load_gru(path, "cell")
    assert type(cell) is GRUCell
    assert_close(cell(x), model["cell"](x))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("axis", [0, 1, None])
@torch.no_grad()
def test_pruned_and_normalised_weights_are_computed_from_their_parts(tmp_path, axis):
    gru = nn.GRU(4, 6, 2)
    names = list(gru.state_dict())
    prune.l1_unstructured(gru, "weight_ih_l0", 0.5)
    nn.utils.weight_norm(nn.utils.weight_norm(gru, "weight_hh_l0", axis), "bias_ih_l0")
    parametrizations.weight_norm(gru, "weight_ih_l1", axis)
    for parameter in gru.parameters():
        parameter.uniform_(-1, 1)
    gru(torch.zeros(1, 4))  # its hooks compute the weights
    loaded = load_gru(saved(tmp_path, nn.Sequential(gru).state_dict()))
    assert_close(loaded.state_dict(), {name: getattr(gru, name) for name in names})


@pytest.mark.parametrize("name", ["model.pt", "model.safetensors"])
def test_a_modules_own_state_dict_comes_back_as_the_same_function(tmp_path, name):
    relu = Recurrence(reset_after=False, activation="relu", clip=3)
    reverse = GRU(4, 6, config=GRUConfig(input=4, hidden=6, direction="reverse"))
    model = nn.ModuleDict({"reverse": reverse, "cell": GRUCell(4, 6, recurrence=relu), "plain": GRU(4, 6)})
    path = saved(tmp_path, model.state_dict(), name)
    for key, module in model.items():
        assert_close(load_gru(path, key).state_dict(), module.state_dict())
    assert load_gru(path, "reverse").config.direction == "reverse" and load_gru(path, "cell").recurrence == relu
    assert "records reset_after=True" in refusal(path, "reverse", recurrence=relu)
    given = load_gru(path, "plain", recurrence=relu, batch_first=True)
    assert given.recurrence == relu and given.batch_first


def test_the_module_owes_nothing_to_the_file(tmp_path):
    state = changed()
    module = load_gru(path := saved(tmp_path, state))
    path.write_bytes(bytes(path.stat().st_size))
    assert_close(module.state_dict(), state)


def test_a_checkpoint_that_was_zipped_again_is_read(tmp_path):
    state, path = changed(), tmp_path / "packed.pt"
    with zipfile.ZipFile(saved(tmp_path, state)) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name in source.namelist():
            packed.writestr(name, source.read(name))
    assert_close(load_gru(path).state_dict(), state)


@pytest.mark.parametrize("name", ["model.pt", "model.safetensors"])
def test_a_damaged_file_is_named(tmp_path, name):
    path = saved(tmp_path, changed(), name)
    whole = path.read_bytes()
    for contents in (whole[: len(whole) // 2], whole[:3], b"version 1 of a pointer to a large file\n", b""):
        path.write_bytes(contents)
        with pytest.raises(ConfigError, match=rf"{name}: (it is damaged|the file is empty)"):
            load_gru(path)


def test_a_changed_value_breaks_a_checkpoints_checksum(tmp_path):
    path = saved(tmp_path, changed(bias_ih_l0=torch.ones(18)))
    path.write_bytes(path.read_bytes().replace(torch.ones(18).numpy().tobytes(), bytes(72)))
    with pytest.raises(ConfigError, match="Bad CRC-32"):
        load_gru(path)


def test_a_checkpoint_with_no_checksums_is_read(tmp_path):
    state = changed()
    with serialization.config.patch({"save.compute_crc32": False}):
        path = saved(tmp_path, state)
    assert_close(load_gru(path).state_dict(), state)


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr("gru_codegen.weights.find_spec", lambda _: None)
    with pytest.raises(ConfigError, match=r"gru-codegen\[safetensors\]"):
        load_gru(saved(tmp_path, changed(), "model.safetensors"))
