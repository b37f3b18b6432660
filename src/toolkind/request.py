"""One call as a model sent it: finding out what it means, and wording what comes of it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from toolkind.actions.base import Action
from toolkind.actions.context import Context
from toolkind.backend.base import PrefetchHint
from toolkind.errors import ErrorCode, Failure
from toolkind.kinds import ToolKind
from toolkind.policy.call import HookResult, Rewrite
from toolkind.text.encoding import displayable
from toolkind.tools.envelope import envelope
from toolkind.tools.result import Result
from toolkind.tools.spellings import meaning
from toolkind.tools.tool import AnyTool, Reply, Tool
from toolkind.tools.toolbox import Toolbox
from toolkind.workspace.paths import Target


class Request:
    """The attributes below are there once `understand` has succeeded. A failure can be worded at any stage."""

    tool: AnyTool
    action: Action[Any]

    def __init__(self, tool: str | AnyTool, toolbox: Toolbox, context: Context) -> None:
        self.name = tool.shown_name if isinstance(tool, Tool) else displayable(str(tool)[:200])
        self.fields: dict[str, Any] = {}
        self.targets: Sequence[Target] = ()
        self.opinion: HookResult | None = None
        """Of the hooks, once they have run."""
        self._found = tool if isinstance(tool, Tool) else None
        self._toolbox = toolbox
        self._context = context
        self._arguments: Any = None
        self._repairs: list[str] = []

    @property
    def writes(self) -> bool:
        return "write" in [target.access for target in self.targets]

    def understand(self, arguments: object) -> None:
        tool = self._found or self._toolbox.find(self.name, arguments)
        if self.name not in (tool.name, tool.shown_name):
            self._repairs.append(f"read the tool name {self.name} as {tool.shown_name}")
        elif self._found is None and tool not in self._toolbox.all:
            self._repairs.append(f"ran {tool.name}, a tool of another namespace")
        self._decode(tool, arguments)

    def rewrite(self, rewrite: Rewrite) -> None:
        """Put a hook's input in the place of the model's. What the hook was not shown stays as it was."""
        own = {meaning(key): key for key in self.fields}
        changed = {own.get(meaning(key)): rewrite.fields.get(key) for key in rewrite.changed}
        if self.tool.name == rewrite.tool:
            self._decode(self.tool, rewrite.fields)
        elif None not in changed:
            self._decode(self.tool, self.fields | changed)
        else:  # a patch, say, was shown to the hook as an Edit
            self._decode(self._toolbox.find(rewrite.tool, rewrite.fields), rewrite.fields)

    def prefetch_hint(self, *, runs: bool) -> PrefetchHint:
        """What is coming, so that a distant backend can fetch it all at once."""
        paths, given = self._context.workspace.paths, [target.path for target in self.targets]
        forecast = getattr(self.action, "forecast", None) if runs else None  # only searches have one
        return PrefetchHint(
            "write" if self.writes else "read" if self.tool.kind is ToolKind.READ else "other",
            [*map(paths.tidied, given), *given],
            paths.roots,
            forecast and partial(forecast, self._context),
        )

    def rendered(self, outcome: object, error_code: ErrorCode) -> Result:
        """The outcome in the tool's words. `error_code` applies if the tool takes it for a failure."""
        reply = self.tool.render(self._arguments, outcome, self._toolbox.names(self.tool))
        if isinstance(reply, str):
            return self._result(Reply(reply), None)
        return self._result(reply, error_code if reply.is_error else None)

    def failed(self, error: Failure | OSError) -> Result:
        if isinstance(error, OSError):
            error = Failure("io", f"{error.filename or 'The call failed'}: {error.strerror or error}.")
        writes = self.writes or (self._found is not None and self._found.kind in (ToolKind.EDIT, ToolKind.WRITE))
        text = self._toolbox.names(self._found).explain(error, nothing_written=writes)
        return self._result(Reply(text), error.code)

    def _decode(self, tool: AnyTool, arguments: object) -> None:
        self.tool = self._found = tool
        self._arguments, self.fields, repairs = tool.decode(arguments)
        self._repairs += repairs
        self.action = tool.action(self._arguments)
        self.targets = self.action.targets()
        if tool.from_shell and self.targets:
            self.targets = self._context.workspace.paths.starting_at(self._context.commands.directory(), self.targets)

    def _result(self, reply: Reply, code: ErrorCode | None) -> Result:
        about = partial(envelope, self._toolbox.namespace, self.name, self._found, self.fields, self.targets)
        text, encoding = displayable(reply.text), self._context.workspace.encoding
        return Result(text, code, reply.media, repairs=self._repairs, _encoding=encoding, _envelope=about)
