"""How each vendor shows a call to its hooks. All start from the views in `payloads.py`, which are Claude's."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from toolkind.actions.patch import ApplyPatch
from toolkind.aliases import ALIASES, RENAMED_TOOLS, claude_names
from toolkind.backend.files import Change
from toolkind.errors import Failure
from toolkind.policy.call import Call, Rewrite
from toolkind.policy.hooks.payloads import Fields, HookView, response, texts
from toolkind.policy.settings.model import GEMINI_TOOLS, Hook, Vendor
from toolkind.text.diff import hunks
from toolkind.text.encoding import displayable
from toolkind.workspace.preview import text_of
from toolkind.workspace.workspace import Workspace


class HookInput(NamedTuple):
    """This is what one run of a hook is shown."""

    views: Sequence[HookView]
    """The parts of the call that it covers."""
    names: Collection[str]
    """The hook's matcher is tried on these."""
    tool: str
    input: Fields


class ClaudeDialect:
    folder_variables: Sequence[str] = ("CLAUDE_PROJECT_DIR",)
    allow_grants = True
    """Whether a PreToolUse hook's `allow` spares the call a question."""
    objection_replaces_output = False
    has_plain_matchers = True
    """Whether a matcher that is only a list of names is compared whole. Any other is a regex."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def inputs(self, hook: Hook, call: Call, views: Sequence[HookView]) -> Iterator[HookInput]:
        for view in views:
            names = {view.tool} if call.tool in ALIASES else {view.tool, call.tool}
            if call.effects.opaque and view.path:
                names |= claude_names(call.tool, call.kind)
            yield HookInput([view], names, view.tool, view.input)

    def matches(self, matcher: str, names: Collection[str]) -> bool:
        if self.has_plain_matchers and re.fullmatch(r"[\w ,|-]+", matcher):
            listed = [name.strip() for name in re.split("[|,]", matcher)]
            return any((ALIASES[name].name if name in ALIASES else name) in names for name in listed)
        return any(re.search(matcher, name) for name in names)

    def sees_failure(self, hook: Hook, call: Call) -> bool:
        """Whether a PostToolUse hook also runs after this call has failed. Some of its commands may have succeeded."""
        return len(call.effects.commands) > 1

    def payload(self, hook: Hook, shown: HookInput, common: Fields) -> Fields:
        return {**common, "tool_name": shown.tool, "tool_input": shown.input}

    def outcome(self, hook: Hook, shown: HookInput, outcome: object, text: str) -> Fields:
        """Return what the payload gains after the call."""
        if hook.event == "PostToolUseFailure":
            return {"error": text, "is_interrupt": False}
        return {"tool_response": response(shown.views[0], outcome, text, self._workspace.encoding)}

    def rewrite(self, shown: HookInput, new: Fields) -> Rewrite:
        return _rewrite(shown.tool, shown.input, new)


class CodexDialect(ClaudeDialect):
    """Codex shows a command as `Bash`, and all of a call's changes as one patch."""

    folder_variables = ()
    allow_grants = False
    objection_replaces_output = True

    def inputs(self, hook: Hook, call: Call, views: Sequence[HookView]) -> Iterator[HookInput]:
        if call.effects.changes:
            yield HookInput(views, {"apply_patch", "Edit", "Write"}, "apply_patch", {"command": self._patch(call)})
            return
        for shown in super().inputs(hook, call, views):
            yield shown._replace(input={"command": shown.input["command"]}) if shown.tool == "Bash" else shown

    def sees_failure(self, hook: Hook, call: Call) -> bool:
        return bool(call.effects.commands)

    def payload(self, hook: Hook, shown: HookInput, common: Fields) -> Fields:
        own = {"turn_id": common["session_id"], "model": "", "tool_target_is_remote": False}
        return super().payload(hook, shown, common) | own

    def outcome(self, hook: Hook, shown: HookInput, outcome: object, text: str) -> Fields:
        return {"tool_response": text}

    def rewrite(self, shown: HookInput, new: Fields) -> Rewrite:
        if shown.tool == "apply_patch":
            return Rewrite("apply_patch", {"input": new.get("command")}, ["input"])
        return _merged(shown.views[0], new)

    def _patch(self, call: Call) -> str:
        """Return the model's own patch if it names each file plainly. Otherwise write one to the same effect."""
        if isinstance(call.action, ApplyPatch):
            names = {change.name for change in call.effects.changes}
            for text in map(str, call.fields.values()):
                named = set(re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*)$", text))
                if text.startswith("*** Begin Patch\n") and named == names:
                    return text
        return "".join(["*** Begin Patch\n", *map(self._section, call.effects.changes), "*** End Patch\n"])

    def _section(self, change: Change) -> str:
        if change.new is None:
            return f"*** Delete File: {change.name}\n"
        before, after = texts(change, self._workspace.encoding)
        lines = re.sub(r"(?m)^\\.*\n", "", hunks(before.encode(), after.encode()))  # It marks a missing final newline.
        if change.old is None:
            return f"*** Add File: {change.name}\n" + lines.partition("\n")[2]
        return f"*** Update File: {change.name}\n" + re.sub(r"(?m)^@@.*", "@@", lines)


