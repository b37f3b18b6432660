"""Walking this machine's folders by ripgrep's rules. rignore wraps the very code that ripgrep walks with."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path

from toolkind.backend.base import FileType
from toolkind.backend.search.base import Engine, Scope, Stream, timed_out
from toolkind.backend.search.globs import file_filter, selects
from toolkind.concurrency import check_cancelled
from toolkind.text.encoding import displayable

_RULE_MARKS = (".git", ".jj", ".ignore", ".rgignore")
"""A folder with one of these brings ignore rules. `.gitignore` counts only in a repository."""
_NO_FILE = "/../"
"""Matches nothing. Once any glob picks, the files that none picks are left out."""


class LocalWalk(Engine):
    """What both local engines do without ripgrep."""

    def tree(self, scope: Scope, depth: int | None) -> Stream[tuple[str, FileType]]:
        yield from _Walk(scope, depth).entries()

    def modified(self, folder: str, paths: Sequence[str]) -> list[int]:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # spares the kernel the way down, each time
        times = []
        for path in paths:
            try:
                times.append(os.lstat(path, dir_fd=descriptor).st_mtime_ns)
            except OSError:
                times.append(0)
        os.close(descriptor)
        return times


def seconds_left(scope: Scope) -> float:
    """Also the place where work in this process stops, once it is late or cancelled."""
    check_cancelled()
    seconds = scope.deadline - time.monotonic()
    if seconds <= 0:
        raise timed_out()
    return seconds


def regular_files(scope: Scope) -> Iterator[str]:
    """rignore is slow to hand over a path, so it is asked for folders only, as long as no ignore file can matter."""
    rules_matter = not scope.ignored and not selects(scope.globs)  # globs that pick files overrule them
    done: set[str] = set()
    above = Path(scope.folder).parents if rules_matter else ()
    if not any(os.path.lexists(folder / mark) for folder in above for mark in _RULE_MARKS):
        keep = file_filter(scope.globs, hidden=scope.hidden)
        for prefix, entries in _Walk(scope).folders():
            if rules_matter and any(prefix + mark in entries for mark in _RULE_MARKS):
                break
            yield from keep([path for path, file_type in entries.items() if file_type == "file"])
            done.add(prefix)
        else:
            return
    for path, file_type in _Walk(scope).entries():
        if file_type == "file" and not (done and path[: path.rfind("/") + 1] in done):
            yield path


class _Walk:
    """rignore says which entries to keep, and a folder's own listing what they are: that is cheaper than a stat."""

    def __init__(self, scope: Scope, depth: int | None = None) -> None:
        self._scope = scope
        self._depth = depth
        self._top = scope.folder.rstrip("/") + "/"
        self._listed: dict[str, FileType] = {}
        """The entries of the folders that were entered, less those that were given out."""

    def entries(self) -> Iterator[tuple[str, FileType]]:
        self._enter("")
        for path in self._kept(self._scope.globs):
            if file_type := self._listed.pop(path, None):
                if file_type == "folder":
                    self._enter(path + "/")
                yield path, file_type

    def folders(self) -> Iterator[tuple[str, dict[str, FileType]]]:
        """Each folder, as the start of its entries' paths, with all of its entries."""
        kept = self._kept([_NO_FILE, *(glob.rstrip("/") + "/" for glob in self._scope.globs)])
        for prefix in chain([""], (path + "/" for path in kept if self._listed.pop(path, None) == "folder")):
            entries = self._list(prefix)
            self._listed |= {path: file_type for path, file_type in entries.items() if file_type == "folder"}
            yield prefix, entries

    def _enter(self, prefix: str) -> None:
        if self._depth is None or prefix.count("/") < self._depth:
            self._listed |= self._list(prefix)

    def _list(self, prefix: str) -> dict[str, FileType]:
        seconds_left(self._scope)
        try:
            with os.scandir(self._top + prefix) as entries:
                return {prefix + entry.name: _type_of(entry) for entry in entries}
        except OSError:
            self._scope.on_unreadable(prefix[:-1])
            return {}

    def _kept(self, globs: Sequence[str]) -> Iterator[str]:
        import rignore

        obey = not self._scope.ignored
        walker = rignore.walk(
            Path(self._scope.folder),
            ignore_hidden=not self._scope.hidden,
            read_ignore_files=obey,
            read_parents_ignores=obey,
            read_git_ignore=obey,
            read_git_exclude=obey,
            read_global_git_ignore=False,
            additional_ignore_paths=[".rgignore"] * obey,
            overrides=list(globs),
            max_depth=self._depth,
        )
        relative = itemgetter(slice(len(self._top), None))
        undecodable = finished = False
        while not finished:
            try:
                yield from map(relative, map(str, walker))
                finished = True
            except ValueError:
                undecodable = True
            except OSError:  # a bad line in an ignore file, or a folder that `_list` reports
                pass
        if undecodable:
            yield from self._undecodable()

    def _undecodable(self) -> Iterator[str]:
        """rignore cannot hand over a path that is not UTF-8. These are kept without a look at ignore files."""
        keep = file_filter([glob for glob in self._scope.globs if glob[0] == "!"], hidden=self._scope.hidden)
        while lost := list(keep(path for path in self._listed if displayable(self._top + path) != self._top + path)):
            yield from lost


def _type_of(entry: "os.DirEntry[str]") -> FileType:
    if entry.is_file(follow_symlinks=False):
        return "file"
    return "link" if entry.is_symlink() else "folder" if entry.is_dir() else "special"
