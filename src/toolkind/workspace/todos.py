"""The session's one to-do list."""

import threading
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeVar

from toolkind.errors import Failure

MAX_TODOS = 1000

T = TypeVar("T")


@dataclass(frozen=True)
class Todo:
    """One item of the model's to-do list."""

    id: str
    """The name by which tools and other items refer to it."""
    content: str
    """What is to be done."""
    status: str = "pending"
    """`pending`, `in_progress`, `completed` or `cancelled`. OpenCode's tool lets any other word pass too."""
    priority: str = ""
    """How urgent it is, in the model's word."""
    active_form: str = ""
    """What to show while it is in progress, such as "Running the tests"."""
    description: str = ""
    """The details."""
    owner: str = ""
    """The agent that works on it."""
    blocked_by: tuple[str, ...] = ()
    """The ids of the items that must be done first."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else the model has attached."""

    @property
    def is_open(self) -> bool:
        """Whether it is still to be done."""
        return self.status not in ("completed", "cancelled")


class TodoDraft:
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
            replace(todo, blocked_by=tuple(blocker for blocker in todo.blocked_by if blocker in self.todos))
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

    def update(self, change: Callable[[TodoDraft], T]) -> T:
        """Apply the change to a copy of the list, and keep the copy if the change succeeds."""
        with self._lock:
            draft = TodoDraft(self.items, self._last_id)
            outcome = change(draft)
            self.items, self._last_id = draft.finished(), draft.last_id
            return outcome
