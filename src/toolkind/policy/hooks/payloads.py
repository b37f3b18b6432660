"""A call as Claude Code would show it to a hook, whichever tool it came through."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from toolkind.actions.edit import ReplaceText
from toolkind.actions.edit_cell import EditCell
from toolkind.actions.follow_task import Stopped
from toolkind.actions.read import ReadFile, Text, ViewPicture
from toolkind.actions.search.find import FindFiles
from toolkind.actions.search.grep import Search, SearchAndSave, SelectMatches
from toolkind.actions.search.list_tree import ListFolder, ListTree
from toolkind.actions.services import Delegate, SearchWeb
from toolkind.actions.skill import LoadSkill
from toolkind.aliases import ALIASES, claude_names
from toolkind.backend.files import Change
from toolkind.commands.command import Command, CommandResult
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call
from toolkind.text.diff import changed_spans, hunks
from toolkind.text.encoding import displayable
from toolkind.text.truncate import Output
from toolkind.workspace.preview import text_of

Fields = dict[str, Any]

MAX_OUTPUT_CHARS = 30_000
_LOG = re.compile(r"/toolkind-[^/]+/command-\d+\.log$")
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@\n((?:[-+ \\].*\n)*)", re.MULTILINE)


class HookView(NamedTuple):
    """One of the calls that Claude would have made to the same effect."""

    tool: str
    input: Fields
    path: str | None = None
    change: Change | None = None
    command: Command | None = None


def views_of(call: Call, encoding: str) -> list[HookView]:
    """Make a view of each line that is run, file that is changed or page that is fetched, or else of the whole call."""
    changes, commands, urls = call.effects.changes, call.effects.commands, call.effects.urls
    if len(commands) > 1:
        return [HookView("Bash", {"command": command.line}, command=command) for command in commands]
    if changes and not isinstance(call.action, EditCell):
        return [_file_view(call, change, encoding) for change in changes]
    tool, fields = as_claudes(call)
    if len(urls) > 1:
        return [HookView(tool, fields | {"url": url}) for url in urls]
    paths = [place.real for place in call.places if place.access != "enter"]
    if call.effects.opaque and paths:
        return [HookView(tool, {**fields, "file_path": path}, path) for path in paths]
    return [HookView(tool, fields, next(iter(paths), None), next(iter(changes), None), next(iter(commands), None))]


def task_views(call: Call, outcome: object) -> list[HookView]:
    """Show a command's later output, and its saved log, as a command's, so that a hook that checks those sees all."""
    if call.effects.commands or call.effects.opaque:
        return []
    if logs := [place.real for place in call.places if _LOG.search(place.real)]:
        return [HookView("Bash", {"command": f"cat {log}"}) for log in logs]
    if isinstance(outcome, Stopped):
        outcome = outcome.result
    results = outcome.values() if isinstance(outcome, dict) else [outcome]
    commands = [result.command for result in results if isinstance(result, CommandResult)]
    return [HookView("Bash", {"command": command.line}, command=command) for command in commands]


def as_claudes(call: Call) -> tuple[str, Fields]:
    """Return Claude's tool and arguments. Claude's own tools keep all that was sent, with the path absolute."""
    tool, fields = _equivalent(call)
    mapped = {key: value for key, value in fields.items() if value is not None}
    return tool, {**call.fields, **mapped} if call.tool == tool or not mapped else mapped


def _equivalent(call: Call) -> tuple[str, Fields]:
    """Go by what the call does, so that a hook covers namespaces that it has never heard of."""
    fields, path = call.fields, call.places[0].real if call.places else None
    if call.effects.commands:
        background = any(fields.get(key) for key in ("background", "is_background", "run_in_background"))
        return "Bash", {
            "command": "\n".join(command.line for command in call.effects.commands),
            "description": fields.get("description"),
            "run_in_background": background or None,
            "dangerouslyDisableSandbox": call.effects.commands[0].leaves_sandbox or None,
        }
    if call.effects.url:
        return "WebFetch", {"url": call.effects.url, "prompt": fields.get("prompt", "")}
    tool = call.tool
    if tool not in ALIASES and not tool.startswith("Task"):
        tool = min(claude_names(tool, ToolKind.OTHER if call.effects.opaque else call.kind), default=tool)
    match call.action.search if isinstance(call.action, SearchAndSave | SelectMatches) else call.action:
        case ReadFile() | ViewPicture():
            offset = fields.get("offset", fields.get("start_line"))
            return "Read", {"file_path": path, "offset": offset, "limit": fields.get("limit")}
        case Search(pattern=pattern):
            glob = fields.get("glob") or fields.get("include") or fields.get("include_pattern")
            return "Grep", {"pattern": pattern, "path": path, "glob": glob}
        case FindFiles(pattern=pattern):
            return "Glob", {"pattern": pattern, "path": path}
        case ListTree() | ListFolder():
            return "Glob", {"pattern": "*", "path": path}
        case ReplaceText(_, old, new, everywhere):
            return tool, {"file_path": path, "old_string": old, "new_string": new, "replace_all": everywhere}
        case EditCell():
            return tool, {"notebook_path": path}
        case LoadSkill(name, arguments):
            return tool, {"skill": name.strip().removeprefix("/"), "args": arguments}
        case SearchWeb(query):
            return tool, {"query": query.text}
        case Delegate(work):
            agent = {"subagent_type": work.agent or "general-purpose", "model": work.model}
            return tool, {"prompt": work.prompt, "description": work.description, **agent}
    return tool, {"file_path": path} if tool in ("Edit", "Write") else {}


def _file_view(call: Call, change: Change, encoding: str) -> HookView:
    if call.tool == "Edit" or (isinstance(call.action, ReplaceText) and change.old):
        return HookView("Edit", as_claudes(call)[1], change.path, change)
    before, after = texts(change, encoding)
    if change.old is None or claude_names(call.tool, call.kind) == {"Write"}:
        content = call.fields.get("content", after)
        return HookView("Write", {"file_path": change.path, "content": content}, change.path, change)
    old, new = _differing(before, after)
    fields = {"file_path": change.path, "old_string": old, "new_string": new, "replace_all": False}
    return HookView("Edit", fields, change.path, change)


def _differing(before: str, after: str) -> tuple[str, str]:
    """Return the lines from the first change to the last, with as many more as make the old ones unique."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    spans = changed_spans(old, new)
    head, tail = (spans[0].start, len(old) - spans[-1].end) if spans else (0, 0)
    step = 1
    while (head or tail) and before.count("".join(old[head : len(old) - tail])) != 1:
        head, tail, step = max(head - step, 0), max(tail - step, 0), step * 2
    return "".join(old[head : len(old) - tail]), "".join(new[head : len(new) - tail])


