"""Estimates for ranking plans."""

from gru_codegen.plan.layout import CubeTiling, RowSplit, Team


def vector_step_ns(team: Team, cube: CubeTiling, split: RowSplit) -> float:
    return 300 + split.rows * team.units * 4


def cube_step_ns(team: Team, cube: CubeTiling, split: RowSplit) -> float:
    return (
        1600
        + 500 * (team.slices > 1)
        + 100 * cube.product_blocks
        + split.rows * team.units * team.halves / 4
        + 100 * team.halves
    )
