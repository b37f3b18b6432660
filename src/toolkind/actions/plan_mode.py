"""Plan mode: the model looks and writes a plan, and a person decides when it may change things again.

This holds the switch and the plan file. The policy enforces the mode.
"""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.errors import Failure
from toolkind.text.encoding import decode
from toolkind.workspace.paths import Place, Target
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
            if file and not file.is_link:  # a link could lead to a file that the model may not read
                return decode(file.data, self._workspace.encoding)
        return ""

    def state(self) -> dict[str, Any]:
        """A plan that awaits its verdict is part of the state, since its file ends with the session."""
        return {"on": self.on, "plan": self.text() if self.on else ""}


class Planning(NamedTuple):
    path: str
    has_plan: bool
    can_ask: bool
    """Whether the host takes questions for the user."""


class EnterPlanMode(NamedTuple):
    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Planning]:
        mode = context.plan_mode

        def run() -> Planning:
            path = mode.path()
            mode.on = True
            return Planning(path, bool(mode.text().strip()), context.services.ask_user is not None)

        return Plan(Effects(), run)


class Approved(NamedTuple):
    plan: str
    """Empty if the model wrote none."""
    path: str | None
    """Where it is kept, unless it came with the call."""


class ExitPlanMode(NamedTuple):
    """Its outcome is None if the mode was not on."""

    plan: str = ""
    """Shown in place of the plan file."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Approved | None]:
        mode = context.plan_mode
        if not mode.on:
            return Plan(Effects(), lambda: None)
        given = self.plan.strip()
        text = given or mode.text()
        plan = text if text.strip() else ""

        def run() -> Approved:
            path = None if given else mode.path()
            mode.on = False
            return Approved(plan, path)

        wish = "carry out this plan" if plan else "make changes, though it has written no plan"
        return Plan(Effects(consent=f"the model wants to leave plan mode and {wish}", detail=plan), run)
