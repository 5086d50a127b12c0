"""manifest.json: what an emitted folder holds, and all that is needed to build and call it later."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict

from gru_codegen.config import GRUConfig, Tiling
from gru_codegen.plan.layout import CubeTiling, Memory, Team, Workspace
from gru_codegen.variant import Argument, Features, Variant

FORMAT_VERSION: Literal[1] = 1


@dataclass(frozen=True)
class Region:
    """Where a buffer lies, in bytes, so that the simulator can name it in a fault."""

    name: str
    memory: Memory
    offset: int
    size: int


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1]
    abi: int
    name: str
    config: GRUConfig
    features: Features
    planned_batch: int
    tiling: Tiling
    """What the planner chose. As a config's tiling, it gives the same team and recurrent tiles again."""
    reason: str
    least_cores: int
    """The fewest cube cores that a launch needs."""
    workspace: Workspace
    buffers: tuple[Region, ...]
    arguments: tuple[Argument, ...]
    units: tuple[str, ...]
    """The files to compile. They include the others."""
    files: dict[str, str]
    """Each source file with its fingerprint as emitted, which tells an edited file from an old one."""

    @property
    def variant(self) -> Variant:
        return Variant(self.config, self.features)


def tiling_of(team: Team, cube: CubeTiling) -> Tiling:
    """The overrides that ask for this very tiling."""
    product = cube.product
    return Tiling(
        schedule=team.schedule,
        cores=team.variant.config.tiling.cores,
        units=team.units,
        rows=team.rows,
        halves=team.halves,
        wavefront=team.wavefront if team.variant.can_form_wavefront else None,
        tile_n=product.n if product else None,
        tile_k=product.k if product else None,
        chunk_rows=None if team.variant.features.backward else cube.matmul.m,
    )
