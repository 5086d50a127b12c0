"""Builds the backward kernels once, for all sizes, dtypes and chips, and launches them."""

import ctypes
import functools
from pathlib import Path

from benchmarks.baseline import native as forward
from gru_codegen import jit
from gru_codegen.chip.socs import DEFAULT_SOC
from gru_codegen.simulator import Session, kernel_request


class Gradient(ctypes.Structure):
    """Of gradient.h."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("x", "weight_ih", "weight_hh", "h0", "states", "gates", "dy", "dhn")),
        *((name, ctypes.c_void_p) for name in ("of_input", "of_state", "before", "direct", "carry")),
        *((name, ctypes.c_void_p) for name in ("dx", "dweight_ih", "dweight_hh", "dbias_ih", "dbias_hh", "dh0")),
        *((name, ctypes.c_uint64) for name in ("steps", "batch", "input", "hidden", "reverse")),
        *((f"{name}_share", forward.Share) for name in ("gates", "product", "dweight_ih", "dweight_hh", "dx")),
    )


class Rounding(ctypes.Structure):
    """Of sums.h."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("src", "dst")),
        *((name, ctypes.c_uint64) for name in ("terms", "rows", "columns")),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    paths = [forward.KERNEL_DIR / "common.h", forward.KERNEL_DIR / "matmul.h"]
    paths += sorted((Path(__file__).parent / "kernel").iterdir())
    files = {path.name: path.read_text() for path in paths}
    return jit.load(kernel_request("gru_baseline_backward", files, ["launchers.cpp"], DEFAULT_SOC), "sim")


def launch(session: Session, kernel: str, blocks: int, job: Gradient | Rounding) -> None:
    """`Session.finish` raises the fault, if there was one."""
    function = getattr(_library(), kernel)
    function.restype = None
    function(ctypes.c_void_p(session.stream), ctypes.c_uint32(blocks), ctypes.byref(job))
