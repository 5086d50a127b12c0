"""The operators' schemas, made from the records of call.py, and the way between arguments and records."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..launch.call import Gradients, Inputs, Settings, by_name

# Released calls pass arguments by position, so one that came later follows all the older ones. Only append here.
_ADDED = ("lengths", "reset", "attention", "sources", "wants_attention", "tape_format")
_TYPES: dict[Any, str] = {
    Tensor: "Tensor",
    Tensor | None: "Tensor?",
    list[Tensor]: "Tensor[]",
    str: "str",
    bool: "bool",
    int: "int",
    float: "float",
}


class Schema:
    def __init__(self, records: Sequence[Any], single_results: int) -> None:
        """The operator returns `single_results` tensors, and then a list of the rest."""
        self._records, self._single_results = records, single_results
        types = {name: _TYPES[kind] for record in records for name, kind in record.__annotations__.items()}
        defaults = {name: value for record in records for name, value in record._field_defaults.items()}
        self.names = (*(name for name in types if name not in _ADDED), *(name for name in _ADDED if name in types))
        # Only the arguments behind the last required one can have defaults.
        optional = self.names[1 + max(place for place, name in enumerate(self.names) if name not in defaults) :]
        arguments = (
            f"{types[name]} {name}" + (f"={_literal(defaults[name])}" if name in optional else "")
            for name in self.names
        )
        returns = ", ".join(["Tensor"] * single_results + ["Tensor[]"])
        self.text = f"({', '.join(arguments)}) -> ({returns})"

    def records(self, arguments: Sequence[Any], keywords: Mapping[str, Any] | None = None) -> list[Any]:
        """The dispatcher drops the last arguments while they have their defaults, which are also the records'."""
        named = dict(zip(self.names, arguments, strict=False), **(keywords or {}))
        return [record(**{name: named[name] for name in record._fields if name in named}) for record in self._records]

    def returned(self, results: list[Any]) -> Any:
        count = self._single_results
        return (*results[:count], results[count:]) if count else results


def _literal(value: object) -> str:
    return json.dumps(value) if isinstance(value, str) else str(value)


FORWARD = Schema((Inputs, Settings), single_results=2)
BACKWARD = Schema((Inputs, Settings, Gradients), single_results=0)


def call_forward(inputs: Inputs, settings: Settings) -> list[Tensor]:
    y, hn, extras = torch.ops.gru_codegen.gru.default(**by_name(inputs, settings))
    return [y, hn, *extras]


def call_backward(inputs: Inputs, settings: Settings, gradients: Gradients) -> list[Tensor]:
    return list(torch.ops.gru_codegen.gru_backward.default(**by_name(inputs, settings, gradients)))
