"""A GRUConfig and a Recurrence on their way through the operator, which takes only plain values."""

import json
from typing import Any

from ...config import TABLES, GRUConfig, Recurrence, config_of, parse_config
from ...errors import ConfigError
from ...spec.config import PlainConfig, PlainRecurrence

_CONFIG_FIELDS = [name for name in GRUConfig.model_fields if name not in TABLES]
_TABLE_DEFAULTS = {
    table: {name: field.default for name, field in model.model_fields.items()} for table, model in TABLES.items()
}


def config_text(config: GRUConfig | None, recurrence: Recurrence | None, *, with_dtype: bool, with_layout: bool) -> str:
    """What the two fix of a config, as JSON. It is made without pydantic, which torch.compile cannot follow."""
    if recurrence is not None and not isinstance(recurrence, Recurrence):
        raise TypeError(f"recurrence must be a Recurrence, got {type(recurrence).__name__}")
    if config is None:
        members = [] if recurrence is None else _table("recurrence", recurrence)
        return "{" + members[0] + "}" if members else ""
    if not isinstance(config, GRUConfig):
        raise TypeError(f"config must be a GRUConfig, got {type(config).__name__}; load_config() reads a file")
    if recurrence is not None:
        _check_same(config.recurrence, recurrence)
    left_out = ([] if with_dtype else ["dtype"]) + ([] if with_layout else ["batch_first"])
    members = [_member(name, getattr(config, name)) for name in _CONFIG_FIELDS if name not in left_out]
    for table in _TABLE_DEFAULTS:
        members += _table(table, getattr(config, table))
    return "{" + ",".join(members) + "}"


def _check_same(of_config: Recurrence, given: Recurrence) -> None:
    if _table("recurrence", of_config) != _table("recurrence", given) and of_config.plain() != given.plain():
        raise ConfigError(
            f"recurrence is {given.plain()}, but config.recurrence is {of_config.plain()}: "
            "give it in the config alone, or the same in both"
        )


def _table(name: str, model: object) -> list[str]:
    """One member, or none for a table that has its defaults."""
    members = [
        _member(field, value)
        for field, default in _TABLE_DEFAULTS[name].items()
        if (value := getattr(model, field)) != default
    ]
    return [f'"{name}":{{' + ",".join(members) + "}"] if members else []


def _member(name: str, value: object) -> str:
    # torch.compile cannot put a symbolic number in a string, but it pins one that is a key.
    (pinned,) = {value: None}
    return f'"{name}":"{pinned}"'


def with_config_text(derived: PlainConfig, text: str) -> PlainConfig:
    """What the tensors say, with the fields that the caller has fixed."""
    return config_of(derived).replace(**_fields_in(text)).plain()


def recurrence_in(text: str) -> PlainRecurrence:
    return parse_config({"hidden": 1} | _fields_in(text or "{}")).recurrence.plain()


def _fields_in(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise ConfigError(f"config must be a JSON object of GRUConfig's fields, got {text!r}")
    return fields
