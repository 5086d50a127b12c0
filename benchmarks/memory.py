"""What a call needs beside its inputs and results: the workspace, and what a training step saves for its gradients."""

from math import prod

from benchmarks.report import print_table, run_all
from benchmarks.shapes import MODELS, Shape
from gru_codegen.runtime.kernel import Launch, load_kernel
from gru_codegen.spec.variant import DTYPE_BYTES, Sizes, Variant

MIB = 2**20


def workspace(variant: Variant, sizes: Sizes) -> int:
    return Launch(load_kernel(variant, sizes.batch, "sim"), sizes).workspace_size


def measure(shape: Shape) -> list[str]:
    inference, training = shape.variant(), shape.variant(tape=True)
    sizes, larger = (
        Sizes(scale * shape.steps, scale * shape.batch, scale**2 * shape.steps * shape.batch) for scale in (1, 10)
    )
    kept = set(training.arguments()) - set(inference.arguments())
    saved = sum(prod(each.shape_at(sizes)) * DTYPE_BYTES[each.dtype] for each in kept)
    forward, backward = workspace(training, sizes), workspace(training.backward(), sizes)
    y = sizes.tokens * inference.output_width * inference.element_bytes
    step = saved + max(forward, backward)
    cells = y, workspace(inference, sizes), workspace(inference, larger), saved, backward, step
    return [shape.name, *(f"{size / MIB:,.2f}" for size in cells)]


if __name__ == "__main__":
    header = ["MiB", "y", "Workspace", "At 10 T, 10 B", "Saved", "Backward workspace", "Saved plus workspace"]
    print_table(header, run_all(measure, MODELS))
