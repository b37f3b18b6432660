"""A session's tools, and finding the one that a call means."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple

from toolkind.actions.context import Context
from toolkind.aliases import ALIASES, RENAMED_TOOLS
from toolkind.backend.local.backend import LocalBackend
from toolkind.codemode.scripts import has_code_extra
from toolkind.errors import Failure, Problem
from toolkind.kinds import ToolKind, bare
from toolkind.policy.policy import Policy
from toolkind.tools import typescript
from toolkind.tools.schema import Schema
from toolkind.tools.selection import Selection
from toolkind.tools.tool import AnyTool, Names, Need, Surface
from toolkind.web.options import has_web_extra

# Models repeat the prefix under which OpenAI or Gemini shows a tool. Open models add a call number or a special token.
_AROUND_NAME = re.compile(r"^(functions|default_api)\.|(:\d+)?(<\|.*)?\Z", re.DOTALL)
# These take as long as a person or another model does, which no script should wait for.
_OUTSIDE_SCRIPTS = (ToolKind.TASK, ToolKind.ASK_USER)
_NO_SEARCH = "The search and listing tools are not offered: they need ripgrep (rg) over there, and the encoding UTF-8."
_NO_CODE = "Code mode needs the `code` extra (quickjs-ng). Without it, the tools are offered one by one."


class Definition(NamedTuple):
    """A tool as a model is told of it."""

    tool: AnyTool
    """The tool itself, with its kind."""
    name: str
    """The name that the model is shown."""
    description: str
    """The description, with this session's names filled in."""
    schema: Schema
    """The JSON Schema of its arguments."""


