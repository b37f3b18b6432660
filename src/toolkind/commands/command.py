"""A command line, how it is to be started, and what comes of it. Every session loads this, so it holds only values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from toolkind.text.truncate import Output

if TYPE_CHECKING:
    from toolkind.shell import Analysis

MAX_OUTPUT_BYTES = 5 << 30

Carry = Literal["nothing", "directory", "everything"]
"""How much of the shell's state a command takes over from the last one."""
Stop = Literal["timeout", "cancelled", "flooded"]
"""Why a session ended a command."""
SandboxLimit = Literal["writing", "reading", "settings", "network"]
"""Something that a sandbox may refuse."""


class Command(NamedTuple):
    """A command line that is about to run."""

    line: str
    """The line as the shell gets it."""
    cwd: str
    """The folder that it runs in."""
    analysis: Analysis
    """What the line is seen to run, read and write."""
    confined: bool
    """Whether a sandbox will confine it and can keep every promise here."""
    hides_denied: bool = False
    """Whether that sandbox also hides the files that may not be read."""
    leaves_sandbox: bool = False
    """Whether the model asked to run it unconfined."""
    gap: str = ""
    """Why it does not count as confined, if it does not."""
    questions: tuple[str, ...] = ()
    """What the user must agree to, since the sandbox will open a protected or hidden file for it."""
    opened: tuple[str, ...] = ()
    """The paths that the sandbox will open."""


class StartOptions(NamedTuple):
    """How the shell starts a command. `RunCommand` describes each field."""

    label: str
    carry: Carry
    terminal: bool
    split: bool
    monitor: bool
    profile: bool
    tells_pid: bool


class CommandResult(NamedTuple):
    """A command as it stands."""

    command: Command
    """The command that was started."""
    status: int | None = None
    """None while it runs, and -N for signal N."""
    output: Output = Output()
    """What it printed, with stderr unless that was kept apart."""
    errors: Output = Output()
    """Its stderr, if it was kept apart."""
    seconds: float = 0
    """How long it has run."""
    id: str = ""
    """The id of its task."""
    number: int = 0
    """An id for the tools that need a number. With `tells_pid`, a later command can signal it by this."""
    label: str = ""
    """The model's description of it."""
    log: str = ""
    """The path of the file that holds its output, if there is one."""
    stopped: Stop | None = None
    """Why we ended it, if we did."""
    limits_met: tuple[SandboxLimit, ...] = ()
    """What the sandbox refuses, if the output suggests that the command ran into that."""
    is_monitor: bool = False
    """Whether its lines become notices."""
    was_patch: bool = False
    """Whether it was a patch, for which no shell was started."""
    left_workspace: bool = False
    """Whether its directory was to carry over, but lay outside."""
    root: str = ""
    """The workspace's root."""
    others: tuple[CommandResult, ...] = ()
    """The other running tasks, if this one still runs."""
    is_log_cut: bool = False
    """Whether the log lacks the end of the output, because of its limit or a full disk."""
    notes: tuple[str, ...] = ()
    """Sentences for the model about what happened around the command."""

    def with_note(self, note: str) -> CommandResult:
        """Give a copy with one more `note`."""
        return self._replace(notes=(*self.notes, note))

    @property
    def exit_code(self) -> int | None:
        """The status as a shell would give it."""
        return self.status if self.status is None or self.status >= 0 else 128 - self.status
