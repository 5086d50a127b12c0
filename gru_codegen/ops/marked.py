"""A module whose state dict says which function its weights are for, unless that is nn.GRU's."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from ..errors import ConfigError
from ..weights.mark import MARK, Function, decode, encode


class MarkedModule(nn.Module):
    """The mark is a buffer, as the loaders of sharded checkpoints know no other kind of entry. It is never read."""

    def _function(self) -> Function:
        raise NotImplementedError

    def _renew_mark(self) -> None:
        if (function := self._function()).is_plain:
            self._buffers.pop(MARK, None)
        else:
            weight = next(self.parameters(), None)
            self._buffers[MARK] = encode(function).to("cpu" if weight is None else weight.device)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """`to_empty` leaves a buffer without its values."""
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self._renew_mark()
        return self

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Weights with no mark load into any module, and those with another mark into none, strictly or not."""
        errors: list[str] = rest[-1]
        try:
            self._check_mark(state_dict.pop(prefix + MARK, None))
        except ConfigError as error:
            errors.append(f"{prefix}{error}")
            return
        if MARK in self._buffers:
            state_dict[prefix + MARK] = self._buffers[MARK]
        super()._load_from_state_dict(state_dict, prefix, *rest)
        self._renew_mark()  # with assign=True the weights may have changed their device

    def _check_mark(self, mark: object) -> None:
        if mark is None or (isinstance(mark, Tensor) and mark.is_meta):
            return
        if (marked := decode(mark)) != (own := self._function()):
            raise ConfigError(f"{MARK} says that the weights are for {marked}, but the module computes {own}")
