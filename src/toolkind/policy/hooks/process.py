"""Running one hook: a callable, a command that the call waits for, or a command in the background."""

import json
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from toolkind.backend.process import Process, Spec, capture
from toolkind.concurrency import Cancelled, check_cancelled, settle
from toolkind.errors import BackendLost
from toolkind.policy.hooks.answers import HookAnswer, read_answer, read_exit, shortened
from toolkind.policy.settings.model import Hook
from toolkind.workspace.workspace import Workspace

_MAX_ANSWER_BYTES = 32 << 20
_SECONDS_TO_FINISH = 2
"""Background hooks get this long when the session closes."""
_PREFER_BASH = 'command -v bash >/dev/null && exec bash -c "$1"; exec /bin/sh -c "$1"'
"""Hooks are written and tried where `sh` is bash. Under dash, a test such as `[[` fails, and the call passes."""


class HookProcesses:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._background: set[Process] = set()

    def run(self, hook: Hook, payload: dict[str, Any], variables: Mapping[str, str]) -> HookAnswer:
        if callable(hook.run):
            return _call(hook, payload)
        stdin = json.dumps(payload, default=str).encode() + b"\n"
        spec = Spec(_argv(hook, variables), hook.folder or self._workspace.root, variables, stdin=stdin)
        if hook.background:
            with suppress(OSError, ValueError):
                self._start(spec, hook.timeout)
            return HookAnswer()
        try:
            status, stdout, stderr = capture(self._workspace.backend.spawn, spec, hook.timeout, _MAX_ANSWER_BYTES)
        except (OSError, ValueError) as error:
            return HookAnswer(failure=f"it could not start: {error}")
        if status is None:
            return HookAnswer(failure=f"it timed out after {hook.timeout:g} s")
        return read_exit(status, stdout.decode("utf-8-sig", "replace"), stderr.decode(errors="replace"))

    def _start(self, spec: Spec, timeout: float) -> None:
        process = self._workspace.backend.spawn(spec)
        self._background.add(process)
        self._workspace.closers.add(self._close)
        threading.Thread(target=self._end, args=(process, timeout), daemon=True).start()

    def _end(self, process: Process, timeout: float) -> None:
        with suppress(BackendLost):
            if process.wait(timeout) is None:
                process.kill()
        self._background.discard(process)

    def _close(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        for process in list(self._background):
            self._end(process, max(deadline - time.monotonic(), 0))


def _argv(hook: Hook, variables: Mapping[str, str]) -> list[str]:
    assert isinstance(hook.run, str)
    if hook.args is None:
        return ["/bin/sh", "-c", _PREFER_BASH, "sh", hook.run]
    return [word.replace("${CLAUDE_PROJECT_DIR}", variables["CLAUDE_PROJECT_DIR"]) for word in (hook.run, *hook.args)]


def _call(hook: Hook, payload: dict[str, Any]) -> HookAnswer:
    assert callable(hook.run)
    try:
        answer = settle(hook.run(deepcopy(payload)))
    except (Cancelled, BackendLost):
        raise
    except Exception as error:
        check_cancelled()
        return HookAnswer(failure=f"it raised {type(error).__name__}: {shortened(error)}")
    return HookAnswer() if answer is None else read_answer(answer)
