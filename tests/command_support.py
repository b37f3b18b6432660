"""Watching real processes."""

import os
import re
import subprocess
import time
from itertools import count

import psutil
import pytest

_numbers = count(1)

with_namespaces = pytest.mark.parametrize("sandbox", ["namespaces", "bubblewrap"], indirect=True)


def bash(session, command, **arguments):
    return session.call("Bash", {"command": command, **arguments})


def script(session, text):
    """Runs the text from a file, so that the policy cannot read it."""
    with open(f"{session.root}/script.sh", "w") as file:
        file.write(text)
    return bash(session, "bash script.sh")


def prepare_git(folder, lines):
    return subprocess.run(["bash", "-ec", lines], cwd=folder, check=True, capture_output=True, text=True).stdout


def long_sleep():
    """A command that no other process runs."""
    return f"sleep 120.{os.getpid()}{next(_numbers):04}"


def running(command):
    return [" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"])].count(command)


def eventually(test, seconds=10):
    deadline = time.monotonic() + seconds
    while not (found := test()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def task_id(result):
    return re.search(r"[0-9a-f]{8}-[0-9a-f-]{27}", result.text)[0]


def session_id(result):
    return int(re.search(r"session ID (\d+)", result.text)[1])


def log_path(result):
    return re.search(r"/\S+/command-\d+\.log", result.text)[0]
