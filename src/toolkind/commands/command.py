"""A command line, and how it is to be started."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from toolkind.commands.script import Carry
    from toolkind.shell import Analysis


class Command(NamedTuple):
    """A command line that is about to run."""

    line: str
    """This is the line as the shell gets it."""
    cwd: str
    """It runs in this folder."""
    analysis: Analysis
    """This is what the line is seen to run, read and write."""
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
    """These are the paths that the sandbox will open."""


class StartOptions(NamedTuple):
    """How the shell starts a command. `RunCommand` describes each field."""

    label: str
    carry: Carry
    terminal: bool
    split: bool
    monitor: bool
    profile: bool
    tells_pid: bool
