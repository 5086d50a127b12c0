"""A file's format is told by its contents, and one that is not read gets its true reason."""

import gzip
import pickle
import tarfile
import zipfile

import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from gru_codegen import load_gru
from tests.weights.judge import refusal
from tests.weights.onnx_models import gru, saved

STATE = nn.GRU(4, 6).state_dict()


def hdf5(path, **attributes):
    with h5py.File(path, "w") as file:
        file["data"] = [1]
        file.attrs.update(attributes)


def archive(path, kind):
    with kind(path, "w") as file:
        (file.add if kind is tarfile.TarFile else file.write)(__file__, "a.py")


def npz(path):
    with path.open("wb") as file:
        np.savez(file, **STATE)


OTHERS = {
    "a NumPy archive": npz,
    "a TorchScript archive": lambda path: torch.jit.script(nn.GRU(4, 6)).save(path),
    "a torch.export program": lambda path: torch.export.save(torch.export.export(nn.ReLU(), (torch.ones(1),)), path),
    "a TensorFlow Lite model": lambda path: path.write_bytes(b"\x1c\0\0\0TFL3" + bytes(40)),
    "a compressed file": lambda path: path.write_bytes(gzip.compress(b"weights")),
    "a tar archive": lambda path: archive(path, tarfile.TarFile),
    "a zip archive": lambda path: archive(path, zipfile.ZipFile),
    "a Git LFS pointer": lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"),
    "a pickle that torch.save did not write": lambda path: path.write_bytes(pickle.dumps(STATE)),
    "a whole nn.Module": lambda path: torch.save(nn.GRU(4, 6), path, _use_new_zipfile_serialization=False),
    "pickle_protocol=4": lambda path: torch.save(STATE, path, pickle_protocol=4),
    "an HDF5 file that Keras did not write": hdf5,
    "Keras 1.2.2 wrote it": lambda path: hdf5(path, keras_version="1.2.2"),
    "format is not known": lambda path: path.write_bytes(b"\x08\x01\x12\x09SavedModel"),
    "a quantised recurrent layer": lambda path: torch.save(torch.ao.nn.quantized.dynamic.GRU(4, 6).state_dict(), path),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", OTHERS)
def test_a_sound_file_of_another_kind_is_not_called_damaged(tmp_path, kind):
    OTHERS[kind](tmp_path / "model.pt2")
    reason = refusal(tmp_path / "model.pt2")
    assert kind in reason and "damaged" not in reason


@pytest.mark.parametrize("name", ["model", "model.h5", "model.bin", "model.safetensors"])
def test_the_name_does_not_matter(tmp_path, name):
    for write in (
        lambda path: torch.save(STATE, path),
        lambda path: save_file(STATE, path),
        lambda path: saved(path, [gru()]),
    ):
        write(tmp_path / "written")
        assert load_gru((tmp_path / "written").replace(tmp_path / name)).hidden_size == 6


@pytest.mark.parametrize("argument", [{"name": 1}, {"batch_first": "yes"}, {"recurrence": {"activation": "relu"}}])
def test_an_argument_of_another_type_is_named(argument):
    with pytest.raises(TypeError, match=f"{next(iter(argument))} must be a"):
        load_gru("model.pt", **argument)
