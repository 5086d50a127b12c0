"""No sequence of commands loses text that a user wrote, or changes a file elsewhere."""

import errno
import json
import os
import random
import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from gru_codegen.emit.manifest import fingerprint
from gru_codegen.export.record import RECORD
from tests.export.tools import contents

KERNEL = "p/kernel/gru_kernel.asc"
FOLDERS = ("a", "p/kernel")
COMMANDS = [
    *(f"emit --hidden {hidden} --out {folder}" for hidden in (4, 6) for folder in (*FOLDERS, "p")),
    *(f"export --format {kind} --batch 1 --hidden {size} --out p" for kind in ("c", "cann-op") for size in (4, 6)),
    *(
        f"export --format {kind} --sources {folder} --out p"
        for kind in ("c", "c --name net", "c --weights net.pt", "cann-op")
        for folder in FOLDERS
    ),
    "export --format c --weights net.pt --out p",
    "export --format cann-bench --out p",
]


def edit(path, mark):
    """Inside the namespace where there is one, which is the part that a CANN operator takes."""
    path, line = Path(path), f"// {mark}\n"
    head, close, tail = path.read_text().rpartition("}  // namespace gru_")
    if path.name == "manifest.json":
        path.write_text(tail.replace('"reason": "', f'"reason": "{mark} '))
    else:
        path.write_text(head + line + close + tail if close else tail + line)


def marks_in(folder, marks):
    everything = b"".join(contents(folder).values())
    return {mark for mark in marks if mark.encode() in everything}


@pytest.mark.parametrize("seed", range(8, 16))
def test_no_sequence_loses_an_edit(cli, tmp_path, seed):
    draw, marks = random.Random(seed), set()
    torch.save(nn.GRU(4, 4).half().state_dict(), "net.pt")
    assert cli("emit --hidden 4 --out a").code == 0
    assert cli(f"export --format {draw.choice(['c', 'cann-op'])} --sources a --out p").code == 0
    for step in range(24):
        action = draw.choices(["command", "edit", "remove"], [6, 3, 1])[0]
        if action == "edit":
            pattern = draw.choice(["a/gru_*", "a/*.asc", "p/kernel/gru_*", "**/manifest.json", "p/[!.]*.*", "p/*/*.h"])
            if paths := sorted(tmp_path.glob(pattern)):
                edit(draw.choice(paths), f"edit-{step}.")
                marks = marks_in(tmp_path, {*marks, f"edit-{step}."})
        elif action == "remove":  # an export may then hold the last copy
            shutil.rmtree("a", ignore_errors=True)
            marks = marks_in(tmp_path, marks)
        else:
            command = draw.choice(COMMANDS)
            assert cli(command).code in (0, 2)
            assert marks_in(tmp_path, marks) == marks, command


@pytest.mark.parametrize("weights", ["", "--weights net.pt"])
@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}], ids=["plain", "windows"])
def test_a_kernel_edited_in_its_project_stays(cli, weights, saved):
    torch.save(nn.GRU(16, 16).half().state_dict(), "net.pt")
    first = f"export --format c --hidden 16 {weights} --out p"
    assert cli(first).code == 0
    Path(KERNEL).write_text(Path(KERNEL).read_text() + "// mine\n", **saved)
    mine = Path(KERNEL).read_bytes()
    assert cli(f"export --format c --sources p/kernel {weights} --out p").code == 0
    refused = cli(first)
    assert refused.code == 2 and "give --sources p/kernel" in refused.err
    assert Path(KERNEL).read_bytes() == mine


@pytest.mark.parametrize(("kind", "copy"), [("c", KERNEL), ("cann-op", "p/op_kernel/kernel_1.h")])
def test_a_folder_is_exported_again_after_each_edit(cli, kind, copy):
    cli("emit --hidden 4 --out a")
    for mark in ("first", "second"):
        edit("a/gru_kernel.asc", mark)
        result = cli(f"export --format {kind} --sources a --out p")
        assert result.code == 0 and f"// {mark}" in Path(copy).read_text()
    assert f"as {copy}.kept1" in result.out and "// second" not in Path(f"{copy}.kept1").read_text()
    assert cli(f"export --format {kind} --hidden 4 --batch 1 --out p").code == 2


@pytest.mark.parametrize("kind", ["c", "cann-op"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_record_of_the_first_format_does_not_give_an_edit_away(cli, tmp_path, kind, is_edited):
    cli("emit --hidden 4 --out a")
    edit("a/gru_kernel.asc", "mine")
    assert cli(f"export --format {kind} {'--sources a' if is_edited else '--hidden 4 --batch 1'} --out p").code == 0
    written = {name: fingerprint(data) for name, data in contents(tmp_path / "p").items() if name != RECORD}
    Path("p", RECORD).write_text(json.dumps(written))
    assert cli(f"export --format {kind} --hidden 6 --batch 1 --out p").code == (2 if is_edited else 0)


@pytest.mark.parametrize("command", ["emit", "export --format c"])
def test_a_backup_made_of_hard_links_does_not_change(cli, tmp_path, command):
    cli(f"{command} --hidden 4 --out p")
    shutil.copytree("p", "backup", copy_function=os.link)
    before = contents(tmp_path / "backup")
    assert cli(f"{command} --hidden 6 --out p").code == 0
    assert contents(tmp_path / "backup") == before != contents(tmp_path / "p")


@pytest.mark.parametrize("target", ["gru_kernel.asc", "absent"])
def test_emit_does_not_write_through_a_symbolic_link(cli, tmp_path, target):
    cli("emit --hidden 4 --out a")
    shutil.copytree("a", "b")
    Path("b/gru_kernel.asc").unlink()
    Path("b/gru_kernel.asc").symlink_to(tmp_path / "a" / target)
    before = contents(tmp_path / "a")
    assert "Kept your link gru_kernel.asc" in cli("emit --hidden 6 --out b").out
    assert contents(tmp_path / "a") == before and "h6" in Path("b/gru_kernel.asc").read_text()


@pytest.mark.parametrize("retried", [6, 8])
def test_an_export_that_was_cut_off_can_be_run_again(cli, tmp_path, monkeypatch, retried):
    cli("export --format c --hidden 4 --out p")
    write_bytes = Path.write_bytes

    def until_the_disk_is_full(path, data):
        write_bytes(path, data[: len(data) // 2] if b"RunGru(" in data else data)
        if b"RunGru(" in data:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_the_disk_is_full)
        cut_off = cli("export --format c --hidden 6 --out p")
    assert cut_off.code == 2 and f"No space left on device: '{KERNEL}'" in cut_off.err
    for folder in ("p", "clean"):
        assert cli(f"export --format c --hidden {retried} --out {folder}").code == 0
    assert contents(tmp_path / "p") | {RECORD: b""} == contents(tmp_path / "clean") | {RECORD: b""}
