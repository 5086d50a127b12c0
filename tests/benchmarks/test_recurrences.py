"""What a field of the recurrence may add to a step, at the points that come closest to their bounds."""

import pytest

from benchmarks.recurrences import bound, ratio

SHORTEST = ("vector", 16, 1)


@pytest.mark.parametrize(
    ("point", "field"),
    [
        *((SHORTEST, field) for field in ("reset before", "hard sigmoid", "clip", "old attention")),
        (("split", 512, 16), "reset before"),
    ],
)
def test_a_field_stays_within_its_bound(point, field):
    assert 1 < ratio(point, field) <= bound(point, field)
