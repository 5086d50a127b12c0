"""Host time of a warm call on the NPU path, beside a whole CPU nn.GRU call, at T = B = 1 and H = 16.

All of our Python runs, up to and including the array of addresses; only the call into the library is left out.
torch_npu is replaced by stand-ins that do nothing, and CPU memory passes as the device's, so what torch_npu
itself costs (its guard, limits, format queries, allocator and queue) is not in these figures and is unknown.

    python -m benchmarks.host_time
"""

import argparse
import statistics
import sys
import timeit
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import nn

import gru_codegen
from gru_codegen.chip.socs import DEFAULT_SOC
from gru_codegen.device import npu, runner
from gru_codegen.emit.render import render
from gru_codegen.plan import make_plan
from gru_codegen.runtime.kernel import Kernel

HIDDEN = 16


class Guard:
    def __init__(self, device):
        pass

    def __enter__(self):
        pass

    def __exit__(self, *exception):
        pass


def torch_npu_stand_in():
    stream = SimpleNamespace(device_index=0, npu_stream=1)
    properties = SimpleNamespace(name=DEFAULT_SOC)
    limit = {"cube_core_num": 24, "vector_core_num": 48}
    return SimpleNamespace(
        get_npu_format=lambda tensor: 2,
        npu=SimpleNamespace(
            device=Guard,
            current_stream=lambda device: stream,
            get_device_properties=lambda device: properties,
            get_device_limit=lambda index: limit,
            get_stream_limit=lambda stream: limit,
        ),
    )


def kernel_that_launches_nothing(variant, batch_class, target):
    kernel = Kernel(render(make_plan(variant, batch_class)), "sim")
    kernel._launch = lambda *arguments: 0
    return kernel


@contextmanager
def npu_path_without_a_device():
    with ExitStack() as stack:
        sys.modules["torch_npu"] = torch_npu_stand_in()
        stack.callback(sys.modules.pop, "torch_npu")
        stack.enter_context(patch.object(npu, "owns", lambda tensor: npu.device_of(tensor).type == "cpu"))
        stack.enter_context(patch.object(runner, "load_kernel", kernel_that_launches_nothing))
        yield


def medians_us(calls, rounds, repeats):
    """The calls take turns, so that a busy moment on the machine falls on all of them."""
    for call in calls.values():
        call()
    times = [[timeit.timeit(call, number=repeats) for call in calls.values()] for _ in range(rounds)]
    return {name: 1e6 * statistics.median(each) / repeats for name, *each in zip(calls, *times, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=301)
    parser.add_argument("--repeats", type=int, default=20, help="calls of each kind in a round")
    options = parser.parse_args()

    torch.set_num_threads(1)
    stock, module = nn.GRU(HIDDEN, HIDDEN), gru_codegen.GRU(HIDDEN, HIDDEN)
    configured = gru_codegen.GRU(HIDDEN, HIDDEN, config=gru_codegen.GRUConfig(hidden=HIDDEN))
    x, h0 = torch.randn(1, 1, HIDDEN), torch.randn(1, 1, HIDDEN)
    lists = [[parameter] for parameter in module.parameters()]
    calls = {
        "nn.GRU on the CPU, whole call": lambda: stock(x, h0),
        "gru()": lambda: gru_codegen.gru(x, *lists, h0),
        "GRU": lambda: module(x, h0),
        "GRU with a config": lambda: configured(x, h0),
    }
    with npu_path_without_a_device():
        with torch.no_grad():
            inference = medians_us(calls, options.rounds, options.repeats)
        training = medians_us(calls, options.rounds, options.repeats)
    print(f"{'median us per call':32}{'no_grad':>10}{'recording':>12}")
    for name in calls:
        print(f"{name:32}{inference[name]:10.1f}{training[name]:12.1f}")


if __name__ == "__main__":
    main()
