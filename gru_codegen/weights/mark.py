"""The entry by which a state dict says that its weights are for another function than nn.GRU's.

It is JSON text with one byte in each element of a tensor, as safetensors holds nothing but tensors. The elements are
int32, so that the mark survives the scripts that cast a whole state dict to 16 bits or average several.
"""

import json
from collections.abc import Hashable
from dataclasses import dataclass

import torch
from pydantic import BaseModel, ConfigDict, ValidationError
from torch import Tensor

from ..config import Recurrence, describe_problems
from ..errors import ConfigError

MARK = "gru_codegen_function"
"""Its key, after the module's prefix."""
_MOST_BYTES = 4096


@dataclass(frozen=True, eq=False)
class Function:
    """What a GRU computes, beyond what the names and shapes of its weights show. The defaults are nn.GRU's."""

    reverse: bool = False
    recurrence: Recurrence = Recurrence()  # noqa: RUF009 (it is frozen)

    @property
    def is_plain(self) -> bool:
        return self == Function()

    def __eq__(self, other: object) -> bool:
        """Numbers that round to the same fp32 are the same."""
        return isinstance(other, Function) and self._plain() == other._plain()

    def __hash__(self) -> int:
        return hash(self._plain())

    def _plain(self) -> Hashable:
        return self.reverse, self.recurrence.plain()

    def __str__(self) -> str:
        recurrence = self.recurrence.plain()
        parts = {"the reverse direction": self.reverse, str(recurrence): bool(recurrence.given())}
        return " with ".join(filter(parts.get, parts)) or "nn.GRU's function"


class _Stored(BaseModel):
    """A field that is left out has its default, so a mark stays the same when fields are added."""

    model_config = ConfigDict(extra="forbid")

    reverse: bool = False
    recurrence: Recurrence = Recurrence()


def encode(function: Function) -> Tensor:
    """On the CPU."""
    text = json.dumps({"reverse": function.reverse, "recurrence": function.recurrence.plain().given()})
    return torch.tensor(list(text.encode()), dtype=torch.int32, device="cpu")


def decode(mark: object) -> Function:
    if not isinstance(mark, Tensor) or mark.dim() != 1 or len(mark) > _MOST_BYTES or mark.is_meta:
        raise ConfigError(f"{MARK} is damaged: it must be a short tensor of one dimension")
    try:
        text = bytes(map(round, mark.tolist()))
    except (TypeError, ValueError, OverflowError):
        raise ConfigError(f"{MARK} is damaged: its elements must be the bytes of a text") from None
    try:
        stored = _Stored.model_validate_json(text)
    except ValidationError as error:
        raise ConfigError(f"{MARK} is damaged, or from a newer gru_codegen: {describe_problems(error)}") from None
    return Function(stored.reverse, stored.recurrence)
