"""Builds the shell script around a command line, which carries state from one shell to the next."""

import re
from collections.abc import Iterable
from shlex import quote
from typing import NamedTuple

from toolkind.commands.command import Carry

_DIRECTORY_MARK = "toolkind-directory="
PRINTED_DIRECTORY = re.compile(rb"\0%b([^\0]*)\0" % _DIRECTORY_MARK.encode())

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
        # `pkill -f` would find its pattern in its own shell's arguments.
        if is_long or _MATCHES_PROCESSES.search(line):
            return (*self.argv, f'eval "$({self.read_input})" </dev/null'), script.encode(errors="surrogateescape")
        return (*self.argv, script), b""

    def saving(self, carry: Carry, line: str, path: str) -> str:
        """Setup by which the shell leaves in `path` its directory and a script that restores the rest, each with a NUL.

        If the disk is full, it prints the directory instead, as `PRINTED_DIRECTORY` finds it.
        """
        if carry == "nothing" or (carry == "directory" and not _MAY_MOVE.search(line)):
            return ""
        state = self.print_state if carry == "everything" else ":"
        to_file = f"{{ command pwd -P; printf '\\0'; {state}; printf '\\0'; }} >|{quote(path)}"
        to_output = f"printf '\\0%s%s\\0' {_DIRECTORY_MARK} \"$(command pwd -P)\""
        save = f"{{ set +eux; {to_file} || {to_output}; }} 2>/dev/null"
        return f"trap {quote(save)} EXIT; "


BASH = ShellDialect(
    ("bash", "--norc", "-O", "extglob", "-c", "--"), "shopt -s expand_aliases; ", "</dev/stdin", _PRINT_STATE
)
SH = ShellDialect(("sh", "-c", "--"), "", "cat", "export -p | grep -v '^export TOOLKIND_RUN_'")


def sh_reads_otherwise(line: str) -> bool:
    """Whether `sh` may find other commands in the line than bash does, as it finds two in `a &>/dev/null b`."""
    return any(syntax in line for syntax in ("&>", "$'", "[[", "(("))


def restoring(state: str, inherited: Iterable[str]) -> str:
    """Setup that brings a saved state back, without the variables that it had unset."""
    return f"unset {' '.join(name for name in inherited if name.isidentifier())}\n{state}"
