"""load_gru on Keras's files, judged by the real Keras, which runs on torch."""

import json
import zipfile

import h5py
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from gru_codegen import Recurrence, load_gru
from tests.weights.judge import looped, refusal

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
X = torch.randn(2, 5, 4, generator=torch.Generator().manual_seed(0))
RELU = {"reset_after": False, "activation": "relu", "recurrent_activation": "hard_sigmoid"}
LINEAR = {"reset_after": False, "activation": "linear"}
RECURRENCES = {"plain": {}, "relu": RELU, "bare": LINEAR, "both": LINEAR, "inner/deep": RELU, "stack": {}}


def side_by_side(keras, layers):
    """Each layer on the same input, with random biases too."""
    x = keras.Input(X.shape[1:])
    model, random = keras.Model(x, [layer(x) for layer in layers]), np.random.default_rng(0)
    model.set_weights([random.uniform(-0.7, 0.7, each.shape) for each in model.weights])
    return model


@pytest.fixture(scope="module")
def zoo(keras, tmp_path_factory):
    """The folder of one model's three files, and each layer's y by name."""
    kinds, folder = keras.layers, tmp_path_factory.mktemp("zoo")

    def gru(name, **options):
        return kinds.GRU(6, name=name, return_sequences=True, **options)

    # A frozen layer's weights come last in an .h5 file.
    inner = keras.Sequential([gru("deep", trainable=False, **RELU), gru("top")], name="inner")
    layers = [
        *(gru("plain"), gru("relu", **RELU), gru("bare", use_bias=False, **LINEAR), gru("back", go_backwards=True)),
        kinds.Bidirectional(gru("wrapped", **LINEAR), name="both"),
        kinds.RNN([kinds.GRUCell(6), kinds.GRUCell(6)], name="stack", return_sequences=True),
        *(kinds.LSTM(6, name="lstm"), inner),
    ]
    model = side_by_side(keras, layers)
    model.save(folder / "model.keras")
    model.save(folder / "model.h5")
    model.save_weights(folder / "model.weights.h5")
    with torch.no_grad():
        return folder, {each.name: each(X) for each in layers} | {"inner/deep": inner.layers[0](X)}


@pytest.mark.parametrize("file", ["model.keras", "model.h5"])
def test_each_layer_of_a_model_is_the_same_function(zoo, file):
    folder, outputs = zoo
    for name, fields in RECURRENCES.items():
        module = load_gru(folder / file, name)
        assert module.recurrence == Recurrence(**fields)
        assert_close(looped(module, X)[0], outputs[name], msg=name)
    assert_close(looped(load_gru(folder / file, "back"), X)[0], outputs["back"].flip(1))
    assert_close(looped(load_gru(folder / file, "top"), outputs["inner/deep"])[0], outputs["inner"])
    assert refusal(folder / file).startswith("it holds 8 GRUs")


@torch.no_grad()
def test_the_kernel_computes_what_keras_does(zoo):
    folder, outputs = zoo
    for name in ("relu", "both"):
        assert_close(load_gru(folder / "model.keras", name)(X)[0], outputs[name])


def rewritten(source, target, change):
    """A copy of an .h5 file, after change(file)."""
    target.write_bytes(source.read_bytes())
    with h5py.File(target, "r+") as file:
        change(file)
    return target


def without_config(file):
    del file.attrs["model_config"]


def test_weights_alone_need_their_activations(zoo, tmp_path):
    folder, outputs = zoo
    for path in (folder / "model.weights.h5", rewritten(folder / "model.h5", tmp_path / "old.h5", without_config)):
        for name, fields in RECURRENCES.items():
            assert "does not record the activations" in refusal(path, name)
            assert_close(looped(load_gru(path, name, recurrence=Recurrence(**fields)), X)[0], outputs[name], msg=name)
        assert "records reset_after=False" in refusal(path, "relu", recurrence=Recurrence())


def as_keras_2(file):
    """Its version, its names of weights, and a config that has no backward layer."""
    file.attrs["keras_version"] = np.bytes_("2.2.4-tf")
    model = json.loads(file.attrs["model_config"])
    for layer in model["config"]["layers"]:
        layer["config"].pop("backward_layer", None)
        group = file["model_weights"][layer["name"]]
        names = {old: old.replace("/gru_cell/", "_1/") + ":0" for old in group.attrs["weight_names"]}
        for old, new in names.items():
            group.move(old, new)
        group.attrs["weight_names"] = np.array(list(names.values()), "S")
    file.attrs["model_config"] = json.dumps(model)


@torch.no_grad()
def test_keras_2_has_another_hard_sigmoid(keras, zoo, tmp_path):
    folder, outputs = zoo
    path = rewritten(folder / "model.h5", tmp_path / "old.h5", as_keras_2)
    layer = keras.layers.GRU(
        6, return_sequences=True, **RELU | {"recurrent_activation": lambda a: (0.2 * a + 0.5).clip(0, 1)}
    )
    layer.build(X.shape)
    layer.set_weights(keras.saving.load_model(folder / "model.keras").get_layer("relu").get_weights())
    assert_close(looped(load_gru(path, "relu"), X)[0], layer(X))
    assert_close(looped(load_gru(path, "both"), X)[0], outputs["both"])
    assert load_gru(path, "relu").recurrence == Recurrence(**RELU, hard_sigmoid_slope=0.2)
    assert load_gru(path, "both").recurrence == Recurrence(**LINEAR)
    alone = rewritten(path, tmp_path / "alone.h5", without_config)
    assert_close(looped(load_gru(alone, "relu", recurrence=Recurrence(**RELU)), X)[0], layer(X))