_CURSOR_TOOLS = {"Bash": "Shell", "Edit": "Write", "NotebookEdit": "Write", "Glob": "Grep", "Agent": "Task"}
_CURSOR_EVENT_TOOLS = {
    "beforeShellExecution": "Shell",
    "afterShellExecution": "Shell",
    "beforeReadFile": "Read",
    "afterFileEdit": "Write",
    "subagentStart": "Task",
    "beforeMCPExecution": "MCP:",
    "afterMCPExecution": "MCP:",
}
"""These events are only for the tools whose names start so. The others are for every tool."""


class CursorDialect(ClaudeDialect):
    """Cursor has an event, with keys of its own, for each kind of call."""

    folder_variables = ("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR")
    has_plain_matchers = False
    allow_grants = False

    def inputs(self, hook: Hook, call: Call, views: Sequence[HookView]) -> Iterator[HookInput]:
        for view in views:
            tool, fields = self._tool(view)
            if not tool.startswith(_CURSOR_EVENT_TOOLS.get(hook.vendor_event, "")):
                continue
            if hook.vendor_event.endswith("ShellExecution"):
                names = [fields["command"]]
            elif hook.vendor_event == "subagentStart":
                names = [fields.get("subagent_type", "")]
            else:
                names = [tool, call.tool] if call.effects.opaque else [tool]
            yield HookInput([view], names, tool, fields)

    def _tool(self, view: HookView) -> tuple[str, Fields]:
        if view.change and view.change.new is None:
            return "Delete", {"file_path": view.path}
        if view.change:
            return "Write", {"file_path": view.path, "content": texts(view.change, self._workspace.encoding)[1]}
        if view.tool.startswith("mcp__"):
            return "MCP:" + view.tool.split("__", 2)[-1], view.input
        return _CURSOR_TOOLS.get(view.tool, view.tool), view.input

    def sees_failure(self, hook: Hook, call: Call) -> bool:
        return hook.vendor_event == "afterShellExecution"

    def payload(self, hook: Hook, shown: HookInput, common: Fields) -> Fields:
        view = shown.views[0]
        payload = common | {"conversation_id": common["session_id"], "workspace_roots": [self._workspace.root]}
        match hook.vendor_event:
            case "beforeShellExecution" | "afterShellExecution":
                is_confined = bool(view.command and view.command.confined)
                return payload | {"command": view.input["command"], "sandbox": is_confined}
            case "beforeReadFile":
                return payload | {"file_path": view.path, "content": self._content(view.path), "attachments": []}
            case "afterFileEdit":
                new = view.input.get("new_string", shown.input.get("content", ""))
                edit = {"old_string": view.input.get("old_string", ""), "new_string": new}
                return payload | {"file_path": view.path, "edits": [edit]}
            case "subagentStart":
                return payload | {"subagent_type": view.input.get("subagent_type"), "task": view.input.get("prompt")}
            case "beforeMCPExecution" | "afterMCPExecution":
                arguments = json.dumps(view.input, default=str)
                return payload | {"tool_name": shown.tool.removeprefix("MCP:"), "tool_input": arguments}
        return super().payload(hook, shown, payload)

    def _content(self, path: str | None) -> str:
        """A file that is too large to be shown to the hook is not read either."""
        try:
            file = self._workspace.load(path) if path else None
        except OSError:
            return ""  # The read itself will fail, and say why.
        except Failure:
            raise Failure("denied", "This file is too large to be shown to the hook that guards reads.") from None
        return displayable(text_of(file, self._workspace.encoding) or "")

    def outcome(self, hook: Hook, shown: HookInput, outcome: object, text: str) -> Fields:
        keys = {"postToolUse": "tool_output", "afterMCPExecution": "result_json"}
        if key := keys.get(hook.vendor_event):
            return {key: json.dumps(response(shown.views[0], outcome, text, self._workspace.encoding))}
        return {"error_message" if hook.event == "PostToolUseFailure" else "output": text}

    def rewrite(self, shown: HookInput, new: Fields) -> Rewrite:
        if shown.tool == "Write" and new.get("content", shown.input["content"]) != shown.input["content"]:
            return _rewrite("Write", shown.input, shown.input | new)
        return _merged(shown.views[0], {key: new[key] for key in new if new[key] != shown.input.get(key)})


