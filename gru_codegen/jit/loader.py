"""Loads built libraries into this process."""

import ctypes
from collections.abc import Hashable

from ..errors import BuildError
from .builder import build
from .request import BuildRequest, Platform

# Never unloaded: a device may still be running a kernel of theirs. There is no lock, which a fork could
# leave held; threads that race for one library meet at the cache's own.
_loaded: dict[Hashable, ctypes.CDLL] = {}


def load(request: BuildRequest, target: Platform) -> ctypes.CDLL:
    """The request's library, built if need be. Asking again gives the same object and touches no file."""
    files = frozenset(request.files.items())
    key = (target, request.name, files, request.units, request.soc, request.include_dirs, request.flags)
    if key in _loaded:
        return _loaded[key]
    path = build(request, target)
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        remedy = " If a CANN library is missing, source the toolkit's set_env.sh." if target == "npu" else ""
        raise BuildError(f"cannot load {request.name} from {path}: {error}.{remedy}") from error
    return _loaded.setdefault(key, library)
