"""Builds the stand-in, and lays it out as a CANN toolkit."""

import hashlib
import os
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from gru_codegen import jit, simulator
from gru_codegen.chip.socs import DEFAULT_SOC, SOCS
from tests.doubles import vendor
from tests.doubles.cann import FakeCann, revision

_HERE = Path(__file__).parent
ROOT = _HERE.parents[1]
# Every library of CANN that torch_npu loads is one of our two.
_RUNTIME_NAMES = ("ascendcl", "hccl", "acl_op_compiler", "graph", "acl_tdt_channel")
_OPERATOR_NAMES = ("opapi", "nnopbase", "ge_runner")


def environment(soc=DEFAULT_SOC, *, cores=None, settings=None, torch_npu=None):
    """The variables of a process in which `import torch` finds two NPUs. Installs and builds what is missing.

    `torch_npu` is a folder that holds another version of it.
    """
    home = _toolkit()
    paths = {
        "PYTHONPATH": _first("PYTHONPATH", torch_npu or vendor.wheel(), ROOT),
        "LD_LIBRARY_PATH": _first("LD_LIBRARY_PATH", home / "lib64"),
        "ASCEND_HOME_PATH": str(home),
        "ASCEND_OPP_PATH": str(home / "opp"),
    }
    return os.environ | paths | chip_variables(soc, cores, settings)


def chip_variables(soc=DEFAULT_SOC, cores=None, settings=None):
    """All that a C program needs. `cores` are the cube cores, and `settings` come from control.py."""
    return {
        "STANDIN_SIMULATOR": str(simulator.build_runtime()),
        "STANDIN_SOC": soc,
        "STANDIN_CORES": str(SOCS[soc].cube_cores if cores is None else cores),
        "STANDIN_SETTINGS": " ".join(f"{name} {value}" for name, value in (settings or {}).items()),
    }


def install_runtime(folder):
    """Puts libascendcl.so there, and returns its path."""
    return shutil.copy(_runtime(), folder / "libascendcl.so")


def _runtime():
    return _build("runtime", "ascendcl", [simulator.INCLUDE_DIR], "-O1", "-pthread", "-ldl")


def _operators():
    torch = Path(find_spec("torch").origin).parent
    linked = [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-Wl,--no-as-needed", "-ltorch_cpu", "-lc10"]
    return _build("operators", "opapi", [], "-std=c++20", "-isystem", f"{torch}/include", *linked)


@cache
def _toolkit():
    libraries = {_RUNTIME_NAMES: _runtime(), _OPERATOR_NAMES: _operators()}

    def lay_out(home):
        FakeCann(home)
        for folder in ("opp", "runtime", "compiler"):  # torch_npu looks for them
            (home / folder).mkdir()
        for (name, *aliases), library in libraries.items():
            shutil.copy(library, home / f"lib64/lib{name}.so")
            for alias in aliases:
                (home / f"lib64/lib{alias}.so").symlink_to(f"lib{name}.so")

    parts = [library.parent.name for library in libraries.values()], revision(), sys.executable, *libraries
    return vendor.made_once(vendor.FOLDER / f"cann-{hashlib.sha256(repr(parts).encode()).hexdigest()[:12]}", lay_out)


def _build(folder, name, include_dirs, *flags):
    files = {path.name: path.read_text() for path in [*(_HERE / folder).iterdir(), _HERE / "include/standin.h"]}
    # One unit compiles the shared headers once. The idle functions must not meet their real declarations.
    apart = tuple({"idle.cpp"} & files.keys())
    units = sorted(file for file in files if file.endswith(".cpp") and file not in apart)
    files["all.cpp"] = "".join(f'#include "{unit}"\n' for unit in units)
    flags = (*flags, "-fvisibility=default", f"-Wl,-soname,lib{name}.so")
    headers = (vendor.acl_headers(), *include_dirs)
    return jit.build(jit.BuildRequest(f"standin_{name}", files, ("all.cpp", *apart), None, headers, flags), "sim")


def _first(variable, *paths):
    return os.pathsep.join(filter(None, [*map(str, paths), os.environ.get(variable)]))
