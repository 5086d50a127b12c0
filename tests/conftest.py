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
def device():
    """An NPU: a real one, or the stand-in's. Mark the test `npu`."""
    import torch

    from gru_codegen.device import npu

    if not npu.available():
        pytest.skip("no NPU: `python -m gru_codegen doctor` says what is missing, and `make test-npu` uses a stand-in")
    torch.manual_seed(0)
    yield npu.current_device()
    torch.npu.synchronize()  # a kernel's fault belongs to this test


@pytest.fixture
def runtime(device):
    """The stand-in under torch_npu, for what a real device would not show. Mark the test `npu`."""
    from tests.standin import Runtime

    if not Runtime.present():
        pytest.skip("needs the stand-in for CANN: `make test-npu`")
    return Runtime()


@pytest.fixture(scope="session")
def keras(tmp_path_factory):
    """The real Keras, running on torch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERAS_BACKEND", "torch")
        patch.setenv("KERAS_HOME", str(tmp_path_factory.mktemp("keras")))
        import keras
    return keras


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache folder of the test's own, which does not exist yet."""
    monkeypatch.setenv("GRU_CODEGEN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
