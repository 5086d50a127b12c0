"""Runs the programs that a user of an export runs."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))
AWKWARD_NAME = "我的 model's (v2)"


def run(*command, cwd=None, status=0, **variables):
    """All that the command prints."""
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def export(flags, out, **options):
    return run(sys.executable, "-m", "gru_codegen", "export", *flags.split(), "--out", out, cwd=ROOT, **options)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
