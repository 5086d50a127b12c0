"""The recurrence that a GRU node's attributes describe."""

from collections.abc import Iterator
from math import inf
from typing import Any

from ...errors import ConfigError
from .graph import Node
from .layout import directions_of

_KNOWN = {
    *("activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size", "layout"),
    *("linear_before_reset", "output_sequence"),
}
# The defaults of alpha and beta, for the activations that take them. Runtimes do not agree on those that are None.
_PARAMETERS: dict[str, tuple[float | None, ...]] = {
    "affine": (None, None),
    "elu": (1.0,),
    "hardsigmoid": (0.2, 0.5),
    "leakyrelu": (0.01,),
    "scaledtanh": (None, None),
    "thresholdedrelu": (None,),
}
_CANDIDATES: dict[tuple[Any, ...], str] = {
    ("tanh",): "tanh",
    ("scaledtanh", 1, 1): "tanh",
    ("relu",): "relu",
    ("leakyrelu", 0): "relu",
    ("thresholdedrelu", 0): "relu",
    ("affine", 1, 0): "linear",
    ("leakyrelu", 1): "linear",
}


def recurrence_of(node: Node) -> dict[str, Any]:
    """As the fields of a Recurrence."""
    for name in sorted(node.attributes.keys() - _KNOWN):
        raise ConfigError(f"the attribute {name} is not known, and may change the result")
    if (layout := node.attribute("layout", 0)) not in (0, 1):
        raise ConfigError(f"layout={layout} is not valid: it must be 0 or 1")
    names = [name.decode() for name in node.attribute("activations") or [b"Sigmoid", b"Tanh"] * directions_of(node)]
    if len(names) != 2 * directions_of(node):
        raise ConfigError(f"activations={names} must name two for each direction")
    activations = list(_with_parameters(node, names))
    if activations[2:] not in ([], activations[:2]):
        raise ConfigError(
            f"activations={names} or their alpha and beta differ between the directions, and a kernel has one pair"
        )
    gate, candidate = activations[:2]
    fields: dict[str, Any] = {"reset_after": bool(node.attribute("linear_before_reset", 0))}
    if gate[0] == "hardsigmoid" and gate[1] > 0 and gate[2] == 0.5:
        fields |= {"recurrent_activation": "hard_sigmoid", "hard_sigmoid_slope": gate[1]}
    elif gate != ("sigmoid",):
        raise ConfigError(
            f"the activation {_shown(names[0], gate)} is not supported for the gates: "
            "they take Sigmoid, or HardSigmoid with beta=0.5"
        )
    if candidate not in _CANDIDATES:
        raise ConfigError(
            f"the activation {_shown(names[1], candidate)} is not supported for the new state: "
            "it takes Tanh, Relu, or Affine with alpha=1 and beta=0"
        )
    clip = node.attribute("clip", inf)
    return fields | {"activation": _CANDIDATES[candidate], "clip": None if clip == inf else clip}


def _with_parameters(node: Node, names: list[str]) -> Iterator[tuple[Any, ...]]:
    """Each activation that has an alpha or a beta takes the next of that list."""
    lists = [iter(node.attribute(f"activation_{each}", ())) for each in ("alpha", "beta")]
    for name in map(str.lower, names):
        yield name, *(next(values, default) for values, default in zip(lists, _PARAMETERS.get(name, ()), strict=False))


def _shown(name: str, activation: tuple[Any, ...]) -> str:
    values = zip(("alpha", "beta"), activation[1:], strict=False)
    parameters = " and ".join(f"no {key}" if value is None else f"{key}={value:.7g}" for key, value in values)
    return f"{name} with {parameters}" if parameters else name
