import pytest
from hypothesis import HealthCheck, settings
from support import lay_out

from toolkind import Session

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _state_home(tmp_path_factory):
    """Keeps checkpoints and the records of writes out of the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def root(tmp_path):
    """An empty workspace, with room beside it for files that lie outside."""
    folder = tmp_path.resolve() / "work"
    folder.mkdir()
    return folder


@pytest.fixture
def open_session(root):
    """`open_session("codex", {"a.txt": "text"}, mode="ask")` lays out the files and gives a session on them."""
    sessions = []

    def open_(namespace="claude", files=None, **options):
        lay_out(root, files or {})
        sessions.append(Session(root, namespace, **options))
        return sessions[-1]

    yield open_
    for session in sessions:
        session.close()
