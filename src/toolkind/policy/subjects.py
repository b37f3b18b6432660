"""What a call does, in the terms that rules use."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from toolkind.aliases import ALIASES, claude_names
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call
from toolkind.policy.settings.model import READ_TOOL, TOOL_ITSELF
from toolkind.shell import Program

READ, EDIT = frozenset(["Read"]), frozenset(["Edit"])

_ARGUMENTS = ("subagent_type", "skill", "name", "pattern", "query")


class Subject(NamedTuple):
    """One thing that a call does."""

    names: frozenset[str]
    """The names of the tools that it counts as."""
    path: str | None = None
    """The path is absolute, and a folder's ends in `/`."""
    program: Program | None = None
    line: str = ""
    """The whole command line that `program` is part of."""
    url: str | None = None
    argument: str | None = None
    """A skill's or a subagent's name, or what is searched for."""
    fields: Mapping[str, Any] = {}
    incidental: bool = False
    """Whether it is a side effect, such as a command's reading of a file. A rule for all tools does not cover that."""

    def at(self, path: str) -> Subject:
        return Subject(self.names, path, *self[2:])

    @property
    def host(self) -> str:
        return (urlsplit(self.url or "").hostname or "").rstrip(".")


Test = Callable[[Subject], object]
"""A compiled rule says whether it matches a subject."""

READING, CHANGING = Subject(READ, incidental=True), Subject(EDIT, incidental=True)
"""What a command or a search does to a file, as opposed to a call of the tool of that name."""


@lru_cache(maxsize=256)
def names_of(tool: str, kind: ToolKind) -> frozenset[str]:
    """Return all that a rule or a hook may call a tool: its own name, Claude's, and other vendors' for an MCP tool."""
    names = {tool, *claude_names(tool)}
    if tool.startswith("mcp__"):
        short = tool.removeprefix("mcp__").replace("__", "_", 1)
        names |= {short, f"mcp_{short}"}
    elif tool not in ALIASES:
        names |= claude_names(tool, kind)
    # A patch tool is both an Edit and a Write. Which it counts as is decided for each file.
    jobs = TOOL_ITSELF.keys() & {name.removeprefix("Notebook") for name in names}
    if len(jobs) == 1:
        names.add(TOOL_ITSELF[jobs.pop()])
    return frozenset(names)


def subject_of(call: Call, with_arguments: bool) -> Subject:
    """Describe the call as a whole. Its arguments take time to put into Claude's terms, and few rules test them."""
    names = names_of(call.tool, call.kind)
    if call.effects.commands:
        names |= {"Bash"}
    elif call.effects.urls:
        names |= {"WebFetch"}
    elif "Edit" in names and call.places and all(place.access == "read" for place in call.places):
        names = READ | {READ_TOOL, call.tool}  # This editor tool only shows a file.
    if not with_arguments:
        return Subject(names, url=call.effects.url)
    from toolkind.policy.hooks.payloads import as_claudes

    fields = {**call.fields, **as_claudes(call)[1]}
    argument = next((str(fields[key]) for key in _ARGUMENTS if key in fields), None)
    return Subject(names, url=call.effects.url, argument=argument, fields=fields)
