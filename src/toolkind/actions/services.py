"""What only the host can do: ask its user, run a subagent, search the web."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, cast
from urllib.parse import urlsplit
from uuid import uuid4

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.actions.host import call_handler
from toolkind.errors import Failure
from toolkind.services import Assignment, Choice, Given, Handler, Hit, Query, Question, Services, Value
from toolkind.workspace.paths import Place, Target

_NO_BACKGROUND = "Subagents do not run in the background here. This one has ended, so there is nothing to wait for."


def _call(handler: Handler[Given, Value] | None, given: Given) -> Value:
    assert handler is not None, "a tool without its handler is never run"
    return call_handler(handler, given)


class AskUser(NamedTuple):
    """Its outcome is None if nobody answered."""

    questions: Sequence[Question]

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Sequence[Choice] | None]:
        _refuse_repeats("The question", [question.text for question in self.questions])
        for question in self.questions:
            _refuse_repeats("The option", [option.label for option in question.options])
        return Plan(Effects(), lambda: self._ask(context.services))

    def _ask(self, services: Services) -> Sequence[Choice] | None:
        if not self.questions:
            return None
        answers = _call(services.ask_user, self.questions)
        if answers is None:
            return None
        if isinstance(answers, str | Choice) or len(answers) != len(self.questions):
            raise TypeError(f"The ask_user handler must give None or a list of {len(self.questions)} answers.")
        return [_choice(answer) for answer in answers]


def _choice(answer: Choice | str) -> Choice:
    if not isinstance(answer, Choice | str):
        raise TypeError(f"An answer of the ask_user handler must be a str or a Choice, not {type(answer).__name__}.")
    labels, note = (answer, "") if isinstance(answer, str) else answer
    if isinstance(labels, str):
        labels = [labels]
    return Choice([label for label in labels if label], note)


def _refuse_repeats(what: str, texts: Sequence[str]) -> None:
    for text, count in Counter(texts).items():
        if count > 1:
            raise Failure("bad_arguments", f"{what} {text[:200]!r} is given {count} times. Nothing was asked.")


class Report(NamedTuple):
    id: str
    text: str


class Delegate(NamedTuple):
    assignment: Assignment
    background: bool = False
    """Whether the model asked not to wait. The call waits all the same."""

    def targets(self) -> Sequence[Target]:
        return [Target(self.assignment.cwd, "enter")] if self.assignment.cwd else []

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Report]:
        assignment = self.assignment._replace(cwd=None)
        if not assignment.prompt.strip():
            raise Failure("bad_arguments", "The prompt is empty.", "Say what the subagent should do.")
        for place in places:
            if assignment.isolation:
                raise Failure("bad_arguments", "An isolated subagent has a folder of its own.", "Leave out {cwd}.")
            found = context.workspace.backend.stat(place.real)
            if found is None or found.type != "folder":
                raise Failure("not_found", f"{place.given} is not a folder.")
            assignment = assignment._replace(cwd=place.real)
        notes = (_NO_BACKGROUND,) if self.background else ()
        return Plan(Effects(opaque=True), lambda: _delegate(context.services, assignment), notes)


def _delegate(services: Services, assignment: Assignment) -> Report:
    assignment = assignment._replace(id=assignment.id or str(uuid4()), resume=bool(assignment.id))
    text = _call(services.subagent, assignment)
    if not isinstance(text, str):
        raise TypeError(f"The subagent handler must give a str, not {type(text).__name__}.")
    return Report(assignment.id, text)


class SearchWeb(NamedTuple):
    query: Query

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Sequence[Hit] | str]:
        if not self.query.text.strip():
            raise Failure("bad_arguments", "The query is empty.")
        return Plan(Effects(opaque=True), lambda: self._search(context.services))

    def _search(self, services: Services) -> Sequence[Hit] | str:
        query = self.query
        found = cast("Sequence[Hit] | str", _call(services.web_search, query))
        if isinstance(found, str):
            return found
        hits = list(found)
        if not all(isinstance(hit, Hit) for hit in hits):
            raise TypeError("The web_search handler must give a str or a list of Hit.")
        hits = [hit for hit in hits if not _is_on(hit, query.blocked_domains)]
        if query.allowed_domains:
            hits = [hit for hit in hits if _is_on(hit, query.allowed_domains)]
        return hits[: query.limit]


def _is_on(hit: Hit, domains: Sequence[str]) -> bool:
    host = "." + _host_of(hit.url)
    return any(host.endswith("." + _host_of(domain).removeprefix("*.")) for domain in domains)


def _host_of(address: str) -> str:
    """Give the host of a bare domain or a URL, since models write both."""
    if "://" not in address:
        address = "//" + address.strip()
    try:
        host = urlsplit(address).hostname or ""
    except ValueError:
        return ""
    return host.rstrip(".")
