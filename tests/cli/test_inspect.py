"""`inspect` lists each GRU of a file, those that cannot be loaded too."""

import json
from pathlib import Path

import h5py
import numpy as np
import torch
from torch import nn

from tests.weights.onnx_models import HIDDEN, gru, op, random, saved, weights


def test_every_gru_of_a_checkpoint_is_listed(cli):
    model = nn.ModuleDict({f"gru{at}": nn.GRU(4, 6, 2, bidirectional=True) for at in range(25)})
    model.update({"细胞": nn.GRUCell(3, 5, bias=False).half(), "lstm": nn.LSTM(4, 6)})
    nn.init.constant_(model["gru1"].bias_hh_l1, torch.nan)
    torch.save(model.state_dict(), "model.pt")
    found = json.loads(cli("inspect model.pt --json").out)
    assert [each["name"] for each in found] == list(model)[:-1]
    assert [(each["input"], each["hidden"], each["layers"]) for each in found] == [(4, 6, 2)] * 25 + [(3, 5, 1)]
    assert [each["name"] for each in found if each["error"]] == ["gru1"]
    result = cli("inspect model.pt")
    assert result.code == 0 and "cannot be loaded: bias_hh_l1 is not finite" in result.out
    assert "'细胞'\n  GRUCell, input 3, hidden 5, layers 1, fp16, no bias" in result.out


def test_a_stack_of_nodes_is_one_entry(cli):
    nodes = [
        gru("x,W,R,B,,h", "y1", "/rnn/GRU", linear_before_reset=0),
        op("Squeeze", "y1,one", "x2"),
        gru("x2,W2,R2,B2", "y,hn", "/rnn/GRU_1", linear_before_reset=0),
        gru("x,W,R", "other", "odd", activations=["Sigmoid", "Softsign"]),
    ]
    saved(Path("model.onnx"), nodes, weights("2", width=HIDDEN) | {"one": [1], "h": random(1, 1, HIDDEN)})
    assert cli("inspect model.onnx").out.splitlines()[:7] == [
        "'/rnn'",
        "  GRU, input 4, hidden 6, layers 2, forward, time first, fp32",
        "  recurrence: Recurrence(reset_after=False)",
        "  nodes: '/rnn/GRU', '/rnn/GRU_1'",
        "  stored state: for any batch size",
        "'odd'",
        "  input 4, hidden 6, layers 1, forward, time first, no bias",
    ]
    stack, odd = json.loads(cli("inspect --json model.onnx").out)
    assert stack["nodes"] == ["/rnn/GRU", "/rnn/GRU_1"] and "Softsign" in odd["error"]


def test_what_a_keras_file_leaves_open_is_said(cli):
    with h5py.File("model.weights.h5", "w") as file:
        for name, shape in enumerate([(4, 18), (6, 18), (18,)]):
            file[f"layers/gru/cell/vars/{name}"] = np.ones(shape, "f")
    (found,) = json.loads(cli("inspect --json model.weights.h5").out)
    assert found["recurrence"]["reset_after"] is False and found["recurrence"]["activation"] is None
    export = "export --format c --out c --weights model.weights.h5"
    assert found["error"] in cli(export).err
    assert "records reset_after=False" in cli(export, "--reset-after").err
    assert cli(export, "--activation relu").code == 0

    layer = {"name": "gru", "go_backwards": True, "activation": "tanh", "recurrent_activation": "sigmoid"}
    with h5py.File("model.weights.h5", "r+") as file:
        file.attrs["model_config"] = json.dumps({"config": {"layers": [{"class_name": "GRU", "config": layer}]}})
    assert "go_backwards loads as the reverse direction" in cli("inspect model.weights.h5").out


def test_a_file_with_no_gru_says_why(cli):
    torch.save(nn.LSTM(4, 6).state_dict(), "model.pt")
    assert cli("inspect model.pt") == (2, "", "error: model.pt: it holds no GRU\n")
