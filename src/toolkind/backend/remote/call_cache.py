"""What one call has learned of the far side, so that it need ask only once.

The first round trip also carries the questions that the hint will lead to: about its paths, and for the
watches. A guess only ever saves round trips. What it missed is asked for when it is needed.
"""

from __future__ import annotations

import posixpath
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from toolkind.backend.base import PrefetchHint
from toolkind.backend.files import Entry
from toolkind.backend.remote.path_query import HEAD_BYTES, Facts, Look, PathAnswer, PathQuery
from toolkind.backend.remote.scripts import line
from toolkind.backend.remote.transport import Transport

_MAX_EXPLORED = 200
_EXPLORED_BYTES = 1 << 16
_MAX_PATH_CHARS = 4096
_MAX_RESOLVED = 32
_MAX_DETOURS = 1000


class PrefetchHistory:
    """Remembers which paths earlier calls needed, so that the next call can fetch them in its first round trip."""

    def __init__(self) -> None:
        self.resolved: list[str] = []
        """The latest paths that were resolved apart from a call's own."""
        self.detours: dict[str, str] = {}
        """Where the paths and folders of calls last led, for those that went through a link."""
        self._watches: weakref.WeakSet[RemoteWatch] = weakref.WeakSet()
        self._lock = threading.Lock()

    def note_resolved(self, paths: Iterable[str]) -> None:
        self.resolved = list(dict.fromkeys([*paths, *self.resolved]))[:_MAX_RESOLVED]

    def note_detour(self, path: str, real: str) -> None:
        if len(self.detours) >= _MAX_DETOURS:
            self.detours = {}
        self.detours[path] = real

    def note_watch(self, watch: RemoteWatch) -> None:
        with self._lock:
            self._watches.add(watch)

    def watched(self, root: str | None) -> list[RemoteWatch]:
        """The watches that a call in this workspace may ask about."""
        with self._lock:
            return [watch for watch in self._watches if watch.root in (root, None)]


