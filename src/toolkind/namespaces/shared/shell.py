"""What every namespace's shell says in the same words."""

from toolkind.backend.process import MAX_LOG_BYTES
from toolkind.commands.command import MAX_OUTPUT_BYTES, CommandResult

PREFER_FILE_TOOLS = "To read files, prefer {read}. To search them, prefer {search}. To edit them, prefer {edit}."
FRESH_SHELL = (
    "Run a bash command. Each call is a new shell with no input and no terminal: cd and variables do not last. "
    + PREFER_FILE_TOOLS
)

_HINTS = {
    "writing": "It refuses writes outside the workspace and temporary folders; CommandOptions.writable opens more.",
    "reading": "It hides the files that deny rules name, and the user's credentials unless CommandOptions.pass_files "
    "names them. With CommandOptions.readable, it hides all that is not listed.",
    "settings": "It keeps settings and hooks read-only. To change one, edit it by its name, which asks the user.",
    "network": "It refuses connections to the host's own services, and all others but those through its proxy; "
    "CommandOptions.network opens more.",
}


def remarks(result: CommandResult, escape_argument: str = "") -> str:
    """Give the notes that follow a command's result. `escape_argument` is how this tool asks to leave the sandbox."""
    sentences = list(result.notes)
    if result.stopped == "flooded":
        excess = "too fast" if result.is_monitor else size(MAX_OUTPUT_BYTES)
        sentences.append(f"It was killed for too much output ({excess}).")
    if result.limits_met:
        sentences += ["The sandbox may be the cause.", *(_HINTS[limit] for limit in result.limits_met)]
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
