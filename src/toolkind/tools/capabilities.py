"""What tools need in order to work, and whether a session has it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolkind.actions.context import Context
from toolkind.aliases import ALIASES
from toolkind.backend.local.backend import LocalBackend
from toolkind.codemode.scripts import has_code_extra
from toolkind.errors import Problem
from toolkind.tools.selection import Selection
from toolkind.tools.tool import AnyTool, Need
from toolkind.web.options import has_web_extra

_NO_SEARCH = "The search and listing tools are not offered: they need ripgrep (rg) over there, and the encoding UTF-8."
_NO_CODE = "Code mode needs the `code` extra (quickjs-ng). Without it, the tools are offered one by one."


class Capabilities(NamedTuple):
    context: Context
    selection: Selection
    has_approver: bool

    def has(self, need: Need) -> bool:
        match need:
            case "search":
                backend, encoding = self.context.workspace.backend, self.context.workspace.encoding
                # The local backend can always search, and asking it would load the engine.
                return isinstance(backend, LocalBackend) or backend.search(encoding) is not None
            case "skills":
                return self.context.project.has_skills()
            case "web":
                return has_web_extra()
            case "code":
                return has_code_extra()
            case "approver":
                return self.has_approver or any(map(self.selection.names, ALIASES["EnterPlanMode"].tools))
            case "ask_user" | "subagent" | "web_search":
                return getattr(self.context.services, need) is not None

    def problems(self, tools: Sequence[AnyTool]) -> Iterator[Problem]:
        """Report the tools that a host would expect and does not get."""
        for name in self.selection.unknown(tools):
            yield Problem("tools", f"{name!r} is no tool or kind.")
        if not self.has("search"):
            yield Problem("backend", _NO_SEARCH)
        if any(tool.runs_scripts for tool in tools) and not self.has("code"):
            yield Problem("namespace", _NO_CODE)
