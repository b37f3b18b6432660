"""`.cursorignore`."""

import posixpath
import re
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from toolkind.backend.watch import Watch
from toolkind.errors import Problem
from toolkind.project.reader import load_text
from toolkind.text.globs import GitignorePattern, composed
from toolkind.workspace.workspace import Workspace

Ignored = Callable[[str], bool]

# To pathspec, a pattern for a folder matches all below it, so `!a` would undo `b` for `a/b`. Git judges each name on
# the way by itself. With this at the end of both pattern and path, so do we.
_END = "/\0"


class _Pattern(NamedTuple):
    pattern: GitignorePattern
    hides: bool
    folders_only: bool


class IgnoreFiles:
    def __init__(self, workspace: Workspace, tell: Callable[[Problem], None]) -> None:
        self.path = posixpath.join(workspace.root, ".cursorignore")
        self.problems: list[Problem] = []
        self._workspace = workspace
        self._tell = tell
        self._lock = threading.Lock()
        self._watch: Watch | None = None
        self._test: Ignored | None = None

    def test(self) -> Ignored | None:
        with self._lock:
            if self._watch is None or self._watch.changed():
                self._watch = None  # if the loading is interrupted, the next call must try again
                watch = self._workspace.backend.watch([self.path])
                self.problems = []
                self._test, self._watch = self._load(), watch
            return self._test

    def _load(self) -> Ignored | None:
        # A link may lead anywhere, since the text only restricts and is never shown.
        (real,) = self._workspace.backend.resolve([self.path])
        try:
            text = load_text(self._workspace, real)
        except ValueError as error:
            self._report(f"Every file is hidden until this one is mended: {error}.")
            text = "*\n!/.cursorignore"
        if text is None:
            return None
        lines = enumerate(map(str.strip, re.split("\r?\n|\r", composed(text))), 1)
        patterns = [self._pattern(line, number) for number, line in lines if line and not line.startswith("#")]
        return _test(patterns[::-1], posixpath.join(self._workspace.root, ""))

    def _pattern(self, line: str, number: int) -> _Pattern:
        if re.search(r"\w\\[\w.]", line):
            self._report("A backslash escapes the next character: separate folders with `/`.", number)
        try:
            return _compile(line)
        except ValueError:
            self._report("This is not a valid pattern, so it is taken as a plain name.", number)
            return _compile(re.sub(r"([^\w/])", r"\\\1", line))

    def _report(self, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(self.path, message, line))
        self._tell(self.problems[-1])


def _compile(line: str) -> _Pattern:
    name = re.sub(r"^\./", "/", line.removeprefix("!")).rstrip("/")  # to git, `./a` matches nothing
    whole = name if "/" in name else f"**/{name}"
    if name.endswith("/**"):  # what is inside, and not the folder itself
        whole += "/*"
    return _Pattern(GitignorePattern(whole + _END), not line.startswith("!"), line.endswith("/"))


def _test(last_first: list[_Pattern], prefix: str) -> Ignored:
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