_GEMINI_NAMES = {claude: gemini for gemini, claude in reversed(GEMINI_TOOLS.items())} | {"NotebookEdit": "replace"}
_GEMINI_KEYS = {
    "path": "dir_path",
    "glob": "include_pattern",
    "replace_all": "allow_multiple",
    "run_in_background": "is_background",
    "skill": "name",
    "subagent_type": "agent_name",
}
"""Gemini has these names for Claude's parameters."""


class GeminiDialect(ClaudeDialect):
    """Gemini shows its own tools, and merges a hook's input into the arguments."""

    folder_variables = ("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR")
    has_plain_matchers = False
    allow_grants = False
    objection_replaces_output = True

    def inputs(self, hook: Hook, call: Call, views: Sequence[HookView]) -> Iterator[HookInput]:
        for view in views:
            tool, fields = _GEMINI_NAMES.get(view.tool, view.tool.replace("__", "_")), gemini_input(view.input)
            if view.tool not in _GEMINI_NAMES:
                fields = view.input
            elif tool == "glob" and fields.get("pattern") == "*":
                tool = "list_directory"
            if GEMINI_TOOLS.get(call.tool) == view.tool:
                tool, fields = call.tool, fields | dict(call.fields)
            former = [old for old, new in RENAMED_TOOLS.items() if new == tool]
            yield HookInput([view], [tool, *former], tool, fields)

    def sees_failure(self, hook: Hook, call: Call) -> bool:
        return True

    def payload(self, hook: Hook, shown: HookInput, common: Fields) -> Fields:
        return super().payload(hook, shown, common) | {"timestamp": datetime.now(UTC).isoformat()}

    def outcome(self, hook: Hook, shown: HookInput, outcome: object, text: str) -> Fields:
        return {"tool_response": {"llmContent": text, "returnDisplay": text}}

    def rewrite(self, shown: HookInput, new: Fields) -> Rewrite:
        view = shown.views[0]
        keys = {gemini: claude for claude, gemini in _GEMINI_KEYS.items() if view.tool in _GEMINI_NAMES}
        changed = {keys.get(key, key): value for key, value in new.items() if value != shown.input.get(key)}
        if "file_path" in changed:
            changed["file_path"] = posixpath.join(self._workspace.root, str(changed["file_path"]))
        return _merged(view, changed)


def gemini_input(fields: Fields) -> Fields:
    """Put Claude's arguments into Gemini's terms, where a fetch has its address in the prompt."""
    renamed = {_GEMINI_KEYS.get(key, key): value for key, value in fields.items()}
    return renamed | {"prompt": f"{fields['url']} {fields.get('prompt', '')}".strip()} if "url" in fields else renamed


DIALECTS: dict[Vendor, type[ClaudeDialect]] = {
    "claude": ClaudeDialect,
    "codex": CodexDialect,
    "cursor": CursorDialect,
    "gemini": GeminiDialect,
}


def _rewrite(tool: str, old: Fields, new: Fields) -> Rewrite:
    return Rewrite(tool, new, [key for key in {**old, **new} if old.get(key) != new.get(key)])


def _merged(view: HookView, changed: Fields) -> Rewrite:
    return _rewrite(view.tool, view.input, view.input | changed)
