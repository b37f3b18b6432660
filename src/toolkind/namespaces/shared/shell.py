"""What every namespace's shell says in the same words."""

from toolkind.backend.process import MAX_LOG_BYTES
from toolkind.commands.task import MAX_OUTPUT_BYTES, CommandResult

PREFER_FILE_TOOLS = "To read files, prefer {read}. To search them, prefer {search}. To edit them, prefer {edit}."
SANDBOX_RULE = "A sandbox may refuse the network, and writes outside the workspace and temporary folders."

_REFUSED = {
    "files": "writes outside the workspace and temporary folders, and may protect settings and hide denied files",
    "git": "changes to git's config and hooks, which could make git run a program later, outside it",
    "network": "network connections",
}
_REMEDIES = {
    "files": "more folders (CommandOptions.writable)",
    "git": "them by naming the repository's .git folder in CommandOptions.writable",
    "network": "the network (CommandOptions.network)",
}


def remarks(result: CommandResult, escape_argument: str = "") -> str:
    """What follows a command's result, if anything. `escape_argument` asks to leave the sandbox."""
    sentences = list(result.notes)
    if result.stopped == "flooded":
        excess = "too fast" if result.is_monitor else size(MAX_OUTPUT_BYTES)
        sentences.append(f"It was killed for too much output ({excess}).")
    if limits := result.walls:
        refused = "; and ".join(_REFUSED[limit] for limit in limits)
        sentences.append(f"The sandbox may be the cause. It refuses {refused}.")
        sentences.append(f"The host can open {' or '.join(_REMEDIES[limit] for limit in limits)}.")
        if escape_argument:
            sentences.append(f"To ask the user to run this outside it, repeat it with {escape_argument}.")
    return f"\n\n[{' '.join(sentences)}]" if sentences else ""


def log_of(result: CommandResult) -> str:
    """The log's path, and a warning if it lacks the end."""
    if not result.is_log_cut:
        return result.log
    if result.output.size + result.errors.size > MAX_LOG_BYTES:
        return f"{result.log} (incomplete: at most its first {MAX_LOG_BYTES >> 20} MB)"
    return f"{result.log} (incomplete: the disk was full, so the end is missing)"


def size(count: float) -> str:
    for unit, scale in (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"
