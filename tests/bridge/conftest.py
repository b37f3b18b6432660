import json
import sys
from pathlib import Path

import pytest

from toolkind.backend.local.backend import LocalBackend
from toolkind.bridge import grok_tools


@pytest.fixture
def environment(root):
    """Variables under which `grok` is the fake."""
    program = root.parent / "bin/grok"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{Path(__file__).with_name("fake_grok.py")}" "$@"\n')
    program.chmod(0o755)
    home = str(root.parent / "home")
    return {"HOME": home, "GROK_HOME": "", "GROK_PATH": str(program), "XAI_API_KEY": "dummy"}


class Bridge:
    def __init__(self, session, home):
        self.session, self.home = session, home

    def __call__(self, tool, prompt=None, **arguments):
        result = self.session.call(f"grok_{tool}", arguments | ({"prompt": prompt} if prompt else {}))
        answer = json.loads(result.text)
        assert (answer["ok"], answer["tool"]) == (not result.is_error, f"grok_{tool}")
        return answer

    @property
    def calls(self):
        log = self.home / "calls.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


@pytest.fixture
def open_bridge(open_session, environment):
    """Upper-case options are variables, and the others are the session's."""

    def open_(**options):
        variables = {name: options.pop(name) for name in list(options) if name.isupper()}
        options = {"approve": lambda _: True, "extra_tools": grok_tools(environment | variables), **options}
        return Bridge(open_session(**options), Path(environment["HOME"], ".grok"))

    return open_


@pytest.fixture
def sandbox():
    runner = LocalBackend().runner()
    found = runner.sandbox()
    runner.close()
    return found or pytest.skip("no sandbox works here")
