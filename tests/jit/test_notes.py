"""Notes: what hits, and caches that are damaged or cannot be written."""

import json
from pathlib import Path
from unittest.mock import Mock

import pytest

from gru_codegen import jit
from tests.jit.tools import snapshot


@pytest.fixture
def work():
    return Mock(return_value={"sizes": (1, 2)})


def ask(work, key="key"):
    assert jit.noted("some name", key, work) == {"sizes": [1, 2]}
    return work.call_count


def test_a_hit_neither_works_nor_writes_and_another_key_misses(empty_cache, work):
    assert ask(work) == 1
    before = snapshot(empty_cache)
    assert ask(work) == 1
    assert snapshot(empty_cache) == before
    assert ask(work, "another") == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:20],
        lambda text: b"\xff" * len(text),
        lambda text: b"[]",
        lambda text: json.dumps({**json.loads(text), "value": {"sizes": [1, 3]}}).encode(),
    ],
    ids=["cut", "no text", "other JSON", "altered"],
)
def test_a_damaged_note_is_written_again(empty_cache, work, damage):
    ask(work)
    (note,) = empty_cache.iterdir()
    note.write_bytes(damage(note.read_bytes()))
    assert (ask(work), ask(work)) == (2, 2)


def test_a_cache_that_cannot_be_written_costs_only_time(empty_cache, work):
    empty_cache.touch()
    assert (ask(work), ask(work)) == (1, 2)


def test_a_full_disk_leaves_nothing_behind(empty_cache, work, monkeypatch):
    def fill(path, *_, **__):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_text", fill)
    assert ask(work) == 1
    assert list(empty_cache.iterdir()) == []


def test_where_compiling_is_forbidden_notes_are_only_read(empty_cache, work, monkeypatch):
    ask(work)
    before = snapshot(empty_cache)
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "1")
    assert (ask(work), ask(work, "another")) == (1, 2)
    assert snapshot(empty_cache) == before


def test_notes_are_no_entries_and_are_cleared(empty_cache, work):
    ask(work)
    (empty_cache / "my.note.txt").touch()
    assert (jit.list_entries(), jit.clear()) == ([], 0)
    assert [path.name for path in empty_cache.iterdir()] == ["my.note.txt"]


def test_a_code_key_follows_the_modules_but_not_their_place_or_their_bytecode(tmp_path):
    (tmp_path / "a/deep/__pycache__").mkdir(parents=True)
    (tmp_path / "a/deep/module.py").write_text("x = 1")
    first = jit.code_key(tmp_path / "a")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    (moved / "deep/__pycache__/module.pyc").touch()
    assert jit.code_key(moved) == first
    (moved / "deep/module.py").write_text("x = 2")
    assert jit.code_key(moved) != first
