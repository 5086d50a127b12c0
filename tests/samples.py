"""The sample variants under generated/. `make samples` writes them again."""

from pathlib import Path

from gru_codegen import GRUConfig, Recurrence
from gru_codegen.config import variant_of
from gru_codegen.emit.render import render
from gru_codegen.files.folder import write_sources
from gru_codegen.plan import make_plan
from gru_codegen.spec.variant import Features

GENERATED = Path(__file__).parents[1] / "generated"
# Each with the batch that it is planned for. Together they show every schedule, dtype and feature.
SAMPLES = [
    (variant_of(GRUConfig(hidden=256)), 1),
    (variant_of(GRUConfig(hidden=32, input=2048, dtype="fp32", batch_first=True)), 1),
    (
        variant_of(
            GRUConfig(hidden=128, dtype="bf16", layers=2, direction="bidirectional"),
            Features(lengths=True, attention=True),
        ),
        64,
    ),
    (
        variant_of(
            GRUConfig(hidden=1000, input=40, layers=2, direction="reverse", precision="fast"),
            Features(packed=True, gates=True, tape=True, dropout=True, fp32_state=True),
        ),
        256,
    ),
    (variant_of(GRUConfig(hidden=512, dtype="bf16", layers=3, bias=False), Features(backward=True)), 1),
    (
        variant_of(
            GRUConfig(hidden=100, dtype="fp32", layers=2),
            Features(dropout=True, backward=True, lengths=True, reset=True, attention=True),
        ),
        1,
    ),
    (
        variant_of(
            GRUConfig(
                hidden=96,
                recurrence=Recurrence(
                    reset_after=False, activation="relu", recurrent_activation="hard_sigmoid", clip=8.0
                ),
            ),
            Features(tape=True),
        ),
        64,
    ),
]


def rendered_samples():
    return [render(make_plan(variant, batch)) for variant, batch in SAMPLES]


if __name__ == "__main__":
    for sources in rendered_samples():
        for path in write_sources(sources, GENERATED / sources.manifest.name):
            print(f"Kept your edits as {path}")
