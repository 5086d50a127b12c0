"""Writes and reads an emitted folder."""

import json
import os
import re
from pathlib import Path

from pydantic import ValidationError

from ..config import describe_problems
from ..emit.manifest import MANIFEST_FILE, Manifest, Sources, fingerprint
from ..errors import ConfigError
from .manifest_checks import check_manifest, check_sources
from .manifest_format import FORMAT_VERSION, StoredManifest, restored, stored
from .writing import holds, replace_file, set_aside

_SEAL = re.compile(r'"seal": "\w*"')
_INCLUDED_SUFFIXES = (".h", ".hpp", ".asc")


def folder_texts(sources: Sources) -> dict[str, str]:
    """Every file of the emitted folder, the manifest last."""
    unsealed = stored(sources.manifest).model_dump_json(indent=2) + "\n"
    return {**sources.files, MANIFEST_FILE: sources.edited_manifest or _sealed(unsealed)}


def _sealed(text: str) -> str:
    seal = fingerprint(_SEAL.sub('"seal": ""', text).encode())
    return _SEAL.sub(f'"seal": "{seal}"', text)


def write_sources(sources: Sources, folder: Path) -> list[Path]:
    """Write an emitted folder. What is in the way, and is not as an emit left it, gets a new name, which it returns."""
    emitted, kept = _emitted_in(folder), []
    for name, text in folder_texts(sources).items():
        path = folder / name
        if holds(path, text):
            continue
        is_plain_file = path.is_file() and not path.is_symlink()
        if os.path.lexists(path) and not (is_plain_file and fingerprint(path.read_bytes()) == emitted.get(name)):
            kept.append(set_aside(path))
        replace_file(path, text)
    return kept


def _emitted_in(folder: Path) -> dict[str, str]:
    """The fingerprints of what an earlier emit wrote there."""
    try:
        manifest, edited = _read_manifest(folder)
    except ConfigError:
        return {}
    return {} if edited else {**manifest.files, MANIFEST_FILE: fingerprint((folder / MANIFEST_FILE).read_bytes())}


def read_sources(folder: Path) -> Sources:
    """Open an emitted folder, whose sources may have been edited and may include files of the user's own."""
    manifest, edited = _read_manifest(folder)
    added = sorted(path.name for path in folder.iterdir() if path.suffix in _INCLUDED_SUFFIXES and path.is_file())
    try:
        check_manifest(manifest)
        sources = Sources(manifest, {name: _read_source(folder / name) for name in (*manifest.files, *added)}, edited)
        check_sources(sources)
    except ConfigError as error:
        raise ConfigError(f"{folder / MANIFEST_FILE}: {error}") from None
    return sources


def _read_manifest(folder: Path) -> tuple[Manifest, str | None]:
    """With its text, if that was edited."""
    path = folder / MANIFEST_FILE
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = json.loads(text)
    except OSError as error:
        raise ConfigError(f"{folder} is not an emitted folder: {path.name}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}") from None
    version = values.get("format") if isinstance(values, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ConfigError(f"{path} has format {version}, from a newer gru_codegen; this one reads {FORMAT_VERSION}")
    try:
        return restored(StoredManifest.model_validate(values)), None if _sealed(text) == text else text
    except ValidationError as error:
        raise ConfigError(f"{path}: {describe_problems(error)}") from None


def _read_source(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"cannot read {path.name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path.name} is not UTF-8: {error}") from None
