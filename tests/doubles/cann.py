"""A fake CANN toolkit, whose bisheng records its calls and builds with g++ against our simulator."""

import hashlib
import json
import platform
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from .vendor import acl_headers

_DOUBLES = Path(__file__).parent
SIMULATOR_INCLUDE = _DOUBLES.parents[1] / "gru_codegen/simulator/include"


class FakeCann:
    """A toolkit in `home`, laid out like CANN 9."""

    def __init__(self, home, version="9.0.0"):
        self.home = home
        self._arch = home / f"{platform.machine()}-linux"
        self._log = home / "calls.jsonl"
        self.bisheng = self._arch / "ccec_compiler/bin/bisheng"

        self.bisheng.parent.mkdir(parents=True)
        for folder in ("bin", "include", "lib64"):
            (home / folder).mkdir()
        (home / "include/acl").symlink_to(acl_headers() / "acl")
        program = [sys.executable, _DOUBLES / "bisheng.py"]
        tools = [shutil.which("g++"), str(SIMULATOR_INCLUDE)]
        self.bisheng.write_text(
            "#!/bin/sh\n"
            f'if [ "$1" = --version ]; then echo "clang version 15.0.5 (fake {revision()})"; exit; fi\n'
            f'exec {shlex.join(map(str, program))} "$0" {shlex.join(tools)} "$@"\n'
        )
        self.bisheng.chmod(0o755)
        (home / "bin/bisheng").symlink_to(".." / self.bisheng.relative_to(home))
        self._log.touch()
        self.set_version(version)

    def set_version(self, version):
        info = f"package_name=Ascend-cann-toolkit\nversion={version}\ninnerversion=V100R001\n"
        (self._arch / "ascend_toolkit_install.info").write_text(info)

    @property
    def calls(self):
        """One dict for each build: its "arguments", and the "ASCEND_HOME_PATH" and "PATH" that it saw."""
        return [json.loads(line) for line in self._log.read_text().splitlines()]


def revision():
    """Changes with the fake's own headers, so that a cache kept between runs gives no stale library."""
    folders = (_DOUBLES, _DOUBLES.parent / "standin/include", SIMULATOR_INCLUDE)
    files = [_DOUBLES / "bisheng.py", *(file for folder in folders for file in sorted(folder.rglob("*.h")))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


@pytest.fixture
def fake_cann(tmp_path, monkeypatch):
    toolkit = FakeCann(tmp_path / "cann")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(toolkit.home))
    return toolkit
