"""The switch of plan mode, and the plan file. The policy enforces the mode."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from toolkind.errors import Failure
from toolkind.text.encoding import decode
from toolkind.workspace.workspace import Workspace


class PlanMode:
    def __init__(self, workspace: Workspace, state: Mapping[str, Any] | None = None) -> None:
        state = state or {}
        self.on: bool = state.get("on", False)
        self._workspace = workspace
        self._restored: str = state.get("plan", "")
        self._path: str | None = None
        self._lock = threading.Lock()

    def is_on(self) -> bool:
        return self.on

    def path(self) -> str:
        """The plan file, which is made at first use."""
        with self._lock:
            if self._path is None:
                path = f"{self._workspace.scratch()}/plan.md"
                if self._workspace.backend.stat(path) is None:
                    self._workspace.save("plan.md", self._restored.encode(self._workspace.encoding, "replace"))
                self._path = path
            return self._path

    def text(self) -> str:
        if self._path is None:
            return self._restored
        with suppress(OSError, Failure):
            file = self._workspace.load(self._path)
            if file and not file.is_link:  # A link could lead to a file that the model may not read.
                return decode(file.data, self._workspace.encoding)
        return ""

    def state(self) -> dict[str, Any]:
        """A plan that awaits its verdict is part of the state, since its file ends with the session."""
        return {"on": self.on, "plan": self.text() if self.on else ""}
