"""The session's one to-do list, and the ways in which models change it."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.errors import Failure
from toolkind.workspace.paths import Place, Target

MAX_TODOS = 1000

T = TypeVar("T")


@dataclass(frozen=True)
class Todo:
    id: str
    content: str
    status: str = "pending"
    """`pending`, `in_progress`, `completed` or `cancelled`. OpenCode's tool lets any other word pass too."""
    priority: str = ""
    active_form: str = ""
    """What to show while it is in progress, such as "Running the tests"."""
    description: str = ""
    owner: str = ""
    blocked_by: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return self.status not in ("completed", "cancelled")


Fields = Mapping[str, Any]
"""Some of a to-do's fields, by name. One that is None keeps its value."""


def _changed(todo: Todo, fields: Fields) -> Todo:
    return replace(todo, **{name: value for name, value in fields.items() if value is not None})


class _Draft:
    """A copy of the list, to be changed as a whole or not at all."""

    def __init__(self, todos: Sequence[Todo], last_id: int) -> None:
        self.todos = {todo.id: todo for todo in todos}
        self.last_id = last_id

    def new_id(self) -> str:
        self.last_id += 1
        while str(self.last_id) in self.todos:
            self.last_id += 1
        return str(self.last_id)

    def find(self, wanted: str) -> Todo:
        todo = self.todos.get(wanted) or self.todos.get(wanted.strip().removeprefix("#"))
        if todo is None:
            known = ", ".join(self.todos) or "none"
            raise Failure("not_found", f"There is no task with the id {wanted[:80]!r}. The ids are: {known}.")
        return todo

    def block(self, waiting: str, blocker: str) -> None:
        todo, first = self.find(waiting), self.find(blocker)
        if todo.id in self._needed_for(first.id):
            raise Failure("bad_arguments", f"Task #{todo.id} cannot wait for #{first.id}: it would wait for itself.")
        if first.id not in todo.blocked_by:
            self.todos[todo.id] = replace(todo, blocked_by=(*todo.blocked_by, first.id))

    def _needed_for(self, start: str) -> set[str]:
        found, waiting = {start}, [start]
        while waiting:
            new = set(self.todos[waiting.pop()].blocked_by) - found
            found |= new
            waiting += new
        return found

    def finished(self) -> tuple[Todo, ...]:
        if len(self.todos) > MAX_TODOS:
            raise Failure("too_large", f"The list can hold {MAX_TODOS} items at most.", "Remove some first.")
        return tuple(
            replace(todo, blocked_by=tuple(filter(self.todos.__contains__, todo.blocked_by)))
            if todo.blocked_by
            else todo
            for todo in self.todos.values()
        )


class TodoList:
    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        saved = deepcopy(state or {})
        self.items = tuple(Todo(**item | {"blocked_by": tuple(item["blocked_by"])}) for item in saved.get("items", ()))
        self._last_id: int = saved.get("last_id", 0)
        self._lock = threading.Lock()

    def state(self) -> dict[str, Any]:
        with self._lock:
            items = [asdict(todo) | {"blocked_by": list(todo.blocked_by)} for todo in self.items]
            return {"items": items, "last_id": self._last_id}

    def plan(self, change: Callable[[_Draft], T]) -> Plan[T]:
        """The change is made when the plan runs, to the list as it is then."""

        def run() -> T:
            with self._lock:
                draft = _Draft(self.items, self._last_id)
                outcome = change(draft)
                self.items, self._last_id = draft.finished(), draft.last_id
                return outcome

        return Plan(Effects(), run)


class ReplaceTodos(NamedTuple):
    """A whole new list, without ids. An item whose content is the same keeps its id and the fields not given."""

    items: Sequence[Fields]

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Sequence[Todo]]:
        return context.todos.plan(self._change)

    def _change(self, draft: _Draft) -> Sequence[Todo]:
        known = {todo.content: todo for todo in draft.todos.values()}
        todos = []
        for item in self.items:
            old = known.pop(item["content"], None)
            todos.append(_changed(old or Todo(draft.new_id(), ""), item))
        draft.todos = {todo.id: todo for todo in todos}
        return todos


class MergeTodos(NamedTuple):
    """Items by id: known ones change in place, and new ones are appended."""

    items: Sequence[Fields]
    drop_others: bool = False

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Sequence[Todo]]:
        for twin, count in Counter(item["id"] for item in self.items).items():
            if count > 1:
                raise Failure("bad_arguments", f"The id {twin!r} is given {count} times, so the list was not changed.")
        return context.todos.plan(self._change)

    def _change(self, draft: _Draft) -> Sequence[Todo]:
        only_statuses = self.items and all(item["id"] in draft.todos and not item["content"] for item in self.items)
        if self.drop_others and not only_statuses:  # a mere report of progress must not wipe the list
            draft.todos = {}
        for item in self.items:
            key = item["id"]
            draft.todos[key] = _changed(draft.todos.get(key) or Todo(key, key), item)
        return list(draft.todos.values())


class AddTodo(NamedTuple):
    fields: Fields

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Todo]:
        return context.todos.plan(self._change)

    def _change(self, draft: _Draft) -> Todo:
        todo = _changed(Todo(draft.new_id(), ""), self.fields)
        draft.todos[todo.id] = todo
        return todo


class UpdateTodo(NamedTuple):
    id: str
    fields: Fields
    metadata: Mapping[str, Any]
    """Merged into the old, where None removes a key."""
    blocks: Sequence[str] = ()
    blocked_by: Sequence[str] = ()
    remove: bool = False

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Todo]:
        return context.todos.plan(self._change)

    def _change(self, draft: _Draft) -> Todo:
        todo = draft.find(self.id)
        if self.remove:
            return draft.todos.pop(todo.id)
        metadata = {key: value for key, value in {**todo.metadata, **self.metadata}.items() if value is not None}
        draft.todos[todo.id] = _changed(todo, {**self.fields, "metadata": metadata})
        for other in self.blocks:
            draft.block(other, todo.id)
        for other in self.blocked_by:
            draft.block(todo.id, other)
        return draft.todos[todo.id]


class Linked(NamedTuple):
    todo: Todo
    waits_for: Sequence[str]
    """The ids of its blockers that are still open."""
    blocks: Sequence[str]


class ReadTodos(NamedTuple):
    id: str | None = None
    """One item, or None for all."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Sequence[Linked]]:
        return context.todos.plan(self._read)

    def _read(self, draft: _Draft) -> Sequence[Linked]:
        blocks: dict[str, list[str]] = {key: [] for key in draft.todos}
        for todo in draft.todos.values():
            for blocker in todo.blocked_by:
                blocks[blocker].append(todo.id)
        return [
            Linked(todo, [key for key in todo.blocked_by if draft.todos[key].is_open], blocks[todo.id])
            for todo in (draft.todos.values() if self.id is None else [draft.find(self.id)])
        ]
