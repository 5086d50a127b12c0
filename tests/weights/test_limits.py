"""A small file that declares huge tensors or deep nesting is refused before it takes memory or time."""

import functools
import zipfile

import h5py
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto
from torch import nn

from gru_codegen import load_gru
from tests.weights.judge import refusal
from tests.weights.onnx_models import function, gru, op, saved

MEMORY, DEPTH = "passes the limit on memory: 256 MiB", "nested more than 100 levels deep"
STATE = nn.GRU(4, 6).state_dict()


class Zeros:
    def __reduce__(self):
        return bytearray, (2**40,)


def nested(times, copies=1):
    return functools.reduce(lambda inner, _: [inner] * copies, range(times), {"tensor": torch.ones(1)})


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (
            {
                key: torch.zeros(1).expand(each.shape)
                for key, each in nn.GRU(8192, 2048, 2, device="meta").state_dict().items()
            },
            MEMORY,
        ),
        (STATE | {"stored_state": torch.ones(1).expand(1, 2**40, 6)}, MEMORY),
        (
            {"weight_ih": torch.zeros(1).expand(3 * 2**20, 4), "weight_hh": torch.zeros(1).expand(3 * 2**20, 2**20)},
            "hidden: should be less",
        ),
        (STATE | {"extra": Zeros()}, MEMORY),
        (STATE | {"extra": nested(150)}, DEPTH),
        (STATE | {"extra": nested(9, copies=100)}, "repeats its own values"),
    ],
)
def test_a_checkpoint(tmp_path, contents, cause):
    torch.save(contents, tmp_path / "model.pt")
    assert cause in refusal(tmp_path / "model.pt")


def test_what_lies_beside_the_gru_is_not_read(tmp_path):
    path, other = tmp_path / "model.pt", torch.full((99,), 7.0)
    torch.save({"gru": STATE, "huge": torch.zeros(1).expand(2**40), "other": other}, path)
    path.write_bytes(path.read_bytes().replace(other.numpy().tobytes(), bytes(other.nbytes)))
    assert load_gru(path).hidden_size == 6


@pytest.mark.parametrize("member", ["model/data.pkl", "config.json"])
def test_an_archive_that_unpacks_to_too_much(tmp_path, member):
    with zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, "{}")
        archive.getinfo(member).file_size = 2**31 - 1
        archive.writestr("model.weights.h5", "")
    assert MEMORY in refusal(tmp_path / "model")


@pytest.mark.parametrize(
    ("nodes", "stored"),
    [
        ([op("ConstantOfShape", "n", "b"), gru("x,W,R,b")], {"n": [2**20, 2**20]}),
        ([op("Expand", "h,n", "h0"), gru("x,W,R,B,,h0")], {"h": np.float32([1]), "n": [1, 2**40, 6]}),
        ([op("Add", "p,q", "b"), gru("x,W,R,b")], {"p": np.zeros((2**15, 1), "f"), "q": np.zeros(2**15, "f")}),
        ([gru("x,W,R,b")], {"b": TensorProto(name="b", data_type=TensorProto.FLOAT, dims=[2**20, 2**20])}),
    ],
)
def test_an_onnx_value(path, nodes, stored):
    assert MEMORY in refusal(saved(path, nodes, stored))


@pytest.mark.parametrize(("levels", "calls", "cause"), [(60, 2, "more than 250,000 nodes"), (150, 1, DEPTH)])
def test_onnx_functions(path, levels, calls, cause):
    functions = [
        function(f"f{at}", "a", "b0", [op(f"f{at + 1}", "a", f"b{each}", domain="own") for each in range(calls)])
        for at in range(levels)
    ]
    assert cause in refusal(saved(path, [op("f0", "x", "z", domain="own"), gru()], functions=functions))


def test_onnx_branches(path):
    model = onnx.load(saved(path, [gru()]))
    graph = model.graph
    for _ in range(200):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
    onnx.save(model, path)
    assert DEPTH in refusal(path)


def test_a_long_chain_of_onnx_nodes_is_not_deep(path):
    chain = [op("Identity", f"x{at}" if at else "x", f"x{at + 1}") for at in range(1500)]
    assert load_gru(saved(path, [*chain, op("Identity", "x1500", "h0"), gru("x1500,W,R,B,,h0")])).hidden_size == 6


@pytest.mark.parametrize(
    ("hidden", "options", "cause"),
    [
        (2**20, {}, "hidden: should be less"),
        (6, {"chunks": (2**14, 2**15), "maxshape": (None, None)}, MEMORY),
        (6, {}, "its values were never written"),
        (6, {"external": "elsewhere"}, "are in another file"),
    ],
)
def test_an_hdf5_dataset(tmp_path, hidden, options, cause):
    with h5py.File(tmp_path / "model.h5", "w") as file:
        for name in "01":
            file.create_dataset(f"layers/gru/cell/vars/{name}", (hidden, 3 * hidden), "f", **options)
        file["layers/gru/itself"] = file["layers"]
    assert cause in refusal(tmp_path / "model.h5")


def test_hdf5_groups_and_configs(tmp_path):
    with h5py.File(tmp_path / "groups.h5", "w") as groups, h5py.File(tmp_path / "config.h5", "w") as config:
        groups.create_group("a/" * 150)
        config.attrs["model_config"] = "[" * 200_000
    assert DEPTH in refusal(tmp_path / "groups.h5") and DEPTH in refusal(tmp_path / "config.h5")
