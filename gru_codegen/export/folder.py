"""Writes an export without harming what is in its folder."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..emit.manifest import fingerprint
from ..errors import ConfigError
from ..files.writing import as_bytes, holds, replace_file, set_aside
from .record import RECORD, Record, read_record

_NAMES_SHOWN = 5


class Edited(str):
    """A file of an export that holds text from a user's edited sources."""


def write_export(contents: Mapping[str, str | bytes], folder: Path) -> list[Path]:
    """Replace only what an earlier export generated and nobody edited. If anything else is in the way, write nothing.

    Edited sources may also take the place of earlier edited ones. Those get new names, which it returns.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        raise ConfigError(f"cannot export to {folder}: it is not a folder")
    record = read_record(folder)
    # An unchanged file keeps its date, so that the next build does not compile it again.
    changed = [name for name, content in contents.items() if not holds(folder / name, content)]
    found = {name: fingerprint((folder / name).read_bytes()) for name in contents if (folder / name).is_file()}
    generated = {name for name in found if found[name] in record.generated.get(name, ())}
    copied = {name for name in found if found[name] in record.copied.get(name, ())}
    replaceable = generated | copied if any(isinstance(each, Edited) for each in contents.values()) else generated
    _refuse([name for name in changed if _is_taken(folder, name, replaceable)], folder)

    for name, content in contents.items():
        _note(record, name, content, found.get(name), is_written=name in changed)
    # The record goes first, so that it also knows the files of an export that is cut off.
    replace_file(folder / RECORD, record.model_dump_json(indent=2) + "\n")
    kept = []
    for name in changed:
        if name in copied:
            kept.append(set_aside(folder / name))
        replace_file(folder / name, contents[name])
    return kept


def _note(record: Record, name: str, content: str | bytes, found: str | None, *, is_written: bool) -> None:
    """Edited text that is there already was written there by the user, unless the record says otherwise."""
    new, is_edited = fingerprint(as_bytes(content)), isinstance(content, Edited)
    for kind, gets_new in ((record.generated, not is_edited), (record.copied, is_edited and is_written)):
        known = {found} & {*kind.pop(name, ())}
        if fingerprints := sorted(each for each in {*known, new if gets_new else None} if each):
            kind[name] = fingerprints


def _is_taken(folder: Path, name: str, replaceable: set[str]) -> bool:
    path, parents = folder / name, [folder / parent for parent in Path(name).parents[:-1]]
    if path.is_symlink() or any(parent.is_symlink() or parent.is_file() for parent in parents):
        return True
    return path.exists() and name not in replaceable


def _refuse(in_the_way: list[str], folder: Path) -> None:
    if not in_the_way:
        return
    more = len(in_the_way) - _NAMES_SHOWN
    names = ", ".join(in_the_way[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
    problem = f"{folder} holds files of your own, or edited ones, in the way of {names}"
    remedy = "Move them, or choose another --out"
    if all(name.startswith("kernel/") for name in in_the_way):
        remedy += f". To go on with the edited kernel, give --sources {folder / 'kernel'}"
    raise ConfigError(f"nothing was written, because {problem}. {remedy}")
