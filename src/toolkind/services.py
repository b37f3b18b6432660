"""The host's callbacks, and the values that they take and give."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

Request = TypeVar("Request")
Response = TypeVar("Response")
Handler = Callable[[Request], Response | Awaitable[Response]]


class Answer(NamedTuple):
    """A richer answer than True or False. It is true only if it allows the call."""

    allow: bool
    """Whether the call may run."""
    message: str = ""
    """What the model is told with a refusal."""
    remember: bool = False
    """Whether calls like this one are allowed for the rest of the session."""

    def __bool__(self) -> bool:
        return bool(self.allow)


class Option(NamedTuple):
    label: str
    description: str
    preview: str = ""
    """Text to show beside the option, such as a piece of code."""


class Question(NamedTuple):
    text: str
    options: Sequence[Option]
    """The user may always answer in other words."""
    multiple: bool = False
    header: str = ""
    """A title of a word or two."""


class Choice(NamedTuple):
    """The answer to one question."""

    labels: Sequence[str]
    """The options chosen, or the user's own words. Empty if the question was skipped."""
    note: str = ""


class Assignment(NamedTuple):
    """Work for a subagent. A handler that cannot honour a field raises a `Failure` that says so."""

    prompt: str
    description: str
    agent: str | None = None
    """The name of an agent definition, or None for the general one."""
    model: str | None = None
    effort: str | None = None
    isolation: str | None = None
    """`worktree` or `remote`."""
    cwd: str | None = None
    """A folder inside the workspace, resolved."""
    id: str = ""
    """Names the subagent's conversation."""
    resume: bool = False
    """Whether to continue the conversation of that id, which the model chose."""


class Query(NamedTuple):
    text: str
    allowed_domains: Sequence[str] = ()
    blocked_domains: Sequence[str] = ()
    limit: int | None = None


class Hit(NamedTuple):
    title: str
    url: str
    snippet: str = ""


class Services(NamedTuple):
    """The host's handlers, each sync or async. A tool is offered only if its handler is given."""

    ask_user: Handler[Sequence[Question], Sequence[Choice | str] | None] | None = None
    """Gives an answer for each question, or None if the user gave none."""
    subagent: Handler[Assignment, str] | None = None
    """Gives the subagent's last message."""
    web_search: Handler[Query, Sequence[Hit] | str] | None = None
    """Gives hits, or an answer in prose."""
