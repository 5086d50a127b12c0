"""Notes: small results that are slow to work out, kept in the cache beside the libraries."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import cache
from .builder import may_compile
from .key import digest


def noted(name: str, key: object, work_out: Callable[[], Any]) -> Any:
    """The result of `work_out`, after a trip through JSON. `key` must cover all that it depends on.

    A hit writes nothing. A note only saves time, so a missing or damaged one is worked out again, and a cache that
    cannot or may not be written goes without it.
    """
    path = cache.note_path(name, digest(key))
    with suppress(OSError, ValueError, KeyError, TypeError):
        note = json.loads(path.read_bytes())
        if note["checksum"] == digest(key, note["value"]):
            return note["value"]
    value = json.loads(json.dumps(work_out()))
    if may_compile():
        _publish(path, json.dumps({"value": value, "checksum": digest(key, value)}) + "\n")
    return value


def _publish(path: Path, text: str) -> None:
    private = cache.private_path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        private.write_text(text, encoding="utf-8")
        private.replace(path)
    except OSError:
        with suppress(OSError):
            private.unlink()
