"""A recurrence as the attributes of ONNX's GRU node."""

from typing import Any

from ...errors import UnsupportedError
from ...spec.config import PlainRecurrence

_EXPRESSED = ("reset_after", "activation", "recurrent_activation", "hard_sigmoid_slope", "clip")
_WITHOUT_EFFECT = ("attention_scales",)  # a call with attention is refused


def recurrence_attributes(recurrence: PlainRecurrence, directions: int) -> dict[str, Any]:
    """Leaves out what has ONNX's default, as some converters take no `activations` at all."""
    given = recurrence.given()
    for field in given:
        if field not in (*_EXPRESSED, *_WITHOUT_EFFECT):
            raise _refusal(recurrence, field)
    attributes: dict[str, Any] = {"linear_before_reset": int(recurrence.reset_after)}
    if "activation" in given or "recurrent_activation" in given:
        functions = [_activation(recurrence, field) for field in ("recurrent_activation", "activation")] * directions
        attributes["activations"] = [name for name, _ in functions]
        # Only the functions that have an alpha and a beta take one from each list.
        if pairs := [pair for _, pair in functions if pair]:
            attributes["activation_alpha"], attributes["activation_beta"] = map(list, zip(*pairs, strict=True))
    if recurrence.clip is not None:
        attributes["clip"] = recurrence.clip
    return attributes


def _activation(recurrence: PlainRecurrence, field: str) -> tuple[str, tuple[float, float] | None]:
    """ONNX's name, and its alpha and beta."""
    known = {
        "sigmoid": ("Sigmoid", None),
        "hard_sigmoid": ("HardSigmoid", (recurrence.hard_sigmoid_slope, 0.5)),
        "tanh": ("Tanh", None),
        "relu": ("Relu", None),
        "linear": ("Affine", (1.0, 0.0)),
    }
    if getattr(recurrence, field) not in known:
        raise _refusal(recurrence, field)
    return known[getattr(recurrence, field)]


def _refusal(recurrence: PlainRecurrence, field: str) -> UnsupportedError:
    return UnsupportedError(f"ONNX's GRU cannot express {field}={getattr(recurrence, field)!r}")
