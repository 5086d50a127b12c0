"""Keeps the graphs that are compiled under a switch apart from the others, in Inductor's cache on disk.

That cache knows a graph by the operators that the user's code calls, and a switch does not change those.
"""

import torch
import torch.compiler.config


def tag_graphs(device: str) -> None:
    """Call it in the thread that compiles: the setting is each thread's own."""
    if _tag(device) not in torch.compiler.config.cache_key_tag:
        torch.compiler.config.cache_key_tag += _tag(device)


def untag_graphs(device: str) -> None:
    torch.compiler.config.cache_key_tag = torch.compiler.config.cache_key_tag.replace(_tag(device), "")


def _tag(device: str) -> str:
    return f" gru_codegen.enable:{device}"
