"""`verify`: run a kernel and compare it with PyTorch."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from ..config import variant_of
from ..errors import ConfigError, SimulatorFault
from ..runtime.planning import PLANNER
from ..spec.variant import Sizes, Variant
from ..verify import cann_bench
from ..verify.own_step import load_step
from .flags import Batch, SourcesDir, Target, VariantFlags, refuse_flags, usual_batch, with_variant_flags
from .progress import progress

if TYPE_CHECKING:
    from ..verify import Bench, Verdict

_STEPS, _BATCH = 16, 4
_SUITE_FLAGS = {"precision", "soc", "schedule", "cores"}
# The fp64 reference holds about 200 bytes for each of these.
_MAX_VALUES = 2**26


class Suite(str, Enum):
    cann_bench = "cann-bench"


@with_variant_flags
def verify(
    flags: VariantFlags,
    seq: Annotated[int | None, typer.Option(min=1, help=f"Steps to run. Default: {_STEPS}.")] = None,
    batch: Batch = None,
    suite: Annotated[Suite | None, typer.Option(case_sensitive=False, help="Run a set of cases.")] = None,
    sources: SourcesDir = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:FUNCTION", help="Judge against this step, which is called like torch.gru_cell."),
    ] = None,
    target: Annotated[Target, typer.Option(case_sensitive=False, help="Where to run.")] = Target.sim,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Of the inputs and the cores' order.")] = 0,
    flush_subnormals: Annotated[
        bool, typer.Option("--flush-subnormals", help="Simulate a cube that drops fp16 subnormals.")
    ] = False,
) -> None:
    """Run a kernel and print its errors against PyTorch in fp64. Exit 1 on a wrong result or a fault."""
    if suite:
        extra = {name: value for name, value in flags.given().items() if name not in _SUITE_FLAGS}
        refuse_flags("--suite fixes the variants", **extra, sources=sources, reference=reference, seq=seq, batch=batch)
        cases = [case.with_config(**flags.overrides()) for case in cann_bench.cases()]
        planned, edited = [(variant_of(case.config), case.batch) for case in cases], None
    else:
        variant, edited = flags.or_sources(sources)
        steps, rows = seq or _STEPS, batch or usual_batch(variant, _BATCH)
        _check_size(variant, Sizes(steps, rows, steps * rows))
        planned = [] if edited else [(variant, rows)]
    for each in planned:
        PLANNER.make_plan(*each)  # a tiling that does not fit is refused before torch is imported
    own_step = None if reference is None else load_step(reference, variant)

    from ..device import npu
    from ..simulator import Options
    from ..verify import Bench, verify_variant

    device = npu.current_device() if target is Target.npu else None
    bench = Bench(device, Options(seed=seed, flush_subnormals=flush_subnormals), edited, own_step)
    print(f"On {device or 'the CPU simulator, with all checks on'}. An error of 1 is all that its rule allows.")
    if suite:
        passed = sum(_run_case(case, seed, bench) for case in cases)
        print(f"{passed} of {len(cases)} cases passed")
        raise typer.Exit(passed < len(cases))
    with _verifying(variant.name):
        verdicts = verify_variant(variant, steps, rows, seed, bench)
    passed = _report(f"{variant.name}, T={steps}, B={rows}", verdicts)
    if not passed and edited and edited.edited and not own_step:
        print("If your edit changes the function, say what it is now: --reference FILE.py:FUNCTION")
    raise typer.Exit(not passed)


@contextmanager
def _verifying(what: str) -> Iterator[None]:
    """Python cannot interrupt PyTorch's GRU, which may take minutes, so Ctrl-C ends the process itself."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with progress(f"Verifying {what}"):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _check_size(variant: Variant, sizes: Sizes) -> None:
    values = sizes.tokens * (variant.config.layers * variant.output_width + variant.config.input // 8)
    if values > _MAX_VALUES:
        raise ConfigError(
            f"--seq {sizes.steps} and --batch {sizes.batch} are too large to verify: the reference would hold "
            f"{values:,} values, and the limit is {_MAX_VALUES:,}"
        )


def _run_case(case: cann_bench.Case, seed: int, bench: "Bench") -> bool:
    from ..verify import verify_case

    title = f"case {case.number}: {variant_of(case.config).name}, T={case.steps}, B={case.batch}"
    try:
        with _verifying(f"case {case.number}"):
            verdicts = verify_case(case, seed, bench)
    except SimulatorFault as fault:
        print(f"FAIL  {title}\n      {fault}")
        return False
    return _report(title, verdicts)


def _report(title: str, verdicts: Sequence["Verdict"]) -> bool:
    passed = all(verdict.passed for verdict in verdicts)
    print(f"{'PASS' if passed else 'FAIL'}  {title}")
    width = max(len(verdict.output) for verdict in verdicts)
    for each in verdicts:
        print(
            f"      {each.output:{width}}  error {each.share:.3f} ({each.rule})  MERE {each.mere:.2e}  "
            f"MARE {each.mare:.2e}  largest {each.largest:.2e}{'' if each.passed else '  <- wrong'}",
            flush=True,
        )
    return passed
