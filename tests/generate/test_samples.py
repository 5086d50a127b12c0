"""The committed samples under generated/."""

import re
import subprocess

import pytest

from gru_codegen import simulator
from gru_codegen.files.folder import folder_texts
from gru_codegen.plan import SCHEDULES
from tests.samples import GENERATED, rendered_samples

SAMPLES = {sources.manifest.name: sources for sources in rendered_samples()}


@pytest.mark.parametrize("name", SAMPLES)
def test_is_fresh(name):
    stored = {file: (GENERATED / name / file).read_text() for file in folder_texts(SAMPLES[name])}
    assert stored == folder_texts(SAMPLES[name]), "run `make samples`"


@pytest.mark.parametrize("name", SAMPLES)
def test_compiles_without_warnings(name):
    flags = ["-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-DASCEND_SIMULATOR", "-x", "c++"]
    flags += ["-I", simulator.INCLUDE_DIR]
    result = subprocess.run(["g++", *flags, *SAMPLES[name].manifest.units], cwd=GENERATED / name, capture_output=True)
    assert (result.returncode, result.stderr.decode()) == (0, "")


@pytest.mark.parametrize("name", SAMPLES)
def test_kernel_does_not_know_of_the_simulator(name):
    kernel = "".join(SAMPLES[name].files[file] for file in ("gru_kernel.asc", "gru_helpers.h", "gru_schedule.h"))
    conditions = set(re.findall(r"^#\s*(?:if|elif)\w* (\w+)", kernel, re.MULTILINE))
    assert conditions - {"__schedmode__", "__is_identifier", "K_MAX_SHAPE_DIM"} == {"__NPU_ARCH__"}
    assert "ascend_sim" not in kernel.lower()


def test_samples_show_every_schedule_and_dtype():
    manifests = [sources.manifest for sources in SAMPLES.values()]
    assert {manifest.tiling.schedule for manifest in manifests} == set(SCHEDULES)
    assert {manifest.config.dtype for manifest in manifests} == {"fp32", "fp16", "bf16"}
