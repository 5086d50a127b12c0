"""One of two ranks that train a GRU under DistributedDataParallel. Arguments: the rank and a shared folder."""

import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

from gru_codegen import GRU

if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    distributed.init_process_group("gloo", (folder / "store").as_uri(), timedelta(minutes=5), 2, rank)
    torch.manual_seed(rank)  # so that only DDP can make the weights agree
    module, x = GRU(6, 10), torch.randn(4, 3, 6)
    model = torch.nn.parallel.DistributedDataParallel(module)
    for _ in range(2):  # DDP complains in the second round if the first missed a parameter
        model.zero_grad()
        model(x)[0].square().sum().backward()
    gradients = {name: parameter.grad for name, parameter in module.named_parameters()}
    torch.save((module.state_dict(), x, gradients), folder / f"rank{rank}.pt")
    distributed.destroy_process_group()
