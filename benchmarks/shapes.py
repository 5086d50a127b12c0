"""The shapes that the benchmarks time: cann-bench's cases and twelve public models."""

from dataclasses import dataclass, field, replace

from benchmarks import baseline
from gru_codegen.chip.socs import SOCS
from gru_codegen.config import GRUConfig, parse_config, variant_of
from gru_codegen.plan.layout import FRACTAL
from gru_codegen.runtime.profiling import planned_us
from gru_codegen.spec.gates import GATE_COUNT
from gru_codegen.spec.variant import Features, Variant
from gru_codegen.verify import cann_bench


@dataclass(frozen=True)
class Shape:
    name: str
    config: GRUConfig
    steps: int
    batch: int
    with_h0: bool = False
    features: Features = field(default_factory=Features)

    def variant(self, **features: bool) -> Variant:
        return variant_of(self.config, replace(self.features, **features))

    def modelled_us(self, constants: dict[str, float] | None = None, **features: bool) -> float:
        return planned_us(self.variant(**features), self.steps, self.batch, constants)

    def training_us(self, **features: bool) -> float:
        return self.modelled_us(tape=True, **features) + self.modelled_us(backward=True, **features)

    def speedup(self) -> float:
        return baseline.modelled_us(self.config, self.steps, self.batch, with_h0=self.with_h0) / self.modelled_us()

    def share_of_cube_peak(self, us: float) -> float:
        """The GRU's own products over what all cube cores could do in that time. A second term does not count."""
        variant, soc = self.variant(), SOCS[self.config.soc]
        depth = sum(width + self.config.hidden for width in variant.input_widths)
        products = self.steps * self.batch * GATE_COUNT * variant.output_width * depth
        per_cycle = FRACTAL**3 / (4 if self.config.dtype == "fp32" else 1)
        return products / (per_cycle * soc.cube_cores * soc.clock_mhz * us)


def _model(name: str, width: int, hidden: int, steps: int, batch: int, h0: bool = False, **rest: object) -> Shape:
    return Shape(name, parse_config({"input": width, "hidden": hidden, "batch_first": True, **rest}), steps, batch, h0)


CASES = [
    Shape(f"case {case.number}", case.config, case.steps, case.batch, case.ranges.h0 is not None)
    for case in cann_bench.cases()
]

# One GRU of each model, with its repository's default sizes. Where T or B depends on the data, the value is our
# choice. All are in fp16, which is what the stock operator serves, but for Domino. Packed ones run at full length.
MODELS = [
    _model("DeepFilterNet3", 256, 256, 100, 1, layers=3),  # Rikorose/DeepFilterNet
    _model("GTCRN", 8, 16, 611, 1),  # Xiaobin-Rong/gtcrn
    _model("RMVPE", 384, 256, 1024, 1, direction="bi"),  # RVC-Project/Retrieval-based-Voice-Conversion-WebUI
    _model("RNNoise", 384, 384, 2000, 128, h0=True),  # xiph/rnnoise
    _model("Qlib", 6, 64, 60, 800, layers=2),  # microsoft/qlib
    # shenweichen/DeepCTR-Torch: the second GRU, which attention gates.
    replace(_model("DIEN", 12, 12, 50, 256), features=Features(lengths=True, attention=True)),
    _model("GRU4Rec", 64, 128, 50, 2048, bias=False),  # RUCAIBox/RecBole
    _model("DeepSpeech2", 1312, 1024, 400, 64, direction="bi", batch_first=False),  # SeanNaren/deepspeech.pytorch
    _model("WaveRNN", 512, 512, 1375, 32, h0=True),  # fatchord/WaveRNN
    _model("Tacotron", 128, 128, 1250, 32, direction="bi"),  # fatchord/WaveRNN
    _model("MAPPO", 64, 64, 1, 96, h0=True, batch_first=False),  # marlbenchmark/on-policy, a rollout of 3 agents
    _model("Domino", 2560, 1024, 16, 512, dtype="bf16", bias=False),  # sgl-project/SpecForge
]

# The shape at which others have published device times.
PUBLISHED = Shape("H=128 on Ascend910B4", GRUConfig(hidden=128, soc="Ascend910B4"), 512, 1)
# MAPPO's layer over a rollout in which episodes end.
ROLLOUT = Shape("Rollout", GRUConfig(hidden=64), 400, 32, with_h0=True)
# A few frames of audio through a deep GRU.
STREAMING = Shape("Streaming chunk", GRUConfig(hidden=256, layers=4), 8, 1, with_h0=True)
BY_NAME = {shape.name: shape for shape in [*CASES, *MODELS, PUBLISHED, ROLLOUT, STREAMING]}
