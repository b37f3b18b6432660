"""The contract of a search engine. Results are relative to the scope's folder, and links are never followed."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from toolkind.concurrency import check_cancelled
from toolkind.errors import Failure

if TYPE_CHECKING:
    from toolkind.backend.files import FileType
    from toolkind.backend.search.pattern import SearchPattern

T = TypeVar("T")
Stream = Generator[T, None, None]
"""Results in any order, found as they are consumed. Closing it stops the work."""
SearchMode = Literal["content", "files_with_matches", "count"]
"""A search gives the matching lines, the files alone, or a count for each file."""


class NamedFolder(NamedTuple):
    """A folder below a root that the model asked for by name, and that holds every file in the scope."""

    root: str
    path: str


class Scope(NamedTuple):
    """Which files to visit."""

    folder: str
    deadline: float
    """A time on the monotonic clock. Past it, an engine raises `timed_out()`."""
    on_unreadable: Callable[[str], object]
    """What to call with each path that had to be passed over."""
    file: str | None = None
    """Visit only this file of the folder, and take it for text."""
    globs: Sequence[str] = ()
    """Globs from `expand`. The last to match decides, and overrules `hidden` and `ignored`."""
    names: Sequence[str] = ()
    """A shortcut: `wanted` takes only files whose name fits one of these globs, if there are any."""
    hidden: bool = False
    ignored: bool = False
    wanted: Callable[[str], bool] = bool
    """The last word on each file. It is asked just before the file's result is made, so its answers may change."""
    named: NamedFolder | None = None
    """If ignore files leave nothing but dot files in this folder, they are not obeyed."""

    def seconds_left(self) -> float:
        """Give the time that is left, or raise if the search is late or cancelled."""
        check_cancelled()
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            raise timed_out()
        return seconds


class SearchQuery(NamedTuple):
    """What to find in the files. Other modes than content go by the pattern alone."""

    pattern: SearchPattern
    before: int = 0
    after: int = 0
    only_matching: bool = False
    """Give each match that is not empty in place of its line."""
    max_lines: int = 1
    """The most lines to give for each file."""
    width: int = 0
    opens_files: bool = False
    """Whether the files that hold the first `max_lines` lines will be opened next."""
    mode: SearchMode = "content"
    needs_columns: bool = False
    """Whether a long line must be cut around its first match. Finding that costs ripgrep a third more time."""


class Line(NamedTuple):
    """One line of a search's result."""

    number: int
    """Lines count from 1."""
    matches: bool
    """False for a line of context."""
    text: str
    """The line without its ending, cut to the query's width."""
    length: int
    """The number of characters before the cut."""


def text_near(match: int, text: str, width: int, skipped: int = 0) -> str:
    """Cut a line to a width so that its first match shows. `text` lacks the first `skipped` characters of the line."""
    if match + skipped < width * 3 // 4 or len(text) + skipped <= width:
        return text[:width]
    start = match - width // 4
    return f"[... {skipped + start} chars] {text[start : start + width]}"[:width]


class Engine(ABC):
    """Each method is one coarse operation: on a remote backend, one round trip."""

    @abstractmethod
    def files(self, scope: Scope) -> Stream[str]:
        """List the regular files."""

    @abstractmethod
    def matching_files(self, scope: Scope, pattern: SearchPattern) -> Stream[str]: ...

    @abstractmethod
    def counts(self, scope: Scope, pattern: SearchPattern) -> Stream[tuple[str, int]]:
        """Give each matching file with its number of matching lines, or of matches if the pattern spans lines."""

    @abstractmethod
    def lines(self, scope: Scope, query: SearchQuery) -> Stream[tuple[str, list[Line]]]: ...

    @abstractmethod
    def tree(self, scope: Scope, depth: int | None) -> Stream[tuple[str, FileType]]:
        """List entries of every type, each folder before what it holds. No glob of the scope selects files."""

    @abstractmethod
    def modified(self, folder: str, paths: Sequence[str]) -> list[int]:
        """Give each file's time of last change, in nanoseconds, or 0 if it has gone."""


def timed_out() -> Failure:
    advice = "Search a smaller folder or fewer files, or simplify the pattern."
    return Failure("timeout", "The search took too long and was stopped.", advice)
