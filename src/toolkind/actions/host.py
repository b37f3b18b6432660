"""Run a host's own code."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.concurrency import Cancelled, check_cancelled, settle
from toolkind.errors import BackendLost, Failure
from toolkind.services import Given, Handler, Value
from toolkind.workspace.paths import Access, Place, Target

Fields = dict[str, object]


class HandlerCrash(Exception):
    """A host's handler raised `error`. The model can be told of that, while any other exception must end a run."""

    def __init__(self, error: Exception) -> None:
        super().__init__(error)
        self.error = error


def call_handler(handler: Handler[Given, Value], given: Given) -> Value:
    try:
        return settle(handler(given))
    except Failure as failure:
        raise Failure(failure.code, failure.problem, literal(failure.advice), failure.excerpt) from None
    except (BackendLost, Cancelled, OSError):
        raise
    except Exception as error:
        check_cancelled()
        raise HandlerCrash(error) from error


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
        """Give the fields, with the very paths that were checked in place of the model's spelling."""
        real: dict[tuple[str, Access], list[str]] = {}
        for (name, _), place in zip(self.paths, places, strict=True):
            real.setdefault((name, place.access), []).append(place.real)
        return self.fields | {name: _like(self.fields[name], paths) for (name, _), paths in real.items()}


def _like(given: object, paths: list[str]) -> object:
    """Give the paths in the types that the handler declared: `str` or `Path`, alone or in a collection."""
    if isinstance(given, list | tuple | set | frozenset):
        return type(given)(_like(item, [path]) for item, path in zip(given, paths, strict=True))
    construct: Callable[[str], object] = type(given)
    return construct(paths[0])


def literal(text: str) -> str:
    """Make a template that gives this text. A host's words are never searched for `{names}`."""
    return text.replace("{", "{{").replace("}", "}}")
