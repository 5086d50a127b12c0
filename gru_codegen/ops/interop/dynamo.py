"""Keeps torch.compile's tracer, Dynamo, out of the code below the operators."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy

Function = TypeVar("Function", bound=Callable[..., Any])


def untraced(function: Function) -> Function:
    """After a graph break, Dynamo traces every Python frame that runs. This exempts a function and all that it calls.

    Dynamo may still take the function into its caller's graph, whole or not at all. Traced on its own, a function
    loses each local at a graph break unless it is read again, and so frees memory whose address a kernel still
    holds. `torch.compiler.disable` would also forbid the former, and it imports Dynamo, which takes seconds and
    needs a writable folder.
    """
    set_code_exec_strategy(function.__code__, _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.SKIP))
    return function
