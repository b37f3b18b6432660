"""`.cursorignore`."""

import posixpath
import re
import threading
from collections.abc import Callable
from functools import lru_cache

from toolkind.backend.watch import Watch
from toolkind.errors import Problem
from toolkind.project.globs import composed
from toolkind.project.reader import load_text
from toolkind.workspace.workspace import Workspace

Ignored = Callable[[str], bool]


class CursorIgnore:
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
        from pathspec import GitIgnoreSpec

        lines = [self._checked(line, number) for number, line in enumerate(re.split("\r?\n|\r", composed(text)), 1)]
        matches = GitIgnoreSpec.from_lines(lines, backend="simple").match_file
        prefix = posixpath.join(self._workspace.root, "")

        @lru_cache(maxsize=1 << 14)
        def hides_folder(folder: str) -> bool:
            # As in git, `!` cannot bring back what lies in a hidden folder.
            return any(matches(folder[: slash.end()]) for slash in re.finditer("/", folder))

        def is_hidden(path: str) -> bool:
            if not path.startswith(prefix):
                return False
            folder, slash, name = composed(path[len(prefix) :]).rpartition("/")
            return hides_folder(folder + slash) or (bool(name) and matches(folder + slash + name))

        return is_hidden

    def _checked(self, line: str, number: int) -> str:
        from pathspec import GitIgnoreSpec

        try:
            GitIgnoreSpec.from_lines([line], backend="simple")
        except (ValueError, re.error):
            self._report("This is not a valid pattern, so it is taken as a plain name.", number)
            return re.sub(r"([^\w/])", r"\\\1", line.rstrip())
        if line[:1].isspace() and line.strip()[:1] not in ("", "#", "!"):
            return line.strip()  # git would take the blanks as part of the name, and hide nothing
        return line

    def _report(self, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(self.path, message, line))
        self._tell(self.problems[-1])
