"""How each vendor shows a call to its hooks. All start from the views in `payloads.py`, which are Claude's."""

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from toolkind.actions.patch import ApplyPatch
from toolkind.aliases import ALIASES, RENAMED_TOOLS, claude_names
from toolkind.backend.files import Change
from toolkind.errors import Failure
from toolkind.policy.call import Call, Rewrite
from toolkind.policy.hooks.payloads import Fields, HookView, response, texts
from toolkind.policy.settings.model import GEMINI_TOOLS, Hook
from toolkind.text.diff import hunks
from toolkind.text.encoding import displayable
from toolkind.workspace.preview import text_of
from toolkind.workspace.workspace import Workspace


class HookRun:
    """One run of a hook on some parts of a call, in Claude's terms. Each other vendor overrides what differs."""

    folder_variables: Sequence[str] = ("CLAUDE_PROJECT_DIR",)
    objection_replaces_output = False

    def __init__(self, hook: Hook, call: Call, views: Sequence[HookView], workspace: Workspace) -> None:
        self.hook = hook
        self.call = call
        self.views = views
        self.view = views[0]
        self._workspace = workspace
        self.tool, self.input = self._shown()

    def _shown(self) -> tuple[str, Fields]:
        """Return the tool's name and its input, as the hook is shown them."""
        return self.view.tool, self.view.input

    def is_matched(self) -> bool:
        """Whether the hook's matcher chooses this tool. A matcher that is only a list of names is compared whole."""
        if re.fullmatch(r"[\w ,|-]+", self.hook.matcher):
            listed = [name.strip() for name in re.split("[|,]", self.hook.matcher)]
            return any((ALIASES[name].name if name in ALIASES else name) in self._names() for name in listed)
        return self._regex_finds(*self._names())

    def _names(self) -> Collection[str]:
        names = {self.tool} if self.call.tool in ALIASES else {self.tool, self.call.tool}
        if self.call.effects.opaque and self.view.path:
            names |= claude_names(self.call.tool, self.call.kind)
        return names

    def _regex_finds(self, *names: str) -> bool:
        return any(re.search(self.hook.matcher, name) for name in names)

    def sees_failure(self) -> bool:
        """Whether a PostToolUse hook also runs after this call has failed. Some of its commands may have succeeded."""
        return len(self.call.effects.commands) > 1

    def payload(self, session_id: str) -> Fields:
        """Return the keys that the payload has beside those of all vendors."""
        return {"tool_name": self.tool, "tool_input": self.input}

    def outcome(self, outcome: object, text: str) -> Fields:
        """Return what the payload gains after the call."""
        if self.hook.event == "PostToolUseFailure":
            return {"error": text, "is_interrupt": False}
        return {"tool_response": response(self.view, outcome, text, self._workspace.encoding)}

    def rewrite(self, new: Fields) -> Rewrite:
        return _rewrite(self.tool, self.input, new)

    def _merged(self, changed: Fields) -> Rewrite:
        """Rewrite only some arguments, which are given in Claude's terms."""
        return _rewrite(self.view.tool, self.view.input, self.view.input | changed)

    def says(self, verb: str, detail: str = "") -> str:
        said = f"the hook `{self.hook.name[:80]}` in {self.hook.origin} {verb}"
        return f"{said}: {detail}" if detail else said


class _CodexRun(HookRun):
    """Codex shows a command as `Bash`, and all of a call's changes as one patch."""

    folder_variables = ()
    objection_replaces_output = True

    def _shown(self) -> tuple[str, Fields]:
        if self.call.effects.changes:
            return "apply_patch", {"command": self._patch(self.call)}
        return ("Bash", {"command": self.view.input["command"]}) if self.view.tool == "Bash" else super()._shown()

    def _names(self) -> Collection[str]:
        return ("apply_patch", "Edit", "Write") if self.call.effects.changes else super()._names()

    def sees_failure(self) -> bool:
        return bool(self.call.effects.commands)

    def payload(self, session_id: str) -> Fields:
        return super().payload(session_id) | {"turn_id": session_id, "model": "", "tool_target_is_remote": False}

    def outcome(self, outcome: object, text: str) -> Fields:
        return {"tool_response": text}

    def rewrite(self, new: Fields) -> Rewrite:
        if self.tool == "apply_patch":
            return Rewrite("apply_patch", {"input": new.get("command")}, ["input"])
        return self._merged(new)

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
"""Each of these events is only for the tools whose names start so. Any other is for every tool."""


