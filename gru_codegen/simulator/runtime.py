"""Builds and loads the simulator's runtime library, and describes how kernels are built for it."""

import ctypes
import functools
import re
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_uint8, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from .. import jit
from .counting import with_counts

INCLUDE_DIR = Path(__file__).parent / "include"
SOURCE_DIR = Path(__file__).parent / "src"

# Without contraction, a result does not depend on whether the host has a fused multiply-add.
_RUNTIME_FLAGS = ("-O2", "-ftree-vectorize", "-march=native", "-ffp-contract=off", "-pthread")
# A kernel's own code is only loops and address arithmetic, so its build time matters more than its speed.
_KERNEL_FLAGS = ("-O1", "-DASCEND_SIMULATOR")
# As g++ and clang word it. The names of Ascend C start with a capital.
_UNKNOWN_NAME = re.compile(
    r"error: (?:no matching function for call to .(?:AscendC::)?(?P<call>[A-Z]\w*)[(<']"
    r"|(?:.*AscendC::.* has no member named |no member named ).(?P<member>[A-Z]\w*)"
    r"|(?:there are no arguments to |use of undeclared identifier |unknown type name |no (?:type|template) named |)"
    r".(?P<name>[A-Z]\w*).(?: was not declared| is not a member| in namespace| does not name| that depend|;|$))"
)


class NativeOptions(ctypes.Structure):
    """`AscendSimOptions` of ascend_sim_runtime.h."""

    _fields_ = (
        ("seed", c_uint64),
        ("instruction_limit", c_uint64),
        ("cube_cores", c_uint32),
        ("clock_mhz", c_uint32),
        ("l2_mib", c_uint32),
        ("arithmetic", c_uint8),
        ("hazards", c_uint8),
        ("timing", c_uint8),
        ("trace", c_uint8),
        ("flush_subnormals", c_uint8),
        ("ragged_fixpipe", c_uint8),
    )


_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "ascend_sim_create": (c_void_p, [POINTER(NativeOptions)]),
    "ascend_sim_destroy": (None, [c_void_p]),
    "ascend_sim_add_buffer": (c_int, [c_void_p, c_char_p, c_void_p, c_uint64, c_int]),
    "ascend_sim_name_region": (c_int, [c_void_p, c_char_p, c_uint64, c_uint64, c_char_p]),
    "ascend_sim_skip_sync": (None, [c_void_p, c_char_p, c_uint32, c_char_p]),
    "ascend_sim_set_constant": (None, [c_void_p, c_char_p, c_double]),
    "ascend_sim_calls": (c_uint64, [c_void_p]),
    "ascend_sim_stop": (None, [c_void_p]),
    "ascend_sim_finish": (c_int, [c_void_p]),
    "ascend_sim_fault_kind": (c_char_p, [c_void_p]),
    "ascend_sim_fault_message": (c_char_p, [c_void_p]),
    "ascend_sim_report": (c_char_p, [c_void_p]),
}


def kernel_request(name: str, files: Mapping[str, str], units: Sequence[str], soc: str) -> jit.BuildRequest:
    """The request that compiles Ascend C sources for the simulator."""
    counting = {file: with_counts(text) for file, text in files.items()}
    return jit.BuildRequest(name, counting, tuple(units), soc, (INCLUDE_DIR,), _KERNEL_FLAGS, explain=_missing_api)


def _missing_api(errors: str) -> str:
    """Only the first error counts, since later ones mostly follow from it."""
    first = next((line.strip() for line in errors.splitlines() if "error: " in line), "")
    found = _UNKNOWN_NAME.search(first)
    if not found:
        return ""
    what = f"this form of {found['call']}" if found["call"] else found["name"] or found["member"]
    return (
        f"the simulator does not have {what} ({first.partition(': ')[0]}). It has only a part of Ascend C, so "
        f"the kernel may still build for a device. The headers in {INCLUDE_DIR} show what it has.\n"
    )


def runtime_unit(folder: str = "") -> str:
    """One unit that includes all sources: it compiles several times faster than many, and lets the checks inline."""
    return "".join(f'#include "{folder}{source.name}"\n' for source in sorted(SOURCE_DIR.glob("*.cpp")))


def _runtime_request() -> jit.BuildRequest:
    return jit.BuildRequest(
        "ascend_sim_runtime",
        {"runtime.cpp": runtime_unit()},
        ("runtime.cpp",),
        include_dirs=(INCLUDE_DIR, SOURCE_DIR),
        flags=_RUNTIME_FLAGS,
    )


def build_runtime() -> Path:
    """Build the runtime library, or find it in the cache."""
    return jit.build(_runtime_request(), "sim")


@functools.cache
def load_runtime() -> ctypes.CDLL:
    library = jit.load(_runtime_request(), "sim")
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library
