"""All that a project and its user have written for agents, found as it is needed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkind.errors import Problem
from toolkind.workspace.paths import Place
from toolkind.workspace.workspace import Workspace


class Instruction(NamedTuple):
    path: str
    text: str


class Project:
    def __init__(self, workspace: Workspace, state: Mapping[str, Any] | None = None) -> None:
        self.readable: Callable[[str], bool] = lambda path: True
        """Set by the session: whether the permission rules let the model read a file."""

    def instructions(self, skill_tool: str | None, read_tool: str) -> str:
        return ""

    def on_read(self, place: Place) -> Sequence[Instruction]:
        return ()

    def forget(self) -> None:
        pass

    def ignored(self) -> Callable[[str], bool] | None:
        """The test of `.cursorignore` on absolute paths (a folder's ends in `/`), or None without that file."""
        return None

    def has_skills(self) -> bool:
        return False

    def problems(self) -> list[Problem]:
        return []

    def state(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        pass
