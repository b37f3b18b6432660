"""What every namespace's shell says in the same words."""

from toolkind.backend.process import MAX_LOG_BYTES
from toolkind.commands.task import MAX_OUTPUT_BYTES, CommandResult

SANDBOX_RULE = "A sandbox may refuse the network, and writes outside the workspace and temporary folders."

_WALLS = {
    "files": "writes outside the workspace and temporary folders, and may protect settings and hide denied files",
    "git": "changes to git's config and hooks, which could make git run a program later, outside it",
    "network": "network connections",
}
_OPENERS = {
    "files": "more folders (CommandOptions.writable)",
    "git": "them by naming the repository's .git folder in CommandOptions.writable",
    "network": "the network (CommandOptions.network)",
}


def remarks(ran: CommandResult, way_out: str = "") -> str:
    """What follows a command's result, if anything. `way_out` is the argument that asks to leave the sandbox."""
    said = []
    if ran.stopped == "flooded":
        said.append(f"It was killed for too much output ({'too fast' if ran.is_monitor else size(MAX_OUTPUT_BYTES)}).")
    if ran.walls:
        said.append(f"The sandbox may be the cause. It refuses {'; and '.join(_WALLS[wall] for wall in ran.walls)}.")
        said.append(f"The host can open {' or '.join(_OPENERS[wall] for wall in ran.walls)}.")
        said.append(f"To ask the user to run this outside it, repeat it with {way_out}." if way_out else "")
    return f"\n\n[{' '.join(filter(None, said))}]" if said else ""


def log_of(ran: CommandResult) -> str:
    """The log's path, and a warning if it lacks the end."""
    is_whole = ran.output.size + ran.errors.size <= MAX_LOG_BYTES
    return ran.log if is_whole else f"{ran.log} (its first {MAX_LOG_BYTES >> 20} MB)"


def size(count: float) -> str:
    if count < 1024:
        return f"{count} B"
    unit = 1 if count < 1 << 20 else 2 if count < 1 << 30 else 3
    return f"{count / 1024**unit:.1f} {' KMG'[unit]}B"
