import json
import subprocess
import sys

from tests.standin.installation import ROOT


def test_the_json_is_all_that_is_printed():
    command = [sys.executable, "-m", "benchmarks.host_time", "--json", "--rounds", "1"]
    times = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    assert list(times) == ["npu_add_us", "gru_us", "cell_us", "train_us", "cpu_train_us"]
    assert all(each > 0 for each in times.values())
