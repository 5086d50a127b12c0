"""torch.fx cannot trace into a call, whose checks branch on shapes. It gets one node for the whole call."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from torch.fx import Proxy

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def tracer_of(args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
    """The torch.fx tracer that made one of the arguments, if any did."""
    for each in (*args, *kwargs.values()):
        if isinstance(each, Proxy):
            return each.tracer
    return None


def one_fx_node(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        if tracer := tracer_of(args, kwargs):
            keywords = {name: _recordable(tracer, value) for name, value in kwargs.items()}
            return tracer.create_proxy("call_function", call, args, keywords)
        return function(*args, **kwargs)

    return call


def _recordable(tracer: Any, value: Any) -> Any:
    """A graph holds only plain values, so a config or a recurrence becomes a node that makes it again."""
    if not hasattr(type(value), "model_dump"):  # pydantic is not imported: the cann-bench export lacks it
        return value
    return tracer.create_proxy("call_function", type(value), (), value.model_dump(exclude_defaults=True))
