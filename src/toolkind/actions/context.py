"""What an action may use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

if TYPE_CHECKING:
    from toolkind.backend.process import Stream
    from toolkind.codemode.calls import ScriptTools
    from toolkind.codemode.scripts import Scripts
    from toolkind.commands.manager import Commands
    from toolkind.project.project import Project
    from toolkind.records import CallMemory
    from toolkind.services import Answer, Services
    from toolkind.web.cache import PageCache
    from toolkind.web.options import Web
    from toolkind.workspace.anchors import AnchorMemory
    from toolkind.workspace.plan_mode import PlanMode
    from toolkind.workspace.secrets import Secrets
    from toolkind.workspace.todos import TodoList
    from toolkind.workspace.workspace import Workspace

Visible = Callable[[str], bool]
"""Whether the model may see the file at an absolute path. A folder's path ends in `/`."""


class FolderRestrictions(NamedTuple):
    """The session's limits within a folder, for a program that opens files by itself. A folder's path ends in `/`."""

    full_access: bool
    hidden: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()


class CurrentCall(Protocol):
    """The call that an action belongs to. Any thread may use it, even after the call has ended."""

    @property
    def output(self) -> Callable[[Stream, str], None] | None:
        """What passes a command's output on to the host's listeners, or None if there are none."""

    def script_tools(self) -> ScriptTools:
        """Give the tools for a script. Each of its calls has permissions, hooks, approval and events of its own."""

    def ask(self, url: str, reason: str) -> Answer | None:
        """Ask whether the call may reach this address too. None means that there is nobody to ask."""


class Context(NamedTuple):
    """An action gets the session's parts in this. A host's action passes `workspace` and `visibility` on."""

    workspace: Workspace
    visibility: Callable[[], Visible | None]
    """Gives the test for this call, or None when nothing is hidden."""
    folder_restrictions: Callable[[str], FolderRestrictions]
    project: Project
    anchors: AnchorMemory
    commands: Commands
    todos: TodoList
    plan_mode: PlanMode
    services: Services
    web: Web
    pages: PageCache
    scripts: Scripts
    secrets: Secrets
    memory: CallMemory
    call: CurrentCall = cast("CurrentCall", None)
    """The pipeline fills this in for each call."""
