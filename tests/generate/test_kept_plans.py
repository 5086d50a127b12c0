"""The planner's decisions in the cache: a later process gets the same plans with no search, and never a stale one."""

from unittest.mock import Mock

import pytest

from gru_codegen.emit.render import render
from gru_codegen.plan import batch_range, make_plan
from gru_codegen.plan.planner import Planner
from gru_codegen.runtime import planning
from gru_codegen.runtime.planning import PLANNER, plan_ahead
from tests.jit.tools import snapshot
from tests.kernels.variants import BANDS, STREAMED, variant
from tests.test_layers import imports

SMALL = {"hidden": 20, "schedule": "vector", "cores": 2}


class SearchedError(Exception):
    pass


def forbid_searches(monkeypatch):
    monkeypatch.setattr(planning, "SEARCHING", Planner(*[Mock(side_effect=SearchedError)] * 3))


@pytest.mark.parametrize(
    ("keys", "batch"),
    [
        ({"hidden": 64, "layers": 2, "schedule": "vector"}, 96),
        (BANDS, 1024),
        ({**STREAMED, "halves": 2}, 256),
        ({"hidden": 40, "schedule": "paired", "cores": 2, "backward": True}, 1),
        ({**SMALL, "rows": 3, "batch": 16}, 1),  # a tiling that was tuned for another class
    ],
)
def test_a_kept_plan_is_the_one_that_was_found(empty_cache, monkeypatch, keys, batch):
    kernel = variant(**keys)
    PLANNER.make_plan(kernel, batch)
    forbid_searches(monkeypatch)
    before = snapshot(empty_cache)
    kept, found = PLANNER.make_plan(kernel, batch), make_plan(kernel, batch)
    assert kept == found
    assert render(kept) == render(found)
    assert snapshot(empty_cache) == before


def test_planning_ahead_serves_every_batch_of_the_class(empty_cache, monkeypatch):
    kernel = variant(**SMALL)
    plan, (least, most) = plan_ahead(kernel, 256), batch_range(kernel, 256)
    forbid_searches(monkeypatch)
    for batch in (least, 256, most):
        assert PLANNER.make_plan(kernel, batch) == plan
        assert PLANNER.batch_range(kernel, batch) == (least, most)


@pytest.mark.parametrize("change", ["config", "tiling", "feature", "code", "constants"])
def test_every_change_searches_again(empty_cache, monkeypatch, change):
    PLANNER.make_plan(variant(**SMALL), 1)
    forbid_searches(monkeypatch)
    keys = {"config": {"soc": "Ascend910B4"}, "tiling": {"rows": 2}, "feature": {"tape": True}}.get(change, {})
    if change == "code":
        monkeypatch.setattr(planning, "_SOURCES", ["edited"])
    if change == "constants":
        monkeypatch.setattr(planning, "measured_values", lambda: {"barrier_ns": 1.0})
    with pytest.raises(SearchedError):
        PLANNER.make_plan(variant(**SMALL, **keys), 1)


def test_the_key_covers_all_code_that_the_planner_imports():
    used = {name.split(".")[1] for module, name in imports() if module.split(".")[1] in planning.PLANNER_FOLDERS}
    assert used == {*planning.PLANNER_FOLDERS, "errors"}
