"""GRUConfig, and the files that hold one."""

import json

import pytest
import torch
from pydantic import ValidationError

from gru_codegen import ConfigError, GRUConfig, Recurrence, Tiling, load_config, save_config

CONFIG = GRUConfig(hidden=96, dtype="bf16", bias=False, soc="Ascend910B4", tiling=Tiling(schedule="split", rows=4))
TOML = (
    '# 配置\nhidden = 96\ndtype = "bf16"\nbias = false\nsoc = "Ascend910B4"\n[tiling]\nschedule = "split"\nrows = 4\n'
)
JSON = json.dumps(CONFIG.model_dump(), indent=2)


def test_is_frozen_and_hashable():
    with pytest.raises(ValidationError):
        CONFIG.hidden = 1
    assert {CONFIG, CONFIG.replace(dtype=torch.bfloat16)} == {CONFIG}


@pytest.mark.parametrize(
    "keys", [{"hidden": True}, {"hidden": 1.5}, {"hidden": 8, "input": 0}, {"hidden": 8, "size": 1}]
)
def test_a_bad_field_is_a_value_error_that_names_it(keys):
    with pytest.raises(ValueError, match=list(keys)[-1]):
        GRUConfig(**keys)


@pytest.mark.parametrize("name", ["gru.toml", "gru.json", "my 配置.TOML"])
def test_round_trip(tmp_path, name):
    save_config(CONFIG, tmp_path / name, comment="two\nlines")
    assert load_config(tmp_path / name) == CONFIG


@pytest.mark.parametrize("name", ["gru.toml", "gru.json"])
def test_a_recurrence_is_a_table_of_its_own(tmp_path, name):
    recurrence = Recurrence(reset_after=False, recurrent_activation="Hard_Sigmoid", hard_sigmoid_slope=0.2, clip=3)
    save_config(CONFIG.replace(recurrence=recurrence), tmp_path / name)
    assert load_config(tmp_path / name).recurrence == recurrence


@pytest.mark.parametrize("value", [0, -1, True, float("nan"), float("inf"), 1e39, 1e-46])
@pytest.mark.parametrize("field", ["clip", "hard_sigmoid_slope"])
def test_a_number_of_the_recurrence_is_a_positive_fp32(field, value):
    with pytest.raises(ValueError, match=field):
        Recurrence(**{field: value})


def test_recurrences_that_a_kernel_cannot_tell_apart_are_one():
    def hard(slope):
        return Recurrence(recurrent_activation="hard_sigmoid", hard_sigmoid_slope=slope).plain()

    for slope in (1 / 6, 0.2, 3.4028234e38):
        assert hard(torch.tensor(slope).item()) == hard(slope) != hard(slope * 0.999999)
    assert hard(1 / 6).given() == {"recurrent_activation": "hard_sigmoid"}
    assert Recurrence(hard_sigmoid_slope=0.2).plain() == Recurrence().plain()


@pytest.mark.parametrize(("name", "text"), [("gru.toml", TOML), ("gru.json", JSON)])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("bf16", "BFloat16").replace("split", "SPLIT").replace("Ascend910B", "910b").encode(),
        lambda text: text.replace("96", '"96"').encode(),
    ],
    ids=["bom", "crlf", "letter case", "quoted number"],
)
def test_a_file_as_people_save_it(tmp_path, name, text, saved):
    (tmp_path / name).write_bytes(saved(text))
    assert load_config(tmp_path / name) == CONFIG


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.toml", b"hidden = 8\nhiden = 9", "unknown key 'hiden'"),
        ("a.toml", b"hidden = 8\nclip = 2", "'clip', which belongs under 'recurrence'"),
        ("a.toml", b"", "hidden is required"),
        ("a.toml", b"hidden = = 8", "not valid TOML.*line 1"),
        ("a.toml", b"hidden = 8\nhidden = 9", "not valid TOML.*hidden"),
        ("a.toml", b"hidden = 8\ntiling = 3", "tiling"),
        ("a.toml", "# 配置\nhidden = 8".encode("gbk"), "not UTF-8"),
        ("a.toml", b"#" * 70_000, "larger than 64 KiB"),
        ("a.json", b'{"hidden": 8,}', "not valid JSON.*line 1"),
        ("a.json", b'{"hidden": 8, "hidden": 9}', "'hidden' appears twice"),
        ("a.json", b"[8]", "an object of settings, not a list"),
        ("a.json", b"[" * 60_000, "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ConfigError, match=f"{name}.*{cause}"):
        load_config(tmp_path / name)
