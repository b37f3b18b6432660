"""Finds the calls of the current tools that have the effects of an old call."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from toolkind.actions.context import Context
from toolkind.actions.patch import ApplyPatch
from toolkind.actions.read import ReadFile
from toolkind.actions.run_command import RestartShell, RunCommand
from toolkind.actions.search.list_tree import ListTree
from toolkind.actions.todos import MergeTodos, ReplaceTodos, UpdateTodo
from toolkind.backend.files import Change
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.patch import UpdateFile
from toolkind.records import CallRecord
from toolkind.shell.analysis import UNKNOWN
from toolkind.tools.tool import AnyTool, HostTool
from toolkind.translation.changes import SAMPLE_EDITS, Move, Redo, Replayer
from toolkind.translation.decoding import OldCall
from toolkind.translation.equivalents import essential, failed_variants, final_folders, from_folder, variants
from toolkind.translation.speller import Speller
from toolkind.workspace.todos import TodoList

_MIN_WHOLE_BYTES = 4000
_JOBS = (
    {ToolKind.EDIT, ToolKind.WRITE},
    {ToolKind.READ, ToolKind.SEARCH, ToolKind.LIST, ToolKind.LIST_DIR},
    {ToolKind.EXECUTE},
)


class NewCall(NamedTuple):
    tool: AnyTool
    fields: dict[str, Any]
    """The arguments under the tool's own parameter names."""
    record: CallRecord | None = None


class Rewriter:
    """Takes a history's calls in order, and follows the shell's directory and the to-do list through them."""

    def __init__(self, speller: Speller, context: Context, may_quote: Callable[[Change], bool]) -> None:
        self._speller = speller
        self._offered = speller.schemas
        self._edit_types = [type(sample) for sample in SAMPLE_EDITS if any(speller.calls(sample))]
        self._context = context._replace(todos=TodoList())
        self._may_quote = may_quote
        self._root = context.workspace.root
        self._directory: str | None = self._root
        """Where the old shell was by now, or None if that is unknown."""

    def rewrite(self, old: OldCall) -> list[NewCall]:
        """Give the calls that take the place of the old one, or none if it has no sure equivalent."""
        if old.tool is None or old.fields is None:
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
        assert old.tool and old.fields is not None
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
        starts_elsewhere = old.tool.from_shell and self._directory != self._root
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
        record = old.record and old.record._replace(directory=None)
        if old.has_failed:  # It changed no file, so it must not become several calls, of which some would succeed.
            return self._first([*variants(action), *failed_variants(action)], record)
        if record and record.runs_on and isinstance(action, RunCommand):
            return self._first([*variants(action._replace(wait=0)), *variants(action)], record)
        # A file's record comes before the variants: they overwrite, which is allowed only after a read.
        calls = self._first([action], record) if old.record and old.record.changes else []
        return calls or self._replayed(old, action) or self._first(variants(action), record)

    def _first(self, actions: Iterable[Any], record: CallRecord | None) -> list[NewCall]:
        """The call for the first of the actions that a tool can do, as a list of one or none."""
        for action in actions:
            for tool, fields in self._speller.calls(action):
                return [NewCall(tool, fields, record)]
        return []

    def _replayed(self, old: OldCall, action: Any) -> list[NewCall]:
        """The calls that make the recorded changes, or none unless there is a call for every step."""
        if not old.record or not all(map(self._may_quote, old.record.changes)):
            return []
        max_whole_bytes = max(_MIN_WHOLE_BYTES, 2 * len(repr(old.fields)))
        replayer = Replayer(self._edit_types, self._context.workspace.encoding, max_whole_bytes)
        calls = []
        for options in replayer.steps(old.record.changes, self._moves(action)):
            step = next(filter(None, map(self._all_spelled, options)), None)
            if step is None:
                return []
            calls += step
        return calls

    def _moves(self, action: Any) -> list[Move]:
        def name(path: str) -> str:
            return self._context.workspace.paths.name(posixpath.normpath(posixpath.join(self._root, path)))

        sections = action.sections if isinstance(action, ApplyPatch) else ()
        return [Move(name(s.path), name(s.move_to)) for s in sections if isinstance(s, UpdateFile) and s.move_to]

    def _all_spelled(self, redos: Sequence[Redo]) -> list[NewCall]:
        calls = []
        for action, change in redos:
            calls += self._first([action], change and CallRecord("", "", changes=(change,)))
        return calls if len(calls) == len(redos) else []
