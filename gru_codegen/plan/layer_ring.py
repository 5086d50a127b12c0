"""The workspace through which the layers of a one-way GRU hand their outputs on, a few steps at a time."""

from collections.abc import Iterator

from ..chip.arch import ARCH, KIB
from .cost import TYPICAL_STEPS, round_ns
from .layout import Area, CubeTiling
from .schedules import SCHEDULES
from .team import Team

# A layer of a wavefront writes one chunk while the layer above has two left to read.
_WAVEFRONT_CHUNKS = 3
# Layers that run in turn start afresh for each segment of time. That should add no more than this share to the time,
# as long as all rings together stay below so many bytes.
_PRICE_OF_SEGMENTS, _MOST_BYTES = 0.02, 32 * KIB * KIB
_LEAST_SEGMENT_STEPS = 16


def ring_areas(team: Team, cube: CubeTiling, batch: int) -> Iterator[Area]:
    if not team.layer_ring:
        return
    assert cube.projection
    variant, config = team.variant, team.variant.config
    slots = variant.input_terms * (1 if team.wavefront else min(2, config.layers - 1))
    if team.wavefront:
        rows = _WAVEFRONT_CHUNKS * team.chunk_steps(cube.projection.m, team.rows) * team.job_rows
    else:
        most = _MOST_BYTES // (team.most_teams * slots * config.hidden * variant.element_bytes)
        rows = max(min(_segment_rows(team, cube, batch), most), _LEAST_SEGMENT_STEPS * team.job_rows)
        states = config.layers * ARCH.vector_cores
        yield Area("PausedStates", "block", "fp32", states, team.turns * team.plane, "h between two segments")
    yield Area("LayerRing", "team", config.dtype, slots, rows * config.hidden, "a term of a lower layer's output")


def _segment_rows(team: Team, cube: CubeTiling, batch: int) -> int:
    split = team.split(batch)
    running = team.running(split)
    pace = SCHEDULES[team.schedule].pace(running, cube, split)
    first, typical = (round_ns(running, cube, split, pace, steps) for steps in (1, TYPICAL_STEPS))
    step = (typical - first) / (TYPICAL_STEPS - 1)
    return round((first - step) / (_PRICE_OF_SEGMENTS * step)) * running.shares * split.rows
