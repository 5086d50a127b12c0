"""`profile`: where a kernel's time goes."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..emit.render import render
from ..errors import ConfigError
from ..files.writing import replace_file
from ..runtime.planning import PLANNER
from .flags import Batch, Seq, SourcesDir, VariantFlags, usual_batch, with_variant_flags
from .progress import progress
from .timing import check_folder_of, check_run_size, npu_present

if TYPE_CHECKING:
    from ..runtime.profiling import Profile

_PATH_LINES = 10
_TRACE_START = b'{"traceEvents"'


@with_variant_flags
def profile(
    flags: VariantFlags,
    seq: Seq = 64,
    batch: Batch = None,
    sources: SourcesDir = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    trace: Annotated[Path | None, typer.Option(help="Write a modelled timeline for Perfetto.")] = None,
) -> None:
    """Print a kernel's modelled time and what it waits on. With an NPU, also measure it and nn.GRU."""
    from ..runtime import profiling

    variant, edited = flags.or_sources(sources)
    batch = batch or usual_batch(variant)
    check_run_size(seq, batch)
    if trace:
        _check_trace_path(trace)
    with progress(f"Modelling {variant.name}"):
        result = profiling.profile(
            edited or render(PLANNER.make_plan(variant, batch)), seq, batch, trace=trace is not None
        )
    measured: dict[str, Any] = {}
    if npu_present():
        from ..device.measure import measure

        measured = measure(variant, seq, batch, edited)._asdict()
    if trace:
        _write_trace(result, trace)
    if as_json:
        print(json.dumps(result.summary() | measured, indent=2))
    else:
        _print(result, measured)


def _check_trace_path(path: Path) -> None:
    check_folder_of(path)
    if path.is_file():
        with path.open("rb") as file:
            if not _TRACE_START.startswith(file.read(len(_TRACE_START))):
                raise ConfigError(f"{path} is not an earlier trace, so --trace will not replace it")


def _write_trace(result: "Profile", path: Path) -> None:
    events, dropped = result.timing.trace_events, result.timing.dropped_events
    about = {"time": "modelled, not measured", "variant": result.manifest.name, "dropped_events": dropped}
    replace_file(path, json.dumps({"traceEvents": events, "otherData": about}))
    if dropped:
        kept = sum(event["ph"] == "X" for event in events)
        print(f"note: {path} holds only the first {kept:,} of {kept + dropped:,} events", file=sys.stderr)


def _print(result: "Profile", measured: dict[str, Any]) -> None:
    manifest, timing = result.manifest, result.timing
    print(f"{manifest.name} on {manifest.config.soc}, T={result.steps}, B={result.batch}")
    print(f"Schedule {manifest.tiling.schedule}, {result.launches} launch")
    print(f"\nModelled time           {timing.modelled_us:12.2f} us")
    print(f"Modelled time per step  {result.us_per_step:12.3f} us")
    if measured:
        stock = measured["stock_error"] or f"{measured['stock_measured_us']:12.2f} us"
        print(f"Measured on {measured['device']:12}{measured['measured_us']:12.2f} us")
        print(f"Measured, stock nn.GRU  {stock}")
    print("\nModelled share of the time that each pipe is busy, on its busiest core")
    for pipe, share in timing.pipe_busy.items():
        print(f"  {pipe:10}{share:7.1%}")
    print("\nWhat the modelled critical path waits on")
    for cause, us in timing.critical_path[:_PATH_LINES]:
        print(f"  {us:10.2f} us {us / timing.modelled_us:7.1%}  {cause}")
