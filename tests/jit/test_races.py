"""Processes and threads that meet on a cold cache, and builders that die."""

import errno
import fcntl
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gru_codegen import jit
from gru_codegen.jit import builder
from tests.jit.tools import PATIENCE_S, answer_of, output_of, request_for, start_python, wait_until

PRINT_ANSWER = "print(jit.load(request_for(), 'sim').answer())"
NO_LOCKS = """
import errno, fcntl
def no_flock(*_): raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = no_flock
"""
NO_RENAME = """
import errno, pathlib
def no_rename(*_): raise OSError(errno.EIO, "Input/output error")
pathlib.Path.rename = no_rename
"""


def race(compiler, processes, prelude=""):
    """The answers of processes that all ask before any build can finish."""
    compiler.stall()
    children = [start_python(f"{prelude}print(flush=True)\n{PRINT_ANSWER}") for _ in range(processes)]
    for child in children:
        child.stdout.readline()
    if prelude:
        wait_until(lambda: compiler.builds == processes)
    compiler.resume()
    return [output_of(child) for child in children]


def test_eight_processes_make_one_build(compiler):
    assert race(compiler, 8) == ["42"] * 8
    assert (compiler.builds, len(jit.list_entries())) == (1, 1)


def test_without_locks_one_build_wins_and_the_others_are_removed(empty_cache, compiler):
    assert race(compiler, 3, NO_LOCKS) == ["42"] * 3
    assert [path for path in empty_cache.iterdir() if path.is_dir()] == [jit.list_entries()[0].path]


def test_without_locks_or_rename_each_process_loads_its_own_build(compiler):
    assert race(compiler, 3, NO_LOCKS + NO_RENAME) == ["42"] * 3
    assert jit.list_entries() == []


def test_a_file_system_without_flock_still_caches(monkeypatch, compiler):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    assert jit.build(request_for(), "sim") == jit.list_entries()[0].library


def test_a_killed_build_blocks_nobody_and_its_orphan_publishes_nothing(tmp_path, monkeypatch, compiler):
    done = tmp_path / "orphan done"
    compiler.stall(then=f"echo garbage > ../library.so; touch '{done}'")
    victim = start_python(PRINT_ANSWER)
    wait_until(lambda: compiler.builds == 1)
    victim.kill()
    victim.communicate()

    compiler.rewrite()
    library = jit.build(request_for(), "sim")
    assert not done.exists(), "the second build waited for the orphan"
    compiler.resume()
    wait_until(done.exists)
    assert jit.build(request_for(), "sim") == library
    assert (answer_of(library), compiler.builds) == (42, 2)


def test_a_stuck_build_is_not_waited_for_for_ever(monkeypatch, compiler):
    compiler.stall()
    stuck = start_python(PRINT_ANSWER)
    wait_until(lambda: compiler.builds == 1)
    compiler.rewrite()
    monkeypatch.setattr(builder, "LOCK_PATIENCE_S", 0.05)
    assert answer_of(jit.build(request_for(), "sim")) == 42
    assert stuck.poll() is None
    compiler.resume()
    assert output_of(stuck) == "42"


def test_threads_share_one_build_and_one_library(compiler):
    with ThreadPoolExecutor(8) as pool:
        libraries = list(pool.map(lambda _: jit.load(request_for(name="threads"), "sim"), range(8)))
    assert all(library is libraries[0] for library in libraries)
    assert (libraries[0].answer(), compiler.builds) == (42, 1)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_child_forked_in_the_middle_of_a_build_gets_the_library(compiler, monkeypatch):
    """The fork comes while the parent's thread is still starting the compiler, as it can on a loaded machine."""

    def slow_close(descriptor, close=os.close):
        if threading.current_thread() is not threading.main_thread():
            forked.wait(0.2)
        close(descriptor)

    def answer():
        return jit.load(request_for(name="forked"), "sim").answer()

    forked = threading.Event()
    monkeypatch.setattr(os, "close", slow_close)
    compiler.stall()
    with ThreadPoolExecutor(1) as pool:
        in_parent = pool.submit(answer)
        wait_until(lambda: compiler.builds == 1)
        child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(answer()), daemon=True)
        child.start()
        forked.set()
        compiler.resume()
        child.join(PATIENCE_S)
    assert (in_parent.result(), child.exitcode, compiler.builds) == (42, 42, 1)
