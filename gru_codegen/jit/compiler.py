"""Runs the compiler in a private folder, and explains a failure."""

import re
import shlex
import signal
import subprocess
from pathlib import Path

from ..errors import BuildError
from . import process
from .cache import LIBRARY
from .request import BuildRequest, Platform
from .toolchain import Toolchain

_ELF_MAGIC = b"\x7fELF"
_LOG = "build.log"
_EXCERPT_LINES = 20
_OWN_WARNING = re.compile(r'warning: (?:#warning )?"(.*)"')
_NO_STANDARD_HEADER = re.compile(r"fatal error: '(c(std\w+|math|limits)|type_traits|utility)' file not found")
_HEADER_REMEDY = (
    "The compiler cannot find the C++ standard headers. It takes them from the newest GCC that it sees, so install "
    "that version's (`apt install libstdc++-12-dev` for GCC 12, or `yum install gcc-c++`). Or set CPLUS_INCLUDE_PATH "
    "to the c++ folders that `g++ -E -v -x c++ /dev/null` lists.\n"
)


def compile_in(folder: Path, request: BuildRequest, target: Platform, toolchain: Toolchain) -> None:
    """Leave the sources, the log and the library in `folder`."""
    sources = folder / "src"
    for name, text in request.files.items():
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        (sources / name).write_text(text, encoding="utf-8")

    command = toolchain.command(request, target, f"../{LIBRARY}")
    log = folder / _LOG
    with log.open("wb") as output:
        status = process.run(
            command,
            cwd=sources,
            env=toolchain.environment(),
            stdout=output,
            stderr=subprocess.STDOUT,
        ).returncode

    if cause := _failure(status, folder / LIBRARY):
        excerpt = _excerpt(log)
        explained = request.explain(excerpt) if request.explain else ""
        raise BuildError(
            f"cannot build {request.name} for {target}: {explained}{toolchain.compiler.name} {cause}\n"
            f"{excerpt}{_HEADER_REMEDY if _NO_STANDARD_HEADER.search(excerpt) else ''}"
            f"command: {shlex.join(command)}\n"
            f"sources: {sources}\n"
            f"log: {log}"
        )


def source_warnings(folder: Path) -> list[str]:
    """The text of each #warning that the build in `folder` met. A deployed cache may have been stripped of logs."""
    log = folder / _LOG
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    return sorted(set(_OWN_WARNING.findall(text)))


def _failure(status: int, library: Path) -> str | None:
    if status < 0:
        usual = ", as happens when the machine runs out of memory" if -status == signal.SIGKILL else ""
        return f"was killed by signal {-status}{usual}"
    if status > 0:
        return f"exited with status {status}"
    if not library.is_file() or not library.read_bytes().startswith(_ELF_MAGIC):
        return "exited with status 0 but wrote no library"
    return None


def _excerpt(log: Path) -> str:
    """The log from just before its first error, since later errors mostly follow from that one."""
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    first_error = next((index for index, line in enumerate(lines) if "error:" in line), len(lines))
    start = max(0, min(first_error - 3, len(lines) - _EXCERPT_LINES))
    return "".join(f"    {line}\n" for line in lines[start : start + _EXCERPT_LINES])
