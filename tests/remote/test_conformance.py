import pytest
from scenarios import SCENARIOS, play

from toolkind import RemoteBackend
from toolkind.backend.local import LocalBackend
from toolkind.conformance import BackendConformance


class TestLocal(BackendConformance):
    @pytest.fixture
    def backend(self):
        return LocalBackend()


class TestSsh(BackendConformance):
    @pytest.fixture
    def backend(self, over_ssh):
        return over_ssh


class TestBusyBox(BackendConformance):
    @pytest.fixture
    def backend(self, over_busybox):
        return over_busybox


class TestFunction(BackendConformance):
    @pytest.fixture
    def backend(self, function):
        return RemoteBackend(function)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenarios_over_ssh(scenario, root, over_ssh):
    play(scenario, root, backend=over_ssh)
