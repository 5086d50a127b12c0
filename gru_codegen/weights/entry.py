"""What every reader returns: the GRUs of a file by name, each to be read on demand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import ConfigError
from .trained import TrainedGru

_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Entry:
    name: str
    outline: Mapping[str, Any]
    """The fields of its config that the file shows even if the GRU cannot be read."""
    read: Callable[[], TrainedGru]
    """Raises ConfigError with the reason if it cannot."""
    nodes: Sequence["Entry"] = ()
    """For ONNX, each layer alone."""


@dataclass(frozen=True)
class Contents:
    entries: Sequence[Entry]
    why_none: str = "it holds no GRU"
    other_cells: frozenset[str] = frozenset()
    """The names of its LSTMs and plain RNNs."""

    def chosen(self, name: str | None) -> Entry:
        """The GRU that has `name`, or whose name ends in those parts."""
        if name in self.other_cells:
            raise ConfigError(f"{name!r} is an LSTM or a plain RNN, not a GRU")
        if not self.entries:
            raise ConfigError(self.why_none)
        matches = list(self.entries) if name is None else self._named(name)
        if len(matches) == 1:
            return matches[0]
        if not matches:
            raise ConfigError(f"it holds no GRU named {name!r}, only {_listed(self.entries)}")
        raise ConfigError(f"it holds {len(matches)} GRUs, so name one of them: {_listed(matches)}")

    def _named(self, name: str) -> list[Entry]:
        known = {each.name: each for entry in self.entries for each in (*entry.nodes, entry)}
        end = name.removesuffix(".")
        if exact := known.get(name) or known.get(end):
            return [exact]
        return [each for each in known.values() if each.name.endswith((f".{end}", f"/{end}", f",{end}"))]


def _listed(entries: Sequence[Entry]) -> str:
    names, more = ", ".join(repr(each.name) for each in entries[:_NAMES_SHOWN]), len(entries) - _NAMES_SHOWN
    return names + (f" and {more} more" if more > 0 else "") + ". `gru-codegen inspect FILE` describes each"
