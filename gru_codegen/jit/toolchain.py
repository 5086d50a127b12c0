"""The compiler of each target, and how it is called."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..errors import BuildError
from . import process
from .cann import Cann, find_bisheng, find_cann
from .request import BuildRequest, Platform, check_platform

# With default visibility, g++ makes two loaded libraries share their static constexpr tables.
_HOST_FLAGS = ("-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra", "-x", "c++")
NPU_FLAGS = ("-std=c++17", "-shared", "-fPIC", "-O2", "--npu-arch=dav-2201")


@dataclass(frozen=True)
class Toolchain:
    """A compiler that runs. `arguments` are the words after the first in CXX, as in `ccache g++`."""

    compiler: Path
    version: str
    arguments: tuple[str, ...] = ()
    cann: Cann | None = None

    def command(self, request: BuildRequest, target: Platform, output: str) -> list[str]:
        """The command that builds `request` when run in a folder that holds its files."""
        paths = [f"-I{folder.absolute()}" for folder in request.include_dirs]
        if self.cann:
            paths += [f"-I{self.cann.home / 'include'}", f"-L{self.cann.home / 'lib64'}"]
        flags = compile_flags(request, target)
        libraries = []
        if needed := request.dependencies:
            paths += [*(f"-isystem{folder}" for folder in needed.include_dirs), f"-L{needed.library_dir}"]
            libraries = [f"-l{name}" for name in needed.libraries]
        return [str(self.compiler), *self.arguments, *flags, *paths, *request.units, *libraries, "-o", output]

    def environment(self) -> dict[str, str]:
        """This process's variables, with the chosen toolkit ahead of any other."""
        variables = dict(os.environ)
        if self.cann:
            variables["ASCEND_HOME_PATH"] = str(self.cann.home)
            variables["PATH"] = os.pathsep.join([str(self.compiler.parent), *os.get_exec_path()])
        return variables


def compile_flags(request: BuildRequest, target: Platform) -> tuple[str, ...]:
    """The flags that do not depend on where things are installed. The user's come last, so they win."""
    if target != "npu":
        return (*_HOST_FLAGS, *request.flags)
    return (*NPU_FLAGS, *request.flags, *_words_of("GRU_CODEGEN_NPU_FLAGS"))


def find_toolchain(target: Platform) -> Toolchain:
    """The compiler that builds for `target` now, or a `BuildError` that says how to get one."""
    check_platform(target)
    if target == "npu":
        cann = find_cann()
        bisheng = find_bisheng(cann)
        return Toolchain(bisheng, _version_of([str(bisheng)]), cann=cann)

    named = os.environ.get("CXX", "").strip()
    program, *arguments = [named] if shutil.which(named) else _words_of("CXX") or ["g++"]
    found = shutil.which(program)
    if found is None:
        cause = f"CXX names {program!r}, which cannot be run" if named else "g++ is not on PATH"
        raise BuildError(
            f"no C++ compiler for {'the simulator' if target == 'sim' else 'the PyTorch operator'}: {cause}. "
            "Install g++ (for example `apt install g++`), or set CXX to a C++17 compiler."
        )
    compiler = Path(found).absolute()
    return Toolchain(compiler, _version_of([str(compiler), *arguments]), tuple(arguments))


def _words_of(variable: str) -> list[str]:
    value = os.environ.get(variable, "")
    try:
        return shlex.split(value)
    except ValueError as error:
        raise BuildError(f"cannot split {variable}={value!r} into words: {error}") from error


def _version_of(program: list[str]) -> str:
    command = [*program, "--version"]
    try:
        result = process.run(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            # The answer is part of the cache key, so it must not follow the user's language.
            env={**os.environ, "LC_ALL": "C"},
        )
    except OSError as error:
        raise BuildError(f"cannot run {shlex.join(command)}: {error.strerror}") from error
    lines: list[str] = (result.stdout.strip() or result.stderr.strip()).splitlines()
    if result.returncode != 0 or not lines:
        raise BuildError(
            f"the compiler does not work: {shlex.join(command)} ended with status {result.returncode} "
            f"and printed {(result.stdout + result.stderr).strip()!r}"
        )
    # Some compilers put a build date ahead of the line with their version.
    return next((line for line in lines[:2] if "version" in line), lines[0]).strip()