class _CursorRun(HookRun):
    """Cursor has an event, with keys of its own, for each kind of call."""

    folder_variables = ("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR")

    def _shown(self) -> tuple[str, Fields]:
        view = self.view
        if view.change and view.change.new is None:
            return "Delete", {"file_path": view.path}
        if view.change:
            return "Write", {"file_path": view.path, "content": texts(view.change, self._workspace.encoding)[1]}
        if view.tool.startswith("mcp__"):
            return "MCP:" + view.tool.split("__", 2)[-1], view.input
        return _CURSOR_TOOLS.get(view.tool, view.tool), view.input

    def is_matched(self) -> bool:
        event = self.hook.vendor_event
        if not self.tool.startswith(_CURSOR_EVENT_TOOLS.get(event, "")):
            return False
        if event.endswith("ShellExecution"):
            return self._regex_finds(self.input["command"])
        if event == "subagentStart":
            return self._regex_finds(self.input.get("subagent_type", ""))
        return self._regex_finds(self.tool) or (self.call.effects.opaque and self._regex_finds(self.call.tool))

    def sees_failure(self) -> bool:
        return self.hook.vendor_event == "afterShellExecution"

    def payload(self, session_id: str) -> Fields:
        return {"conversation_id": session_id, "workspace_roots": [self._workspace.root], **self._event_fields()}

    def _event_fields(self) -> Fields:
        view = self.view
        match self.hook.vendor_event:
            case "beforeShellExecution" | "afterShellExecution":
                return {"command": view.input["command"], "sandbox": bool(view.command and view.command.confined)}
            case "beforeReadFile":
                return {"file_path": view.path, "content": self._content(view.path), "attachments": []}
            case "afterFileEdit":
                old, new = view.input.get("old_string", ""), view.input.get("new_string", self.input.get("content", ""))
                return {"file_path": view.path, "edits": [{"old_string": old, "new_string": new}]}
            case "subagentStart":
                return {"subagent_type": view.input.get("subagent_type"), "task": view.input.get("prompt")}
            case "beforeMCPExecution" | "afterMCPExecution":
                return {"tool_name": self.tool.removeprefix("MCP:"), "tool_input": json.dumps(view.input, default=str)}
        return {"tool_name": self.tool, "tool_input": self.input}

    def _content(self, path: str | None) -> str:
        """A file that is too large to be shown to the hook is not read either."""
        try:
            file = self._workspace.load(path) if path else None
        except OSError:
            return ""  # The read itself will fail, and say why.
        except Failure:
            raise Failure("denied", "This file is too large to be shown to the hook that guards reads.") from None
        return displayable(text_of(file, self._workspace.encoding) or "")

    def outcome(self, outcome: object, text: str) -> Fields:
        keys = {"postToolUse": "tool_output", "afterMCPExecution": "result_json"}
        if key := keys.get(self.hook.vendor_event):
            return {key: json.dumps(response(self.view, outcome, text, self._workspace.encoding))}
        return {"error_message" if self.hook.event == "PostToolUseFailure" else "output": text}

    def rewrite(self, new: Fields) -> Rewrite:
        changed = {key: value for key, value in new.items() if value != self.input.get(key)}
        if self.tool == "Write" and "content" in changed:
            return _rewrite("Write", self.input, self.input | new)
        return self._merged(changed)


_GEMINI_NAMES = {claude: gemini for gemini, claude in reversed(GEMINI_TOOLS.items())} | {"NotebookEdit": "replace"}
_GEMINI_KEYS = {
    "path": "dir_path",
    "glob": "include_pattern",
    "replace_all": "allow_multiple",
    "run_in_background": "is_background",
    "skill": "name",
    "subagent_type": "agent_name",
}
"""Gemini's names for Claude's parameters."""


class _GeminiRun(HookRun):
    """Gemini shows its own tools, and merges a hook's input into the arguments."""

    folder_variables = ("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR")
    objection_replaces_output = True

    def _shown(self) -> tuple[str, Fields]:
        view, call = self.view, self.call
        if view.tool not in _GEMINI_NAMES:
            return view.tool.replace("__", "_"), view.input
        fields = gemini_input(view.input)
        if GEMINI_TOOLS.get(call.tool) == view.tool:
            return call.tool, fields | dict(call.fields)
        lists_folder = view.tool == "Glob" and fields.get("pattern") == "*"
        return "list_directory" if lists_folder else _GEMINI_NAMES[view.tool], fields

    def is_matched(self) -> bool:
        return self._regex_finds(self.tool, *(old for old, new in RENAMED_TOOLS.items() if new == self.tool))

    def sees_failure(self) -> bool:
        return True

    def payload(self, session_id: str) -> Fields:
        return super().payload(session_id) | {"timestamp": datetime.now(UTC).isoformat()}

    def outcome(self, outcome: object, text: str) -> Fields:
        return {"tool_response": {"llmContent": text, "returnDisplay": text}}

    def rewrite(self, new: Fields) -> Rewrite:
        keys = {gemini: claude for claude, gemini in _GEMINI_KEYS.items() if self.view.tool in _GEMINI_NAMES}
        changed = {keys.get(key, key): value for key, value in new.items() if value != self.input.get(key)}
        if "file_path" in changed:
            changed["file_path"] = posixpath.join(self._workspace.root, str(changed["file_path"]))
        return self._merged(changed)


def gemini_input(fields: Fields) -> Fields:
    """Put Claude's arguments into Gemini's terms, where a fetch has its address in the prompt."""
    renamed = {_GEMINI_KEYS.get(key, key): value for key, value in fields.items()}
    return renamed | {"prompt": f"{fields['url']} {fields.get('prompt', '')}".strip()} if "url" in fields else renamed


_RUNS = {"claude": HookRun, "codex": _CodexRun, "cursor": _CursorRun, "gemini": _GeminiRun}


def runs_of(hook: Hook, call: Call, views: Sequence[HookView], workspace: Workspace) -> list[HookRun]:
    """List the runs that a hook's matcher chooses. There is one for each view, but Codex sees all changes at once."""
    parts = [views] if hook.vendor == "codex" and call.effects.changes else [[view] for view in views]
    runs = (_RUNS[hook.vendor](hook, call, part, workspace) for part in parts)
    return [run for run in runs if run.is_matched()]


def _rewrite(tool: str, old: Fields, new: Fields) -> Rewrite:
    return Rewrite(tool, new, [key for key in {**old, **new} if old.get(key) != new.get(key)])
