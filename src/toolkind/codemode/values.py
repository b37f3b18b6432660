"""What passes between a script and the session."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from toolkind.backend.files import Change
from toolkind.text.truncate import END_BYTES, Output

Status = Literal["running", "completed", "failed", "terminated", "asking"]
"""A script that is `asking` was ended at a call that must wait for a person."""


class InnerReply(NamedTuple):
    """What came of a call that a script made."""

    value: object = None
    """What the call's promise resolves to."""
    problem: str | None = None
    """Why the promise is rejected instead."""
    notes: str = ""
    """Rule files and remarks, which go to the model and not to the script."""
    text: str = ""
    shown_files: Sequence[str] = ()
    """The files whose content is in `text`."""
    task: str | None = None
    """The id of a command that still runs."""
    is_unanswered: bool = False
    """Whether it has a question that a person can answer later, but not now."""
    changes: Callable[[], Sequence[Change]] | None = None
    """Gives what the call changed, if it may have changed anything."""


class InnerCall(Protocol):
    @property
    def may_overlap(self) -> bool: ...

    @property
    def is_asking(self) -> bool:
        """Whether a person is being asked about it right now."""

    def run(self) -> InnerReply: ...


class ScriptTools(Protocol):
    """The session's tools, as one script sees them."""

    @property
    def descriptions(self) -> Mapping[str, str]: ...

    def call(self, name: str, arguments: object) -> InnerCall:
        """Make a call ready. Nothing runs yet."""


class ToolRequest(NamedTuple):
    id: int
    name: str
    arguments: object


@dataclass
class Printed:
    """What has gathered for the model since a script's last answer."""

    output: Output = field(default_factory=Output)
    pictures: list[str] = field(default_factory=list)
    """Each is in base64, and has not been checked."""
    notes: list[str] = field(default_factory=list)
    replies: list[InnerReply] = field(default_factory=list)
    """The replies of the calls that read or changed files."""

    def followed_by(self, later: "Printed") -> "Printed":
        head, tail, omitted = later.output.by_bytes(2 * END_BYTES, END_BYTES)
        text = f"{head}\n…\n{tail}" if omitted else head
        output = self.output.followed_by(f"\n{text}".encode()) if self.output.size and text else self.output
        output = output if output.size else later.output
        return Printed(output, self.pictures + later.pictures, self.notes + later.notes, self.replies + later.replies)
