from functools import partial

import pytest
from scenarios import SCENARIOS, play

from toolkind import RemoteBackend
from toolkind.backend.local.backend import LocalBackend
from toolkind.conformance import BackendConformance


class TestLocal(BackendConformance):
    @pytest.fixture
    def backend(self):
        return LocalBackend()


class TestSsh(BackendConformance):
    @pytest.fixture
    def backend(self, over_ssh):
        return over_ssh


class TestFunctionOnBusyBox(BackendConformance):
    @pytest.fixture(scope="class")
    @classmethod
    def backend(cls, function, busybox):
        return RemoteBackend(partial(function, via=busybox))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenarios_over_ssh(scenario, root, over_ssh):
    play(scenario, root, backend=over_ssh)
