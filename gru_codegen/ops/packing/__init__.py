"""A PackedSequence that torch_npu made keeps its padding. This gives our kernels, and autograd, what they expect."""

from .layout import keeps_padding, without_padding
from .operators import OVERRIDES

__all__ = ["OVERRIDES", "keeps_padding", "without_padding"]
