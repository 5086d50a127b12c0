"""How a call chooses its teams from T and B. The emitted tiling source does the same, with these tables."""

from functools import cached_property
from itertools import accumulate
from math import log
from typing import NamedTuple

from .bundles import bundles_of
from .copy_cost import COST, cycle_ns
from .cost import TYPICAL_STEPS, round_ns, team_launch_ns
from .joint import Joint, joint_of, most_joint_tokens
from .layout import FRACTAL, CubeTiling, divide_up, round_up
from .matmul import has_uneven_jobs
from .schedules import SCHEDULES
from .team import RowSplit, Team

# The sizes at which a joint bundle's work is estimated, and those that may be its limit.
_MANY_TOKENS = 1024
_JOINT_LIMITS = tuple(size << shift for shift in range(3, 14) for size in (2, 3))


class Estimates(NamedTuple):
    """In whole ns. The tables go by the rows of a vector core in one half, from 1."""

    crowding_ns: int
    first_step_ns: list[int]
    step_ns: list[int]


class Sharing:
    def __init__(self, team: Team, cube: CubeTiling, batch: int) -> None:
        """`batch` is the size that the plan is made for."""
        self._team, self._cube, self._batch = team, cube, batch
        self.launch_ns = round(team_launch_ns(team))
        self.write_turn_ns = round(COST["line_write_turn_cycles"] * cycle_ns(team))

    @cached_property
    def estimates(self) -> Estimates:
        return self._tables(joint=False)

    @cached_property
    def joint_estimates(self) -> Estimates:
        """Of the recurrence alone."""
        return self._tables(joint=True)

    @cached_property
    def joint_work(self) -> tuple[int, int]:
        """What the teams can share of the joint bundles: a fixed time, and one for each token."""
        most = self._team.most_teams

        def shared(tokens: int) -> float:
            return (self._joint.work_ns(tokens, 1) - self._joint.work_ns(tokens, most)) * most / max(most - 1, 1)

        per_token = max(shared(_MANY_TOKENS) - shared(FRACTAL), 0) / (_MANY_TOKENS - FRACTAL)
        return round(max(shared(FRACTAL) - FRACTAL * per_token, 0)), round(per_token)

    @cached_property
    def most_joint_tokens(self) -> int:
        """Up to here a joint bundle is the faster way, and needs no more memory than all teams' own would."""
        if not self._team.variant.features.backward or self._team.wavefront:
            return 0

        def gain(tokens: int) -> float:
            batch = min(tokens, self._batch)
            rings, joint = (self._call_ns(divide_up(tokens, batch), batch, joint=each) for each in (False, True))
            return log(rings / joint)

        most = most_joint_tokens(bundles_of(self._team, self._cube))
        limits = [tokens for tokens in _JOINT_LIMITS if tokens <= most]
        gains = list(accumulate(map(gain, limits), initial=0.0))
        return [0, *limits][gains.index(max(gains))]

    def is_joint(self, steps: int, batch: int) -> bool:
        return steps * batch <= self.most_joint_tokens

    def fastest(self, steps: int, batch: int) -> RowSplit:
        split, team = self._fastest(steps, batch, joint=self.is_joint(steps, batch)), self._team
        if split.rounds == 1 or not has_uneven_jobs(team, self._cube):
            return split
        # The longer jobs have whole fractals of rows, if the groups can hold them.
        rows = round_up(divide_up(batch, split.rounds * split.teams // team.variant.config.directions), FRACTAL)
        return split._replace(groups=min(divide_up(rows, team.shares // team.groups * split.rows), team.groups))

    def fastest_ns(self, steps: int, batch: int) -> float:
        if self.is_joint(steps, batch):
            return self._call_ns(steps, batch, joint=True)
        return self._estimate_ns(self._fastest(steps, batch, joint=False), steps, batch, joint=False)

    def launched_teams(self, steps: int, batch: int) -> int:
        """For each layer."""
        split = self.fastest(steps, batch)
        return self._joint_teams(split, steps * batch) if self.is_joint(steps, batch) else split.teams

    @property
    def _joint(self) -> Joint:
        return joint_of(bundles_of(self._team, self._cube))

    def _round_ns(self, split: RowSplit, steps: int, *, joint: bool) -> float:
        running = self._team.running(split)
        pace = SCHEDULES[running.schedule].pace(running, self._cube, split)
        return round_ns(running, self._cube, split, pace, steps, joint=joint)

    def _call_ns(self, steps: int, batch: int, *, joint: bool) -> float:
        """Closer than the tables."""
        split = self._fastest(steps, batch, joint=joint)
        teams = self._joint_teams(split, steps * batch) if joint else split.teams
        rounds = split.rounds * self._round_ns(split, steps, joint=joint)
        return self.launch_ns * teams + rounds + (self._joint.ns(steps * batch, teams) if joint else 0)

    def _tables(self, *, joint: bool) -> Estimates:
        def estimate(teams: int, rows: int, steps: int) -> float:
            return self._round_ns(RowSplit(teams, 1, *team.grouped(rows)), steps, joint=joint)

        def step(rows: int) -> float:
            teams = most if team.rows_per_line == 1 else 1  # their turns at a line of y are counted apart
            return (estimate(teams, rows, TYPICAL_STEPS) - estimate(teams, rows, 1)) / (TYPICAL_STEPS - 1)

        team = self._team
        most, sizes = team.most_teams, range(1, team.groups * team.rows + 1)
        crowding = round((estimate(most, 1, 1) - estimate(1, 1, 1)) / max(most - 1, 1))
        return Estimates(
            crowding, [round(estimate(1, rows, 1)) for rows in sizes], [round(step(rows)) for rows in sizes]
        )

    def _fastest(self, steps: int, batch: int, *, joint: bool) -> RowSplit:
        most = self._team.split(batch, self._team.most_teams)
        fewer = (self._team.split(batch, teams) for teams in range(most.teams - 1, 0, -1))
        return min([most, *fewer], key=lambda split: self._estimate_ns(split, steps, batch, joint=joint))

    def _estimate_ns(self, split: RowSplit, steps: int, batch: int, *, joint: bool) -> float:
        tables = self.joint_estimates if joint else self.estimates
        entry, writers = split.groups * split.rows - 1, divide_up(min(batch, self._team.rows_per_line), split.rows)
        start = tables.first_step_ns[entry] + tables.crowding_ns * (split.teams - 1)
        step = max(tables.step_ns[entry], self.write_turn_ns * writers)
        rounds = split.rounds * (start + step * (steps - 1))
        if not joint:
            return self.launch_ns * split.teams + rounds
        teams = self._joint_teams(split, steps * batch)
        return self.launch_ns * teams + rounds + self._joint_ns(steps * batch, teams)

    def _joint_ns(self, tokens: int, teams: int) -> float:
        return (self.joint_work[0] + self.joint_work[1] * tokens) / teams

    def _joint_teams(self, split: RowSplit, tokens: int) -> int:
        """A joint bundle may also be worth teams that have no rows."""
        teams, most = split.teams, self._team.most_teams if split.rounds == 1 else 0
        while teams < most and self._joint_ns(tokens, teams * (teams + 1)) > self.launch_ns:
            teams += 1
        return teams
