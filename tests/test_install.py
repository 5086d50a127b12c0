"""An installed copy works away from the checkout: it holds the templates and the simulator's sources."""

import shutil
import sys

import pytest

from gru_codegen import simulator
from gru_codegen.export.skeleton import PACKAGE, TEMPLATES, copied
from tests.export.tools import ROOT, run

PIP_INSTALL = (sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--no-cache-dir")
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")


def install_wheel(source, site):
    """By way of the sdist, as `python -m build` makes it."""
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source)
    run(*PIP_INSTALL, "--target", site, *source.glob("dist/*.whl"))


def install_git_url(source, site):
    for command in (("init",), ("add", "."), ("commit", "--message", "Snapshot")):
        run(*GIT, *command, cwd=source)
    run(*PIP_INSTALL, "--no-build-isolation", "--target", site, f"git+{source.as_uri()}")


@pytest.mark.parametrize("install", [install_wheel, install_git_url])
def test_verify_runs_from_an_installed_copy(tmp_path, install):
    source, site = tmp_path / "source", tmp_path / "已安装 site"
    for folder in ("gru_codegen", "templates"):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / file, source)
    install(source, site)
    shutil.rmtree(source)

    assert copied(site / "gru_codegen") == copied(PACKAGE) | copied(TEMPLATES, "templates/")
    away = {"cwd": tmp_path, "PYTHONPATH": site}
    assert str(site) in run(sys.executable, "-c", "import gru_codegen; print(gru_codegen.__file__)", **away)
    simulator.build_runtime()  # shared with the other tests through the cache
    assert "PASS" in run(site / "bin/gru-codegen", "verify", "--hidden", 8, "--seq", 3, **away)
