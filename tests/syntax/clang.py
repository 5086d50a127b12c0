"""Parses Ascend C with libclang in HIP mode, where device functions and address spaces are real."""

import subprocess
from functools import cache
from pathlib import Path

from clang.cindex import Diagnostic, Index

from gru_codegen import simulator
from tests.doubles.vendor import acl_headers

HERE = Path(__file__).parent
_FLAGS = (
    *("-x", "hip", "--offload-arch=gfx906", "-nogpuinc", "-nogpulib", "-fhip-new-launch-api"),
    *("-std=c++17", "-Wall", "-Wextra"),
    # bisheng needs __aicore__ on a constexpr function too.
    *("-Xclang", "-fno-cuda-host-device-constexpr"),
    *(f"-I{folder}" for folder in (HERE / "include", simulator.INCLUDE_DIR)),
)


@cache
def _compiler_headers():
    """libclang's wheel has no stddef.h."""
    return subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()


def problems(files, unit, side):
    """Each error and warning in `unit`, one of `files`, when it is compiled for the "host" or the "device"."""
    flags = [*_FLAGS, f"--cuda-{side}-only", "-isystem", _compiler_headers(), "-isystem", str(acl_headers())]
    texts = [(str(HERE / name), text) for name, text in files.items()]
    parsed = Index.create().parse(str(HERE / unit), flags, texts)
    return [each.format() for each in parsed.diagnostics if each.severity >= Diagnostic.Warning]
