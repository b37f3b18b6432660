"""Walking this machine's folders by ripgrep's rules. rignore wraps the very code that ripgrep walks with."""

import os
import re
import stat
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from toolkind.backend.base import FileType
from toolkind.backend.search.base import Engine, Scope, Stream, timed_out
from toolkind.backend.search.globs import file_matcher, selects
from toolkind.concurrency import check_cancelled
from toolkind.text.encoding import displayable

_TYPES: dict[int, FileType] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
_UNREADABLE = re.compile(r"(.*): IO error for operation on \1: ", re.DOTALL)


class LocalWalk(Engine):
    """What both local engines do without ripgrep."""

    def tree(self, scope: Scope, depth: int | None) -> Stream[tuple[str, FileType]]:
        yield from _entries(scope, scope.globs, depth)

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
    if not selects(scope.globs):
        yield from (path for path, file_type in _entries(scope, scope.globs, None) if file_type == "file")
        return
    # The globs alone decide on files now. Asking rignore for folders only is three times as fast.
    verdict = file_matcher(scope.globs)
    yield from filter(verdict, _children(scope, "", files_only=True))
    for path, file_type in _entries(scope, [glob.rstrip("/") + "/" for glob in scope.globs], None):
        if file_type == "folder":
            yield from filter(verdict, _children(scope, path + "/", files_only=True))


def _children(scope: Scope, prefix: str, *, files_only: bool) -> list[str]:
    try:
        with os.scandir(f"{scope.folder}/{prefix}") as entries:
            return [prefix + entry.name for entry in entries if not files_only or entry.is_file(follow_symlinks=False)]
    except OSError:
        return []  # rignore has reported it


def _entries(scope: Scope, globs: Sequence[str], depth: int | None) -> Iterator[tuple[str, FileType]]:
    import rignore

    obey = not scope.ignored
    walker = rignore.walk(
        Path(scope.folder),
        ignore_hidden=not scope.hidden,
        read_ignore_files=obey,
        read_parents_ignores=obey,
        read_git_ignore=obey,
        read_git_exclude=obey,
        read_global_git_ignore=False,
        additional_ignore_paths=[".rgignore"] * obey,
        overrides=list(globs),
        max_depth=depth,
    )
    start = len(scope.folder.rstrip("/")) + 1
    folders, undecodable = [""], False
    while True:
        try:
            for path in map(str, walker):
                seconds_left(scope)
                if len(path) > start and (file_type := _type_of(path)):
                    if file_type == "folder":
                        folders.append(path[start:] + "/")
                    yield path[start:], file_type
            break
        except ValueError:
            undecodable = True
        except OSError as error:  # or a bad line in an ignore file, which is passed over
            if unreadable := _UNREADABLE.match(str(error)):
                scope.on_unreadable(unreadable[1][start:])
    if undecodable:
        yield from _undecodable_entries(scope, folders, depth)


def _undecodable_entries(scope: Scope, folders: list[str], depth: int | None) -> Iterator[tuple[str, FileType]]:
    """rignore cannot hand over a path that is not UTF-8, so these are looked for by hand, without ignore files."""
    verdict = file_matcher(scope.globs)
    for prefix in folders:
        seconds_left(scope)
        for path in _children(scope, prefix, files_only=False) if depth is None or prefix.count("/") < depth else ():
            whole = f"{scope.folder}/{path}"
            left_out = (path[len(prefix)] == "." and not scope.hidden) or verdict(path) is False
            if displayable(whole) != whole and not left_out and (file_type := _type_of(whole)):
                if file_type == "folder":
                    folders.append(path + "/")
                yield path, file_type


def _type_of(path: str) -> FileType | None:
    try:
        return _TYPES.get(stat.S_IFMT(os.lstat(path).st_mode), "special")
    except OSError:
        return None
