"""Writes into folders that users also write in."""

import os
import secrets
from itertools import count
from pathlib import Path


def replace_file(path: Path, content: str | bytes) -> None:
    """The path gets a new file, whole or not at all. Whatever else links to the old one keeps it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.write_bytes(as_bytes(content))
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def set_aside(path: Path) -> Path:
    """Give what is in the way a new name."""
    spares = (path.with_name(f"{path.name}.kept{number}") for number in count(1))
    return path.rename(next(spare for spare in spares if not os.path.lexists(spare)))


def holds(path: Path, content: str | bytes) -> bool:
    """A text may have been saved with a BOM and with other line ends."""
    if not path.is_file():
        return False
    if isinstance(content, bytes):
        return path.read_bytes() == content
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape") == content


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
