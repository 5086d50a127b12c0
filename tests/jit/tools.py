"""Tiny libraries, a scriptable compiler and child processes for the JIT's tests."""

import ctypes
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from gru_codegen.jit import BuildRequest

ROOT = Path(__file__).parents[2]
EXPORT = 'extern "C" __attribute__((visibility("default")))'
# Leaving out the C++ runtime makes a link several times faster.
REAL_BUILD = f'exec {shlex.quote(shutil.which("g++"))} -nostdlib "$@"'
PATIENCE_S = 120


def request_for(expression="42", prelude="", name="answer", **fields):
    """A library whose `answer()` returns the C++ expression."""
    source = f"{prelude}\n{EXPORT} int answer() {{ return {expression}; }}\n"
    return BuildRequest(name, {"answer.asc": source}, ("answer.asc",), **fields)


def answer_of(library):
    return ctypes.CDLL(str(library)).answer()


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def start_python(code):
    """A new interpreter that runs `code` with `jit` and `request_for` at hand."""
    imports = "from gru_codegen import jit\nfrom tests.jit.tools import request_for\n"
    return subprocess.Popen([sys.executable, "-c", imports + code], cwd=ROOT, stdout=subprocess.PIPE, text=True)


def output_of(process):
    output, _ = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0
    return output.strip()


class FakeCompiler:
    """A shell script in a compiler's place."""

    def __init__(self, path):
        self.path = path
        self._calls = path.with_suffix(".calls")
        self._gate = path.with_suffix(".gate")
        self._calls.touch()
        self.rewrite()

    def rewrite(self, build=REAL_BUILD, version="fake 1.0"):
        # A new file, since a shell that is still running reads its script as it goes.
        self.path.unlink(missing_ok=True)
        self.path.write_text(
            "#!/bin/sh\n"
            f'if [ "$1" = --version ]; then echo {shlex.quote(version)}; exit; fi\n'
            f"echo build >> {shlex.quote(str(self._calls))}\n"
            f"{build}\n"
        )
        self.path.chmod(0o755)

    def stall(self, then=REAL_BUILD):
        """Make builds wait for `resume`, though not for ever."""
        gate = shlex.quote(str(self._gate))
        self.rewrite(f"for _ in $(seq {PATIENCE_S * 50}); do [ -e {gate} ] && break; sleep 0.02; done\n{then}")

    def resume(self):
        self._gate.touch()

    @property
    def builds(self):
        return len(self._calls.read_text().splitlines())
