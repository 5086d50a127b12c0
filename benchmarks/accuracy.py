"""The errors of y on the simulator, beside those of PyTorch's CPU GRU: on cann-bench's cases, and on small values."""

from benchmarks.report import print_table
from gru_codegen.config import GRUConfig, variant_of
from gru_codegen.device.dtypes import TORCH_DTYPES
from gru_codegen.verify import Bench, cann_bench, verify_case
from gru_codegen.verify.accuracy import judge_exact
from gru_codegen.verify.inputs import Ranges, make_sample
from gru_codegen.verify.judge import CALM_STEPS, run_sample
from gru_codegen.verify.reference import reference


def row(case: cann_bench.Case) -> list[object]:
    dtype, sample = case.config.dtype, make_sample(variant_of(case.config), case.steps, case.batch, 0, case.ranges)
    tokens = CALM_STEPS * case.batch if case.chaotic else None
    golden, stock = (reference(sample, *each)["y"][:tokens] for each in ((), (TORCH_DTYPES[dtype],)))
    exact, fast = (verify_case(case.with_config(precision=precision))[0] for precision in ("exact", "fast"))
    errors = exact.mere, exact.mare, fast.mere, judge_exact("y", stock, golden, dtype).mere
    return [case.number, dtype, f"{exact.share:.2f}", *(f"{error:.1e}" for error in errors)]


def small_values(dtype: str, layers: int, scale: float) -> str:
    """The relative L2 errors of a GRU with no bias: ours, and PyTorch's."""
    config = GRUConfig(hidden=64, dtype=dtype, layers=layers, bias=False)
    sample = make_sample(variant_of(config), 32, 4, 0, Ranges(scale, config.hidden**-0.5, 0, None))
    exact = reference(sample)
    if not exact["y"].any():
        return "x rounds to 0"
    found = run_sample(sample, exact, Bench()), reference(sample, TORCH_DTYPES[dtype])
    return "{:.1e} ({:.1e})".format(*((each["y"] - exact["y"]).norm() / exact["y"].norm() for each in found))


if __name__ == "__main__":
    header = ["Case", "dtype", "Share of the limit", "MERE", "MARE", "MERE, `fast`", "MERE, PyTorch"]
    print_table(header, map(row, cann_bench.cases()))
    models = {"x up to 1": (1, 1), "1e-2": (1, 1e-2), "1e-4": (1, 1e-4), "1e-8": (1, 1e-8), "16 layers": (16, 1)}
    rows = ([dtype, *(small_values(dtype, *model) for model in models.values())] for dtype in ("fp32", "bf16", "fp16"))
    print_table(["Ours (PyTorch)", *models], rows)