def response(view: HookView, outcome: object, text: str, encoding: str) -> Mapping[str, Any]:
    """Build Claude's `tool_response`. Where we know no shape for it, it holds the model's text."""
    if view.change and outcome is not None and view.tool in ("Edit", "Write"):
        before, after = texts(view.change, encoding)
        shared = {"filePath": view.path, "originalFile": before, "structuredPatch": _structured_patch(before, after)}
        if view.tool == "Write":
            return {"type": "update" if view.change.old else "create", "content": view.input["content"], **shared}
        old, new, everywhere = (view.input.get(key) for key in ("old_string", "new_string", "replace_all"))
        return {"oldString": old, "newString": new, "replaceAll": everywhere, **shared}
    if isinstance(outcome, Text) and view.tool != "Bash":
        first, lines, _, total, *_ = outcome.window
        file = {"content": "\n".join(lines), "startLine": first, "numLines": len(lines), "totalLines": total}
        return {"type": "text", "file": {"filePath": view.path, **file}}
    if isinstance(outcome, CommandResult):
        stdout, stderr = (_ends(output) for output in (outcome.output, outcome.errors))
        return {"stdout": stdout, "stderr": stderr, "interrupted": outcome.stopped is not None}
    if view.tool == "Bash":
        return {"stdout": text, "stderr": "", "interrupted": False}
    if view.tool == "Read" and outcome is None:  # An earlier hook has replaced the result.
        return {"type": "text", "file": {"filePath": view.path, "content": text}}
    return {"result": text}


def _ends(output: Output) -> str:
    cut = output.by_chars(MAX_OUTPUT_CHARS // 2, MAX_OUTPUT_CHARS // 2)
    return "\n".join(filter(None, (cut.head, cut.tail))).removesuffix("\n")


def _structured_patch(before: str, after: str) -> list[Fields]:
    keys = ("oldStart", "oldLines", "newStart", "newLines")
    return [
        {**{key: int(number or 1) for key, number in zip(keys, numbers, strict=True)}, "lines": body.split("\n")[:-1]}
        for *numbers, body in _HUNK.findall(hunks(before.encode(), after.encode()))
    ]


def texts(change: Change, encoding: str) -> tuple[str, str]:
    return displayable(text_of(change.old, encoding) or ""), displayable(text_of(change.new, encoding) or "")
