"""Lists the ways to run a variant at a batch size, with an estimate for each."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from ..errors import TilingError
from ..spec.config import MAX_ROWS
from ..spec.variant import Features, Variant
from .cost import TYPICAL_STEPS, call_ns, least_step_ns
from .cube import cube_buffers
from .cube_tiles import cube_tilings, most_job_rows
from .layout import FRACTAL, Buffer, CubeTiling, round_up
from .memory import place
from .schedules import SCHEDULES, Schedule
from .team import RowSplit, Team
from .vector_buffers import vector_buffers

# So many of the teams whose rough estimate is within this factor of the best have their tiles searched.
_MOST_REFINED, _ROUGHNESS = 8, 1.3
_WAVE_STEPS = (1, 2, 3, 4, 6, 8, 12, 16)


@dataclass(frozen=True)
class Candidate:
    """A tiling that fits, with its estimated time per step."""

    team: Team
    cube: CubeTiling
    step_ns: float


def rank_candidates(variant: Variant, batch: int) -> list[Candidate]:
    """The best tiling of each way to form teams that could win, fastest first."""
    rough = rough_candidates(variant, batch)
    close = [each for each in rough[:_MOST_REFINED] if each.step_ns < _ROUGHNESS * rough[0].step_ns]
    refined = [best_tiling(replace(each.team, wave_steps=0), batch) for each in close]
    return sorted([*refined, *rough[len(close) :]], key=lambda candidate: candidate.step_ns)


@lru_cache(maxsize=256)
def rough_candidates(variant: Variant, batch: int) -> tuple[Candidate, ...]:
    """The same with a first guess at each team's tiles, which is far quicker."""
    found: list[Candidate] = []
    refusals = []
    for name, schedule in SCHEDULES.items():
        if variant.tiling.schedule in (None, name):
            try:
                found += _candidates(schedule, variant, batch)
            except TilingError as refusal:
                refusals.append(f"schedule {name!r}: {refusal}")
    if not found:
        raise TilingError("; ".join(refusals))
    return tuple(sorted(found, key=lambda candidate: candidate.step_ns))


def step_ns(team: Team, cube: CubeTiling, split: RowSplit) -> float:
    """The estimated time of one step through all layers and rounds, with a share of the start-up."""
    team = team.running(split)
    pace = SCHEDULES[team.schedule].pace(team, cube, split)
    return call_ns(team, cube, split, pace, TYPICAL_STEPS) / TYPICAL_STEPS


def best_tiling(team: Team, batch: int, *, rough: bool = False) -> Candidate:
    """A rough search tries only the choices that matter most."""
    schedule, rows = SCHEDULES[team.schedule], team.split(batch)
    copies = schedule.operand_copies(team.running(rows), rows)
    estimates = cube_tilings(team, copies, lambda cube: step_ns(team, cube, rows), rough=rough)
    refusals = {}
    for cube in sorted(estimates, key=estimates.__getitem__):
        buffers = list(cube_buffers(team, cube))
        try:
            place(buffers)
        except TilingError as refusal:
            refusals[sum(buffer.size for buffer in buffers)] = refusal
        else:
            fewer = cube._replace(operand_copies=max(copies - 1, 1))  # the first guess leans to too many
            both = Candidate(team, cube, estimates[cube]), Candidate(team, fewer, step_ns(team, fewer, rows))
            return _with_best_lag(min(both, key=lambda candidate: candidate.step_ns), rows)
    raise refusals[min(refusals)]


def _with_best_lag(best: Candidate, split: RowSplit) -> Candidate:
    """A wavefront's chunks may have fewer steps than fit."""
    team, cube = best.team, best.cube
    if not team.wavefront or not cube.projection or team.variant.features.backward:
        return best
    teams = [replace(team, wave_steps=steps) for steps in _WAVE_STEPS if steps * team.job_rows <= cube.projection.m]
    tried = (Candidate(each, cube, step_ns(each, cube, split)) for each in teams)
    return min([best, *tried], key=lambda candidate: candidate.step_ns)


def in_ub(team: Team) -> list[Buffer]:
    buffers = [*vector_buffers(team), *SCHEDULES[team.schedule].buffers(team)]
    return sorted(buffers, key=lambda buffer: not buffer.comes_first)


