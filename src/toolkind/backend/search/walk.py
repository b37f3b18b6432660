"""Walking this machine's folders by ripgrep's rules. rignore wraps the very code that ripgrep walks with."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from toolkind.backend.files import FileType, entry_type
from toolkind.backend.search.base import Engine, NamedFolder, Scope, Stream
from toolkind.backend.search.globs import file_test, selects
from toolkind.backend.search.ignore_hints import Hints, hints_in
from toolkind.text.encoding import displayable

Entries = dict[str, FileType]

_MAX_SPARED = 20
_NO_FILE = "/../"
"""A glob that matches nothing. Once any glob selects, the files that none selects are left out."""


class LocalWalk(Engine):
    """What both local engines do without ripgrep."""

    def tree(self, scope: Scope, depth: int | None) -> Stream[tuple[str, FileType]]:
        for entries in _FolderWalk(scope, depth).batches():
            yield from entries.items()

    def modified(self, folder: str, paths: Sequence[str]) -> list[int]:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # The kernel then resolves it only once.
        times = []
        for path in paths:
            try:
                times.append(os.lstat(path, dir_fd=descriptor).st_mtime_ns)
            except OSError:
                times.append(0)
        os.close(descriptor)
        return times


def lift_ignores(scope: Scope) -> Scope:
    """Stop obeying ignore files if they would leave nothing to find in the folder that the model named."""
    is_lifted = scope.named and not scope.ignored and not _keeps_a_file(scope.named, scope)
    return scope._replace(ignored=True) if is_lifted else scope


def _keeps_a_file(named: NamedFolder, scope: Scope) -> bool:
    """Walk down to the folder from the root, or from a repository on the way, which has rules of its own."""
    folder = Path(named.path)
    way = [each for each in (folder, *folder.parents) if each.is_relative_to(named.root)]
    start = next((each for each in way if os.path.exists(each / ".git")), way[-1])
    on_the_way, inside = set(map(str, way)), f"{folder}/"

    def is_elsewhere(path: Path) -> bool:
        return str(path) not in on_the_way and (not str(path).startswith(inside) or path.name.startswith("."))

    kept = _kept(scope._replace(folder=str(start), globs=(), hidden=True), should_exclude_entry=is_elsewhere)
    return any(os.path.isfile(start / path) for path in kept)


def _kept(scope: Scope, undecodable: Iterable[str] = (), **options: Any) -> Iterator[str]:
    """Walk with rignore. It cannot hand over a path that is not UTF-8, so if it keeps one, all `undecodable` follow."""
    import rignore

    obeys, top = not scope.ignored, os.path.join(scope.folder, "")
    walker = rignore.walk(
        Path(scope.folder),
        ignore_hidden=not scope.hidden,
        overrides=list(scope.globs),
        read_ignore_files=obeys,
        read_parents_ignores=obeys,
        read_git_ignore=obeys,
        read_git_exclude=obeys,
        read_global_git_ignore=False,
        additional_ignore_paths=[".rgignore"] if obeys else [],
        **options,
    )
    lost: Iterable[str] = ()
    while True:
        scope.seconds_left()
        try:
            yield str(next(walker))[len(top) :]
        except StopIteration:
            break
        except ValueError:
            lost = undecodable
        except OSError:  # An ignore file has a bad line, or a folder cannot be read, which its listing reports.
            pass
    yield from lost


def regular_files(scope: Scope) -> Iterator[str]:
    for entries in _FolderWalk(scope, None).batches():
        yield from [path for path, file_type in entries.items() if file_type == "file"]


class _FolderWalk:
    """rignore is slow for each path, so it is asked only about folders and about files that may be ignored."""

    def __init__(self, scope: Scope, depth: int | None) -> None:
        self._scope = scope = lift_ignores(scope)
        self._depth = depth
        self._top = scope.folder.rstrip("/") + "/"
        self._fits = file_test(scope.globs, hidden=scope.hidden)
        self._obeys = not scope.ignored and not selects(scope.globs)  # Globs that select overrule ignore files.
        self._waiting: dict[str, list[Hints]] = {}
        """The folders that were seen and not yet entered, with the hints from above them."""
        self._doubtful: Entries = {}
        self._extensions: Counter[str] = Counter()

    def batches(self) -> Iterator[Entries]:
        above = Path(self._scope.folder).parents if self._obeys else ()
        yield self._enter("", [hints for folder in above for hints in hints_in(os.path.join(folder, ""))])
        only_folders = [_NO_FILE, *(glob.rstrip("/") + "/" for glob in self._scope.globs)]
        for folder in self._kept(only_folders, self._undecodable_folders()):
            if (hints := self._waiting.pop(folder, None)) is not None:
                yield {folder: "folder"}
                yield self._enter(folder + "/", hints)
        if self._doubtful:
            yield self._kept_doubtful()

    def _enter(self, prefix: str, hints: list[Hints]) -> Entries:
        """List a folder's entries that are surely kept, apart from its folders."""
        folder, listed = self._top + prefix, self._list(prefix)
        if self._obeys:
            hints = hints + hints_in(folder, listed)
        for name in [name for name, file_type in listed.items() if file_type == "folder"]:
            self._waiting[prefix + name] = hints
            del listed[name]
        for each in hints:
            self._doubtful |= {prefix + name: listed.pop(name) for name in each.suspects(folder, [*listed])}
        if hints:
            self._extensions.update([name.rpartition(".")[2] for name in listed if "." in name])
        return {path: file_type for name, file_type in listed.items() if self._fits(path := prefix + name)}

    def _list(self, prefix: str) -> Entries:
        self._scope.seconds_left()
        if self._depth is not None and prefix.count("/") >= self._depth:
            return {}
        try:
            with os.scandir(self._top + prefix) as entries:
                return {
                    each.name: "file" if each.is_file(follow_symlinks=False) else entry_type(each) for each in entries
                }
        except OSError:
            self._scope.on_unreadable(prefix[:-1])
            return {}

    def _kept_doubtful(self) -> Entries:
        """Find out which doubtful files are kept. That walk passes over the extensions that none of them has."""
        doubtful = self._doubtful
        names = "/".join(doubtful) + "/"
        common = dict(self._extensions.most_common(_MAX_SPARED))
        spared = [f"!*.{each}" for each in common if each.isalnum() and f".{each}/" not in names]
        kept = self._kept([*self._scope.globs, *spared], self._undecodable(doubtful, self._fits))
        return {path: doubtful[path] for path in kept if path in doubtful}

    def _kept(self, globs: Sequence[str], undecodable: Iterator[str]) -> Iterator[str]:
        return _kept(self._scope._replace(globs=globs), undecodable, max_depth=self._depth)

    def _undecodable_folders(self) -> Iterator[str]:
        fits = file_test([glob for glob in self._scope.globs if glob[0] == "!"], hidden=self._scope.hidden)
        while lost := list(self._undecodable(self._waiting, fits)):
            yield from lost

    def _undecodable(self, paths: Iterable[str], fits: Callable[[str], bool]) -> Iterator[str]:
        return (path for path in paths if displayable(self._top + path) != self._top + path and fits(path))
