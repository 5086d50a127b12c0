"""The cache key. It has two halves, so that a machine with no compiler can still work out the first."""

import hashlib
import json
import platform
from pathlib import Path

from ..errors import BuildError
from .request import BuildRequest, Platform
from .toolchain import Toolchain, compile_flags

DIGITS = 16
CPU_INFO = Path("/proc/cpuinfo")


def source_key(request: BuildRequest, target: Platform) -> str:
    """Covers all but the toolchain. It holds no absolute path, so a cache can move to another install."""
    flags = compile_flags(request, target)
    headers = [_contents(folder) for folder in request.include_dirs]
    sources = sorted(request.files.items()), request.units, headers
    needed = request.dependencies and (request.dependencies.versions, request.dependencies.libraries)
    return digest(target, *sources, needed, flags, request.soc, _host_cpu(flags))


def toolchain_key(toolchain: Toolchain) -> str:
    return digest(toolchain.version, toolchain.arguments, toolchain.cann and toolchain.cann.version)


def code_key(folder: Path) -> str:
    """Covers the Python modules under a folder."""
    modules = (file for file in sorted(folder.rglob("*.py*")) if file.is_file() and file.parent.name != "__pycache__")
    return digest([_fingerprint(file, folder) for file in modules])


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:DIGITS]


def _contents(folder: Path) -> list[tuple[str, str]]:
    if not folder.is_dir():
        raise BuildError(f"the include folder {folder} does not exist")
    return [_fingerprint(file, folder) for file in sorted(folder.rglob("*")) if file.is_file()]


def _fingerprint(file: Path, folder: Path) -> tuple[str, str]:
    return str(file.relative_to(folder)), hashlib.sha256(file.read_bytes()).hexdigest()


def _host_cpu(flags: tuple[str, ...]) -> list[str]:
    """The architecture, and the instruction set extensions too if a flag lets the compiler use them."""
    if not any(flag.endswith("=native") for flag in flags):
        return [platform.machine()]
    lines = CPU_INFO.read_text(encoding="utf-8").splitlines()
    return [platform.machine(), *sorted({line for line in lines if line.startswith(("flags", "Features"))})]