class CallCache:
    def __init__(self, transport: Transport, hint: PrefetchHint, history: PrefetchHistory) -> None:
        self.facts = Facts()
        self.root = hint.roots[0] if hint.roots else None
        self.conflicts = 0
        self._transport = transport
        self._hint = hint
        self._history = history
        paths = (posixpath.join(hint.roots[0], path) for path in hint.paths if _is_possible(path))
        self._paths = list(dict.fromkeys(paths))
        self._has_asked = False

    def resolve(self, paths: Sequence[str]) -> list[str]:
        self._history.note_resolved(path for path in paths if path not in self._paths)
        if unknown := [path for path in paths if not self._has_looked(path)]:
            self.ask(PathQuery(dict.fromkeys(unknown, 0)))
        return [self.facts.looks[path].real for path in paths]

    def stat(self, path: str) -> PathAnswer | None:
        if path not in self.facts.found and not self.facts.deduce_missing(path):
            self.ask(PathQuery({path: 0}))
        return self.facts.found[path]

    def look(self, path: str, size: int) -> tuple[Look, PathAnswer | None]:
        """What is at the path. A regular file that can be read comes with at least `size` of its bytes, or all."""
        if not self._has_looked(path) or self._lacks_bytes(path, size):
            self.ask(PathQuery({path: size}, wanted=path))
        return self.facts.looks[path], self.facts.found[path]

    def listing(self, path: str) -> list[Entry] | None:
        is_missing = path in self.facts.found and self.facts.found[path] is None
        if not (path in self.facts.listings or is_missing or self.facts.deduce_missing(path)):
            self.ask(PathQuery({path: 0}, listings=[path]))
        return self.facts.listings.get(path)

    def first_marks(self, paths: Sequence[str]) -> dict[str, object]:
        """The marks of paths that a watch takes on. Those paths, and what lies below them, are fetched as well."""
        marks = self.facts.marks
        marks |= {path: None for path in paths if path not in marks and self.facts.deduce_missing(path)}
        if new := [path for path in paths if path not in marks or not self._has_looked(path)]:
            folders = [folder] if (folder := _shared_folder(paths)) else []
            looks = dict.fromkeys(folders, 0) | dict.fromkeys(new, HEAD_BYTES)
            self.ask(PathQuery(looks, new, listings=folders, marks=new, commands=[_explore(new)]))
        return {path: self.facts.marks[path] for path in paths}

    def marks(self, paths: Mapping[str, object]) -> dict[str, object]:
        """The marks that these paths have now."""
        if unknown := [path for path in paths if path not in self.facts.marks]:
            self.ask(PathQuery(marks=unknown))
        return {path: self.facts.marks[path] for path in paths}

    def forget(self, *, marks: bool = True) -> None:
        """Drop the answers, since something has changed. Once the marks go too, the next query is widened again."""
        self.facts = Facts(marks={} if marks else self.facts.marks)
        self._has_asked = self._has_asked and not marks

    def ask(self, query: PathQuery) -> Facts:
        """Make one round trip, and give what it has taught."""
        if not self._has_asked:
            self._widen(query)
        new = query.read(self._transport.run(query.script()))
        self.facts.update(new)
        self._has_asked = True
        self._note_detours(new)
        return new

    def _widen(self, query: PathQuery) -> None:
        """Add the questions that this call is likely to ask next."""
        purpose, watched = self._hint.purpose, self._history.watched(self.root)
        above = {folder for path in self._paths for folder in _folders_above(path)}
        detours = filter(None, map(self._history.detours.get, [*self._paths, *above]))
        above |= {folder for real in detours for folder in _folders_above(real)}
        inside = [folder for folder in above if f"{folder}/".startswith(f"{self.root}/")]
        own = {posixpath.normpath(self._history.detours.get(path, path)) for path in self._paths}
        near = (each.marks for each in watched if each.folder in (None, *above, *own) or not self._paths)
        query.marks = list(dict.fromkeys([*query.marks, *(path for paths in near for path in paths)]))
        query.opens_within = [*query.opens_within, *self._hint.roots]
        query.stats += above
        query.looks |= {path: query.looks.get(path) or HEAD_BYTES for path in self._paths}
        if any(" " in path or not path.isascii() for path in self._paths):  # It may be spelled otherwise.
            query.listings += inside
        if purpose == "write":
            # A deletion resolves its folder, and the rules for writing resolve what they name at their first use.
            likely = [*map(posixpath.dirname, self._paths), *self._history.resolved]
            query.looks = dict.fromkeys(likely, 0) | query.looks
            return
        # Each folder that is new will be checked for an ignore file.
        within = [path for path in self._paths if path.startswith(f"{self.root}/") and purpose != "read"]
        new = {*inside, *within} - {each.folder for each in watched}
        query.looks = dict.fromkeys(new, 0) | query.looks
        query.listings += new
        if purpose == "read":  # Rule files will be looked for there too, by the names that they have in the root.
            in_root = (posixpath.split(path) for each in watched if each.folder == self.root for path in each.marks)
            names = {name for folder, name in in_root if folder == self.root}
            query.commands += [_explore(f"{folder}/{name}" for folder in new for name in names)]
            query.commands += [line("browse", path) for path in self._paths]

    def _note_detours(self, facts: Facts) -> None:
        for path in self._paths:
            if (look := facts.looks.get(path)) and look.real != posixpath.normpath(path):
                self._history.note_detour(path if look.target else posixpath.dirname(path), look.real)

    def _has_looked(self, path: str) -> bool:
        return path in self.facts.looks or self.facts.deduce_missing(path)

    def _lacks_bytes(self, path: str, size: int) -> bool:
        look, found = self.facts.looks[path], self.facts.found[path]
        is_file = found is not None and found.stat.type == "file" and not look.target
        return is_file and not look.is_whole and len(look.head or b"") < size


class RemoteWatch:
    """Notices changes on the far side. Its questions travel with a call's first round trip."""

    def __init__(self, cache: Callable[[], CallCache]) -> None:
        self._cache = cache
        self._lock = threading.Lock()
        self.marks: dict[str, object] = {}
        """The mark of each path. The mapping is replaced and never changed, so any thread may read it."""
        self.folder: str | None = None
        """The one folder to whose files the paths matter, if there is such a folder."""
        self.root: str | None = None
        """The root of the workspace whose calls ask about this watch, once that is known."""

    def add(self, paths: Iterable[str]) -> None:
        with self._lock:
            if new := [path for path in paths if path not in self.marks]:
                self.folder = self.folder if self.marks else _shared_folder(new)
                self.marks = self.marks | self._current_cache().first_marks(new)

    def changed(self) -> bool:
        with self._lock:
            before, self.marks = self.marks, self._current_cache().marks(self.marks)
            return before != self.marks

    def _current_cache(self) -> CallCache:
        cache = self._cache()
        self.root = cache.root or self.root
        return cache


def _shared_folder(paths: Sequence[str]) -> str | None:
    """The folder of several paths that lie side by side."""
    folders = set(map(posixpath.dirname, paths))
    return folders.pop() if len(paths) > 1 and len(folders) == 1 else None


def _explore(paths: Iterable[str]) -> str:
    return line("explore", _MAX_EXPLORED, _EXPLORED_BYTES, *paths)


def _is_possible(path: str) -> bool:
    return len(path) <= _MAX_PATH_CHARS and "\0" not in path


def _folders_above(path: str) -> Iterator[str]:
    path = posixpath.normpath(path)
    while (folder := posixpath.dirname(path)) != path:
        yield (path := folder)
