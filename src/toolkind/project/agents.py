"""Agents: a prompt and a choice of tools, in Claude's form or OpenCode's."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from toolkind.aliases import KNOWN_TOOLS
from toolkind.errors import Problem
from toolkind.kinds import ToolKind
from toolkind.project.header import MarkdownFile, split_list

_EVERYTHING = "*"
# Claude has these names for the keys of OpenCode's `permission`. Other keys are tools' own names.
_PERMISSION_KEYS = {
    "read": ["Read"],
    "edit": ["Edit", "Write", "NotebookEdit"],
    "bash": ["Bash"],
    "shell": ["Bash"],
    "subagent": ["Agent"],
    "list": ["Glob"],
    "external_directory": [],  # No agent may leave the workspace here.
    "doom_loop": [],
}
_OLD_TOOL_NAMES = {"patch": "apply_patch", "list": "Glob", "multiedit": "Edit"}


class Agent(NamedTuple):
    """A prompt and a choice of tools, which narrow a session."""

    name: str
    """The name by which it is chosen."""
    description: str = ""
    """When to use it."""
    prompt: str = ""
    """The text that it adds to the instructions."""
    tools: list[str] | None = None
    """The only tools that it may use, as written. None means no restriction."""
    disallowed_tools: Sequence[str] = ()
    """The tools that it may not use."""
    model: str | None = None
    """The model as written, for the host to interpret."""
    read_only: bool = False
    """Whether its session runs in the mode `read-only`."""
    path: str = ""
    """The file that it was read from."""
    problems: Sequence[Problem] = ()
    """The parts of its file that were left out, or look mistaken."""

    def completed_by(self, other: "Agent") -> "Agent":
        """Add what the `other` definition says, as OpenCode allows. The restrictions of both hold."""
        both = [name for name in self.tools or () if other.tools is None or name in other.tools]
        return self._replace(
            description=self.description or other.description,
            prompt=self.prompt or other.prompt,
            model=self.model or other.model,
            read_only=self.read_only or other.read_only,
            tools=other.tools if self.tools is None else both,
            disallowed_tools=list(dict.fromkeys([*self.disallowed_tools, *other.disallowed_tools])),
        )


def parse_agent(text: str) -> Agent:
    """Read an agent file, however its header is written. This never fails: see `problems`."""
    return agent_from_document(MarkdownFile(text))


def agent_from_document(document: MarkdownFile, default_name: str = "") -> Agent:
    document.expect("name", "tools", "disallowedTools", "permission")
    document.report_mistaken("tools", "allowedTools")
    if isinstance(document.nested("permissions"), dict):
        document.report("permissions", "The key is `permission`. Its denials hold here, but not in OpenCode.")
    if document.has("hooks"):
        document.report("hooks", "An agent's `hooks` are not run.")
    settings: dict[str, Any] = {key: document.word(key) for key in ("name", "model")}
    settings |= {"description": document.string("description"), "prompt": document.body}
    for key in ("tools", "disallowedTools", "permission", "permissions"):
        if document.has(key):
            settings[key] = document.nested(key) or document.items(key, "()", at_blanks=True)
    if document.broken:
        settings["tools"] = []  # A header that cannot be read allows nothing.
    agent = agent_from_settings(settings["name"] or default_name, settings, document.report)
    read_only = document.flag("readonly") or document.word("permissionMode") == "plan"  # The first is Cursor's.
    return agent._replace(read_only=read_only, path=document.source, problems=document.problems)


def agent_from_settings(name: str, settings: Mapping[str, Any], report: Callable[[str, str], None]) -> Agent:
    """Make an agent from its keys. `report` is given a key and what is wrong with it."""
    tools, denied = _tools(settings.get("tools"))
    if tools == []:
        report("tools", "This is empty or a broken map, so the agent has no tools. Leave `tools` out to allow all.")
    if unknown := [name for name in tools or () if not _is_known(name)]:
        report("tools", f"These grant nothing, unless the host has such a tool: {', '.join(unknown)[:500]}.")
    denied += _names(settings.get("disallowedTools"))
    for key in ("permission", "permissions"):
        if settings.get(key):
            denied += _denials(settings[key], partial(report, key))
    description, prompt, model = (str(settings.get(key) or "").strip() for key in ("description", "prompt", "model"))
    return Agent(name, description, prompt, tools, list(dict.fromkeys(denied)), model or None)


def _is_known(entry: str) -> bool:
    name = entry.partition("(")[0].rpartition(":")[2]
    return name in KNOWN_TOOLS or name in list(ToolKind) or name.startswith("mcp__")


def _names(value: Any) -> list[str]:
    if isinstance(value, str):
        return split_list(value, "()", at_blanks=True)
    return [str(name) for name in value] if isinstance(value, list | dict) else []


def _tools(value: Any) -> tuple[list[str] | None, list[str]]:
    """Read what is allowed and what is not, from a list of names or from a map in which unlisted tools stay on."""
    if not isinstance(value, dict):
        names = _names(value)
        if {"true", "false"}.intersection(map(str.lower, names)):
            return [], []  # These are pieces of a broken map, which may have meant to turn the tools off.
        allows_all = value is None or _EVERYTHING in names
        return (None if allows_all else names), []
    is_on = {_OLD_TOOL_NAMES.get(name) or str(name): str(on).lower() == "true" for name, on in value.items()}
    allowed = None if is_on.pop(_EVERYTHING, True) else [name for name in is_on if is_on[name]]
    return allowed, [name for name in is_on if not is_on[name]]


def _denials(permission: Any, report: Callable[[str], None]) -> list[str]:
    """List the tools that OpenCode's `permission` takes away. An agent only ever narrows a session."""
    rules = _permission_rules(permission)
    if rules is None:
        report("This is not a map from tools to allow, ask or deny, so the agent has no tools.")
        return [_EVERYTHING]
    denied: list[str] = []
    for key, pattern, effect in rules:
        if not (names := _PERMISSION_KEYS.get(key, [key])):
            continue
        entries = [name if pattern == _EVERYTHING else f"{name}({pattern})" for name in names]
        if effect == "ask":
            report(f"`ask` for {entries[0]} has no effect in an agent: the session's mode and rules decide.")
        elif effect != "allow":
            denied += entries
        elif {_EVERYTHING, *names}.intersection(denied):
            report(f"`allow` for {entries[0]} has no effect in an agent: the denial above it holds.")
    return denied


def _permission_rules(permission: Any) -> list[tuple[str, object, object]] | None:
    """List the key, pattern and effect of each rule, from a map, version 2's list or one word for all tools."""
    if isinstance(permission, dict):
        tables = {key: value if isinstance(value, dict) else {_EVERYTHING: value} for key, value in permission.items()}
        return [(key, pattern, effect) for key, table in tables.items() for pattern, effect in table.items()]
    if isinstance(permission, list) and all(isinstance(item, dict) and "action" in item for item in permission):
        return [(str(item["action"]), item.get("resource", _EVERYTHING), item.get("effect")) for item in permission]
    whole = _names(permission)
    return [(_EVERYTHING, _EVERYTHING, whole[0])] if whole in (["allow"], ["ask"], ["deny"]) else None
