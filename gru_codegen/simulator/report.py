"""What a session that ended without a fault has to say."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, order=True)
class SyncSite:
    """The calls on one line that have the same core kind, pipes and id, such as `AIV SetFlag<V_MTE3>(0)`."""

    file: str
    line: int
    what: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.what}"


@dataclass(frozen=True)
class Timing:
    """Modelled, not measured."""

    modelled_us: float
    pipe_busy: dict[str, float]
    """For each pipe, such as `AIC.MTE2`, the share of the time that it works on its busiest core."""
    critical_path: list[tuple[str, float]]
    """What the end of the last launch waited on, in microseconds, largest first. Sums to `modelled_us`."""
    trace_events: list[dict[str, Any]]
    """In Chrome's trace event format. Empty unless `Options.trace` is set."""
    dropped_events: int = 0
    """How many later events the trace had no room for."""


@dataclass(frozen=True)
class Report:
    launches: int
    sync_groups: list[frozenset[SyncSite]]
    """Each barrier that ran, alone, and the sets that ran together with the waits that consumed them."""
    timing: Timing | None
    empty_calls: list[str]
    """Vector instructions that had no repeats or no lanes. They do nothing, but CANN's debug build warns at each."""


def parse_report(text: str) -> Report:
    """Read what `ascend_sim_report` wrote."""
    raw = json.loads(text)
    groups: dict[int, set[SyncSite]] = defaultdict(set)
    for file, line, what, group, _ in raw["sites"]:
        if group >= 0:
            groups[group].add(SyncSite(file, line, what))
    timing = _parse_timing(raw["timing"], raw["sites"]) if raw["timing"] else None
    empty = [f"{file}:{line}: {what}" for file, line, what, _, ran_empty in raw["sites"] if ran_empty]
    return Report(raw["launches"], sorted(map(frozenset, groups.values()), key=min), timing, empty)


def _parse_timing(raw: dict[str, Any], sites: list[Any]) -> Timing:
    causes = [(name, "") for name in raw["causes"]]
    causes += [(what, f"{file}:{line}") for file, line, what, *_ in sites]
    path = [
        (f"{what} ({source})" if source else what, ns / 1000)
        for (what, source), ns in zip(causes, raw["path"], strict=False)
        if ns > 0
    ]
    busy: dict[str, float] = {}
    for kind, seats in ("AIC", raw["busy"][: raw["cube_seats"]]), ("AIV", raw["busy"][raw["cube_seats"] :]):
        for pipe, times in zip(raw["pipes"], zip(*seats, strict=True), strict=True):
            if max(times) > 0:
                busy[f"{kind}.{pipe}"] = max(times) / raw["ns"]
    path.sort(key=lambda entry: (-entry[1], entry[0]))
    return Timing(raw["ns"] / 1000, busy, path, _trace_events(raw, causes), raw["dropped_slices"])


def _seat_name(seat: int, raw: dict[str, Any]) -> str:
    if seat == raw["seats"]:
        return "launches"
    return f"AIC {seat}" if seat < raw["cube_seats"] else f"AIV {seat - raw['cube_seats']}"


def _trace_events(raw: dict[str, Any], causes: list[tuple[str, str]]) -> list[dict[str, Any]]:
    """A process for each core and a thread for each pipe, from 1 because viewers treat 0 specially."""
    tracks = sorted({(seat, pipe) for *_, seat, pipe in raw["slices"]})
    events: list[dict[str, Any]] = [
        {"ph": "M", "name": "process_name", "pid": seat + 1, "args": {"name": _seat_name(seat, raw)}}
        for seat in sorted({seat for seat, _ in tracks})
    ]
    events += [
        {
            "ph": "M",
            "name": "thread_name",
            "pid": seat + 1,
            "tid": pipe + 1,
            "args": {"name": raw["pipes"][pipe]},
        }
        for seat, pipe in tracks
    ]
    labels = [(what.split(" ", 1)[-1], {"source": source}) for what, source in causes]
    events += [
        {
            "ph": "X",
            "name": labels[cause][0],
            "cat": "modelled",
            "ts": start / 1000,
            "dur": (end - start) / 1000,
            "pid": seat + 1,
            "tid": pipe + 1,
            "args": labels[cause][1],
        }
        for start, end, cause, seat, pipe in raw["slices"]
    ]
    return events
