"""Keeps torch.compile's tracer, Dynamo, out of the code below the operators."""

from collections.abc import Callable
from typing import Any, TypeVar

from ...device import private

Function = TypeVar("Function", bound=Callable[..., Any])


def untraced(function: Function) -> Function:
    """After a graph break, Dynamo traces every Python frame that runs. This exempts a function and all that it calls.

    Dynamo may still take the function into its caller's graph, whole or not at all. Traced on its own, it would
    break the graph at each use of the native operator, and warn. `torch.compiler.disable` would also forbid the
    former, and it imports Dynamo, which takes seconds and needs a writable folder.
    """
    if private.has_frame_strategies:
        skip = private.FrameAction.SKIP
        private.set_frame_strategy(function.__code__, private.FrameStrategy(skip, skip))
    return function