@dataclass(eq=False)
class Toolbox:
    """The tools that a session offers, and those that it accepts."""

    surface: Surface
    all: Sequence[AnyTool]
    """The namespace's tools and the host's, with the host's overrides."""
    selection: Selection
    context: Context
    policy: Policy
    foreign: Callable[[], Iterable[AnyTool]]
    """Loads the tools of the other namespaces."""
    requested: Collection[str]
    """The alternatives that suit the model."""
    has_approver: bool

    def __post_init__(self) -> None:
        self.namespace = self.surface.name
        self.sandbox_limits = self.context.commands.limits
        self._chosen, accepted = self.selection.choose(self.all, self.requested)
        self._accepted = {tool.name: tool for tool in accepted} | {tool.shown_name: tool for tool in accepted}

    @cached_property
    def usable(self) -> list[AnyTool]:
        """A tool that a rule denies outright is left out, but a call of it still gets that rule's denial."""
        return [tool for tool in self._chosen if self._is_usable(tool)]

    @cached_property
    def inner(self) -> list[AnyTool]:
        """The tools that only scripts call. Without all the tools for running scripts, there are none."""
        runners = [tool for tool in self.all if tool.runs_scripts]
        if not runners or not all(tool in self.usable for tool in runners):
            return []
        return [tool for tool in self.usable if not tool.runs_scripts and tool.kind not in _OUTSIDE_SCRIPTS]

    @cached_property
    def offered(self) -> list[AnyTool]:
        if self.inner:
            return [tool for tool in self.usable if tool not in self.inner]
        return [tool for tool in self.usable if not tool.runs_scripts]

    @cached_property
    def script_tools(self) -> dict[str, AnyTool]:
        """The inner tools by their names in JavaScript, each with the wording that it has for a script."""
        tools: dict[str, AnyTool] = {}
        for tool in self.inner:
            name = typescript.identifier(tool.shown_name)
            while name in tools:
                name += "_"
            render = tool.in_script.render if tool.in_script else None
            tools[name] = replace(tool, render=render) if render else tool
        return tools

    @cached_property
    def script_descriptions(self) -> dict[str, str]:
        """Each inner tool's description, which ends with its declaration."""
        return {
            name: f"{self.names(tool).fill(tool.description)}\n\nexec tool declaration:\n"
            f"```ts\n{typescript.declaration(name, tool)}\n```"
            for name, tool in self.script_tools.items()
        }

    def names(self, current: AnyTool | None = None) -> Names:
        return Names(self._chosen, current, self._is_usable, self.sandbox_limits)

    def definitions(self) -> list[Definition]:
        return [Definition(tool, tool.shown_name, self._description(tool), tool.schema()) for tool in self.offered]

    def find(self, called: object, arguments: object) -> AnyTool:
        """The tool of this name, else the one in another letter case or of another namespace."""
        name = _AROUND_NAME.sub("", str(called))
        tool = self._accepted.get(name) or self._namesake(RENAMED_TOOLS.get(name, name), arguments)
        if tool is None:
            raise self._unknown(name)
        if not self._has(tool.needs) and tool.needs != "approver":  # A host may approve through `prepare`.
            raise Failure("unavailable", f"{name} is not available in this session, which lacks: {tool.needs}.")
        return tool

    def admits(self, tool: AnyTool) -> bool:
        """Whether a tool from outside the namespace may run here."""
        return self.selection.admits_foreign(tool) and self._has(tool.needs)

    def problems(self) -> Iterator[Problem]:
        """Report the tools that a host would expect and does not get."""
        for name in self.selection.unknown(self.all):
            yield Problem("tools", f"{name!r} is no tool or kind.")
        if not self._has("search"):
            yield Problem("backend", _NO_SEARCH)
        if any(tool.runs_scripts for tool in self.all) and not self._has("code"):
            yield Problem("namespace", _NO_CODE)

    def _description(self, tool: AnyTool) -> str:
        parts = [self.names(tool).fill(tool.description) or tool.shown_name]
        if tool.runs_scripts and tool.freeform:
            parts += [f"### `{name}`\n{text}" for name, text in self.script_descriptions.items()]
        return "\n\n".join(parts)

    def _is_usable(self, tool: AnyTool) -> bool:
        return self._has(tool.needs) and not self.policy.forbids(tool.name, tool.judged_kind)

    def _has(self, need: Need | None) -> bool:
        match need:
            case None:
                return True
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

    def _namesake(self, name: str, arguments: object) -> AnyTool | None:
        """Several namespaces have a `grep`. The arguments tell which one the model remembers."""
        plain = bare(name)
        own = {tool for known, tool in self._accepted.items() if bare(known) == plain}
        is_left_out = not own and any(bare(tool.name) == plain for tool in self.all)
        if is_left_out or len(own) > 1:
            return None
        if any(_repair_counts(tool, arguments)[0] == 0 for tool in own):
            return own.pop()
        foreign = [tool for tool in self.foreign() if bare(tool.name) == plain and self.selection.admits_foreign(tool)]
        if own:  # Only the exact name can win over a tool of this namespace.
            foreign = [tool for tool in foreign if tool.name == name]

        def rank(tool: AnyTool) -> tuple[float, bool, int, bool]:
            ignored, repaired = _repair_counts(tool, arguments)
            return ignored, tool not in own, repaired, tool.name != name

        return min([*own, *foreign], key=rank, default=None)

    def _unknown(self, name: str) -> Failure:
        from rapidfuzz import fuzz, process

        known = [tool.shown_name for tool in self.offered]
        nearest = process.extractOne(name[:200], known, scorer=fuzz.WRatio, processor=bare, score_cutoff=50)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        listing = ", ".join(known) or "none"
        return Failure("unknown_tool", f"There is no tool named {name[:80]!r} here.{hint} The tools are: {listing}.")


def _repair_counts(tool: AnyTool, arguments: object) -> tuple[float, int]:
    """How many of these arguments a tool would ignore, and how many repairs it would make in all."""
    try:
        decoded = tool.decode(arguments)
    except Failure:
        return inf, 0
    return decoded.ignored, len(decoded.repairs)
