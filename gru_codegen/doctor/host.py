"""What can be learnt without torch: the compilers, CANN and the cache."""

import os
import platform
import shutil
from collections.abc import Iterator
from dataclasses import replace

from .. import jit
from ..chip.measured import measured_values
from ..device.native import build as native
from ..errors import BuildError, ConfigError
from ..jit.builder import may_compile
from ..jit.cann import Cann, find_cann
from .finding import Finding

_LEAST_FREE_MIB = 64
_OTHER_FOLDER = "Set GRU_CODEGEN_CACHE_DIR to a writable folder with free space."


def system(version: str) -> Finding:
    return Finding("gru_codegen", "ok", f"{version}, Python {platform.python_version()}, {platform.platform()}")


def toolkit(*, needed: bool) -> tuple[Finding, Cann | None]:
    try:
        cann = find_cann()
    except BuildError as error:
        return Finding("CANN", "FAIL" if needed or os.environ.get("ASCEND_HOME_PATH") else "note", str(error)), None
    return Finding("CANN", "ok", f"{cann.version} in {cann.home}, found by {cann.found_by}"), cann


def builders(cann: Cann | None) -> Iterator[Finding]:
    """The compilers and the cache. A machine that is told not to compile needs only to read the cache."""
    try:
        compiles = may_compile()
    except BuildError as error:
        compiles = True
        yield Finding("compiling", "FAIL", str(error))
    if not compiles:
        yield Finding("compiling", "note", "GRU_CODEGEN_NO_COMPILE=1 forbids it, so only cached kernels will run")
    if cann:
        yield _compiler("bisheng", "npu", needed=compiles)
    yield _compiler("compiler", "sim", needed=compiles)
    yield _operator(compiles=compiles)
    try:
        yield _cache(needs_writing=compiles)
    except OSError as error:
        yield Finding("cache", "FAIL", f"cannot read {jit.cache_dir()}: {error.strerror}", _OTHER_FOLDER)


def timing() -> Iterator[Finding]:
    try:
        values = measured_values()
    except ConfigError as error:
        yield Finding("timing", "FAIL", str(error))
        return
    if values:
        listed = ", ".join(f"{name} {value:g}" for name, value in values.items())
        yield Finding("timing", "ok", f"plans use the measured {listed}")


def _compiler(topic: str, target: jit.Target, *, needed: bool) -> Finding:
    try:
        toolchain = jit.find_toolchain(target)
    except BuildError as error:
        return Finding(topic, "FAIL" if needed else "note", str(error))
    use = "the simulator and the PyTorch operator" if target == "sim" else "the device"
    return Finding(topic, "ok", f"{toolchain.version} at {toolchain.compiler}, for {use}")


def _operator(*, compiles: bool) -> Finding:
    """Every call from PyTorch goes through this library. Nothing is built here."""
    torch = native.find_torch()
    if torch is None or not (torch / "include").is_dir():
        return Finding("operator", "note", "it is built against torch's C++ headers, and there are none")
    try:
        request = native.build_request(torch)
        if jit.is_cached(request, "host"):
            return Finding("operator", "ok", f"built for {request.purpose}")
    except (BuildError, OSError) as error:
        return Finding("operator", "FAIL", str(error))
    if not compiles:
        remedy = "Run `gru-codegen build` where the same torch and Python are installed, and copy the cache."
        return Finding("operator", "FAIL", f"the cache holds none for {request.purpose}", remedy)
    if not (native.python_headers() / "Python.h").is_file():
        return Finding("operator", "FAIL", f"{native.python_headers()} lacks Python's headers", native.HEADER_REMEDY)
    text = f"the first call builds it for {request.purpose}, with the compiler and the headers of torch and Python"
    return Finding("operator", "ok", text)


def _cache(*, needs_writing: bool) -> Finding:
    folder = jit.cache_dir()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        return Finding("cache", "FAIL", f"{folder} cannot be used: {nearest} is not a folder", _OTHER_FOLDER)
    if os.statvfs(nearest).f_flag & os.ST_NOEXEC:
        return Finding("cache", "FAIL", f"{folder} is on a noexec mount, so no kernel can load", _OTHER_FOLDER)

    entries, free_mib = len(jit.list_entries()), shutil.disk_usage(nearest).free >> 20
    found = Finding("cache", "ok", f"{folder}, {entries} entries, {free_mib:,} MiB free")
    writable = os.access(nearest, os.W_OK | os.X_OK)
    if needs_writing and not (writable and free_mib >= _LEAST_FREE_MIB):
        text = f"{found.text}, {'too full' if writable else 'read-only'}: no new kernel can be built"
        return replace(found, status="note" if entries else "FAIL", text=text, remedy=_OTHER_FOLDER)
    return found