def test_keras_2_numbers_an_archives_layers_in_twos_and_may_be_time_major(zoo, tmp_path):
    folder, outputs = zoo
    with zipfile.ZipFile(folder / "model.keras") as archive:
        config = archive.read("config.json").replace(b'"unroll"', b'"time_major": true, "unroll"')

    def renumber(file):
        old = "_layer_checkpoint_dependencies"
        file.move("layers", old)
        for number in (3, 2, 1):
            file.move(f"{old}/gru_{number}", f"{old}/gru_{2 * number}")
        file.visititems(lambda _, member: member.attrs.clear())

    with zipfile.ZipFile(tmp_path / "old.keras", "w") as archive:
        archive.writestr("config.json", config)
        archive.writestr("metadata.json", '{"keras_version": "2.13.1"}')
        archive.write(rewritten(folder / "model.weights.h5", tmp_path / "weights", renumber), "model.weights.h5")
    assert_close(
        looped(load_gru(tmp_path / "old.keras", "bare"), X.transpose(0, 1))[0], outputs["bare"].transpose(0, 1)
    )


def test_a_large_archive_is_read_in_place(zoo, monkeypatch):
    path = zoo[0] / "model.keras"
    expected, read = load_gru(path, "plain").state_dict(), []
    monkeypatch.setattr("gru_codegen.weights.keras.file._LARGEST_CHECKED", 0)
    monkeypatch.setattr(zipfile.ZipFile, "read", lambda self, name: read.append(name) or self.open(name).read())
    assert_close(load_gru(path, "plain").state_dict(), expected)
    assert read == ["config.json", "metadata.json"]


def test_a_changed_value_breaks_an_archives_checksum(zoo, tmp_path):
    value = load_gru(zoo[0] / "model.keras", "plain").weight_hh_l0[0, 0].detach().numpy().tobytes()
    (tmp_path / "bad.keras").write_bytes((zoo[0] / "model.keras").read_bytes().replace(value, bytes(4)))
    assert "Bad CRC-32" in refusal(tmp_path / "bad.keras", "plain")


@pytest.mark.parametrize("file", ["model.keras", "model.h5"])
@torch.no_grad()
def test_a_layer_inside_time_distributed_and_a_sequential_model(keras, tmp_path, file):
    layer = keras.layers.GRU(6, "relu", name="inner", return_sequences=True)
    keras.Sequential([keras.Input((3, 5, 4)), keras.layers.TimeDistributed(layer)]).save(tmp_path / file)
    assert_close(looped(load_gru(tmp_path / file, "inner"), X)[0], layer(X))


def test_bf16_weights_keep_their_dtype(keras, tmp_path):
    layer = keras.layers.GRU(6, dtype="bfloat16", recurrent_initializer="uniform")
    side_by_side(keras, [layer]).save(tmp_path / "model.keras")
    assert_close(load_gru(tmp_path / "model.keras").weight_ih_l0[12:], layer.cell.kernel.value.T[12:])


@pytest.mark.parametrize("file", ["model.keras", "model.h5"])
def test_another_function_is_refused_by_name(keras, tmp_path, file):
    kinds = keras.layers

    class Own(kinds.GRU):
        pass

    causes = {
        "merge_mode='sum'": kinds.Bidirectional(kinds.GRU(3), merge_mode="sum"),
        "merge_mode=None": kinds.Bidirectional(kinds.GRU(3), merge_mode=None),
        "forward layer has go_backwards": kinds.Bidirectional(
            kinds.GRU(3, go_backwards=True), backward_layer=kinds.GRU(3)
        ),
        "differ in activation": kinds.Bidirectional(
            kinds.GRU(3), backward_layer=kinds.GRU(3, "relu", go_backwards=True)
        ),
        "its activation is 'selu'": kinds.GRU(3, "selu"),
        "its recurrent_activation is 'tanh'": kinds.GRU(3, recurrent_activation="tanh"),
        "2 and 3 units": kinds.RNN([kinds.GRUCell(3), kinds.GRUCell(2)]),
        "the class LSTMCell": kinds.RNN([kinds.GRUCell(3), kinds.LSTMCell(3)]),
        "the class Own": Own(3),
    }
    side_by_side(keras, causes.values()).save(tmp_path / file)
    for cause, layer in causes.items():
        assert cause in refusal(tmp_path / file, layer.name)


def test_a_model_of_the_users_own_class_is_read_as_weights_alone(keras, tmp_path):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.attribute = keras.layers.GRU(6, name="encoder", return_sequences=True)

        def call(self, x):
            return self.attribute(x)

    model, path = Net(), tmp_path / "net.keras"
    expected = model(X).detach()
    model.save(path)
    assert "does not record the activations" in refusal(path)
    assert_close(looped(load_gru(path, "encoder", recurrence=Recurrence()), X)[0], expected)
