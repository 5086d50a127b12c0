"""The cross-core flags that a kernel uses."""

from collections.abc import Iterator
from dataclasses import replace

from .layout import Flag
from .switches import Switches
from .team import Team

CUBE, VECTORS = "cube core", "its vector cores"
ALL_CUBES, ALL_VECTORS = "all cube cores", "all vector cores"


def flags_of(team: Team, has: Switches) -> tuple[Flag, ...]:
    numbered, free = [], 0
    for flag in _needed(team, has):
        numbered.append(replace(flag, id=free))
        free += flag.count
    return tuple(numbered)


def _needed(team: Team, has: Switches) -> Iterator[Flag]:
    backward = team.variant.features.backward
    if has.cube_product:
        yield Flag("kOperandStored", VECTORS, CUBE, "Operands holds a half's operand", team.halves)
        yield Flag("kProductStored", CUBE, VECTORS, "Products holds that half's product", team.halves)
    if has.state_from_memory:
        yield Flag("kProductFreed", VECTORS, CUBE, "the job before has read that half's last product", team.halves)
    if has.vector_slices:
        peers = ALL_VECTORS if has.step_barrier else "both vector cores"
        yield Flag("kPiecesStored", peers, peers, "Pieces holds every core's piece of a step")
    if has.projection:
        yield Flag("kChunkFilled", CUBE, VECTORS, "a slot of Chunks is filled")
    if has.chunk_credit:
        yield Flag("kChunkFreed", VECTORS, CUBE, "that slot has been read", 2)
    if has.chunk_clock:
        yield Flag("kChunkStored", VECTORS, CUBE, "that slot has been read, and its steps' output is stored", 2)
    if backward:
        yield Flag("kBundleStored", VECTORS, CUBE, "a bundle is stored, and InputSums is free")
        yield Flag("kSumsStored", CUBE, VECTORS, "a bundle's dx is stored, or a layer's dW")
    elif has.layers_in_turn:
        yield Flag("kLayerStored", VECTORS, CUBE, "this block's part of a layer's output is stored")
    if has.wavefront and has.cube_product:
        yield Flag("kJobStored", VECTORS, CUBE, "all that this job hands to the next layer is stored")
    elif has.wavefront and not has.chunk_clock:
        yield Flag("kInputStored", VECTORS, CUBE, "the input of a job's first two chunks is stored")
    if has.cube_barrier:
        yield Flag("kCubeBarrier", ALL_CUBES, ALL_CUBES, "each has had its block's flag")
    if backward:
        yield Flag("kVectorBarrier", ALL_VECTORS, ALL_VECTORS, "all teams' sums are stored, or have been read")
