"""A job's first recurrent product on the cube core, in a kernel whose vector cores compute all later ones."""

from .layout import FRACTAL, CubeTiling, Tile, divide_up, round_up
from .matmul import Matmul
from .team import Team


def first_products_of(team: Team, cube: CubeTiling) -> list[Matmul]:
    """One or none. It borrows the projection's slots of L0, and both its operands pass through L1's stages."""
    if not (team.first_product and cube.projection):
        return []
    n, k = cube.projection.n, min(cube.projection.k, team.units)
    tile = Tile(round_up(team.job_rows, FRACTAL), n, k, leaves=divide_up(team.units, k))
    return [Matmul("First", 0, tile, team.gate_columns, (team.units,))]
