"""`tune`: search schedules and tiles, and write the best as a config file."""

from pathlib import Path
from typing import Annotated

import typer

from gru_codegen.cli.flags import Batch, Seq, VariantFlags, with_variant_flags
from gru_codegen.config_file import config_format, save_config
from gru_codegen.errors import ConfigError


@with_variant_flags
def tune(
    flags: VariantFlags,
    seq: Seq = 64,
    batch: Batch = 1,
    out: Annotated[Path | None, typer.Option(help="The .toml or .json to write. Default: <variant>.toml.")] = None,
    trials: Annotated[int, typer.Option(min=1, help="The most tilings to build and time.")] = 16,
) -> None:
    """Time tilings, by the model or on an NPU if there is one, and save the fastest as a config file."""
    from rich.console import Console
    from rich.progress import track

    from gru_codegen import profiling, tuning

    variant = flags.to_variant()
    path = out or Path(f"{variant.name}.toml")
    config_format(path)
    if not path.parent.is_dir():
        raise ConfigError(f"cannot write {path}: there is no folder {path.parent}")
    on_npu = profiling.npu_present()
    kind = "measured" if on_npu else "modelled"
    candidates = tuning.candidates(variant, batch, trials)
    progress = track(candidates, description="Timing tilings", console=Console(stderr=True))
    times = {each.config: tuning.time_us(each, seq, batch, on_npu=on_npu) for each in progress}

    ranked = sorted(times, key=times.__getitem__)
    for config in ranked:
        tiles = ", ".join(f"{name} {value}" for name, value in config.tiling if value is not None)
        note = "  <- the planner's choice" if config == candidates[0].config else ""
        print(f"{times[config]:10.2f} us {kind}  {tiles}{note}")
    save_config(ranked[0], path, f"Tuned for T={seq}, B={batch}: {times[ranked[0]]:.2f} us, {kind}.")
    print(f"Wrote {path}")