@lru_cache(maxsize=256)
def with_most_rows(team: Team) -> Team:
    choices = range(2, min(team.variant.tiling.rows or MAX_ROWS, most_job_rows(team) // team.shares) + 1)
    return replace(team, rows=1 + bisect_left(choices, True, key=lambda rows: not fits_ub(replace(team, rows=rows))))


def _candidates(schedule: Schedule, variant: Variant, batch: int) -> list[Candidate]:
    """Raises the first refusal if there is none."""
    teams: list[Team] = []
    found: list[Candidate] = []
    refusals = []
    for wavefront in _layer_orders(schedule, variant):
        try:
            shapes = list(_team_shapes(schedule, variant, batch, wavefront=wavefront))
        except TilingError as refusal:
            if variant.tiling.wavefront or not wavefront:  # one that nobody asked for would hide the real cause
                refusals.append(refusal)
            continue
        for shape in shapes:
            try:
                teams.extend(_with_groups(schedule, shape, batch))
            except TilingError as refusal:
                refusals.append(refusal)
    floors = {team: least_step_ns(team.running(split := team.split(batch)), split) for team in teams}
    for team in sorted(floors, key=floors.__getitem__):
        if found and floors[team] > min(each.step_ns for each in found):
            break
        try:
            found.append(best_tiling(team, batch, rough=True))
        except TilingError as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[0]
    return found


def _layer_orders(schedule: Schedule, variant: Variant) -> list[bool]:
    """Whether to try the layers in turn, as a wavefront, or both."""
    if variant.features.backward and schedule.forward_wavefront_only:
        if variant.tiling.wavefront and not variant.tiling.schedule:
            raise TilingError("its backward kernel has no wavefront")
        return [False]
    if variant.tiling.wavefront is None:
        return [False, True] if schedule.has_wavefront and variant.can_form_wavefront else [False]
    return [variant.tiling.wavefront]


def _cores_per_layer(schedule: Schedule, variant: Variant, *, wavefront: bool) -> int:
    cores, layers = variant.config.cores, variant.config.layers
    if not wavefront:
        return cores
    if not schedule.has_wavefront:
        raise TilingError("it has no wavefront")
    if not variant.can_form_wavefront:
        raise TilingError("a wavefront needs two or more one-way layers")
    if cores < layers:
        raise TilingError(f"a wavefront needs a core for each of {layers} layers, and there are {cores}")
    return cores // layers


def _team_shapes(schedule: Schedule, variant: Variant, batch: int, *, wavefront: bool) -> Iterator[Team]:
    tiling, units = variant.tiling, schedule.units(variant, _cores_per_layer(schedule, variant, wavefront=wavefront))
    if tiling.units and tiling.units < units[0]:
        raise TilingError(f"one core has all {variant.config.hidden} hidden units, but units is {tiling.units}")
    if tiling.halves and tiling.halves not in schedule.halves:
        raise TilingError(f"halves must be {schedule.halves[0]}, got {tiling.halves}")
    if tiling.groups and tiling.groups > 1 and len(schedule.groups) == 1:
        raise TilingError(f"groups must be 1, got {tiling.groups}")
    for width in units:
        for halves in [tiling.halves] if tiling.halves else schedule.halves:
            team = Team(variant, schedule.needs, width, halves, rows=1, wavefront=wavefront)
            yield replace(team, first_product=schedule.first_product(team, batch))


def _with_groups(schedule: Schedule, shape: Team, batch: int) -> Iterator[Team]:
    """One group, and more where they save a round or rows of padding."""
    tiling, least = shape.variant.tiling, None
    for groups in [tiling.groups or 1] if tiling.groups or tiling.rows else schedule.groups:
        team = _with_rows(replace(shape, groups=groups), batch)
        rounds = team.split(batch).rounds
        work = rounds, rounds * round_up(team.product.m, FRACTAL)
        if least is None or work < least:
            least = work
            yield team
        if rounds == 1 and groups == 1:
            return


def _with_rows(shape: Team, batch: int) -> Team:
    """As many rows per vector core as the batch needs and UB holds."""
    variant, tiling = shape.variant, shape.variant.tiling
    # A tiling is tuned for inference. Other variants need more of UB, so for them its rows are only a limit.
    if tiling.rows and variant.features in (Features(), Features(packed=True)):
        team = replace(shape, rows=tiling.rows)
    else:
        split = with_most_rows(shape).split(batch)
        team = replace(shape, rows=split.rows, groups=tiling.groups or split.groups)
    place(in_ub(team))
    return team


def fits_ub(team: Team) -> bool:
    try:
        place(in_ub(team))
    except TilingError:
        return False
    return True
