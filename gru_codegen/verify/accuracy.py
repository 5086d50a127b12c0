"""The accuracy rules. docs/accuracy.md explains them."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..device.dtypes import TORCH_DTYPES

THRESHOLDS = {"fp16": 2.0**-10, "bf16": 2.0**-7, "fp32": 2.0**-13}
FLOORS = {"fp16": 2.0**-5, "bf16": 2.0**-3, "fp32": 2.0**-8}
GRADIENT_LIMITS = {"fp16": 2e-3, "bf16": 1.6e-2, "fp32": 1e-5}
STEP_LIMIT = 5e-3
SMALL_VALUE_LIMIT = 5e-6
_BF16_ROUNDING = 2.0**-8


@dataclass(frozen=True)
class Verdict:
    """How one output compares with the reference."""

    output: str
    rule: str
    share: float
    """The error as a share of what the rule allows."""
    mere: float
    mare: float
    """cann-bench's plain mean and maximum relative errors."""
    largest: float
    """The largest absolute error."""

    @property
    def passed(self) -> bool:
        return self.share < 1  # false for NaN too


def _measured(output: str, rule: str, share: Tensor, actual: Tensor, golden: Tensor) -> Verdict:
    error = (actual.double() - golden).abs()
    relative = error / (golden.abs() + 1e-7)
    return Verdict(output, rule, float(share), float(relative.mean()), float(relative.max()), float(error.max()))


def judge_exact(output: str, actual: Tensor, exact: Tensor, dtype: str) -> Verdict:
    """The project's rule, against `exact` rounded to `dtype`. An fp32 output of a 16-bit GRU is not rounded."""
    golden = exact.to(torch.float32 if actual.dtype == torch.float32 else TORCH_DTYPES[dtype]).double()
    error = (actual.double() - golden).abs() / golden.abs().clamp(min=FLOORS[dtype])
    shares = torch.stack([error.max() / 10, error.sum() / (error.numel() / 8 + 2)]) / THRESHOLDS[dtype]
    return _measured(output, "exact", shares.max(), actual, golden)


def with_plain_mere(verdict: Verdict, dtype: str) -> Verdict:
    """Also demand what cann-bench does of the mean."""
    return replace(verdict, share=max(verdict.share, verdict.mere / THRESHOLDS[dtype]))


def judge_fast(output: str, actual: Tensor, exact: Tensor, stock: Tensor, dtype: str) -> Verdict:
    """At most twice the mean error of PyTorch's own GRU in the dtype, unless the exact rule holds anyway."""
    verdict = judge_exact(output, actual, exact, dtype)
    share = float((actual.double() - exact).abs().mean() / (2 * (stock.double() - exact).abs().mean()))
    return replace(verdict, rule="fast", share=share) if share < verdict.share else verdict


def judge_small(output: str, actual: Tensor, exact: Tensor, stock: Tensor) -> Verdict:
    """The relative L2 error, which has no floor to hide behind. In bf16 the limit is PyTorch's own, or one rounding."""
    error, limit = (actual.double() - exact).norm(), SMALL_VALUE_LIMIT * exact.norm()
    if actual.dtype == torch.bfloat16:
        limit = torch.maximum((stock.double() - exact).norm(), _BF16_ROUNDING * exact.norm())
    return _measured(output, "small values", error if error == 0 else error / limit, actual, exact)


def judge_steps(output: str, actual: Tensor, stepped: Tensor) -> Verdict:
    """`stepped` is each step's exact result, given the kernel's own output of the step before."""
    return _measured(output, "one step", (actual.double() - stepped).abs().max() / STEP_LIMIT, actual, stepped)


def judge_gradient(output: str, actual: Tensor, exact: Tensor, dtype: str) -> Verdict:
    error = (actual.double() - exact).norm()
    share = error if error == 0 else error / exact.norm() / GRADIENT_LIMITS[dtype]
    return _measured(output, "gradient", share, actual, exact)
