"""In a child process: imports torch, then looks for the device in the way that a launch does."""

from importlib import import_module
from typing import TYPE_CHECKING

from .child import Tell

if TYPE_CHECKING:
    import torch


def main(tell: Tell, with_npu: bool) -> None:
    tell(stage="importing torch")
    import torch

    tell(torch=torch.__version__)
    if not with_npu:
        return
    tell(stage="importing torch_npu", cuda=torch.version.cuda)
    import_module("torch_npu")

    tell(stage="asking for the device", torch_npu=True)
    from ..device import npu

    if npu.available():
        device = npu.current_device()
        soc, cores = npu.chip(device)
        tell(device=str(device), chip=npu.chip_name(device), soc=soc.name, cores=cores)


def required_device(tell: Tell) -> "torch.device":
    from ..device import npu

    tell(stage="asking for the device")
    if not npu.available():
        raise RuntimeError("torch_npu sees no device")
    return npu.current_device()
