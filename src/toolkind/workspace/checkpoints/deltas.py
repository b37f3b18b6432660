"""Changes that name their contents and do not hold them, and how several add up."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkind.backend.files import File

ON_FAR_SIDE = "far side"


class Version(NamedTuple):
    """One state of a file, link or folder."""

    mode: int
    """The type and the permissions. It is 0 for what is left out, such as `.git`."""
    size: int = 0
    digest: str = ""
    """The name of the content. A file that was not read has its size and time here instead."""
    place: str | None = None
    """Where the content is held, if it is: in the store, or `ON_FAR_SIDE`."""

    @classmethod
    def of(cls, file: File, digest: str, place: str | None = None) -> Version:
        """A new file's permissions are not known before it is written, so they are taken to be the usual ones."""
        mode = stat.S_IFLNK | 0o777 if file.is_link else stat.S_IFREG | (0o644 if file.mode is None else file.mode)
        return cls(mode, len(file.data), digest, place)

    @classmethod
    def unread(cls, mode: int, size: int, mtime_ns: int) -> Version:
        return cls(mode, size, f"{size}@{mtime_ns // 10**9}")

    @property
    def is_unread(self) -> bool:
        return "@" in self.digest

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_held(self) -> bool:
        return self.place is not None or self.is_folder

    def file(self, data: bytes) -> File:
        return File(data, is_link=True) if stat.S_ISLNK(self.mode) else File(data, stat.S_IMODE(self.mode))


NEW_FOLDER = Version(stat.S_IFDIR | 0o755)
"""A folder that a file tool made, taken to have the usual permissions."""


def content_of(version: Version | None) -> tuple[int, str] | None:
    """Give a version's type and digest, by which versions are compared without their permissions."""
    return (stat.S_IFMT(version.mode), version.digest) if version else None


class Delta(NamedTuple):
    """One path before and after. None means that nothing is there."""

    path: str
    old: Version | None
    new: Version | None

    @classmethod
    def load(cls, saved: Sequence[Any]) -> Delta:
        path, old, new = saved
        return cls(path, old and Version(*old), new and Version(*new))

    @property
    def is_change(self) -> bool:
        if self.old is None or self.new is None:
            return self.old is not self.new
        return (self.old.mode, self.old.digest) != (self.new.mode, self.new.digest)

    def of_file(self) -> Delta:
        """Give this delta with a folder counting as nothing."""
        return Delta(self.path, *(None if each and each.is_folder else each for each in (self.old, self.new)))

    def of_folder(self) -> Delta:
        """Give this delta with anything but a folder counting as nothing."""
        return Delta(self.path, *(each if each and each.is_folder else None for each in (self.old, self.new)))

    def inverse(self) -> Delta:
        return Delta(self.path, self.new, self.old)


class CallOrigin(NamedTuple):
    """The call that made some changes."""

    id: str
    label: str

    @classmethod
    def new(cls, label: str) -> CallOrigin:
        return cls(os.urandom(4).hex(), label[:200])


def add_up(deltas: Iterable[Delta]) -> list[Delta]:
    """The net change of each path. A path that someone else changed in between gets one for each unbroken run."""
    runs: dict[str, list[Delta]] = {}
    latest: dict[str, Delta] = {}
    for delta in deltas:
        run, last = runs.setdefault(delta.path, []), latest.get(delta.path)
        # A change is logged before it is made, so after a kill the next one may start where that one did.
        if last and content_of(delta.old) in (content_of(last.new), content_of(last.old)):
            run[-1] = run[-1]._replace(new=delta.new)
        else:
            run.append(delta)
        latest[delta.path] = delta
    return [delta for run in runs.values() for delta in run if delta.is_change]


class OwnFiles:
    """The files that one session has written, and that nobody else has changed since. A move writes nothing."""

    def __init__(self, earlier_calls: Iterable[Sequence[Delta]]) -> None:
        self._written: dict[str, Delta] = {}
        """Each file has its version before the session's first change, and its latest one."""
        self._removed: set[str] = set()
        """The digests of others' files that the session has removed."""
        for deltas in earlier_calls:
            self.follow(deltas)

    def bases(self, versions: Mapping[str, Version | None]) -> dict[str, Version | None]:
        """Give what the session started from, for each version that it wrote. None means that it made the file."""
        written = (self._written[path] for path in versions if path in self._written)
        return {path: base for path, base, latest in written if content_of(latest) == content_of(versions[path])}

    def follow(self, deltas: Sequence[Delta]) -> None:
        """Take note of one call's changes."""
        files = [delta.of_file() for delta in deltas]
        olds = {path: old for path, old, _ in files}
        bases = olds | self.bases(olds)
        of_others = {old.digest: path for path, old in olds.items() if old and bases[path]}
        self._removed.update(old.digest for path, old, new in files if old and bases[path] and not new)
        for path, _, new in files:
            if new and of_others.get(new.digest, path) == path and new.digest not in self._removed:
                self._written[path] = Delta(path, bases[path], new)
            else:
                self._written.pop(path, None)
