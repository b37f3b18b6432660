"""Finds the calls of the current tools that have the effects of an old call."""

import json
import posixpath
from collections.abc import Sequence
from typing import Any

from toolkind.actions.read import ReadFile
from toolkind.actions.run_command import RestartShell, RunCommand
from toolkind.actions.search.list_tree import ListTree
from toolkind.actions.todos import MergeTodos, ReplaceTodos, UpdateTodo
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.providers.parts import ToolCall
from toolkind.records import CallRecord, ScriptCall
from toolkind.shell.analysis import UNKNOWN
from toolkind.tools.tool import AnyTool, HostTool
from toolkind.tools.toolbox import Toolbox
from toolkind.translation.changes import Replayer
from toolkind.translation.decoding import Decoder
from toolkind.translation.equivalents import essential, failed_variants, final_folders, from_folder, variants
from toolkind.translation.rounds import OldCall
from toolkind.translation.speller import NewCall, Speller, all_or_none
from toolkind.workspace.todos import TodoList

_MIN_WHOLE_BYTES = 4000
_JOBS = (
    {ToolKind.EDIT, ToolKind.WRITE},
    {ToolKind.READ, ToolKind.SEARCH, ToolKind.LIST, ToolKind.LIST_DIR},
    {ToolKind.EXECUTE},
)


