"""Compiles C++ or Ascend C sources into shared libraries, caches them on disk and loads them."""

from gru_codegen.jit.builder import build
from gru_codegen.jit.cache import CacheEntry, cache_dir, clear, list_entries
from gru_codegen.jit.loader import load
from gru_codegen.jit.request import BuildRequest, Target
from gru_codegen.jit.toolchain import Toolchain, find_toolchain

__all__ = [
    "BuildRequest",
    "CacheEntry",
    "Target",
    "Toolchain",
    "build",
    "cache_dir",
    "clear",
    "find_toolchain",
    "list_entries",
    "load",
]
