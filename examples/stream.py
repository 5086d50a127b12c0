"""Feeds a bf16 GRU one frame at a time, and shows what an fp32 state is for.

    python examples/stream.py [DEVICE]

DEVICE is `npu`, or `cpu` (the default) for the simulator.
"""

import sys

import torch

import gru_codegen


@torch.no_grad()
def drift(frames, state_dtype):
    """The largest difference between one call per frame and one call for all of them."""
    torch.manual_seed(0)
    gru = gru_codegen.GRU(6, 10, state_dtype=state_dtype).to(frames)
    gru.bias_hh_l0[10:20] = 6  # a long memory: the update gate keeps over 99% of the state at each step
    state, outputs = None, []
    for frame in frames.split(1):
        y, state = gru(frame, state)
        outputs.append(y)
    return (torch.cat(outputs) - gru(frames)[0]).abs().max().item()


def main(device="cpu"):
    torch.manual_seed(0)
    frames = torch.rand(600, 1, 6).to(device, torch.bfloat16)
    drifts = {state_dtype: drift(frames, state_dtype) for state_dtype in (torch.bfloat16, torch.float32)}
    for state_dtype, largest in drifts.items():
        print(f"state in {state_dtype}: streaming is off by up to {largest:.4f}")
    return drifts


if __name__ == "__main__":
    main(*sys.argv[1:])
