"""One call as the operators see it. These fields are their arguments: schema.py and the kernels go by the names."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count, islice
from typing import Any, NamedTuple

from torch import Tensor

from ...spec.gates import GATE_OUTPUTS

Pass = Callable[..., list[Tensor]]
"""Takes a call's records, and gives its results."""


class Inputs(NamedTuple):
    x: Tensor
    weight_ih: list[Tensor]
    weight_hh: list[Tensor]
    bias_ih: list[Tensor]
    bias_hh: list[Tensor]
    h0: Tensor | None = None
    batch_sizes: Tensor | None = None
    dropout_mask: Tensor | None = None
    lengths: Tensor | None = None
    reset: Tensor | None = None
    attention: Tensor | None = None


PARAMETERS = tuple(name for name, kind in Inputs.__annotations__.items() if kind == list[Tensor])
"""The fields that hold a tensor for each layer and direction."""
SINGLES = tuple(name for name in Inputs._fields if name not in PARAMETERS)
TOKEN_INPUTS = ("lengths", "reset", "attention")


class Settings(NamedTuple):
    """Plain values only, so that they can pass through torch's dispatcher and compiler."""

    direction: str = "forward"
    batch_first: bool = False
    dropout: float = 0.0
    fp32_state: bool = False
    gates: bool = False
    tape: bool = False
    config: str = ""
    """JSON with those of GRUConfig's fields that the caller has fixed."""
    sources: str = ""
    """The emitted folders to run in place of generated kernels, as folders.py names them."""
    tape_format: int = 0
    """Only for Inductor's cache, which knows a graph by its arguments and would reuse a tape at an older size."""

    @property
    def directions(self) -> int:
        return 2 if self.direction == "bidirectional" else 1

    @property
    def first_saved(self) -> int:
        """The outputs are y, hn, the gates if asked for, and from here on what the backward kernel needs."""
        return 2 + len(GATE_OUTPUTS) * self.gates


class Gradients(NamedTuple):
    """What the backward pass takes beyond the forward pass's inputs."""

    saved: list[Tensor]
    """The tape and, with several layers, their inputs."""
    grad_y: Tensor
    grad_hn: Tensor | None
    wants_x: bool
    wants_h0: bool
    wants_attention: bool = False

    @classmethod
    def of(cls, saved: list[Tensor], grad_y: Any, grad_hn: Tensor | None, wanted: Collection[int]) -> "Gradients":
        """`wanted` holds places, as `gradient_places` gives them."""
        return cls(saved, grad_y, grad_hn, **{field: place in wanted for place, field in enumerate(WISHES.values())})

    def tensors(self) -> list[Tensor | None]:
        return [*self.saved, self.grad_y, self.grad_hn]

    @property
    def wanted(self) -> tuple[str, ...]:
        """The inputs whose gradients the operator returns, ahead of those of all the parameters."""
        return tuple([name for name, field in WISHES.items() if getattr(self, field)])


WISHES = {field.removeprefix("wants_"): field for field in Gradients._fields if field.startswith("wants_")}
"""For each single input that has a gradient, the field of Gradients that asks for it."""


class Names(NamedTuple):
    """What the public function calls the arguments, for its errors."""

    x: str = "x"
    weight_ih: str = "weight_ih"
    weight_hh: str = "weight_hh"
    bias_ih: str = "bias_ih"
    bias_hh: str = "bias_hh"
    h0: str = "h0"


Layout = tuple[int, ...]
"""How many tensors each field of Inputs holds."""


def _listed(value: Any) -> list[Tensor]:
    return value if isinstance(value, list) else [] if value is None else [value]


def present(inputs: Inputs) -> list[Tensor]:
    """The tensors one by one, as autograd takes them."""
    return [tensor for value in inputs for tensor in _listed(value)]


def layout_of(inputs: Inputs) -> Layout:
    return tuple(len(_listed(value)) for value in inputs)


def rebuilt(layout: Layout, tensors: Iterable[Any]) -> tuple[Inputs, list[Any]]:
    """The inputs that `tensors` starts with, and whatever follows them."""
    rest = iter(tensors)
    values: list[Any] = [
        list(islice(rest, held)) if name in PARAMETERS else next(rest) if held else None
        for name, held in zip(Inputs._fields, layout, strict=True)
    ]
    return Inputs(*values), list(rest)


def gradient_places(layout: Layout) -> list[int]:
    """Where each tensor's gradient is, or -1: first comes a place for each of WISHES, and then the parameters."""
    singles, parameters = {name: place for place, name in enumerate(WISHES)}, count(len(WISHES))
    return [
        next(parameters) if name in PARAMETERS else singles.get(name, -1)
        for name, held in zip(Inputs._fields, layout, strict=True)
        for _ in range(held)
    ]


def converted(inputs: Inputs, convert: Callable[[str, Tensor], Tensor]) -> Inputs:
    """With `convert(field, tensor)` in place of each tensor."""
    named: dict[str, Any] = {name: [convert(name, each) for each in getattr(inputs, name)] for name in PARAMETERS}
    for name in SINGLES:
        named[name] = None if getattr(inputs, name) is None else convert(name, getattr(inputs, name))
    return Inputs(**named)


def by_name(*records: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for record in records for name in type(record)._fields}


def options_in_use(*records: Any) -> list[str]:
    """The fields that do not have their defaults. A route refuses each of these that it does not know."""
    return [
        name
        for record in records
        for name, default in record._field_defaults.items()
        if (value := getattr(record, name)) is not None and (default is None or value != default)
    ]


def labelled_tensors(inputs: Inputs, names: Names) -> Iterator[tuple[str, Tensor]]:
    for field, value in inputs._asdict().items():
        name = getattr(names, field, field)
        if field in PARAMETERS:
            yield from ((f"{name}[{index}]", tensor) for index, tensor in enumerate(value))
        elif value is not None:
            yield name, value
