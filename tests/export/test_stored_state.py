"""A file's stored state and its recurrence in the C project, built and run on the simulator."""

import re
import zlib
from pathlib import Path

import numpy as np
import pytest

from gru_codegen import ConfigError
from gru_codegen.config import variant_of
from gru_codegen.emit.render import render
from gru_codegen.export import c_project, write_export
from gru_codegen.export.c_weights import c_weights
from gru_codegen.plan import make_plan
from gru_codegen.spec.variant import Features
from gru_codegen.weights import read_gru
from tests.export.tools import ROOT, SCRIPTS, run
from tests.weights.onnx_models import HIDDEN, gru, random, saved, weights

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(own LANGUAGES C CXX)
add_subdirectory(gru)
add_subdirectory(my_net)
add_executable(stateless stateless.c)
target_compile_options(stateless PRIVATE -std=c99 -Wall -Wextra -pedantic)
target_link_libraries(stateless PRIVATE gru my_net)
"""


def trained(folder, rows=0, stored=(), inputs="x,W,R,B,,h0", **attributes):
    tensors = weights(directions=2) | {"h0": random(2, rows or 1, HIDDEN) * bool(rows), **dict(stored)}
    return read_gru(saved(folder / "model.onnx", [gru(inputs, direction="bidirectional", **attributes)], tensors))


def exported(found, name, features=None, **changes):
    return c_project(render(make_plan(variant_of(found.config.replace(**changes), features), 1)), name, found)


def test_the_example_starts_from_the_stored_state_and_notices_its_loss(tmp_path):
    write_export(exported(trained(tmp_path, 1, linear_before_reset=0), "gru"), tmp_path / "gru")
    halved = exported(trained(tmp_path, 3), "my_net", Features(fp32_state=True), dtype="fp16", batch_first=True)
    write_export(halved, tmp_path / "my_net")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "stateless.c").write_bytes(Path(__file__).with_name("stateless.c").read_bytes())
    run(SCRIPTS / "cmake", "-S", ".", "-B", "build", "-DGRU_TARGET=sim", cwd=tmp_path)
    assert "warning" not in run(SCRIPTS / "cmake", "--build", "build", cwd=tmp_path)
    sources = [*tmp_path.glob("gru/model/*.cpp"), *tmp_path.glob("gru/*/trained.h"), tmp_path / "gru/model/gru_model.h"]
    assert not run(
        SCRIPTS / "clang-format", f"--style=file:{ROOT / '.clang-format'}", "--dry-run", "--Werror", *sources
    )

    for name in ("gru", "my_net"):
        assert run(tmp_path / f"build/{name}/{name}_example").endswith("PASS\n")
    assert run(tmp_path / "build/stateless").splitlines() == [
        "1|the tensor h0 is null, but the model starts from the state of gru_get_stored_state",
        "1|the tensor h0 is null, but the model starts from the state of my_net_get_stored_state",
        "the stored state has 3 rows that differ, so it serves only that batch size",
    ]

    example, path = tmp_path / "build/gru/gru_example", tmp_path / "build/gru/gru_weights.bin"
    header, values = path.read_bytes()[:128], path.read_bytes()[128:-4][:-512] + bytes(512)
    path.write_bytes(header + values + zlib.crc32(values).to_bytes(4, "little"))
    assert run(example, status=1).endswith("FAIL\n")
    for other in (trained(tmp_path, 0, linear_before_reset=0), trained(tmp_path, 1)):
        path.write_bytes(c_weights(other, variant_of(other.config)).file())
        assert re.search("it is for another GRU: the library needs .*state 1 fp32, function", run(example, status=1))


def test_what_the_project_cannot_keep_is_refused(tmp_path):
    with_lengths = trained(tmp_path, stored={"n": np.int32([2, 3])}, inputs="x,W,R,B,n")
    with pytest.raises(ConfigError, match=r"stores the lengths \[2, 3\].*--feature lengths"):
        exported(with_lengths, "gru")
    assert "model/gru_weights.bin" in exported(with_lengths, "gru", Features(lengths=True))
    with pytest.raises(ConfigError, match="the stored state is not finite in fp16"):
        exported(trained(tmp_path, stored={"h0": np.full((2, 1, HIDDEN), 1e6, np.float32)}), "gru", dtype="fp16")
