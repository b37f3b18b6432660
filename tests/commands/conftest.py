import os
import sys
import tempfile
from pathlib import Path

import pytest

from toolkind import CommandOptions
from toolkind.backend.sandboxes.helper import landlock


@pytest.fixture(params=["namespaces", "bubblewrap", "landlock"])
def sandbox(request, open_session):
    if open_session(commands=CommandOptions(sandbox=request.param)).sandbox is None:
        pytest.skip(f"{request.param} does not work here")
    return request.param


@pytest.fixture
def landlock_version():
    return landlock.version()


@pytest.fixture
def confined(open_session, sandbox):
    """Like `open_session`, under each sandbox. `$PYTHON` is this interpreter."""

    def open_(namespace="claude", files=None, options=None, **others):
        commands = CommandOptions(sandbox=sandbox, env={"PYTHON": sys.executable}, **options or {})
        return open_session(namespace, files, commands=commands, **others)

    return open_


@pytest.fixture
def free(open_session):
    """Like `open_session`, with no sandbox and no questions."""
    return lambda namespace="claude", files=None, **options: open_session(
        namespace, files, mode="full-access", **options
    )


@pytest.fixture
def outside():
    """A folder that the user may write and a sandbox may not, so not below /tmp."""
    if not os.access("/var/tmp", os.W_OK) or tempfile.gettempdir().startswith("/var/tmp"):
        pytest.skip("no writable folder lies outside the temporary ones")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()
