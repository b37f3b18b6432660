"""The rules as the helper receives them, and what both ways of applying them share."""

import os
from collections.abc import Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from toolkind.backend.process import SandboxRules

    Rules = SandboxRules
else:  # That module takes too long to import.
    from types import SimpleNamespace as Rules

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
SYSTEM_FOLDERS = (
    *("/bin", "/etc", "/gnu", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/proc", "/sbin", "/snap", "/sys", "/usr"),
    *("/run/current-system", "/run/systemd/resolve"),
)
"""What stays readable when reading is limited."""


def named_paths(rules: Rules) -> list[str]:
    pairs = [path for pair in rules.replaced for path in pair]
    return [*rules.writable, *rules.read_only, *rules.hidden, *(rules.readable or ()), *pairs]


def state_of(paths: Iterable[str], folders: Iterable[str]) -> object:
    """A value that changes when one of the `paths` is made anew, or the entries of one of the `folders` change."""
    return [_identity(path) for path in paths], [entries(folder) for folder in folders]


def parents(path: str) -> list[str]:
    """The folders above a path, from the nearest to the root."""
    found = []
    while path != "/":
        path = os.path.dirname(path)
        found.append(path)
    return found


def open_exactly(path: str) -> int | None:
    """A descriptor for the path itself. It is None if the path is missing, or a command has put a link on the way."""
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    if os.readlink(f"/proc/thread-self/fd/{descriptor}") == path:
        return descriptor
    os.close(descriptor)
    return None


def entries(folder: str) -> dict[str, int]:
    """The inode of each entry, by its path."""
    try:
        with os.scandir(folder) as found:
            return {entry.path: entry.inode() for entry in found}
    except OSError:
        return {}


def _identity(path: str) -> tuple[int, int] | None:
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino
