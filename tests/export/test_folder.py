"""An export never harms what is in its folder, and refuses bad flags."""

import os

import pytest

from gru_codegen import ConfigError
from gru_codegen.export import write_export
from gru_codegen.export.record import RECORD
from tests.export.tools import contents, export

FIRST = {"README.md": "first\n", "kernel/a.asc": "a\n", "kernel/b.asc": "b\n"}
SECOND = {"README.md": "second\n", "kernel/a.asc": "a\n", "kernel/c.asc": "c\n"}


def test_exporting_again_replaces_our_files_and_keeps_the_rest(tmp_path):
    write_export(FIRST, tmp_path)
    (tmp_path / "kernel/notes.txt").write_text("mine")
    os.utime(tmp_path / "kernel/a.asc", (1, 1))
    write_export(SECOND, tmp_path)
    assert (tmp_path / "README.md").read_text() == "second\n"
    assert (tmp_path / "kernel/notes.txt").read_text() == "mine"
    assert (tmp_path / "kernel/a.asc").stat().st_mtime == 1

    write_export({"kernel/b.asc": "new b\n"}, tmp_path)
    assert (tmp_path / "kernel/b.asc").read_text() == "new b\n"


def test_an_edited_file_stops_the_export(tmp_path):
    write_export(FIRST, tmp_path)
    (tmp_path / "kernel/a.asc").write_text("tuned by hand")
    before = contents(tmp_path)
    with pytest.raises(ConfigError, match=r"nothing was written.*kernel/a\.asc"):
        write_export(SECOND, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("own", "cause"),
    [("README.md", "README.md"), ("README.md/inside", "README.md"), ("kernel", "kernel/a.asc"), (RECORD, "record")],
)
def test_a_users_file_stops_the_export(tmp_path, own, cause):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("mine")
    with pytest.raises(ConfigError, match=cause):
        write_export(FIRST, tmp_path)
    assert contents(tmp_path) == {own: b"mine"}


@pytest.mark.parametrize(("link", "target"), [("kernel", "."), ("README.md", "absent")])
def test_nothing_is_written_through_a_link(tmp_path, link, target):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    out.mkdir()
    elsewhere.mkdir()
    (out / link).symlink_to(elsewhere / target)
    with pytest.raises(ConfigError, match=link):
        write_export(FIRST, out)
    assert contents(elsewhere) == {}


def test_a_file_is_not_taken_for_the_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(ConfigError, match="not a folder"):
        write_export(FIRST, tmp_path / "out")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--format c --hidden 8 --feature backward", "--feature backward"),
        ("--format cann-bench --hidden 8", "leave out --hidden"),
        ("--format cann-bench --precision best", "precision"),
    ],
)
def test_a_bad_flag_is_named_and_nothing_is_written(tmp_path, flags, cause):
    printed = export(flags, tmp_path / "out", status=2)
    assert cause in printed
    assert "Traceback" not in printed
    assert not (tmp_path / "out").exists()
