"""The tensors that steer the recurrence token by token."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TokenInput:
    name: str
    """One word. It also names the feature, the kernel argument and the file in templates/recurrence/tokens/."""
    dtype: str | None = None
    """None for the data's."""
    axis: str = "tokens"
    """The run-time size that is its length."""
    differentiable: bool = False
    masks: bool = False
    """It becomes a bit mask, not a factor."""


TOKEN_INPUTS = (
    TokenInput("lengths", "int64", "batch", masks=True),
    TokenInput("reset", "bool", masks=True),
    TokenInput("attention", differentiable=True),
)
