"""`inspect`: list the GRUs of a file of trained weights."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import ConfigError
from ..spec.config import PlainRecurrence

if TYPE_CHECKING:
    from ..weights import Entry, TrainedGru

_OF_CONFIG = ("input", "hidden", "layers", "direction", "bias", "batch_first", "dtype")


def inspect(
    file: Annotated[Path, typer.Argument(help="A PyTorch checkpoint, safetensors, an ONNX model or a Keras file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of objects.")] = False,
) -> None:
    """List each GRU in a file of trained weights, and what it is."""
    from ..weights import each_gru

    found = [_facts(entry, trained) for entry, trained in each_gru(file)]
    print(json.dumps(found, indent=2) if as_json else "\n".join("\n  ".join(_lines(facts)) for facts in found))


def _facts(entry: "Entry", trained: "TrainedGru | ConfigError") -> dict[str, Any]:
    """None stands for what is not known."""
    facts = {
        "name": entry.name,
        "nodes": [each.name for each in entry.nodes],
        **{field: entry.outline.get(field) for field in _OF_CONFIG},
        **dict.fromkeys(("module", "recurrence", "stored_state", "stored_lengths")),
        "notes": [],
    }
    if isinstance(trained, ConfigError):
        return facts | {"error": str(trained)}
    config, start, lengths = trained.config, trained.stored_state, trained.stored_lengths
    is_needed = trained.activations == "needed"
    return facts | {
        **{field: getattr(config, field) for field in _OF_CONFIG},
        "module": "GRUCell" if trained.is_cell else "GRU",
        "recurrence": {
            field: value if field in trained.recorded or not is_needed else None
            for field, value in vars(config.recurrence.plain()).items()
        },
        "stored_state": None if start is None else list(start.shape),
        "stored_lengths": None if lengths is None else lengths.tolist(),
        "notes": [*trained.notes, *([trained.about_activations] if trained.activations == "assumed" else [])],
        "error": trained.about_activations if is_needed else None,
    }


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    yield repr(facts["name"])
    words = [facts["module"], *(f"{size} {facts[size]}" for size in ("input", "hidden", "layers") if facts[size])]
    if facts["module"] != "GRUCell":
        words += [facts["direction"], {True: "batch first", False: "time first"}.get(facts["batch_first"])]
    yield ", ".join(filter(None, [*words, facts["dtype"], "no bias" if facts["bias"] is False else None]))
    if facts["recurrence"]:
        known = {field: value for field, value in facts["recurrence"].items() if value is not None}
        recurrence = PlainRecurrence(**known)
        if recurrence.given() or "activation" in known:
            yield f"recurrence: {recurrence if recurrence.given() else 'that of nn.GRU'}"
    if facts["nodes"][1:]:
        yield f"nodes: {', '.join(map(repr, facts['nodes']))}"
    if shape := facts["stored_state"]:
        yield f"stored state: for {'any batch size' if shape[1] == 1 else f'a batch of {shape[1]}'}"
    if facts["stored_lengths"]:
        yield f"stored lengths: {facts['stored_lengths']}"
    yield from (f"note: {note}" for note in facts["notes"])
    if facts["error"]:
        yield f"cannot be loaded: {facts['error']}"
