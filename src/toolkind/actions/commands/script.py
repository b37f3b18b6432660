"""From a command line to the shell that runs it, and the state that carries over from one shell to the next."""

from __future__ import annotations

import re
from collections.abc import Iterable
from shlex import quote
from typing import Literal

Carry = Literal["nothing", "directory", "everything"]

_BASH = ("bash", "--norc", "-O", "extglob", "-c")
_MAX_ARGUMENT_CHARS = 30_000
"""Linux takes 128 KiB in one argument, and a character takes up to four bytes."""
_FROM_INPUT = 'eval "$(</dev/stdin)" </dev/null'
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


def invocation(line: str, setup: str, terminal: bool) -> tuple[tuple[str, ...], bytes]:
    """The arguments and the input of a bash that runs `setup`, silently, and then the line."""
    script = f"shopt -s expand_aliases; eval {quote(setup)} 2>/dev/null; eval {quote(line)}" if setup else line
    is_long = len(script) > _MAX_ARGUMENT_CHARS
    if terminal:
        return (*_BASH, "--", line if is_long else script), b""
    if is_long or _MATCHES_PROCESSES.search(line):  # `pkill -f` would find its pattern in its own shell's arguments
        return (*_BASH, _FROM_INPUT), script.encode(errors="surrogateescape")
    return (*_BASH, "--", script), b""


def saving(carry: Carry, line: str, path: str) -> str:
    """Setup by which the shell leaves in `path` its directory, a NUL and a script that restores the rest."""
    if carry == "nothing" or (carry == "directory" and not _MAY_MOVE.search(line)):
        return ""
    state = _PRINT_STATE if carry == "everything" else ":"
    save = f"{{ set +eux; builtin pwd -P; printf '\\0'; {state}; }} 2>/dev/null >|{quote(path)}"
    return f"trap {quote(save)} EXIT\n"


def restoring(state: str, inherited: Iterable[str]) -> str:
    """Setup that brings a saved state back, without the variables that it had unset."""
    return f"unset {' '.join(name for name in inherited if name.isidentifier())}\n{state}"
