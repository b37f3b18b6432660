"""Remembering a few small files, and putting them back. Commands may have tampered, so no link is ever followed."""

import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from toolkind.workspace.paths import is_within_any

_MAX_BYTES = 16 << 20
_MAX_LINKS = 40


class _Saved(NamedTuple):
    mode: int
    content: bytes | None
    """A file's bytes or a link's target. It is None for what is too large or too odd to be restored."""


Snapshot = dict[str, _Saved]


def snapshot(path: str) -> Snapshot:
    """The files and links at or below a path. Git's sample hooks never run, and are left out."""
    try:
        mode = os.lstat(path).st_mode
        if not stat.S_ISDIR(mode):
            return {path: _Saved(mode, os.fsencode(os.readlink(path)) if stat.S_ISLNK(mode) else read_file(path))}
        names = [name for name in os.listdir(path) if not name.endswith(".sample")]
    except OSError:
        return {}
    return {file: saved for name in names for file, saved in snapshot(f"{path}/{name}").items()}


def put_back(path: str, before: Snapshot, keeping: str, accepted: Collection[str] = ()) -> list[str]:
    """Make a path as it was, but for what lies in `accepted`, and give the files that differed.

    Their changed versions move to the folder `keeping`.
    """
    links = links_and_target(os.path.dirname(path))[:-1]
    if links and is_within_any(links[0], accepted):
        return []
    for link in links[:1]:  # It has taken the place of a folder above.
        _move_aside(link, keeping)
    now = snapshot(path)
    files = [file for file in now | before if not is_within_any(file, accepted)]
    changed = [file for file in files if now.get(file) != before.get(file)]
    for file in changed:
        if os.path.lexists(file):
            _move_aside(file, keeping)
        if file in before and (content := before[file].content) is not None:
            write_file(file, content, before[file].mode)
    return [*links[:1], *changed]


def links_and_target(path: str) -> list[str]:
    """Each link on the way to what a path means, and then that place itself."""
    links: list[str] = []
    reached, names = "/", path.split("/")
    while names and len(links) < _MAX_LINKS:
        step = os.path.normpath(os.path.join(reached, names.pop(0)))
        if os.path.islink(step):
            links.append(step)
            target = os.readlink(step)
            reached, names = "/" if target.startswith("/") else reached, target.split("/") + names
        else:
            reached = step
    return [*links, reached if not names else links[-1]]


def _move_aside(path: str, keeping: str) -> None:
    _make_writable(os.path.dirname(path))
    try:
        os.makedirs(keeping + os.path.dirname(path), 0o700, exist_ok=True)
        shutil.move(path, keeping + path)
    except OSError:  # It must go even if it cannot be kept.
        os.unlink(path)


def _make_writable(folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)


def read_file(path: str) -> bytes | None:
    """A regular file's bytes, or None for anything else."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        found = os.fstat(file.fileno())
        if stat.S_ISREG(found.st_mode) and found.st_size <= _MAX_BYTES:
            return file.read()
    return None


def write_file(path: str, content: bytes, mode: int = 0o600) -> None:
    """Replace whatever is there in one step."""
    _make_writable(os.path.dirname(path))
    draft = f"{path}.{os.urandom(8).hex()}"
    try:
        if stat.S_ISLNK(mode):
            os.symlink(content, draft)
        else:
            with open(draft, "xb") as file:
                os.fchmod(file.fileno(), stat.S_IMODE(mode))
                file.write(content)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
