"""The host's callbacks, and the values that they take and give."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

Given = TypeVar("Given")
Value = TypeVar("Value")
Handler = Callable[[Given], Value | Awaitable[Value]]
"""A handler takes one value and gives another. It may be async."""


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
    """One of the answers that the model suggests."""

    label: str
    """The words that name it."""
    description: str
    """What choosing it means."""
    preview: str = ""
    """Text to show beside the option, such as a piece of code."""


class Question(NamedTuple):
    """A question from the model to the user."""

    text: str
    """What is asked."""
    options: Sequence[Option]
    """The suggested answers. The user may always answer in other words."""
    multiple: bool = False
    """Whether several options may be chosen."""
    header: str = ""
    """A title of a word or two."""


class Choice(NamedTuple):
    """The answer to one question."""

    labels: Sequence[str]
    """The options chosen, or the user's own words. It is empty if the question was skipped."""
    note: str = ""
    """What else the user wants to say."""


class Assignment(NamedTuple):
    """Work for a subagent. A handler that cannot honour a field raises a `Failure` that says so."""

    prompt: str
    """What the subagent is to do."""
    description: str
    """A few words to show for it."""
    agent: str | None = None
    """The name of an agent definition, or None for the general one."""
    model: str | None = None
    """The model that was asked for, if any."""
    effort: str | None = None
    """The reasoning effort that was asked for, if any."""
    isolation: str | None = None
    """Where it should work apart from the parent: `worktree` or `remote`."""
    cwd: str | None = None
    """The resolved folder inside the workspace where it should work."""
    id: str = ""
    """The name of the subagent's conversation."""
    resume: bool = False
    """Whether to continue the conversation of that id, which the model chose."""


class Query(NamedTuple):
    """A web search that the model wants."""

    text: str
    """What to search for."""
    allowed_domains: Sequence[str] = ()
    """The only domains whose hits count, if any are named."""
    blocked_domains: Sequence[str] = ()
    """The domains whose hits do not count."""
    limit: int | None = None
    """The most hits to give."""


class Hit(NamedTuple):
    """One page that a web search found."""

    title: str
    """The page's title."""
    url: str
    """The page's address."""
    snippet: str = ""
    """A short extract."""


class Services(NamedTuple):
    """The host's handlers, each sync or async. A tool is offered only if its handler is given."""

    ask_user: Handler[Sequence[Question], Sequence[Choice | str] | None] | None = None
    """Gives an answer for each question, or None if the user gave none."""
    subagent: Handler[Assignment, str] | None = None
    """Gives the subagent's last message. Several calls of it may run at once."""
    web_search: Handler[Query, Sequence[Hit] | str] | None = None
    """Gives hits, or an answer in prose."""
