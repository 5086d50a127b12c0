"""A variant as flags of the command line, for messages that tell a user what to run."""

from dataclasses import MISSING, asdict, fields

from .variant import Variant

_OPPOSITES = {"reset-after": "--reset-before"}


def flags_of(variant: Variant) -> str:
    """Leaves out what has its default. A tuned tiling's batch has no flag of its own."""
    config = variant.config
    defaults = {field.name: field.default for field in fields(config) if field.default is not MISSING}
    values = {name: value for name, value in vars(config).items() if value != defaults.get(name)}
    values |= config.recurrence.given() | config.tiling.given()
    words = [_flag(name, value) for name, value in values.items() if name not in ("recurrence", "tiling", "batch")]
    words += [f"--feature {name}" for name, wanted in asdict(variant.features).items() if wanted]
    return " ".join(words)


def _flag(name: str, value: object) -> str:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else _OPPOSITES.get(name, f"--no-{name}")
    return f"--{name} {value}"
