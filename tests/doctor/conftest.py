import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.doubles.cann import fake_cann  # noqa: F401
from tests.standin import chip_variables

ROOT = Path(__file__).parents[2]


class Site:
    """Packages that hide the real ones, from this process's search path and from its children's."""

    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch

    def plug_in(self, soc, settings=None):
        """The chip that the children of a process on the stand-in will find."""
        for name, value in chip_variables(soc, settings=settings).items():
            self._monkeypatch.setenv(name, value)

    def install(self, name, version, source):
        (self.folder / f"{name}.py").write_text(source)
        info = self.folder / f"{name}-{version}.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")

    def doctor(self, *flags, status):
        """All that the command prints. It runs in the site's folder."""
        result = subprocess.run(
            [sys.executable, "-m", "gru_codegen", "doctor", *flags],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", str(ROOT))])},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert result.returncode == status, result.stdout
        assert "Traceback" not in result.stdout
        return result.stdout


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "我的 site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    return Site(folder, monkeypatch)
