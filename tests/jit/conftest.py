import pytest

from gru_codegen.jit import cann
from tests.jit.tools import FakeCompiler


@pytest.fixture(autouse=True)
def clean_environment(empty_cache, monkeypatch):
    for variable in ("CXX", "ASCEND_HOME_PATH", "GRU_CODEGEN_NO_COMPILE", "GRU_CODEGEN_NPU_FLAGS"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(cann, "DEFAULT_HOMES", ())


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """g++ behind a script that counts its builds, named by CXX."""
    fake = FakeCompiler(tmp_path / "fake-c++")
    monkeypatch.setenv("CXX", str(fake.path))
    return fake
