"""The command line. Commands import torch only when they run, so `emit` is quick and `doctor` always starts."""

import sys

import typer

from ..errors import BuildError, ConfigError, LaunchError, SimulatorFault
from . import build, cache, doctor, emit, export, inspect, profile, tune, verify

app = typer.Typer(
    help="Generate, build and run fused GRU kernels for Huawei Ascend A2/A3.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Typer's boxed help shows each switch as if it took a <bool>
)
app.command()(emit.emit)
app.command()(build.build)
app.command()(verify.verify)
app.command()(profile.profile)
app.command()(tune.tune)
app.command()(export.export)
app.command()(inspect.inspect)
app.command()(doctor.doctor)
app.add_typer(cache.app, name="cache")


def main() -> None:
    """Exit with 2 for a bad flag or file, and with 1 when a build or a kernel fails or memory runs out."""
    try:
        app(prog_name="gru-codegen")
    except (ConfigError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except (BuildError, LaunchError, SimulatorFault) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except (MemoryError, RuntimeError) as error:
        # torch has no exception of its own for this.
        if isinstance(error, RuntimeError) and "DefaultCPUAllocator" not in str(error):
            raise
        print(f"error: out of memory. {error}".strip(), file=sys.stderr)
        sys.exit(1)
