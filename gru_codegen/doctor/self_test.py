"""The self-test's cases, and the verdict on what a trial's child process told."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from ..config import GRUConfig, parse_config, variant_of
from ..spec.flags import flags_of
from ..spec.token_inputs import TOKEN_INPUTS
from ..spec.variant import Features, Variant
from .child import Outcome, run_child
from .finding import Finding

# Named, not imported: it imports torch.
_TRIAL = "gru_codegen.doctor.trial"
_DTYPES = ("fp16", "bf16", "fp32")
# Each suits its schedule. Between them they have ragged tiles, two layers, both directions and both layouts.
_SHAPES: dict[str, dict[str, object]] = {
    "vector": {"hidden": 20, "input": 12, "batch_first": True},
    "spread": {"hidden": 200, "input": 24, "layers": 2},
    "paired": {"hidden": 72, "input": 40, "layers": 2, "direction": "bidirectional"},
    "split": {"hidden": 256, "input": 256},
}
_BACKWARD_DTYPES = {"vector": "fp32", "spread": "fp32", "paired": "fp16", "split": "bf16"}
_PER_TOKEN = tuple(each.name for each in TOKEN_INPUTS)
# Its team is one block, whose two vector cores meet through a kind of flag that no other case has.
_PER_TOKEN_SHAPE = {"hidden": 40, "input": 12, "layers": 1, "tiling": {"schedule": "spread", "units": 64}}
# By schedule and dtype. Each has two phases, and together they have every field. The limits are low, so that they bite.
_RECURRENCES: dict[tuple[str, str], dict[str, object]] = {
    ("vector", "bf16"): {"activation": "relu", "recurrent_activation": "hard_sigmoid", "hard_sigmoid_slope": 1.0},
    ("spread", "fp32"): {"activation": "linear", "attention_scales": "old"},
    ("paired", "fp16"): {"clip": 0.5},
    ("split", "fp16"): {"clip": 1.0, "recurrent_activation": "hard_sigmoid", "hard_sigmoid_slope": 2.0},
}
# By schedule and dtype: the ways in which the layers of a one-way GRU hand their outputs on.
_LAYER_ORDERS: dict[tuple[str, str], dict[str, object]] = {
    ("vector", "bf16"): {"wavefront": True},
    ("spread", "bf16"): {"wavefront": True},
    ("split", "fp32"): {"wavefront": False, "units": 64, "cores": 4, "rows": 1, "halves": 1, "groups": 4},
}
# By schedule, in bf16: backward kernels with their T and B, which fill more bundles than the ring has slots. The second
# keeps its cube cores so busy that they arrive early at the barriers, and copies W_ih.
_MANY_BUNDLES: dict[str, tuple[dict[str, int], int, int]] = {
    "spread": ({"hidden": 64, "input": 24}, 90, 24),
    "split": ({"hidden": 192, "input": 600}, 34, 64),
}
# By schedule and dtype: backward kernels whose short call has a joint bundle. The cube cores round most of dW, whose
# rows end inside a fractal. The second also copies W_hh.
_JOINT_BUNDLES: dict[tuple[str, str], tuple[dict[str, int], dict[str, int], int, int]] = {
    ("vector", "fp16"): ({"hidden": 40, "input": 1000}, {"cores": 6}, 5, 3),
    ("split", "bf16"): ({"hidden": 500, "input": 1000}, {"cores": 4, "units": 256}, 5, 3),
}
# By schedule, in bf16: sizes, a tiling, T and B. The first has so many rows that its matmuls go in bands. The second
# keeps neither weight in L1, so its slabs follow each other with no pause, and its two teams start at different tiles.
# The third has so large a batch that the cube cores compute the first product.
_LARGE_MATMULS: dict[str, tuple[dict[str, int], dict[str, int], int, int]] = {
    "paired": ({"hidden": 64, "input": 40}, {"cores": 1, "halves": 2, "groups": 3, "rows": 16, "tile_n": 192}, 6, 200),
    "split": (
        {"hidden": 512, "input": 2100},
        {"cores": 4, "units": 256, "halves": 2, "groups": 2, "rows": 4, "chunk_rows": 128},
        10,
        64,
    ),
    "vector": ({"hidden": 60, "input": 12, "layers": 2}, {"wavefront": True}, 32, 130),
}
# For `split` in fp16, with its tiling, T and B: tiles with heads, copied weights, staged inputs, and two rounds whose
# jobs differ in length.
_TALL_TILES = (
    {"hidden": 380, "input": 300, "batch_first": True},
    {"schedule": "split", "cores": 3, "units": 128, "halves": 2, "groups": 11, "rows": 4},
    7,
    330,
)
# Enough for layers that run in turn to need a second segment of time.
_SEGMENTED_STEPS = 200
_STEPS = 32
_BATCH = 5


@dataclass(frozen=True)
class Case:
    config: GRUConfig
    steps: int = _STEPS
    batch: int = _BATCH
    features: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        recurrence = filter(None, [self.config.recurrence.plain().name])
        return " ".join([str(self.config.tiling.schedule), self.config.dtype, *recurrence, *self.features])

    @property
    def variant(self) -> Variant:
        return variant_of(self.config, Features(**dict.fromkeys(self.features, True)))

    @property
    def flags(self) -> str:
        """The same case for `verify` or `profile`."""
        return f"{flags_of(self.variant)} --seq {self.steps} --batch {self.batch}"


def cases(schedule: str | None = None, dtype: str | None = None) -> Iterator[Case]:
    """Each schedule in each dtype, or only those asked for."""
    for name, element in product([schedule] if schedule else _SHAPES, [dtype] if dtype else _DTYPES):
        asked = parse_config({"hidden": 1, "dtype": element, "tiling": {"schedule": name}})
        config = asked.replace(**_SHAPES[str(asked.tiling.schedule)])
        if order := _LAYER_ORDERS.get((str(config.tiling.schedule), config.dtype)):
            config = config.replace(layers=2, tiling={"schedule": config.tiling.schedule, **order})
        if config.dtype == "bf16" and (large := _LARGE_MATMULS.get(str(config.tiling.schedule))):
            yield Case(asked.replace(**large[0], tiling={"schedule": config.tiling.schedule, **large[1]}), *large[2:])
        else:
            yield Case(config, _SEGMENTED_STEPS if config.tiling.wavefront is False else _STEPS)
        if _BACKWARD_DTYPES[str(config.tiling.schedule)] == config.dtype:
            yield Case(config, features=("backward",))
        if config.dtype == "bf16" and (bundled := _MANY_BUNDLES.get(str(config.tiling.schedule))):
            one_team = {"schedule": config.tiling.schedule, "units": bundled[0]["hidden"] // 2, "cores": 2}
            yield Case(asked.replace(**bundled[0], tiling=one_team), *bundled[1:], features=("backward",))
        if joint := _JOINT_BUNDLES.get((str(config.tiling.schedule), config.dtype)):
            tiling = {"schedule": config.tiling.schedule, **joint[1]}
            yield Case(asked.replace(**joint[0], tiling=tiling), *joint[2:], features=("backward",))
        if (config.tiling.schedule, config.dtype) == ("spread", "fp16"):
            for features in (_PER_TOKEN, ("backward", *_PER_TOKEN)):
                yield Case(config.replace(**_PER_TOKEN_SHAPE), features=features)
        if (config.tiling.schedule, config.dtype) == ("split", "fp16"):
            yield Case(asked.replace(**_TALL_TILES[0], tiling=_TALL_TILES[1]), *_TALL_TILES[2:], features=("reset",))
        if (fields := _RECURRENCES.get((str(config.tiling.schedule), config.dtype))) is not None:
            other = config.replace(recurrence={"reset_after": False, **fields})
            for feature in ("tape", "backward"):
                yield Case(other, features=(feature, "attention") if "attention_scales" in fields else (feature,))


def run_case(case: Case, limit_s: float) -> Finding:
    arguments = {
        "config": case.config.model_dump(),
        "features": case.features,
        "steps": case.steps,
        "batch": case.batch,
    }
    return verdict(case, run_child(_TRIAL, arguments, limit_s))


def verdict(case: Case, outcome: Outcome) -> Finding:
    facts = outcome.facts
    errors: dict[str, float] = facts.get("errors", {})
    faults = [f"wrong {name}: {share:.3g} times the allowed error" for name, share in errors.items() if not share < 1]
    if facts.get("repeats") is False:
        faults.append("launches on the same input gave different results")
    if facts.get("starts_from_zeros") is False:
        faults.append("a launch with no h0 gave other results than one with an h0 of zeros")
    # What becomes of the stock operator is not our kernel's fault: it refuses bf16, for one.
    if outcome.failure and facts["stage"] != "timing nn.GRU":
        faults.append(outcome.failure)
    details = "\n".join(
        [
            f"To repeat: gru-codegen verify --target npu {case.flags}",
            *(f"{name}: {share:.3f} of the allowed error" for name, share in errors.items()),
            outcome.output,
        ]
    )
    if faults:
        return Finding(case.title, "FAIL", "\n".join(faults), details=details)
    stock = f"{facts['stock_us']:.1f} us" if "stock_us" in facts else outcome.failure
    text = (
        f"{facts['variant']}, T={case.steps}, B={case.batch}: {max(errors.values()):.2f} of the allowed error\n"
        f"measured {facts['measured_us']:.1f} us (modelled {facts['modelled_us']:.1f} us)"
    )
    if stock:
        text += f"; stock nn.GRU {stock}"
    return Finding(case.title, "ok", text, details=details)
