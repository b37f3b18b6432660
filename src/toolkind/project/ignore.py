"""Ignore files, such as `.cursorignore`, which hide files from the file tools.

Each file is judged alone, so one's `!` never reopens what another hides.
"""

import posixpath
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

from toolkind.backend.search.base import Scope
from toolkind.errors import Failure, Problem
from toolkind.project.locations import IGNORE_FILES, NESTED_IGNORE_FILE, exists, repository_folders
from toolkind.project.reader import NEVER_SEARCHED, load_text
from toolkind.text.globs import GitignorePattern, composed
from toolkind.workspace.paths import is_within
from toolkind.workspace.workspace import Workspace

Ignored = Callable[[str], str | None]
"""Names the ignore file that hides an absolute path, if one does. A folder's path ends in `/`."""

ONLY_IN_THE_ROOT = "This file counts only in the workspace's root and the folders above it."

_SEARCH_SECONDS = 3
_CACHE_FACTOR = 100
"""A search for ignore files costs as much as the model's own, so it is cached for this many times its duration."""
_MAX_CACHE_SECONDS = 60
# To pathspec, a pattern for a folder matches all below it, so `!a` would undo `b` for `a/b`. Git judges each name on
# the way by itself. This mark at the end of both pattern and path makes pathspec do the same.
_END = "/\0"


class _Pattern(NamedTuple):
    pattern: GitignorePattern
    hides: bool
    folders_only: bool


class IgnoreFiles:
    def __init__(self, workspace: Workspace, warn: Callable[[Problem], None]) -> None:
        self._workspace = workspace
        self._warn = warn
        self._lock = threading.Lock()
        self._groups: dict[str, _IgnoreGroup] = {}
        """The root's group has the files above it too. Any other has one folder's nested file."""
        self._in_force = {workspace.root}
        self._searched: dict[str, float] = {}
        """Maps each searched folder to the time at which that search expires."""
        self._unsearched: dict[str, Problem] = {}

    @property
    def paths(self) -> list[str]:
        return [path for group in self._current() for path in group.tests]

    @property
    def problems(self) -> list[Problem]:
        return [*(problem for group in self._current() for problem in group.problems), *self._unsearched.values()]

    def test(self) -> Ignored | None:
        """Return the test of the ignore files that are known, or None if there are none."""
        tests = [item for group in self._current() for item in group.tests.items()]
        if not tests:
            return None
        name = self._workspace.paths.name

        def hidden_by(path: str) -> str | None:
            for file, hides in tests:
                if hides(path):
                    return name(file)
            return None

        return hidden_by

    def look_above(self, path: str) -> None:
        """Find the nested ignore files that bear on a resolved path. A folder's path ends in `/`."""
        root = self._workspace.root
        if is_within(path, root) and not (path.endswith("/") and self._was_searched(path)):
            self._load_groups([path[: slash.start()] for slash in re.finditer("/", path) if slash.start() > len(root)])

    def look_below(self, folder: str) -> None:
        """Find the nested ignore files in a resolved folder that is about to be walked."""
        if is_within(folder, self._workspace.root) and not self._was_searched(folder):
            self.look_above(f"{folder}/")
            started = time.monotonic()
            self._load_groups(list(self._search(folder)))
            # Only now may other threads rely on the search.
            now = time.monotonic()
            recent = {top: expiry for top, expiry in self._searched.items() if now < expiry}
            self._searched = recent | {folder: now + min((now - started) * _CACHE_FACTOR, _MAX_CACHE_SECONDS)}

    def _load_groups(self, folders: Sequence[str]) -> None:
        with self._lock:
            for folder in folders:
                if (group := self._group(folder)).tests or group.problems:
                    self._in_force.add(folder)

    def _current(self) -> list["_IgnoreGroup"]:
        with self._lock:
            return [self._group(folder) for folder in sorted(self._in_force)]

    def _group(self, folder: str) -> "_IgnoreGroup":
        group = self._groups.get(folder)
        if group is None or group.watch.changed():
            self._groups.pop(folder, None)  # If the loading is interrupted, the next call must try again.
            if folder == self._workspace.root:
                folders = repository_folders(self._workspace) or [folder]
                paths = [posixpath.join(each, name) for each in folders for name in (*IGNORE_FILES, NESTED_IGNORE_FILE)]
                group = _IgnoreGroup(self._workspace, paths)
            else:
                group = _IgnoreGroup(self._workspace, [f"{folder}/{NESTED_IGNORE_FILE}"], [f"{folder}/.cursorignore"])
            self._groups[folder] = group
            for problem in group.problems:
                self._warn(problem)
        return group

    def _was_searched(self, path: str) -> bool:
        """Whether a recent search for nested ignore files covered this path."""
        now = time.monotonic()
        return any(
            now < expiry and is_within(path, top) and NEVER_SEARCHED.isdisjoint(path[len(top) :].split("/"))
            for top, expiry in self._searched.items()
        )

    def _search(self, top: str) -> Iterator[str]:
        """Find the folders below `top` that have a nested ignore file."""
        engine = self._workspace.backend.search(self._workspace.encoding)
        globs = [NESTED_IGNORE_FILE, *(f"!{name}" for name in sorted(NEVER_SEARCHED))]
        scope = Scope(top, time.monotonic() + _SEARCH_SECONDS, lambda _: None, globs=globs, hidden=True, ignored=True)
        try:
            if engine:
                with closing(engine.files(scope)) as found:
                    yield from (posixpath.dirname(posixpath.join(top, path)) for path in found)
        except (Failure, OSError):
            message = f"This folder could not be searched to its end for {NESTED_IGNORE_FILE} files."
            self._unsearched[top] = Problem(top, message)
            self._warn(self._unsearched[top])


