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


@dataclass(frozen=True)
class Report:
    launches: int
    sync_groups: list[frozenset[SyncSite]]
    """Each barrier that ran, alone, and the sets that ran together with the waits that consumed them."""
    timing: Timing | None


def parse_report(text: str) -> Report:
    """Read what `ascend_sim_report` wrote."""
    raw = json.loads(text)
    groups: dict[int, set[SyncSite]] = defaultdict(set)
    for file, line, what, group in raw["sites"]:
        if group >= 0:
            groups[group].add(SyncSite(file, line, what))
    return Report(raw["launches"], sorted(map(frozenset, groups.values()), key=min), None)
