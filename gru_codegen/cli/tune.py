"""`tune`: search schedules and tiles, and write the best as a config file."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from ..config import config_of
from ..files.config_file import config_format, save_config
from ..files.writing import set_aside
from ..spec.variant import Variant
from .flags import Batch, Seq, VariantFlags, usual_batch, with_variant_flags
from .progress import progress
from .timing import check_folder_of, check_run_size, npu_present


@with_variant_flags
def tune(
    flags: VariantFlags,
    seq: Seq = 64,
    batch: Batch = None,
    out: Annotated[Path | None, typer.Option(help="The .toml or .json to write. Default: <variant>.toml.")] = None,
    trials: Annotated[int, typer.Option(min=1, help="The most tilings to build and time.")] = 16,
) -> None:
    """Time tilings, by the model or on an NPU if there is one, and save the fastest as a config file."""
    from ..plan import tuning

    variant = flags.to_variant()
    batch = batch or usual_batch(variant)
    check_run_size(seq, batch)
    path = out or Path(f"{variant.name}.toml")
    config_format(path)
    check_folder_of(path)
    kind, time_us = _timer()
    candidates = tuning.candidates(variant, batch, trials)
    times = {}
    for number, candidate in enumerate(candidates, 1):
        with progress(f"Timing tiling {number} of {len(candidates)}"):
            times[candidate.config] = time_us(candidate, seq, batch)

    ranked = sorted(times, key=times.__getitem__)
    for config in ranked:
        tiles = ", ".join(f"{name} {value}" for name, value in config.tiling.given().items() if name != "batch")
        note = "  <- the planner's choice" if config == candidates[0].config else ""
        print(f"{times[config]:10.2f} us {kind}  {tiles}{note}")
    if path.is_file() or path.is_symlink():
        print(f"Kept the earlier {path} as {set_aside(path)}")
    best = config_of(ranked[0])
    save_config(best, path, f"Tuned for T={seq}, B={batch}: {times[ranked[0]]:.2f} us, {kind}.")
    print(f"Wrote {path}")


def _timer() -> tuple[str, Callable[[Variant, int, int], float]]:
    if npu_present():
        from ..device.measure import measure_kernel

        return "measured", measure_kernel
    from ..runtime.profiling import planned_us

    return "modelled", planned_us
