"""One session's permissions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from toolkind.actions.context import Visible
from toolkind.errors import Problem
from toolkind.policy.call import Call, Mode, Opinion, Verdict
from toolkind.workspace.paths import Place
from toolkind.workspace.workspace import Workspace


class Hooks:
    def watch_before(self) -> bool:
        """Whether there is any PreToolUse hook. Without one, a call is prepared only once."""
        return False

    def before(self, call: Call) -> Opinion:
        return Opinion()

    def answer(self, call: Call) -> Verdict | None:
        """The answer of the PermissionRequest hooks, if they give one."""
        return None

    def after(self, call: Call, outcome: object, text: str, failed: bool) -> Sequence[str]:
        """Run the PostToolUse or PostToolUseFailure hooks, and give their remarks for the model."""
        return ()


class Policy:
    def __init__(
        self,
        workspace: Workspace,
        *,
        mode: Mode | None,
        trust_project: bool,
        ignored: Callable[[], Callable[[str], bool] | None],
        only: Sequence[str] = (),
        never: Sequence[str] = (),
        state: Mapping[str, Any] | None = None,
    ) -> None:
        self.mode: Mode = mode or "workspace"
        self.hooks = Hooks()

    def guard(self, places: Sequence[Place]) -> None:
        """Raise a `Failure` with code `denied` if a place may not even be opened."""

    def readable(self, path: str) -> bool:
        """By the rules alone, without `.cursorignore`."""
        return True

    def visibility(self) -> Visible | None:
        return None

    def decide(self, call: Call, opinion: Opinion) -> Verdict:
        return Verdict("allow", "")

    def grant(self, call: Call) -> None:
        """Allow calls like this one for the rest of the session."""

    def problems(self) -> list[Problem]:
        return []

    def state(self) -> dict[str, Any]:
        return {}
