"""What the arithmetic keeps in a vector core's UB, whatever the tiling."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..spec.gates import GATE_COUNT, GATE_OUTPUTS, TAPE_PLANES
from ..spec.variant import Variant
from .arithmetic import Arithmetic

# The most groups whose h enters or leaves UB together. The others' room is better spent on rows.
STATE_PORTION = 8


class Planes(NamedTuple):
    """`slots` of `each` planes, or of as many smaller units."""

    name: str
    dtype: str
    slots: int
    each: int
    purpose: str
    right: bool = False
    """They face the others in vector instructions."""
    unit: Literal["plane", "row", "granule", "granules"] = "plane"
    """A row is one of a plane's. Granules are one for each of its rows."""


class Loop(NamedTuple):
    """What the buffers depend on of the time loop."""

    turns: int
    load_slots: int
    product_slots: int
    product_terms: int
    sends_planes: bool
    """A copy to other cores reads the planes themselves."""


def planes_of(variant: Variant, loop: Loop) -> Iterator[Planes]:
    features = variant.features
    portion = loop.turns if features.backward else min(loop.turns, STATE_PORTION)
    yield Planes("state", "fp32", loop.turns, 1, "dh" if features.backward else "h", right=True)
    yield Planes("rawState", variant.state_dtype, portion, 1, "the state on its way in or out")
    yield from (_backward if features.backward else _forward)(variant, loop)
    if not variant.config.recurrence.reset_after:
        count = 3 + Arithmetic(variant).own_z
        yield Planes("carried", "fp32", loop.turns, count, "what a step's first phase leaves for its second")


def _granules(name: str, dtype: str, slots: int, purpose: str) -> Planes:
    return Planes(name, dtype, slots, 1, purpose, unit="granules")


def input_planes_of(variant: Variant, loop: Loop) -> Iterator[Planes]:
    """For the optional inputs."""
    features = variant.features
    if features.dropout:
        yield Planes("rawDropout", variant.config.dtype, loop.load_slots, 1, "1 where dropout keeps")
    if features.lengths:
        yield _granules("overdue", "int32", loop.turns, "each row's step less its length")
        yield _granules("clamped", "int32", 1, "the same, but at least -1")
        yield Planes("valid", "int32", 1, 1, "all bits set in rows that have not ended", right=True)
    if features.reset:
        yield _granules("rawReset", "bool", loop.load_slots, "each row's reset on its way in")
        yield Planes("lowByte", "int32", 1, 1, "0xFF in each integer", unit="granule")
        yield Planes("reset", "int32", 1, 1, "1 in rows that are reset")
        slots = loop.turns if features.backward else 1
        yield Planes("keep", "int32", slots, 1, "all bits set in the other rows", right=True)
    for name in (each.name for each in variant.token_inputs if not each.masks):
        yield _granules(f"raw{name.title()}", variant.config.dtype, loop.load_slots, "each row's on its way in")
        yield Planes(name, "fp32", 1, 1, "repeated for each unit")
    if features.attention and variant.config.recurrence.attention_scales == "old":
        yield Planes("inattention", "fp32", 1, 1, "1 - attention", right=True)


def _forward(variant: Variant, loop: Loop) -> Iterator[Planes]:
    features, dtype, slots = variant.features, variant.config.dtype, loop.load_slots
    arithmetic = Arithmetic(variant)
    reset_after = variant.config.recurrence.reset_after
    lasting = 1 if reset_after else loop.turns  # slots of what must outlast the other groups' first phase
    yield Planes("projected", "fp32", slots, GATE_COUNT * variant.input_terms, "W_ih x")
    yield Planes("product", "fp32", loop.product_slots, GATE_COUNT * loop.product_terms, "W_hh h", right=True)
    if variant.config.bias:
        rows = variant.biases * GATE_COUNT
        yield Planes("bias", "fp32", GATE_COUNT + reset_after, 1, "repeated for each row", right=True)
        yield Planes("biasRow", "fp32", 1, rows, "b_ih and b_hh", unit="row")
        if dtype != "fp32":
            yield Planes("rawBias", dtype, 1, rows, "on their way in", unit="row")
    if features.gates or features.tape or variant.input_terms > loop.product_terms:
        yield Planes("scratch", "fp32", 1, 2, "for whoever needs two planes")
    if features.lengths:
        yield Planes("held", "fp32", 1, 1, "h in rows that have ended, and zeros in the others")
    yield Planes("output", dtype, 1, variant.input_terms, "y on its way out")
    if features.gates or features.tape:
        yield Planes("savedZ", "fp32", lasting, 1, "becomes z, or its form on the tape")
    if features.gates:
        yield Planes("gates", dtype, len(GATE_OUTPUTS), 1, "r, z, n and n_h on their way out")
    if features.tape:
        yield Planes("previous", "fp32", 1, 1, "the h that a step started from")
        yield Planes("tape", dtype, 1, len(TAPE_PLANES), "on its way out")
    if arithmetic.gate_limit:
        count = 4 if arithmetic.clip else 2
        yield Planes("limits", "fp32", count, 1, "of the gates' arguments, each with its negative", unit="granule")
    if features.tape and arithmetic.gate_limit:
        yield Planes("within", "fp32", lasting, 2 + bool(arithmetic.clip), "whether each gate has a slope", right=True)
        yield Planes("signBit", "int32", 1, 1, "and no other", unit="granule")


def _backward(variant: Variant, loop: Loop) -> Iterator[Planes]:
    features, dtype, slots = variant.features, variant.config.dtype, loop.load_slots
    arithmetic = Arithmetic(variant)
    # A copy may still be using the planes of the turn before, if it fills them or sends them to other cores.
    copied = dtype == "fp32" or loop.sends_planes
    yield Planes("tape", "fp32", slots if copied else 1, len(TAPE_PLANES), "what the forward kernel saved")
    yield Planes("upstream", "fp32", slots, 1, "the gradient of a step's output", right=True)
    if dtype != "fp32":
        yield Planes("rawTape", dtype, slots, len(TAPE_PLANES), "the tape on its way in")
        yield Planes("rawUpstream", dtype, slots, 1, "dy on its way in")
    yield Planes("scratch", "fp32", 4, 1, "see StepPlanes")
    if arithmetic.gate_limit:
        yield Planes("within", "fp32", 1, 1 + bool(arithmetic.clip), "whether z and n have a slope", right=True)
    if not variant.config.recurrence.reset_after:
        yield Planes("resetH", "fp32", 1, 1, "r h")
    if features.dropout:
        yield Planes("dropout", "fp32", 1, 1, "rawDropout, widened")
    yield Planes("output", dtype, 1, len(arithmetic.gradient_parts), "the gate gradients on their way out")
    if features.attention:
        yield _granules("attentionSums", "fp32", 1, "each row's share of its gradient on its way out")