class _IgnoreGroup:
    """Holds some ignore files as they were when it was made. Once `watch` reports a change, make a new one."""

    def __init__(self, workspace: Workspace, paths: Sequence[str], misplaced: Sequence[str] = ()) -> None:
        self._workspace = workspace
        self.watch = workspace.backend.watch([*paths, *misplaced])
        self.problems = [Problem(path, ONLY_IN_THE_ROOT) for path in misplaced if exists(workspace.backend, path)]
        self.tests = {path: self._load(path) for path in paths if exists(workspace.backend, path)}

    def _load(self, path: str) -> Callable[[str], bool]:
        folder, name = posixpath.split(path)
        try:
            patterns = list(self._patterns(path, may_include=name == ".clineignore"))
        except ValueError as error:
            self.problems.append(Problem(path, f"Every file is hidden until this one is mended: {error}."))
            patterns = [_compile("*"), _compile(f"!/{name}")]
        if name == NESTED_IGNORE_FILE and not patterns:
            message = "This file is empty, so it hides nothing here. To hide everything, write `*`."
            self.problems.append(Problem(path, message))
        return _test(patterns[::-1], posixpath.join(folder, ""))

    def _patterns(self, path: str, *, may_include: bool) -> Iterator[_Pattern]:
        # A link may lead anywhere, since the text only restricts and is never shown.
        text = load_text(self._workspace, self._workspace.backend.resolve([path])[0])
        if text is None:
            self.problems.append(Problem(path, "This file is included in an ignore file, but does not exist."))
        for number, line in enumerate(map(str.strip, re.split("\r?\n|\r", composed(text or ""))), 1):
            if may_include and line.startswith("!include "):
                included = posixpath.join(posixpath.dirname(path), line.removeprefix("!include ").strip())
                self.watch.add([included])
                yield from self._patterns(included, may_include=False)
            elif line and not line.startswith("#"):
                yield self._pattern(line, Problem(path, "", number))

    def _pattern(self, line: str, place: Problem) -> _Pattern:
        if re.search(r"\w\\[\w.]", line):
            message = "A backslash escapes the next character: separate folders with `/`."
            self.problems.append(place._replace(message=message))
        try:
            return _compile(line)
        except ValueError:
            self.problems.append(place._replace(message="This is not a valid pattern, so it is taken as a plain name."))
            return _compile(re.sub(r"([^\w/])", r"\\\1", line))


def _compile(line: str) -> _Pattern:
    name = re.sub(r"^\./", "/", line.removeprefix("!")).rstrip("/")  # To git, `./a` matches nothing.
    whole = name if "/" in name else f"**/{name}"
    if name.endswith("/**"):  # It means what is inside, and not the folder itself.
        whole += "/*"
    return _Pattern(GitignorePattern(whole + _END), not line.startswith("!"), line.endswith("/"))


def _test(last_first: list[_Pattern], prefix: str) -> Callable[[str], bool]:
    def hides(relative: str, is_folder: bool) -> bool:
        for each in last_first:
            if (is_folder or not each.folders_only) and each.pattern.matches(relative + _END):
                return each.hides
        return False

    @lru_cache(maxsize=1 << 14)
    def hides_folder(folder: str) -> bool:
        # As in git, `!` cannot bring back what lies in a hidden folder.
        return any(hides(folder[: slash.start()], True) for slash in re.finditer("/", folder))

    def is_hidden(path: str) -> bool:
        if not path.startswith(prefix):
            return False
        folder, slash, name = composed(path[len(prefix) :]).rpartition("/")
        return hides_folder(folder + slash) or (bool(name) and hides(folder + slash + name, False))

    return is_hidden
