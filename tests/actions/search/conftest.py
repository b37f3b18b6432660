import shutil

import pytest


@pytest.fixture(params=["ripgrep", "in process"])
def engine(request, monkeypatch):
    """Runs a test once with ripgrep on the PATH and once without."""
    if request.param == "in process":
        monkeypatch.setenv("PATH", "/nonexistent")
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")
    return request.param
