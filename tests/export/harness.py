"""Calls an installed submission as the benchmark does: harness.py CALLS RESULTS."""

import sys

# The benchmark's image has none of these.
sys.modules.update(dict.fromkeys(["gru_codegen", "pydantic", "platformdirs", "rich", "tomlkit", "typer"]))

import cann_bench  # noqa: E402
import torch  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # saves importing torch's compiler

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.seen.add(str(operator))
        return operator(*args, **(kwargs or {}))


def outcome(arguments):
    try:
        return cann_bench.gru(**arguments)
    except ValueError as error:
        return str(error)


def main(calls_file, results_file):
    calls = torch.load(calls_file)
    with Operators() as operators:
        results = {name: outcome(arguments) for name, arguments in calls.items()}
    public = [name for name, value in vars(cann_bench).items() if callable(value) and not name.startswith("_")]
    torch.save({"results": results, "operators": sorted(operators.seen), "public": public}, results_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
