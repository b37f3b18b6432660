"""From a command line to the shell that runs it, and the state that carries over from one shell to the next."""

from __future__ import annotations

import re
from collections.abc import Iterable
from shlex import quote
from typing import Literal, NamedTuple

Carry = Literal["nothing", "directory", "everything"]

_MAX_ARGUMENT_CHARS = 30_000
"""Linux takes 128 KiB in one argument, and a character takes up to four bytes."""
_MAY_MOVE = re.compile(r"\b(?:cd|pushd|popd|source|eval)\b|(?<![^\s;&|{])\.\s")
_MATCHES_PROCESSES = re.compile(r"\b(?:pkill|pgrep)\b")
_OWN_VARIABLES = (
    "BASH*|COMP_*|DIRSTACK|EPOCH*|EUID|FUNCNAME|GROUPS|HISTCMD|LINENO|OPTIND|PIPESTATUS|PPID|PWD|RANDOM|SECONDS"
    "|SHELLOPTS|SHLVL|SRANDOM|TOOLKIND_RUN_*|UID|_|__name"
)
_PRINT_STATE = (
    f"unset IFS; for __name in $(compgen -v); do case $__name in {_OWN_VARIABLES}) ;; *) declare -p $__name;; esac; "
    "done; declare -f; alias -p"
)


class ShellDialect(NamedTuple):
    argv: tuple[str, ...]
    with_aliases: str
    read_input: str
    print_state: str

    def invocation(self, line: str, setup: str, terminal: bool) -> tuple[tuple[str, ...], bytes]:
        """The arguments and the input of a shell that runs `setup`, silently, and then the line."""
        script = f"{self.with_aliases}eval {quote(setup)} 2>/dev/null; eval {quote(line)}" if setup else line
        is_long = len(script) > _MAX_ARGUMENT_CHARS
        if terminal:
            return (*self.argv, line if is_long else script), b""
        if is_long or _MATCHES_PROCESSES.search(line):  # `pkill -f` would find its pattern in its own shell's arguments
            return (*self.argv, f'eval "$({self.read_input})" </dev/null'), script.encode(errors="surrogateescape")
        return (*self.argv, script), b""

    def saving(self, carry: Carry, line: str, path: str) -> str:
        """Setup by which the shell leaves in `path` its directory, a NUL and a script that restores the rest."""
        if carry == "nothing" or (carry == "directory" and not _MAY_MOVE.search(line)):
            return ""
        state = self.print_state if carry == "everything" else ":"
        save = f"{{ set +eux; command pwd -P; printf '\\0'; {state}; }} 2>/dev/null >|{quote(path)}"
        return f"trap {quote(save)} EXIT; "


BASH = ShellDialect(
    ("bash", "--norc", "-O", "extglob", "-c", "--"), "shopt -s expand_aliases; ", "</dev/stdin", _PRINT_STATE
)
SH = ShellDialect(("sh", "-c", "--"), "", "cat", "export -p | grep -v '^export TOOLKIND_RUN_'")


def sh_reads_otherwise(line: str) -> bool:
    """Whether `sh` may find other commands in the line than bash does, as it finds two in `a &>/dev/null b`."""
    return any(syntax in line for syntax in ("&>", "$'", "[[", "(("))


def noting_exit(path: str) -> str:
    """Setup by which the shell writes `path` if it exits by itself with a code that could stand for a signal."""
    note = f"{{ [ $? -le 128 ] || echo >|{quote(path)}; }} 2>/dev/null"
    return f"trap {quote(note)} EXIT; "


def noting_pid(path: str) -> str:
    """Setup by which the shell writes its process id to `path`. Inside a sandbox it may differ from the host's."""
    return f"echo $$ >|{quote(path)}; "


def restoring(state: str, inherited: Iterable[str]) -> str:
    """Setup that brings a saved state back, without the variables that it had unset."""
    return f"unset {' '.join(name for name in inherited if name.isidentifier())}\n{state}"
