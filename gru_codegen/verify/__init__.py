"""Runs a kernel on generated inputs and judges it against PyTorch in fp64."""

from gru_codegen.verify.accuracy import Verdict
from gru_codegen.verify.judge import Bench, verify_case, verify_variant

__all__ = ["Bench", "Verdict", "verify_case", "verify_variant"]
