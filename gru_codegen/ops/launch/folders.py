"""The emitted folders that a module runs in place of generated kernels. The operators know them by a text."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields, replace
from itertools import permutations
from pathlib import Path

from ...emit.manifest import Sources, fingerprint
from ...errors import ConfigError
from ...spec.config import PlainConfig
from ...spec.variant import Variant

Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
# A folder brings its own precision, chip and tiling.
_MUST_AGREE = [field.name for field in fields(PlainConfig) if field.name not in ("precision", "soc", "tiling")]
_opened: dict[str, dict[Path, Sources]] = {}


def open_folders(folders: Folders) -> str:
    """Read the folders as they are now. The text that is returned changes with any edit to them."""
    given = [folders] if isinstance(folders, (str, os.PathLike)) or not isinstance(folders, Iterable) else list(folders)
    if not given or not all(isinstance(each, (str, os.PathLike)) for each in given):
        raise TypeError(f"sources must be an emitted folder's path, or a list of such paths, got {folders!r}")
    found = _read(Path(each).expanduser().resolve() for each in given)
    text = json.dumps({str(path): fingerprint(repr(sources).encode()) for path, sources in found.items()})
    _opened[text] = found
    return text


def paths_in(text: str) -> tuple[Path, ...]:
    return tuple(map(Path, json.loads(text)))


def folders_in(text: str) -> Mapping[Path, Sources]:
    if text not in _opened:  # it comes from a module or a program that another process saved
        _opened[text] = _read(paths_in(text))
    return _opened[text]


def folder_for(text: str, variant: Variant) -> Sources:
    """The folder that serves a call. One that writes the tape also serves a call that needs none."""
    folders = folders_in(text)
    acceptable = [variant]
    if not variant.features.backward:
        acceptable.append(replace(variant, features=replace(variant.features, tape=True)))
    for needed in acceptable:
        for sources in folders.values():
            if not _differences(sources.manifest.variant, needed):
                return sources
    reasons = [
        f"{path} has {', '.join(_differences(each.manifest.variant, variant))}" for path, each in folders.items()
    ]
    remedy = "Emit a folder for it and add that to sources"
    if variant.features.tape:
        remedy += ", or call under torch.no_grad(): gradients need one with --feature tape and one with backward"
    raise ConfigError(f"sources cannot serve this call, which needs {variant.name}: {'; '.join(reasons)}. {remedy}")


def _differences(held: Variant, needed: Variant) -> list[str]:
    has, needs = (
        {name: getattr(each.config, name) for name in _MUST_AGREE} | asdict(each.features) for each in (held, needed)
    )
    return [
        f"{name}={value!r}" if isinstance(value, str) else f"{name}={value}"
        for name, value in has.items()
        if value != needs[name]
    ]


def _read(paths: Iterable[Path]) -> dict[Path, Sources]:
    from ...files.folder import read_sources  # needs pydantic, which the cann-bench export lacks

    folders = {path: read_sources(path) for path in paths}
    _check_tapes(folders)
    return folders


def _check_tapes(folders: Mapping[Path, Sources]) -> None:
    """In fp32 all formats of the tape have one shape and dtype, so nothing later could tell them apart."""
    for (writer, forward), (reader, backward) in permutations(folders.items(), 2):
        written, read = forward.manifest, backward.manifest
        is_pair = written.features.tape and not _differences(read.variant, written.variant.backward())
        if is_pair and written.tape_format != read.tape_format:
            raise ConfigError(
                f"sources do not fit together: {writer} writes a tape of format {written.tape_format}, but {reader} "
                f"reads format {read.tape_format}. Emit both folders with the same version of gru_codegen"
            )
