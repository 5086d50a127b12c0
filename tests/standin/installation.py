"""Installs torch_npu in a folder of its own, builds the stand-in, and lays it out as a CANN toolkit."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from gru_codegen import jit, simulator
from gru_codegen.chip.socs import DEFAULT_SOC, SOCS
from tests.doubles.cann import FakeCann, revision

TORCH_NPU = "2.13.0"
_HERE = Path(__file__).parent
ROOT = _HERE.parents[1]
_FOLDER = ROOT / "build/standin"
# Every library of CANN that torch_npu loads is one of our two.
_RUNTIME_NAMES = ("ascendcl", "hccl", "acl_op_compiler", "graph", "acl_tdt_channel")
_OPERATOR_NAMES = ("opapi", "nnopbase", "ge_runner")


def environment(soc=DEFAULT_SOC, *, cores=None, torch_npu=None):
    """The variables of a process in which `import torch` finds two NPUs. Installs and builds what is missing.

    `cores` are a chip's cube cores, if it is not in our table. `torch_npu` is a folder with another version.
    """
    home = toolkit()
    return os.environ | {
        "PYTHONPATH": _first("PYTHONPATH", torch_npu or wheel(), ROOT),
        "LD_LIBRARY_PATH": _first("LD_LIBRARY_PATH", home / "lib64"),
        "ASCEND_HOME_PATH": str(home),
        "ASCEND_OPP_PATH": str(home / "opp"),
        "STANDIN_SIMULATOR": str(simulator.build_runtime()),
        "STANDIN_SOC": soc,
        "STANDIN_CORES": str(SOCS[soc].cube_cores if cores is None else cores),
    }


@cache
def wheel():
    """In site-packages it would break `import torch` for every process that has no CANN."""

    def install(folder):
        packages = [f"torch_npu=={TORCH_NPU}", "pyyaml"]
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([*command, *packages], stdout=subprocess.DEVNULL, check=True)

    return _made_once(_FOLDER / f"torch_npu-{TORCH_NPU}-{sys.implementation.cache_tag}", install)


def acl_headers():
    """The vendor's own, which the wheel bundles."""
    return wheel() / "torch_npu/include/third_party/acl/inc"


@cache
def toolkit():
    """A folder for ASCEND_HOME_PATH."""
    runtime = _build("runtime", "ascendcl", [simulator.INCLUDE_DIR], "-O1", "-pthread", "-ldl")
    torch = Path(find_spec("torch").origin).parent
    aten = [
        "-std=c++20",
        "-isystem",
        f"{torch}/include",
        f"-L{torch}/lib",
        "-Wl,--no-as-needed",
        "-ltorch_cpu",
        "-lc10",
    ]
    operators = _build("operators", "opapi", [], *aten, f"-Wl,-rpath,{torch}/lib")
    libraries = {_RUNTIME_NAMES: runtime, _OPERATOR_NAMES: operators}

    def lay_out(home):
        FakeCann(home, "9.0.1")
        for folder in ("opp", "runtime", "compiler"):
            (home / folder).mkdir()
        (home / "include/acl").symlink_to(acl_headers() / "acl")
        (home / "include/standin_launch.h").symlink_to(_HERE / "include/standin_launch.h")
        for (name, *aliases), library in libraries.items():
            shutil.copy(library, home / f"lib64/lib{name}.so")
            for alias in aliases:
                (home / f"lib64/lib{alias}.so").symlink_to(f"lib{name}.so")

    parts = [runtime.parent.name, operators.parent.name, revision(), sys.executable, Path(__file__).read_text()]
    key = hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
    return _made_once(_FOLDER / f"cann-{key}", lay_out)


def _build(folder, name, include_dirs, *flags):
    files = {path.name: path.read_text() for path in (_HERE / folder).iterdir()}
    files["standin.h"] = (_HERE / "include/standin.h").read_text()
    # One unit compiles the shared headers once. The idle functions must not meet their real declarations.
    apart = tuple({"idle.cpp"} & files.keys())
    units = sorted(file for file in files if file.endswith(".cpp") and file not in apart)
    files["all.cpp"] = "".join(f'#include "{unit}"\n' for unit in units)
    flags = (*flags, "-fvisibility=default", f"-Wl,-soname,lib{name}.so")
    headers = (acl_headers(), *include_dirs)
    return jit.build(jit.BuildRequest(f"standin_{name}", files, ("all.cpp", *apart), None, headers, flags), "sim")


def _made_once(folder, make):
    """Other processes see all of the folder or none of it."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            make(Path(scratch) / "new")
            with suppress(OSError):  # a rival was first
                (Path(scratch) / "new").rename(folder)
    return folder


def _first(variable, *paths):
    return os.pathsep.join(filter(None, [*map(str, paths), os.environ.get(variable)]))
