"""A launcher written by hand, with the two faults that others have shipped. It shows that the stand-in finds them."""

import torch

from gru_codegen import GRUConfig
from gru_codegen.config import variant_of
from gru_codegen.runtime.kernel import Launch, load_kernel
from gru_codegen.spec.variant import Sizes


def launched(module, x, fault=None):
    """What `module(x)` gives, for one fp32 layer. `fault` is "overtakes" or "frees early"."""
    steps, batch, hidden = *x.shape[:2], module.hidden_size
    variant = variant_of(GRUConfig(hidden=hidden, input=module.input_size, dtype="fp32", tiling={"cores": 2}))
    launch = Launch(load_kernel(variant, 1, "npu"), Sizes(steps, batch, steps * batch))
    workspace = x.new_empty(launch.workspace_size, dtype=torch.uint8)
    start = workspace.data_ptr()
    if fault == "frees early":
        del workspace
    given = {"x": x, "y": x.new_empty(steps, batch, hidden), "hn": x.new_empty(1, batch, hidden)}
    given |= {name.removesuffix("_l0"): weight for name, weight in module.named_parameters()}
    addresses = [given[each.name].data_ptr() if each.name in given else 0 for each in launch.kernel.manifest.arguments]
    if fault == "overtakes":
        import torch_npu

        stream = torch_npu._C._npu_getCurrentRawStreamNoWait(x.device.index)
    else:
        stream = torch.npu.current_stream().npu_stream
    assert launch.kernel.launch(launch.problem, addresses, start, launch.workspace_size, stream) == 0
    return given["y"], given["hn"]
