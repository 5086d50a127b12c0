"""Builds the native operator for this Python and this torch, without importing torch."""

import platform
import re
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from ... import jit
from ...errors import BuildError

NAME = "torch_operator"
SOURCE_DIR = Path(__file__).parent / "src"
HEADER_REMEDY = "Install them, for example with `apt install python3-dev` or `yum install python3-devel`."
_FIRST_TORCH_IN_CXX20 = (2, 12)


def find_torch() -> Path | None:
    """The folder of torch, with its headers and libraries."""
    spec = find_spec("torch")
    return Path(spec.origin).parent if spec and spec.origin else None


def python_headers() -> Path:
    return Path(sysconfig.get_path("include"))


def build_request(torch: Path) -> jit.BuildRequest:
    build = (torch / "version.py").read_text(encoding="utf-8")  # names its release and its commit
    release = re.search(r"__version__ = .((\d+)\.(\d+)[\w.+]*)", build)
    if release is None:
        raise BuildError(f"cannot read torch's version from {torch / 'version.py'}")
    standard = "c++20" if (int(release[2]), int(release[3])) >= _FIRST_TORCH_IN_CXX20 else "c++17"
    return jit.BuildRequest(
        NAME,
        {source.name: source.read_text(encoding="utf-8") for source in sorted(SOURCE_DIR.iterdir())},
        ("module.cpp",),
        flags=(f"-std={standard}", "-O1", "-DNDEBUG", "-s"),
        dependencies=jit.Dependencies(
            versions=(build, sysconfig.get_config_var("SOABI")),
            include_dirs=_include_dirs(torch),
            library_dir=torch / "lib",
            libraries=("torch_python", "torch_cpu", "c10"),
        ),
        purpose=f"torch {release[1]}, Python {platform.python_version()}",
        recipe="python -m gru_codegen build --hidden 16",
        explain=_explained,
    )


def _include_dirs(torch: Path) -> tuple[Path, ...]:
    """conda's torch has the headers of its dependencies beside Python's, and not among its own."""
    beside = () if (torch / "include/pybind11").is_dir() else (python_headers().parent,)
    return (torch / "include", python_headers(), *beside)


def _explained(errors: str) -> str:
    if "Python.h" in errors and "No such file" in errors:
        return f"{python_headers()} lacks Python's headers. {HEADER_REMEDY}\n"
    if "-std=c++" in errors:
        return "torch's headers need a newer compiler. Install g++ 11 or later, and name it in CXX.\n"
    return ""


def precompile() -> Path | None:
    """Build the library, or find it in the cache. Where there is no torch, nothing would load it."""
    torch = find_torch()
    return torch and jit.build(build_request(torch), "host")
