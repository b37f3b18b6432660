"""What the far side is like. It is asked once, at first use."""

import threading
from typing import NamedTuple

from toolkind.backend.remote.scripts import decode
from toolkind.backend.remote.transport import Transport
from toolkind.errors import BackendLost

NEEDED = (
    *("awk", "base64", "cat", "chmod", "cp", "dd", "env", "find", "grep", "head", "ln", "mkdir", "mkfifo", "mktemp"),
    *("mv", "readlink", "rm", "rmdir", "setsid", "sha256sum", "sleep", "stat", "tail", "tee", "xargs"),
)
_OPTIONAL = ("bash", "rg", "script")
_SCRIPT = f"""
for name in {" ".join(NEEDED + _OPTIONAL)}; do command -v $name >/dev/null && printf '%s ' $name; done
stat -c %i /proc/self/stat >/dev/null && printf /proc
cd -P . && printf '\\0%s\\0' "$PWD" || printf '\\0/\\0'
cat /proc/self/environ
"""


class Traits(NamedTuple):
    programs: frozenset[str]
    folder: str
    """Where relative paths start."""
    environment: dict[str, str]


class Machine:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._traits: Traits | None = None
        self._lock = threading.Lock()

    def traits(self) -> Traits:
        with self._lock:
            self._traits = self._traits or _parse(self.transport.run(_SCRIPT))
            return self._traits


def _parse(reply: bytes) -> Traits:
    names, folder, *variables = decode(reply).split("\0")
    programs = frozenset(names.split())
    if missing := [name for name in (*NEEDED, "/proc") if name not in programs]:
        raise BackendLost(f"The far side lacks {', '.join(missing)}. It needs Linux, with coreutils or BusyBox.")
    pairs = (variable.partition("=") for variable in variables)
    return Traits(programs, folder, {name: value for name, _, value in pairs if name})
