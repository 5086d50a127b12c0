import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# One cache for the whole run, set before the workers start so that they share their builds.
_cache = tempfile.TemporaryDirectory(prefix="gru-codegen-tests-")
os.environ.setdefault("GRU_CODEGEN_CACHE_DIR", _cache.name)
# The workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache folder of the test's own, which does not exist yet."""
    monkeypatch.setenv("GRU_CODEGEN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
