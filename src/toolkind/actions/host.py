"""Run a host's own code."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.concurrency import Cancelled, check_cancelled, settle
from toolkind.errors import BackendLost, Failure
from toolkind.services import Given, Handler, Value
from toolkind.workspace.paths import Access, Place, Target

_COLLECTIONS = (list, tuple, set, frozenset)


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
    handler: Callable[[dict[str, Any]], object]
    fields: dict[str, Any]
    path_fields: Sequence[tuple[str, Access]]
    """The fields that hold a path or a collection of paths, and what the handler does to those."""

    def targets(self) -> Sequence[Target]:
        targets = []
        for name, access in self.path_fields:
            value = self.fields[name]
            for path in value if isinstance(value, _COLLECTIONS) else [value]:
                if not isinstance(path, str | os.PathLike):
                    raise Failure("bad_arguments", f"{name} must be a path, not {type(path).__name__}.")
                targets.append(Target(os.fspath(path), access))
        return targets

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[object]:
        def run() -> object:
            # The handler gets the very paths that were checked, in place of the model's spelling.
            remaining = iter(places)
            checked = {name: _like(self.fields[name], remaining) for name, _ in self.path_fields}
            return call_handler(self.handler, self.fields | checked)

        return Plan(Effects(opaque=True), run)


def _like(given: Any, places: Iterator[Place]) -> object:
    """Give the next paths in the types that the handler declared: `str` or `Path`, alone or in a collection."""
    if isinstance(given, _COLLECTIONS):
        return type(given)(_like(item, places) for item in given)
    return type(given)(next(places).real)


def literal(text: str) -> str:
    """Make a template that gives this text. A host's words are never searched for `{names}`."""
    return text.replace("{", "{{").replace("}", "}}")
