"""How a call chooses its teams from T and B. The emitted tiling source does the same, with these tables."""

from .copy_cost import COST, cycle_ns
from .cost import TYPICAL_STEPS, round_ns, team_launch_ns
from .layout import CubeTiling, divide_up
from .schedules import SCHEDULES
from .team import RowSplit, Team


class Sharing:
    """Estimates in whole ns. The tables go by the rows of a vector core in one half, from 1."""

    def __init__(self, team: Team, cube: CubeTiling) -> None:
        def estimate(teams: int, rows: int, steps: int) -> float:
            split = RowSplit(teams, 1, *team.grouped(rows))
            running = team.running(split)
            return round_ns(running, cube, split, SCHEDULES[team.schedule].pace(running, cube, split), steps)

        def step(rows: int) -> float:
            teams = most if team.rows_per_line == 1 else 1  # their turns at a line of y are counted apart
            return (estimate(teams, rows, TYPICAL_STEPS) - estimate(teams, rows, 1)) / (TYPICAL_STEPS - 1)

        self._team, most, sizes = team, team.most_teams, range(1, team.groups * team.rows + 1)
        self.launch_ns = round(team_launch_ns(team))
        self.write_turn_ns = round(COST["line_write_turn_cycles"] * cycle_ns(team))
        self.crowding_ns = round((estimate(most, 1, 1) - estimate(1, 1, 1)) / max(most - 1, 1))
        self.first_step_ns = [round(estimate(1, rows, 1)) for rows in sizes]
        self.step_ns = [round(step(rows)) for rows in sizes]

    def fastest(self, steps: int, batch: int) -> RowSplit:
        most = self._team.split(batch, self._team.most_teams)
        fewer = (self._team.split(batch, teams) for teams in range(most.teams - 1, 0, -1))
        return min([most, *fewer], key=lambda split: self.estimate_ns(split, steps, batch))

    def estimate_ns(self, split: RowSplit, steps: int, batch: int) -> int:
        entry, writers = split.groups * split.rows - 1, divide_up(min(batch, self._team.rows_per_line), split.rows)
        start = self.first_step_ns[entry] + self.crowding_ns * (split.teams - 1)
        step = max(self.step_ns[entry], self.write_turn_ns * writers)
        return self.launch_ns * split.teams + split.rounds * (start + step * (steps - 1))

    def fastest_ns(self, steps: int, batch: int) -> int:
        return self.estimate_ns(self.fastest(steps, batch), steps, batch)
