"""Turns a request into a library on disk: from the cache if it is there, else by compiling."""

import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ..errors import BuildError
from . import cache
from .cann import find_cann, missing_features
from .compiler import compile_in, source_warnings
from .key import source_key, toolchain_key
from .request import BuildRequest, Platform, check_platform
from .toolchain import Toolchain, find_toolchain

# Longer than any build. Whoever holds a lock for this long is stuck, and is not waited for.
LOCK_PATIENCE_S = 300.0


def build(request: BuildRequest, target: Platform) -> Path:
    """The path of the request's shared library. A hit writes nothing and needs no compiler."""
    check_platform(target)
    folder, cann_version = _find_or_build(request, target)
    # These are meant for the user, who would never open the log of a build that worked, perhaps on another machine.
    for message in source_warnings(folder) or missing_features(cann_version, request.files.values()):
        warnings.warn(f"{request.name}: {message}", RuntimeWarning, stacklevel=1)
    return folder / cache.LIBRARY


def is_cached(request: BuildRequest, target: Platform) -> bool:
    """Whether some compiler has built it."""
    return bool(cache.entries_starting(cache.entry_prefix(request, target, source_key(request, target))))


def _find_or_build(request: BuildRequest, target: Platform) -> tuple[Path, str | None]:
    """The library's folder, and the version of CANN that built it."""
    allowed = may_compile()
    prefix = cache.entry_prefix(request, target, source_key(request, target))
    details = ", ".join(filter(None, [target, request.soc or "any SoC", request.purpose]))
    miss = f"{request.name} ({details}) is not in the cache {cache.cache_dir()}"
    precompile = f"Precompile it on a machine that can, and copy the cache:\n    {request.recipe}"
    try:
        toolchain = find_toolchain(target)
    except BuildError as error:
        if precompiled := _newest_from_any_compiler(prefix, target):
            return precompiled.path, precompiled.cann_version
        raise BuildError(f"{miss}, and cannot be built here: {error}\n{precompile}") from None

    entry = cache.cache_dir() / (prefix + toolchain_key(toolchain))
    cann_version = toolchain.cann.version if toolchain.cann else None
    if cache.read_entry(entry):
        return entry, cann_version
    if not allowed:
        # The machine that runs a device's kernels has the same CANN as the one that built them, but seldom its g++.
        if target == "host" and (precompiled := _newest_from_any_compiler(prefix, target)):
            return precompiled.path, None
        raise BuildError(f"{miss}, and GRU_CODEGEN_NO_COMPILE forbids compiling. {precompile}")
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with _turn_to_build(entry):
            folder = entry if cache.read_entry(entry) else _build_entry(entry, request, target, toolchain)
    except OSError as error:
        raise BuildError(
            f"{miss}, and cannot be built there: {error}. "
            f"Set GRU_CODEGEN_CACHE_DIR to a writable folder with free space.\n{precompile}"
        ) from error
    return folder, cann_version


def may_compile() -> bool:
    value = os.environ.get("GRU_CODEGEN_NO_COMPILE", "")
    if value not in ("", "0", "1"):
        raise BuildError(f"GRU_CODEGEN_NO_COMPILE must be 0 or 1, not {value!r}")
    return value != "1"


def _newest_from_any_compiler(prefix: str, target: Platform) -> cache.CacheEntry | None:
    entries = cache.entries_starting(prefix)
    if target == "npu":
        # A toolkit that has lost its compiler still says which runtime the library will meet.
        with suppress(BuildError):
            version = find_cann().version
            entries = [entry for entry in entries if entry.cann_version == version]
    return max(entries, key=lambda entry: entry.created, default=None)


@contextmanager
def _turn_to_build(entry: Path) -> Iterator[None]:
    """Wait for a rival's build of the same entry. The lock only saves work, so go on if it cannot be had."""
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # a timeout, or a file system with no locks
            stack.enter_context(FileLock(cache.lock_path(entry), timeout=LOCK_PATIENCE_S))
        yield


def _build_entry(entry: Path, request: BuildRequest, target: Platform, toolchain: Toolchain) -> Path:
    private = cache.private_path(entry)
    try:
        compile_in(private, request, target, toolchain)
        cache.write_record(private, request, target, toolchain)
    except BuildError:
        raise  # the message points at the sources and the log, so they stay
    except BaseException:
        shutil.rmtree(private, ignore_errors=True)
        raise
    return cache.publish(private, entry)
