"""Reads and writes config files: TOML or JSON, with GRUConfig's fields as keys."""

import json
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ..config import GRUConfig, parse_config
from ..errors import ConfigError

MAX_BYTES = 64 * 1024
_SUFFIXES = (".toml", ".json")


def read_values(path: Path) -> dict[str, Any]:
    """The file's keys and values, not yet checked."""
    is_json = config_format(path) == ".json"
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than {MAX_BYTES // 1024} KiB, the limit for a config file")
    try:
        if is_json:
            values = json.loads(data, object_pairs_hook=_each_key_once)
        else:
            values = tomlkit.parse(data.decode("utf-8-sig")).unwrap()
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text, so save it as that: {error}") from None
    except (ValueError, TOMLKitError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    if not isinstance(values, dict):
        raise ConfigError(f"{path} must hold an object of settings, not a {type(values).__name__}")
    return values


def load_config(path: str | Path) -> GRUConfig:
    """Read a config file, such as one that `tune` wrote."""
    values = read_values(Path(path))
    try:
        return parse_config(values)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def save_config(config: GRUConfig, path: str | Path, comment: str = "") -> None:
    """Write a config file. JSON has no place for the comment."""
    values = config.model_dump(exclude_none=True, exclude={"recurrence"})
    if recurrence := config.recurrence.model_dump(exclude_defaults=True):
        values["recurrence"] = recurrence
    if config_format(Path(path)) == ".json":
        text = json.dumps(values, indent=2) + "\n"
    else:
        text = "".join(f"# {line}\n" for line in comment.splitlines()) + tomlkit.dumps(values)
    Path(path).write_text(text, encoding="utf-8")


def config_format(path: Path) -> str:
    if path.suffix.lower() not in _SUFFIXES:
        raise ConfigError(f"{path}: a config file's name ends in {' or '.join(_SUFFIXES)}")
    return path.suffix.lower()


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"key {key!r} appears twice")
        values[key] = value
    return values
