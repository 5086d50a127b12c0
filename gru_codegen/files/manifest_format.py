"""manifest.json as it is stored. These types are the format: a key is never renamed, and a new one has a default."""

from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ..config import GRUConfig, Tiling
from ..emit.manifest import Manifest, Region, WorkspaceSizes
from ..spec.variant import Argument, Features

FORMAT_VERSION: Literal[1] = 1


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class StoredFeatures(_Stored):
    packed: bool = False
    gates: bool = False
    tape: bool = False
    dropout: bool = False
    fp32_state: bool = False
    backward: bool = False
    lengths: bool = False
    int32_lengths: bool = False
    reset: bool = False
    attention: bool = False


class StoredWorkspace(_Stored):
    per_block: int
    per_team: int
    per_token: int
    product_offset: int = Field(0, exclude=True)
    """Only the first release wrote it."""


class StoredBuffer(_Stored):
    name: str
    memory: Literal["UB", "L1", "L0A", "L0B", "L0C"]
    offset: int
    size: int


class StoredArgument(_Stored):
    name: str
    role: Literal["input", "output"]
    dtype: str
    shape: tuple[int | str, ...]
    optional: bool = False
    cell: int | None = None
    """The sublayer."""


class StoredManifest(_Stored):
    format: Literal[1]
    abi: int
    name: str
    config: GRUConfig
    features: StoredFeatures
    planned_batch: int
    tiling: Tiling
    reason: str
    least_cores: int
    workspace: StoredWorkspace
    buffers: tuple[StoredBuffer, ...]
    arguments: tuple[StoredArgument, ...]
    units: tuple[str, ...]
    files: dict[str, str]
    tape_format: int = 1
    seal: str = ""
    """The fingerprint of the file with this left empty, which shows an edit."""


def stored(manifest: Manifest) -> StoredManifest:
    values = asdict(manifest)
    for argument in values["arguments"]:
        argument["cell"] = argument.pop("sublayer")
    return StoredManifest.model_validate({"format": FORMAT_VERSION, **values})


def restored(manifest: StoredManifest) -> Manifest:
    return Manifest(
        abi=manifest.abi,
        name=manifest.name,
        config=manifest.config.plain(),
        features=Features(**dict(manifest.features)),
        planned_batch=manifest.planned_batch,
        tiling=manifest.tiling.plain(),
        reason=manifest.reason,
        least_cores=manifest.least_cores,
        workspace=WorkspaceSizes(**manifest.workspace.model_dump()),
        buffers=tuple(Region(**dict(buffer)) for buffer in manifest.buffers),
        arguments=tuple(
            Argument(**each.model_dump(exclude={"cell"}), sublayer=each.cell) for each in manifest.arguments
        ),
        units=manifest.units,
        files=manifest.files,
        tape_format=manifest.tape_format,
    )
