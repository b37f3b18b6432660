import re

import pytest
from support import lay_out, read_call


@pytest.fixture
def brought(root):
    """`brought(session, path)` reads a file, made if need be, and gives the MARKS that follow its text."""

    def read(session, path):
        if not (root / path).exists():
            lay_out(root, {path: "content\n"})
        result = session.call(*read_call(session.namespace, str(root / path)))
        assert not result.is_error, result.text
        return re.findall(r"MARK_(\w+)", result.text)

    return read


@pytest.fixture
def home(root):
    folder = root.parent / "home"
    folder.mkdir()
    return folder
