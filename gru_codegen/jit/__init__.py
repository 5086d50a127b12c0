"""Compiles C++ or Ascend C sources into shared libraries, caches them on disk and loads them."""

from .builder import build, is_cached
from .cache import CacheEntry, cache_dir, clear, list_entries
from .key import code_key
from .loader import load
from .notes import noted
from .request import BuildRequest, Dependencies, Platform, Target
from .toolchain import Toolchain, find_toolchain

__all__ = [
    "BuildRequest",
    "CacheEntry",
    "Dependencies",
    "Platform",
    "Target",
    "Toolchain",
    "build",
    "cache_dir",
    "clear",
    "code_key",
    "find_toolchain",
    "is_cached",
    "list_entries",
    "load",
    "noted",
]