class Rewriter:
    """Takes a history's calls in order, and follows the shell's directory and the to-do list through them."""

    def __init__(self, toolbox: Toolbox, decoder: Decoder) -> None:
        self._toolbox = toolbox
        self._context = toolbox.context._replace(todos=TodoList())
        self._root = toolbox.context.workspace.root
        self._decoder = decoder
        self._speller = Speller([*toolbox.offered, *toolbox.inner], self._root)
        self._offered = self._speller.schemas
        self._replayer = Replayer(toolbox, self._speller)
        self._directory: str | None = self._root
        """Where the old shell was by now, or None if that is unknown."""

    def rewrite(self, old: OldCall) -> list[NewCall]:
        """Give the calls that take the place of the old one, or none if it has no sure equivalent."""
        is_foreign_script = old.tool and old.tool.runs_scripts and old.tool not in self._toolbox.offered
        old_calls = self._calls_in(old) if is_foreign_script else [old]
        calls = all_or_none([self._rewrite_call(call) for call in old_calls])
        if calls and all(call.tool in self._toolbox.inner for call in calls):
            return [self._script_of(calls, shows_picture=bool(old.result and old.result.media))]
        return calls

    def _calls_in(self, script: OldCall) -> list[OldCall]:
        """Give the calls that have the script's effects, or none if they are unknown."""
        inner = script.record.inner if script.record else ()
        if len(inner) > 1:  # The script's one result could not tell which of several calls had failed.
            inner = () if script.has_failed else tuple(call for call in inner if not call.record.failed)
        calls = [OldCall(ToolCall(name, arguments), script.result, record=record) for name, arguments, record in inner]
        return list(map(self._decoder.decode, calls))

    def _script_of(self, calls: Sequence[NewCall], *, shows_picture: bool) -> NewCall:
        """Give one script that makes these calls of inner tools, and prints what each gives."""
        names = {tool.shown_name: name for name, tool in self._toolbox.script_tools.items()}
        lines, inner = [], []
        for tool, fields, record in calls:
            arguments = {tool.shown(name): value for name, value in fields.items()}
            given = json.dumps(next(iter(fields.values())) if tool.freeform else arguments, ensure_ascii=False)
            show = "image" if shows_picture and tool.kind is ToolKind.READ and len(calls) == 1 else "text"
            lines.append(f"{show}(await tools.{names[tool.shown_name]}({given}));")
            inner.append(ScriptCall(tool.shown_name, json.dumps(arguments), record or CallRecord()))
        runner = next(tool for tool in self._toolbox.offered if tool.runs_scripts and tool.freeform)
        return NewCall(runner, runner.decode("\n".join(lines)).fields, CallRecord(inner=tuple(inner)))

    def _rewrite_call(self, old: OldCall) -> list[NewCall]:
        if old.tool is None:
            return []
        action = self._standalone_action(old)
        unchanged = [NewCall(old.tool, old.fields, old.record)] if old.tool in self._offered else []
        if unchanged and self._fits(old.tool, old.fields):
            return unchanged
        calls = self._equivalent(old, action) if self._offers_job(old.tool.kind) else []
        return calls or unchanged

    def _fits(self, tool: AnyTool, fields: dict[str, Any]) -> bool:
        """Whether the arguments are what the model is told to send, and not merely what is accepted."""
        schema, names = self._offered[tool], set(map(tool.shown, fields))
        return isinstance(tool, HostTool) or set(schema.get("required", ())) <= names <= schema["properties"].keys()

    def _offers_job(self, kind: ToolKind) -> bool:
        """A history must not teach the model to do through the shell what the host has withheld."""
        job = next((kinds for kinds in _JOBS if kind in kinds), {kind})
        return any(tool.kind in job for tool in self._offered)

    def _standalone_action(self, old: OldCall) -> Any:
        """The call's action in a form that depends on no earlier call, or None."""
        action = essential(old.action, old.fields)
        if isinstance(action, RestartShell):
            self._directory = self._root
        if isinstance(action, ReplaceTodos | MergeTodos | UpdateTodo):
            return self._whole_todo_list(action, old)
        if isinstance(action, RunCommand):
            carries = action.carry != "nothing" or bool(old.record and old.record.directory)
            return self._follow_command(action, old) if carries else action
        if isinstance(action, ReadFile) and action.folders:
            is_root = action.path.rstrip("/") in (".", self._root)
            return ListTree(action.path, 1) if is_root or (old.record and old.record.read_folder) else action
        starts_elsewhere = old.tool and old.tool.from_shell and self._directory != self._root
        return from_folder(self._directory, action) if starts_elsewhere else action

    def _whole_todo_list(self, action: Any, old: OldCall) -> ReplaceTodos | None:
        if old.has_failed:
            return action if isinstance(action, ReplaceTodos) else None
        try:
            action.prepare(self._context, ()).run()
        except Failure:
            return None
        return ReplaceTodos([vars(todo) for todo in self._context.todos.items])

    def _follow_command(self, command: RunCommand, old: OldCall) -> RunCommand | None:
        """Note where the command left the shell, and give it with the folder in which it began."""
        start = self._root if command.line.startswith("cd /") else self._directory
        if start and command.folder:
            start = posixpath.normpath(posixpath.join(start, command.folder))
        if old.record and old.record.directory:
            self._directory = old.record.directory
        elif command.wait != 0 and not old.has_failed:
            self._directory = self._reached(start, final_folders(command.line))
        if not start:
            return None
        return command._replace(folder=None if start == self._root else start)

    def _reached(self, start: str | None, folders: Sequence[str]) -> str | None:
        if start is None or len(folders) > 1 or UNKNOWN in folders[0] or folders[0].startswith("~"):
            return None
        folder = posixpath.normpath(posixpath.join(start, folders[0]))
        return folder if self._context.workspace.paths.holds(folder) else self._root

    def _equivalent(self, old: OldCall, action: Any) -> list[NewCall]:
        spell, record = self._speller.first, old.record and old.record._replace(directory=None)
        if old.has_failed:  # It changed no file, so it must not become several calls, of which some would succeed.
            return spell([*variants(action), *failed_variants(action)], record)
        if record and record.runs_on and isinstance(action, RunCommand):
            return spell([*variants(action._replace(wait=0)), *variants(action)], record)
        if record and record.changes:
            # The record comes before the variants: they overwrite, which is allowed only after a read.
            max_whole_bytes = max(_MIN_WHOLE_BYTES, 2 * len(repr(old.fields)))
            if calls := spell([action], record) or self._replayer.calls(action, record.changes, max_whole_bytes):
                return calls
        return spell(variants(action), record)
