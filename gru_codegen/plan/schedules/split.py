"""The `split` schedule: slices of W_hh over many cube cores. It serves every size."""

from ...errors import TilingError
from ...spec.variant import Variant
from ..layout import FRACTAL, divide_up, round_up
from ..team import Needs
from . import cube_product
from .schedule import Schedule


def _units(variant: Variant, cores: int) -> list[int]:
    hidden, chosen = variant.config.hidden, variant.tiling.units
    if chosen:
        slices = divide_up(hidden, chosen)
        if slices > cores:
            raise TilingError(f"units={chosen} cuts {hidden} hidden units into {slices} slices for {cores} cores")
        return [min(chosen, variant.padded_hidden)]
    # For each number of teams, the narrowest slices that leave room for them. One slice would be `paired`.
    slice_counts = {cores // teams for teams in range(1, max(cores // 2, 1) + 1)}
    return sorted({round_up(divide_up(hidden, slices), FRACTAL) for slices in slice_counts})


SCHEDULE = Schedule(
    needs=Needs("split", cube_product=True),
    summary="each cube core keeps a slice of W_hh, and all of them meet at one barrier per step",
    units=_units,
    halves=(1, 2),
    has_wavefront=True,
    buffers=cube_product.buffers,
    areas=cube_product.areas,
    pace=cube_product.pace,
    groups=cube_product.GROUPS,
    operand_copies=cube_product.operand_copies,
)
