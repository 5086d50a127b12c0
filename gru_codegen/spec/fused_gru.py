"""The signature of the CANN operator FusedGru, on which its project and the torchair converter must agree."""

from .config import PlainRecurrence

OPERATOR = "FusedGru"
LISTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
INPUTS = ("x", *LISTS, "h0", "lengths")
OUTPUTS = ("y", "hn")
ATTRIBUTES: dict[str, str | bool] = {"direction": "forward", "batch_first": False, "fp32_state": False}
"""With their defaults."""
FEATURES = ("fp32_state", "lengths")
"""The kernel features that it can serve."""


def direction_attribute(direction: str, recurrence: PlainRecurrence) -> str:
    """It also names the function: one more attribute would change the aclnn signature that programs are built on."""
    return f"{direction}:{recurrence.name}".removesuffix(":")
