"""The ways in which models change the session's to-do list."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.errors import Failure
from toolkind.workspace.paths import Place, Target
from toolkind.workspace.todos import Todo, TodoDraft

T = TypeVar("T")
Fields = Mapping[str, Any]
"""Some of a to-do's fields, by name. One that is None keeps its value."""


def _given(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}


def _changed(todo: Todo, fields: Fields) -> Todo:
    return replace(todo, **_given(fields))


def _plan(context: Context, change: Callable[[TodoDraft], T]) -> Plan[T]:
    """The change is made when the plan runs, to the list as it is then."""
    return Plan(Effects(), lambda: context.todos.update(change))


class ReplaceTodos(NamedTuple):
    """Write a whole new list, without ids. An item whose content is the same keeps its id and the fields not given."""

    items: Sequence[Fields]

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Sequence[Todo]]:
        return _plan(context, self._change)

    def _change(self, draft: TodoDraft) -> Sequence[Todo]:
        known = {todo.content: todo for todo in draft.todos.values()}
        todos = []
        for item in self.items:
            old = known.pop(item["content"], None)
            todos.append(_changed(old or Todo(draft.new_id(), ""), item))
        draft.todos = {todo.id: todo for todo in todos}
        return todos


class MergeTodos(NamedTuple):
    """Change the items whose ids are known, and append the others. An id of None asks for a new one."""

    items: Sequence[Fields]
    drop_others: bool = False

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Sequence[Todo]]:
        for key, count in Counter(item["id"] for item in self.items).items():
            if count > 1:
                raise Failure("bad_arguments", f"The id {key!r} is given {count} times, so the list was not changed.")
        return _plan(context, self._change)

    def _change(self, draft: TodoDraft) -> Sequence[Todo]:
        only_statuses = self.items and all(item["id"] in draft.todos and not item["content"] for item in self.items)
        if self.drop_others and not only_statuses:  # A mere report of progress must not wipe the list.
            draft.todos = {}
        for item in self.items:
            key = draft.new_id() if item["id"] is None else item["id"]
            draft.todos[key] = _changed(draft.todos.get(key) or Todo(key, key), item)
        return list(draft.todos.values())


class UpdateTodo(NamedTuple):
    id: str
    fields: Fields
    metadata: Mapping[str, Any]
    """The keys to merge into the old metadata. None removes a key."""
    blocks: Sequence[str] = ()
    blocked_by: Sequence[str] = ()
    remove: bool = False

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Todo]:
        return _plan(context, self._change)

    def _change(self, draft: TodoDraft) -> Todo:
        todo = draft.find(self.id)
        if self.remove:
            return draft.todos.pop(todo.id)
        metadata = _given({**todo.metadata, **self.metadata})
        draft.todos[todo.id] = _changed(todo, {**self.fields, "metadata": metadata})
        for other in self.blocks:
            draft.block(other, todo.id)
        for other in self.blocked_by:
            draft.block(todo.id, other)
        return draft.todos[todo.id]


class LinkedTodo(NamedTuple):
    todo: Todo
    waits_for: Sequence[str]
    """The ids of its blockers that are still open."""
    blocks: Sequence[str]


class ReadTodos(NamedTuple):
    id: str | None = None
    """The item to read, or None for all."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Sequence[LinkedTodo]]:
        return _plan(context, self._read)

    def _read(self, draft: TodoDraft) -> Sequence[LinkedTodo]:
        blocks: dict[str, list[str]] = {key: [] for key in draft.todos}
        for todo in draft.todos.values():
            for blocker in todo.blocked_by:
                blocks[blocker].append(todo.id)
        wanted = draft.todos.values() if self.id is None else [draft.find(self.id)]
        found = []
        for todo in wanted:
            waits_for = [key for key in todo.blocked_by if draft.todos[key].is_open]
            found.append(LinkedTodo(todo, waits_for, blocks[todo.id]))
        return found
