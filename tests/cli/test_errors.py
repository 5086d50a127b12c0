"""A bad flag or file exits with 2 and names its cause."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("emit", "give --hidden"),
        ("emit --hidden 0", "hidden: should be greater than or equal to 1, got 0"),
        ("emit --hidden 2049", "less than or equal to 2048, got 2049"),
        ("emit --hidden many", "Invalid value for '--hidden'"),
        ("emit --hidden 8 --input 8193", "input: should be less than or equal to 8192"),
        ("emit --hidden 8 --layers 17", "layers: should be less than or equal to 16"),
        ("emit --hidden 8 --dtype int8", "dtype: should be 'fp32', 'fp16' or 'bf16', got 'int8'"),
        ("emit --hidden 8 --direction up", "direction:"),
        ("emit --hidden 8 --precision best", "precision:"),
        ("emit --hidden 8 --soc Ascend310P3", "unsupported SoC 'Ascend310P3'"),
        ("emit --hidden 8 --schedule any", "tiling.schedule:"),
        ("emit --hidden 8 --tile-k 24", "tiling.tile_k: should be a multiple of 16"),
        ("emit --hidden 8 --soc 910B3 --cores 24", "Ascend910B3 has 20"),
        ("emit --hidden 8 --batch 0", "--batch"),
        ("emit --hidden 8 --feature peephole", "got 'peephole'"),
        ("emit --hidden 8 --feature reset --direction reverse", "reset is for the forward direction"),
        ("emit --hidden 8 --feature lengths --feature packed", "lengths is for padded input"),
        ("emit --hidden 8 --feature int32_lengths", "needs that feature too"),
        ("emit --hidden 8 --schedule vector --groups 2", "groups must be 1, got 2"),
        ("emit --hidden 8 --feature dropout", "needs at least 2"),
        ("emit --hidden 8 --feature packed --batch-first", "batch_first must be off"),
        ("emit --hidden 1024 --schedule paired", "does not fit in L1"),
        ("emit --config missing.toml", "cannot read missing.toml"),
        ("emit --config gru.yaml", "ends in .toml or .json"),
        ("build --hidden 8 --target gpu", "'gpu'"),
        ("verify --suite cann-bench --hidden 8", "leave out --hidden"),
        ("verify --sources .", "is not an emitted folder"),
        ("verify --hidden 2048 --seq 100000", "too large to verify"),
        ("profile --hidden 8 --seq 2000000000", "the limit for timing"),
        ("profile --hidden 32 --schedule paired --seq 60000000", "the simulator's limit is 2,000,000,000"),
        ("tune --hidden 8 --seq 2000000000", "the limit for timing"),
        ("verify --suite cann-bench --seq 5", "leave out --seq"),
        ("profile --hidden 8 --trace nowhere/trace.json", "nowhere"),
        ("tune --hidden 8 --out nowhere/gru.toml", "there is no folder nowhere"),
        ("tune --hidden 8 --out gru.txt", "ends in .toml or .json"),
    ],
)
def test_bad_flag(cli, line, cause):
    result = cli(line)
    assert result.code == 2
    assert cause in result.err
    assert list(Path().iterdir()) == []


def test_an_error_in_a_config_file_names_the_file_and_the_key(cli):
    Path("gru.json").write_text('{"hidden": 8, "tiling": {"row": 2}}')
    assert cli("emit --config gru.json") == (2, "", "error: gru.json: unknown key 'tiling.row'\n")


def test_a_flag_that_was_not_given_is_not_blamed(cli):
    assert "input" not in cli("emit --hidden 0").err


def test_a_trace_replaces_only_an_earlier_trace(cli):
    Path("mine.toml").write_text("hidden = 8")
    assert "not an earlier trace" in cli("profile --config mine.toml --trace mine.toml").err
    assert Path("mine.toml").read_text() == "hidden = 8"
    assert [cli("profile --config mine.toml --seq 1 --trace t.json").code for _ in range(2)] == [0, 0]


def test_a_tiling_key_at_the_top_level_is_pointed_home(cli):
    Path("gru.toml").write_text('hidden = 8\nschedule = "split"')
    assert "'schedule', which belongs under 'tiling'" in cli("emit --config gru.toml").err


def test_out_is_a_file(cli):
    Path("taken").write_text("mine")
    result = cli("emit --hidden 8 --out taken")
    assert (result.code, Path("taken").read_text()) == (2, "mine")
    assert "taken" in result.err


def test_flags_may_not_contradict_an_emitted_folder(cli):
    cli("emit --hidden 8 --out a")
    result = cli("verify --sources a --hidden 16")
    assert result.code == 2
    assert "emitted with hidden 8" in result.err


@pytest.mark.parametrize("command", ["emit", "build", "verify", "doctor", "cache list"])
def test_help_shows_no_value_after_a_switch(cli, command):
    shown = cli(command, "--help").out
    assert "--help" in shown and "bool" not in shown.lower()


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_memory_running_out_is_one_line_that_says_so(cli, monkeypatch, library):
    monkeypatch.setattr("gru_codegen.jit.list_entries", lambda: __import__(library).empty(2**50))
    result = cli("cache list")
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert result.err.startswith("error: out of memory. ")
