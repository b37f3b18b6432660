"""Run a host's own code."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.concurrency import check_cancelled, settle
from toolkind.errors import BackendLost, Failure
from toolkind.workspace.paths import Access, Place, Target

Fields = dict[str, object]
Given = TypeVar("Given")
Value = TypeVar("Value")

_RAISED_BY_HANDLER = "It was raised by the host's handler of a tool."
_MAX_CRASH_CHARS = 300


def call_handler(handler: Callable[[Given], Value | Awaitable[Value]], given: Given) -> Value:
    """A crash is marked, so that it can be told from one of the approver or the backend, which must end a run."""
    try:
        return settle(handler(given))
    except Failure as failure:
        raise Failure(failure.code, failure.problem, literal(failure.advice), failure.excerpt) from None
    except BackendLost:
        raise
    except Exception as error:
        check_cancelled()
        error.add_note(_RAISED_BY_HANDLER)
        raise


def report_crash(error: Exception) -> str:
    """Log a handler's crash and word it for the model. Any other exception is raised again."""
    import logging

    if _RAISED_BY_HANDLER not in getattr(error, "__notes__", ()):
        raise error
    logging.getLogger("toolkind").error("A tool's handler crashed.", exc_info=error)
    return f"Error: The tool crashed, perhaps with part of its work done: {repr(error)[:_MAX_CRASH_CHARS]}"


class CallHost(NamedTuple):
    handler: Callable[[Fields], object]
    fields: Fields
    paths: tuple[tuple[str, Target], ...] = ()
    """Each path among the fields, with the name of its field. A field may hold one path or a list of them."""

    def targets(self) -> Sequence[Target]:
        return [target for _, target in self.paths]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[object]:
        return Plan(Effects(opaque=True), lambda: call_handler(self.handler, self._resolved(places)))

    def _resolved(self, places: Sequence[Place]) -> Fields:
        """The fields, with the very paths that were checked in place of the model's spelling."""
        real: dict[tuple[str, Access], list[str]] = {}
        for (name, _), place in zip(self.paths, places, strict=True):
            real.setdefault((name, place.access), []).append(place.real)
        return self.fields | {name: _like(self.fields[name], paths) for (name, _), paths in real.items()}


def _like(given: object, paths: list[str]) -> object:
    """The paths in the types that the handler declared: `str` or `Path`, alone or in a collection."""
    if isinstance(given, list | tuple | set | frozenset):
        return type(given)(_like(item, [path]) for item, path in zip(given, paths, strict=True))
    construct: Callable[[str], object] = type(given)
    return construct(paths[0])


def literal(text: str) -> str:
    """A template that gives this text. A host's words are never searched for `{names}`."""
    return text.replace("{", "{{").replace("}", "}}")
