"""A session's scripts, and what they share."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from toolkind.errors import Failure

if TYPE_CHECKING:
    from toolkind.codemode.calls import ScriptTools
    from toolkind.codemode.process import ScriptProcess
    from toolkind.codemode.script import Script

MAX_RUNNING = 16


def has_code_extra() -> bool:
    return find_spec("_quickjs") is not None


class Scripts:
    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        state = state or {}
        self._count: int = state.get("count", 0)
        self._stored: dict[str, str] = dict(state.get("stored", {}))
        self._open: dict[str, Script] = {}
        self._idle_process: ScriptProcess | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def start(self, source: str, tools: ScriptTools) -> Script:
        from toolkind.codemode.process import ScriptProcess
        from toolkind.codemode.script import Script

        with self._lock:
            running = [number for number, script in self._open.items() if script.status == "running"]
            if len(running) >= MAX_RUNNING:
                problem = f"These scripts still run, and no more may: {', '.join(running)}."
                raise Failure("too_large", problem, "Wait for some, or terminate them.")
            process, self._idle_process = self._idle_process, None
            if process is None or not process.is_alive:
                process = ScriptProcess()
            self._count += 1
            script = Script(self._count, tools, process)
            self._open[str(script.number)] = script
            script.start(source, dict(self._stored), self._keep)
            return script

    def find(self, number: str) -> Script | None:
        return self._open.get(number)

    def retire(self, script: Script) -> None:
        """Forget a script whose end the model has heard of, and let other scripts see what it stored."""
        with self._lock:
            self._open.pop(str(script.number), None)
            if script.status != "terminated":
                self._stored |= script.stored

    def state(self) -> dict[str, Any]:
        with self._lock:
            return {"count": self._count, "stored": dict(self._stored)}

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            scripts, process = list(self._open.values()), self._idle_process
        for script in scripts:
            script.terminate()
        for script in scripts:
            script.join()
        if process:
            process.close()

    def _keep(self, process: ScriptProcess) -> None:
        """One process stays for the next script, which then starts at once."""
        with self._lock:
            if not self._is_closed and self._idle_process is None:
                self._idle_process = process
                return
        process.close()
