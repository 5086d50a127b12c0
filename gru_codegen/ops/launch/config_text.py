"""A GRUConfig on its way through the operator, which takes only plain values."""

import json
import operator
from typing import Any

from ...config import GRUConfig, Tiling, config_of
from ...errors import ConfigError
from ...spec.config import PlainConfig

_CONFIG_FIELDS, _TILING_FIELDS = list(GRUConfig.model_fields), list(Tiling.model_fields)


def config_text(config: GRUConfig | None, *, with_dtype: bool = True, with_layout: bool = True) -> str:
    """`config` as JSON, made without pydantic, which torch.compile cannot follow."""
    if config is None:
        return ""
    if not isinstance(config, GRUConfig):
        raise TypeError(f"config must be a GRUConfig, got {type(config).__name__}; load_config() reads a file")
    left_out = ["tiling"] + ([] if with_dtype else ["dtype"]) + ([] if with_layout else ["batch_first"])
    own, tiling = _members(config, _CONFIG_FIELDS, left_out), _members(config.tiling, _TILING_FIELDS, [])
    return "{" + own + ',"tiling":{' + tiling + "}}"


def _members(model: object, names: list[str], left_out: list[str]) -> str:
    # index() pins a size that torch.compile has made symbolic, and could not put in a string.
    return ",".join(
        [
            f'"{name}":"{operator.index(value) if type(value) is int else value}"'
            for name in names
            if (value := getattr(model, name)) is not None and name not in left_out
        ]
    )


def with_config_text(derived: PlainConfig, text: str) -> PlainConfig:
    """What the tensors say, with the fields that the caller has fixed."""
    return config_of(derived).replace(**_fields_in(text)).plain()


def _fields_in(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise ConfigError(f"config must be a JSON object of GRUConfig's fields, got {text!r}")
    return fields
