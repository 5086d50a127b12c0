"""Describes the installed package's public interface as plain data. Each release's is in fixtures/."""

import inspect
from importlib import import_module

import torch
import typer

import gru_codegen
from gru_codegen.cli import app

# The manual names these beside the package's `__all__`.
_ALSO_DOCUMENTED = (
    "errors.SimulatorFault",
    "jit.clear",
    "jit.list_entries",
    "simulator.Options",
    "simulator.Session",
    "GRU.forward",
    "GRUCell.forward",
)


def find(name):
    owner, _, last = name.rpartition(".")
    if owner in gru_codegen.__all__:
        return getattr(getattr(gru_codegen, owner), last)
    return getattr(import_module(f"gru_codegen.{owner}".rstrip(".")), last)


def parameters(function):
    """Each as [name, kind, whether it is required]."""
    found = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, each.default is each.empty] for each in found]


def commands(group=None, prefix=""):
    """Each command's flags."""
    found = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{name} ")
        else:
            found[prefix + name] = [flag for each in command.params for flag in (*each.opts, *each.secondary_opts)]
    return found


def describe():
    named = {name: find(name) for name in (*gru_codegen.__all__, *_ALSO_DOCUMENTED)}
    errors = {name: each for name, each in named.items() if inspect.isclass(each) and issubclass(each, Exception)}
    operators = torch.ops.gru_codegen
    return {
        "all": gru_codegen.__all__,
        "signatures": {name: parameters(each) for name, each in named.items() if name not in errors},
        "exceptions": {name: [base.__name__ for base in each.__mro__] for name, each in errors.items()},
        "commands": commands(),
        "schemas": {name: str(getattr(operators, name).default._schema) for name in ("gru", "gru_backward")},
    }
