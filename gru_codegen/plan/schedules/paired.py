"""The `paired` schedule: all of W_hh in one cube core's L1, and the batch spread over the cores."""

from ..team import Needs
from . import cube_product
from .schedule import Schedule

SCHEDULE = Schedule(
    needs=Needs("paired", cube_product=True, keeps_weights=True),
    summary="each cube core keeps all of W_hh in L1, and takes turns with its two vector cores",
    units=lambda variant, _cores: [variant.padded_hidden],
    halves=(1, 2),
    has_wavefront=False,
    buffers=cube_product.buffers,
    areas=cube_product.areas,
    pace=cube_product.pace,
    groups=cube_product.GROUPS,
    operand_copies=cube_product.operand_copies,
)
