"""What a launch keeps in global memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..chip.arch import ARCH
from .bundles import bundles_of
from .cube import matmuls_of
from .layout import Area, CubeTiling, Scope, round_up
from .staging import staging_of
from .team import Team


@dataclass(frozen=True)
class Workspace:
    areas: tuple[Area, ...]

    def areas_of(self, *scopes: Scope) -> list[Area]:
        return [each for each in self.areas if each.scope in scopes]

    def per(self, scope: Scope) -> int:
        """Bytes for each block, team or token."""
        return _aligned(max((each.offset + each.size for each in self.areas_of(scope)), default=0), scope)


def workspace_of(team: Team, cube: CubeTiling, of_schedule: Iterable[Area]) -> Workspace:
    used: Counter[Scope] = Counter()
    placed = []
    for area in (*(_backward if team.variant.features.backward else _forward)(team, cube), *of_schedule):
        placed.append(replace(area, offset=used[area.scope]))
        used[area.scope] = _aligned(used[area.scope] + area.size, area.scope)
    return Workspace(tuple(placed))


def _aligned(size: int, scope: Scope) -> int:
    return size if scope == "token" else round_up(size, ARCH.gm_line)


def _forward(team: Team, cube: CubeTiling) -> Iterator[Area]:
    variant = team.variant
    assert cube.projection
    elements = cube.projection.m * team.gate_columns
    yield Area("Chunks", "block", "fp32", 2 * variant.input_terms, elements, "a term of W_ih x")
    for matmul in matmuls_of(team, cube) if any(tile.copied for tile in cube.tiles) else ():
        elements = matmul.columns * matmul.streamed_depth * matmul.tile.copied
        yield Area(matmul.copy_area, "block", variant.config.dtype, 1, elements, "the slabs that L1 does not keep")
    if cube.projection.staged:
        staging = staging_of(team)
        elements = cube.projection.m * staging.pitch
        slots = staging.slots * staging.copies * staging.terms
        yield Area("StagedInputs", "team", variant.config.dtype, slots, elements, "a term of a chunk's input")
    # With a tape, the high term of each layer's output is one of the kernel's outputs.
    slots = min(2, variant.config.layers - 1) * (variant.input_terms - variant.features.tape)
    if slots and not team.layer_ring:
        yield Area("Activations", "token", variant.config.dtype, slots, variant.output_width, "a lower layer's output")


def _backward(team: Team, cube: CubeTiling) -> Iterator[Area]:
    if cube.projection:
        yield Area("Chunks", "block", "fp32", 2, cube.projection.m * team.units, "the gradient of a layer's output")
    if cube.product and cube.product.copied:
        matmul = matmuls_of(team, cube)[0]
        elements, dtype = matmul.columns * matmul.streamed_depth, team.variant.config.dtype
        yield Area(matmul.copy_area, "call", dtype, team.slices, elements, "the slabs that a block's L1 does not keep")
    yield from bundles_of(team, cube).areas()
