"""The contract of an action: name its paths, work out its effects without causing any, then run."""

from __future__ import annotations

from binascii import b2a_base64
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

if TYPE_CHECKING:
    from toolkind.actions.context import Context
    from toolkind.backend.files import Change
    from toolkind.commands.command import Command
    from toolkind.workspace.paths import Place, Target

Outcome = TypeVar("Outcome", covariant=True)


class Effects(NamedTuple):
    """All that a call would do. Permission, preview, approval and undo are built on this alone."""

    changes: tuple[Change, ...] = ()
    """The session commits these before `Plan.run`."""
    commands: tuple[Command, ...] = ()
    """The commands that would run."""
    url: str | None = None
    """The address that would be fetched."""
    opaque: bool = False
    """Whether it runs code whose effects cannot be worked out, such as a host's tool. Then its kind must decide."""
    consent: str = ""
    """Why a person must agree in every mode, if so."""
    detail: str = ""
    """What else that person should see, such as a plan."""
    shown: tuple[Place, ...] = ()
    """The files whose content the result shows. Their rules follow a successful result."""
    names: tuple[str, ...] = ()
    """Every name of the skill that it loads, since a rule may use any."""
    further_urls: tuple[str, ...] = ()
    """The addresses that it fetches after `url`."""
    awaits_writer: bool = False
    """Whether it waits for a command that was started earlier, and that may write."""

    @property
    def urls(self) -> tuple[str, ...]:
        """Every address that it fetches."""
        return (self.url, *self.further_urls) if self.url else ()


class Plan(NamedTuple, Generic[Outcome]):
    """What an action would do, and the function that finishes it."""

    effects: Effects
    """The policy decides on these."""
    run: Callable[[], Outcome]
    """Gives the outcome, once the call is allowed and its changes are made."""
    notes: tuple[str, ...] = ()
    """Remarks for the model, which follow the result in every namespace."""


class Action(Protocol[Outcome]):
    """An immutable value, usually a NamedTuple."""

    def targets(self) -> Sequence[Target]:
        """Name the paths to guard before any is opened."""

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Outcome]:
        """Work out the plan from the `context` and the `places` of the targets. Every run must give the same."""


class DoNothing(NamedTuple):
    """The action of a tool whose call only tells the user something."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[None]:
        return Plan(Effects(), lambda: None)


class Media(NamedTuple):
    """A picture or a document for the model to look at."""

    mime_type: str
    """Its type, such as `image/png`."""
    data: bytes
    """Its content."""

    @property
    def base64(self) -> str:
        """The data in the form that APIs take."""
        return b2a_base64(self.data, newline=False).decode()

    def __repr__(self) -> str:
        return f"<Media {self.mime_type}, {len(self.data)} bytes>"
