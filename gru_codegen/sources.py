"""A variant's sources in memory, and the emitted folder that stores them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from gru_codegen.config import describe_problems
from gru_codegen.errors import ConfigError
from gru_codegen.manifest import FORMAT_VERSION, Manifest

MANIFEST_FILE = "manifest.json"


@dataclass(frozen=True)
class Sources:
    manifest: Manifest
    files: Mapping[str, str]

    def texts(self) -> dict[str, str]:
        """Every file of the emitted folder."""
        return {**self.files, MANIFEST_FILE: self.manifest.model_dump_json(indent=2) + "\n"}


def write_files(texts: Mapping[str, str], folder: Path) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def read_sources(folder: Path) -> Sources:
    """Open an emitted folder, whose sources may have been edited."""
    path = folder / MANIFEST_FILE
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"{folder} is not an emitted folder: {path.name}: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(f"{path} is not valid JSON: {error}") from None
    version = stored.get("format") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ConfigError(f"{path} has format {version}, from a newer gru_codegen; this one reads {FORMAT_VERSION}")
    try:
        manifest = Manifest.model_validate(stored)
    except ValidationError as error:
        raise ConfigError(f"{path}: {describe_problems(error)}") from None
    return Sources(manifest, {name: _read_source(folder, name) for name in manifest.files})


def _read_source(folder: Path, name: str) -> str:
    if Path(name).name != name:
        raise ConfigError(f"{folder / MANIFEST_FILE} lists {name!r}, which is not a plain file name")
    try:
        return (folder / name).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"cannot read {folder / name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise ConfigError(f"{folder / name} is not UTF-8: {error}") from None
