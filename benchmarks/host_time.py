"""Host time of a call on the real torch_npu, on the calling thread, at T = B = 1 and H = 16.

It runs over the tests' stand-in for CANN, which it sets up, and which here accepts each launch and computes nothing.
So all up to the runtime's launch is included, and the runtime's own time is not.

    python -m benchmarks.host_time [--json]
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import time

from tests.standin import Runtime, environment

HIDDEN = 16
# Few enough that torch_npu's queue never fills, which would make the calling thread wait.
CALLS_IN_A_ROUND = 20
IN_JSON = ("npu_add_us", "gru_us", "cell_us", "train_us", "cpu_train_us")
# Each call, what it is compared with, and the most that the ratio should be.
ROWS = {
    "npu_add_us": ("x + h on the NPU", None, None),
    "gru_us": ("GRU", "npu_add_us", 2.5),
    "cell_us": ("GRUCell", "npu_add_us", 2.5),
    "function_us": ("gru()", "npu_add_us", None),
    "switch_us": ("nn.GRU under enable()", "npu_add_us", None),
    "packed_us": ("GRU, packed input", "npu_add_us", None),
    "operator_us": ("torch.ops.gru_codegen.gru", "npu_add_us", None),
    "new_size_us": ("GRU, the first call at a new T and B", "gru_us", 2),
    "cpu_train_us": ("nn.GRU on the CPU, forward and backward", None, None),
    "train_us": ("GRU, forward and backward", "cpu_train_us", 1),
}


def inference_calls(rounds):
    import torch

    import gru_codegen
    from gru_codegen.plan.chooser import LAST_CLASS

    module, cell = gru_codegen.GRU(HIDDEN, HIDDEN).npu(), gru_codegen.GRUCell(HIDDEN, HIDDEN).npu()
    stock, weights = torch.nn.GRU(HIDDEN, HIDDEN).npu(), [[parameter] for parameter in module.parameters()]
    x, h = torch.randn(1, 1, HIDDEN).npu(), torch.randn(1, 1, HIDDEN).npu()
    row, state, packed = x[0], h[0], torch.nn.utils.rnn.PackedSequence(x[0], torch.tensor([1]))
    # Each pair of sizes comes once. The call that is not timed builds the kernel, which all of these batches share.
    sizes = itertools.product(range(2, 2 + rounds), range(LAST_CLASS, LAST_CLASS + CALLS_IN_A_ROUND))
    memory = torch.empty((2 + rounds) * (LAST_CLASS + CALLS_IN_A_ROUND) * HIDDEN, device="npu")
    shapes = [(1 + rounds, LAST_CLASS + CALLS_IN_A_ROUND), *sizes]
    views = [memory[: steps * batch * HIDDEN].view(steps, batch, HIDDEN) for steps, batch in shapes]
    new = iter([(view, view[:1]) for view in views])
    return {
        "npu_add_us": lambda: x + h,
        "gru_us": lambda: module(x, h),
        "cell_us": lambda: cell(row, state),
        "function_us": lambda: gru_codegen.gru(x, *weights, h),
        "switch_us": lambda: stock(x, h),
        "packed_us": lambda: module(packed, h),
        "operator_us": lambda: torch.ops.gru_codegen.gru.default(x, *weights, h),
        "new_size_us": lambda: module(*next(new)),
    }


def training_calls():
    import torch

    import gru_codegen

    def step_of(module, device):
        x, h, grad_y = (torch.randn(1, 1, HIDDEN).to(device) for _ in range(3))
        parameters = list(module.to(device).parameters())
        return lambda: torch.autograd.grad(module(x, h)[0], parameters, grad_y)

    return {
        "cpu_train_us": step_of(torch.nn.GRU(HIDDEN, HIDDEN), "cpu"),
        "train_us": step_of(gru_codegen.GRU(HIDDEN, HIDDEN), "npu"),
    }


def medians_us(calls, rounds):
    """The calls take turns, so that a busy moment on the machine falls on all of them.

    The clock is the wall's, since autograd runs an NPU's backward pass on another thread while this one waits.
    """
    import torch

    for call in calls.values():
        call()
    times = {name: [] for name in calls}
    for _, (name, call) in itertools.product(range(rounds), calls.items()):
        torch.npu.synchronize()
        for _ in range(CALLS_IN_A_ROUND):
            start = time.perf_counter_ns()
            call()
            times[name].append(time.perf_counter_ns() - start)
    return {name: round(statistics.median(each) / 1000, 1) for name, each in times.items()}


def measured(rounds):
    import torch

    import gru_codegen

    torch.set_num_threads(1)
    with gru_codegen.enable(), torch.no_grad():
        calls = inference_calls(rounds)
        with Runtime().discarding():
            times = medians_us(calls, rounds)
    calls = training_calls()
    with Runtime().discarding():
        return times | medians_us(calls, rounds)


def table(times):
    lines = [f"{'':42}{'median us':>10}{'ratio':>8}{'target':>8}  over"]
    for name, (label, base, target) in ROWS.items():
        ratio = f"{times[name] / times[base]:8.2f}{target or '':>8}  {ROWS[base][0]}" if base else ""
        lines.append(f"{label:42}{times[name]:10.1f}{ratio}")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=100, help=f"each of {CALLS_IN_A_ROUND} calls of each kind")
    parser.add_argument("--json", action="store_true", help=f"print only an object with {', '.join(IN_JSON)}")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measured(options.rounds)))
        return
    command = [sys.executable, "-m", "benchmarks.host_time", "--child", "--rounds", str(options.rounds)]
    printed = subprocess.run(command, env=environment(), stdout=subprocess.PIPE, text=True, check=True).stdout
    times = json.loads(printed.splitlines()[-1])  # torch_npu may print notices of its own
    print(json.dumps({name: times[name] for name in IN_JSON}) if options.json else table(times))


if __name__ == "__main__":
    main()
