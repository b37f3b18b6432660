"""What a host says about commands, and what it hears of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, NamedTuple, get_args

from toolkind.backend.process import SandboxChoice, Stream
from toolkind.workspace.preview import some_names

_MAX_LISTED = 12


class Chunk(NamedTuple):
    """A piece of a command's output, as it comes."""

    task_id: str
    """The id of the command's task."""
    command: str
    """The command line."""
    stream: Stream
    """`stdout` carries stderr too, unless the tool keeps them apart."""
    text: str
    """The new output."""


class BackgroundTask(NamedTuple):
    """A command that still runs after its call has answered."""

    id: str
    """What `Session.stop_task` takes, and what notices and chunks give as `task_id`."""
    command: str
    """The command line."""
    label: str
    """The model's description of it, or else the start of the line."""
    seconds: float
    """How long it has run."""
    log: str
    """The path of the file that holds its output."""


class Notice(NamedTuple):
    """News of a background task that no tool result has given."""

    task_id: str
    """The id of the task. It is empty for news of the sandbox."""
    kind: Literal["finished", "event", "sandbox"]
    """A task has ended, a monitor has printed, or the sandbox has something to report."""
    text: str
    """Ready to be added to the conversation."""


@dataclass(frozen=True, kw_only=True)
class CommandOptions:
    """The sandbox, network and environment of a session's commands."""

    network: bool | Sequence[str] = ()
    """The hosts that confined commands reach without a question, such as `*.example.net` or `localhost:5432`.

    True opens the whole network. False closes it, and nobody is asked.
    """
    forward_ports: bool | None = None
    """Whether the host can reach the ports that confined commands listen on. None is on unless `readable` is set."""
    writable: Sequence[str | PathLike[str]] = ()
    """More folders that confined commands may write. Naming a protected path or a socket opens that too."""
    readable: Sequence[str | PathLike[str]] | None = None
    """If given, confined commands read only these, the system's folders and what they may write."""
    pass_files: Sequence[str | PathLike[str]] = ()
    """Credential files or folders that confined commands may read as they are, such as `~/.npmrc`."""
    pass_env: Sequence[str] = ()
    """Variables that commands inherit although they look secret. `*` matches anything."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables to set, over all others."""
    sandbox: SandboxChoice = "auto"
    """Which sandbox to use. `auto` takes the best one that passes its self-test."""
    on_output: Callable[[Chunk], object] | None = None
    """Called from another thread. The command waits for it."""

    def __post_init__(self) -> None:
        if self.sandbox not in get_args(SandboxChoice):
            raise ValueError(f"Unknown sandbox {self.sandbox!r}. Choose one of: {', '.join(get_args(SandboxChoice))}.")
        for name in ("writable", "pass_files", "pass_env", *([] if self.readable is None else ["readable"])):
            if isinstance(value := getattr(self, name), str) or not isinstance(value, Sequence):
                raise TypeError(f"Give {name} as a list.")
        if not isinstance(self.network, bool) and self.network != ():
            from toolkind.web.hosts import HostList

            HostList(self.network)
        if not all(isinstance(text, str) for pair in self.env.items() for text in pair):
            raise TypeError("The names and values in env must be strings.")
        if any(not name or "=" in name or "\0" in name + value for name, value in self.env.items()):
            raise ValueError("A name in env is empty or holds `=`, or a name or value holds a NUL character.")


def describe_limits(options: CommandOptions) -> str:
    """Say in one line what a sandbox with these options lets commands do."""
    writable = some_names(["the workspace", "temporary folders", *map(str, options.writable)], _MAX_LISTED)
    reading = "cannot read the user's credentials"
    if options.readable is not None:
        reading = f"read only those and {some_names(['system folders', *map(str, options.readable)], _MAX_LISTED)}"
    if isinstance(options.network, bool):
        network = "The network is open" if options.network else "The network is closed"
    elif options.network:
        hosts = some_names(options.network, _MAX_LISTED)
        network = f"They reach {hosts} through a proxy, and other hosts only with approval"
    else:
        network = "They reach a host only through a proxy, and with approval"
    files = f"they write only {writable} (but no settings or git hooks), and {reading}"
    return f"Commands run in a sandbox: {files}. {network}."
