import sys
from typing import NamedTuple

import pytest

from gru_codegen.cli import main

PER_TOKEN = "--feature lengths --feature reset --feature attention"


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs a command line in an empty folder. Text is split at spaces; paths are passed whole."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]
        monkeypatch.setattr(sys, "argv", ["gru-codegen", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def edited(cli, tmp_path):
    """Emits a small paired kernel and replaces one piece of its text."""

    def emit(old, new):
        folder = tmp_path / "my kernel 内核"
        assert cli("emit --hidden 32 --schedule paired --out", folder).code == 0
        parts = (folder / name for name in ("gru_kernel.asc", "gru_schedule.h", "gru_helpers.h"))
        kernel = next(path for path in parts if old in path.read_text())
        kernel.write_text(kernel.read_text().replace(old, new, 1))
        return folder

    return emit
