"""Inert classes that torch's weights-only loader uses in place of those that a pickle names.

Nothing that a file names is imported or called. The loader fills only true dicts and lists, so the pickle is first
read as text, to learn what it does with the objects of each class.
"""

import pickletools
from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING
from collections import OrderedDict
from dataclasses import dataclass
from typing import IO, Any

from torch import Tensor

from ...errors import ConfigError
from ..limits import Budget

_MOST_CLASSES = 1000


class StandIn:
    """Only keeps what it is given. Its class has the name of the real one."""

    arguments: object = None
    state: object = None

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments

    def __setstate__(self, state: object) -> None:
        self.state = state


@dataclass(eq=False)
class _Class:
    """Or a function: a pickle treats both alike."""

    use: str = "object"


@dataclass(eq=False)
class _Object:
    of: _Class


class Scan:
    def __init__(self, budget: Budget) -> None:
        self.classes: dict[str, _Class] = {}
        self._budget = budget

    def read(self, file: IO[bytes]) -> None:
        """Follows one pickle's stack, with a placeholder for each value."""
        stacks: list[list[Any]] = [[]]
        memo: dict[Any, Any] = {}
        protocol = 0
        for code, argument, _ in pickletools.genops(file):
            name, stack = code.name, stacks[-1]
            if name == "PROTO":
                protocol = argument or 0
            elif code.proto > 2:
                raise ConfigError(
                    f"it was saved with pickle_protocol={protocol}, which torch's weights-only loader does not read. "
                    "Save it again with torch.save's default"
                )
            elif name == "MARK":
                stacks.append([])
            elif name.endswith("PUT"):
                memo[argument] = stack[-1]
            elif name.endswith("GET"):
                stack.append(memo[argument])
            else:
                before = code.stack_before
                marked = stacks.pop() if pickletools.markobject in before else []
                count = before.index(pickletools.markobject) if pickletools.markobject in before else len(before)
                operands = [stacks[-1].pop() for _ in range(count)][::-1] + marked
                result = self._result(name, argument, operands)
                stacks[-1] += [result] * len(code.stack_after)

    def _result(self, code: str, argument: Any, operands: list[Any]) -> Any:
        if code == "GLOBAL":
            return self._named(*argument.split(" ", 1))
        if code.startswith("TUPLE"):
            return operands
        if code in ("REDUCE", "NEWOBJ"):
            return self._called(*operands)
        if code.startswith(("SETITEM", "APPEND")) and isinstance(operands[0], _Object):
            operands[0].of.use = "dict" if code.startswith("SETITEM") else "list"
        if code.startswith(("SETITEM", "APPEND", "BUILD")):
            return operands[0]
        return argument if isinstance(argument, int) else None

    def _named(self, module: str, name: str) -> _Class:
        """Protocol 2 has Python 2's names, and the loader translates most of them."""
        modern = ".".join(NAME_MAPPING.get((module, name)) or (IMPORT_MAPPING.get(module, module), name))
        found = self.classes[f"{module}.{name}"] = self.classes.setdefault(modern, _Class())
        if len(self.classes) > _MOST_CLASSES:
            raise ConfigError(f"it names more than {_MOST_CLASSES} Python classes, which is the limit")
        return found

    def _called(self, function: Any, arguments: Any) -> _Object | None:
        if isinstance(function, _Object):
            function.of.use = "function"
        if not isinstance(function, _Class):
            return None
        arguments = arguments if isinstance(arguments, list) else []
        if function is self.classes.get("torch._tensor._rebuild_from_type_v2") and isinstance(arguments[1], _Class):
            arguments[1].use = "tensor"
        if function is self.classes.get("builtins.bytearray") and arguments and isinstance(arguments[0], int):
            self._budget.spend(max(arguments[0], 0), "a bytearray")
        return _Object(function)

    def stand_ins(self) -> list[tuple[Any, str]]:
        """For torch.serialization.safe_globals. The loader prefers its own few names, such as those of tensors."""
        result = type("the result of a call", (StandIn,), {})
        makers = {"dict": OrderedDict, "list": list, "function": lambda: result}
        found: list[tuple[Any, str]] = [(result, result.__name__)]
        for name, named in self.classes.items():
            make = makers.get(named.use)
            members = {"__new__": lambda *_, make=make: make()} if make else {}
            found.append((type(name, (Tensor if named.use == "tensor" else StandIn,), members), name))
        return found
