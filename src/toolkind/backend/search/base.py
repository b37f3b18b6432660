"""The seam of search. Paths in results are relative to the scope's folder, and links are never followed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from toolkind.errors import Failure

if TYPE_CHECKING:
    from toolkind.backend.files import FileType
    from toolkind.backend.search.pattern import SearchPattern

T = TypeVar("T")
Stream = Generator[T, None, None]
"""Results in any order, found as they are consumed. Closing it stops the work."""
Mode = Literal["content", "files_with_matches", "count"]


class Scope(NamedTuple):
    """Which files to visit."""

    folder: str
    deadline: float
    """On the monotonic clock. Past it, an engine raises `timed_out()`."""
    on_unreadable: Callable[[str], object]
    """Told of each path that had to be passed over."""
    file: str | None = None
    """Visit only this file of the folder, and take it for text."""
    globs: Sequence[str] = ()
    """As in ripgrep: the last to match decides, and overrules `hidden` and `ignored`. They come from `expand`."""
    names: Sequence[str] = ()
    """A shortcut: `wanted` takes only files whose name fits one of these globs, if there are any."""
    hidden: bool = False
    ignored: bool = False
    wanted: Callable[[str], bool] | None = None
    """The last word on each file. It is asked just before the file's result is made, so its answers may change."""


class SearchQuery(NamedTuple):
    """What to find in the files. Other modes than content go by the pattern alone."""

    pattern: SearchPattern
    before: int = 0
    after: int = 0
    only_matching: bool = False
    """Give each match that is not empty in place of its line."""
    max_lines: int = 1
    """For each file."""
    width: int = 0
    opens: bool = False
    """Whether the files that hold the first `max_lines` lines will be opened next."""
    mode: Mode = "content"


class Line(NamedTuple):
    number: int
    matches: bool
    """Otherwise it is context."""
    text: str
    """Without its ending, and cut to the query's width."""
    length: int
    """In characters, before the cut."""


class Engine(ABC):
    """Each method is one coarse operation: on a remote backend, one round trip."""

    @abstractmethod
    def files(self, scope: Scope) -> Stream[str]:
        """The regular files."""

    @abstractmethod
    def matching_files(self, scope: Scope, pattern: SearchPattern) -> Stream[str]: ...

    @abstractmethod
    def counts(self, scope: Scope, pattern: SearchPattern) -> Stream[tuple[str, int]]:
        """Each matching file with its number of matching lines, or of matches if the pattern spans lines."""

    @abstractmethod
    def lines(self, scope: Scope, query: SearchQuery) -> Stream[tuple[str, list[Line]]]: ...

    @abstractmethod
    def tree(self, scope: Scope, depth: int | None) -> Stream[tuple[str, FileType]]:
        """Entries of every type, each folder before what it holds. The only filters are `hidden` and `ignored`."""

    @abstractmethod
    def modified(self, folder: str, paths: Sequence[str]) -> list[int]:
        """Each file's time of last change, in nanoseconds, or 0 if it has gone."""


def timed_out() -> Failure:
    advice = "Search a smaller folder or fewer files, or simplify the pattern."
    return Failure("timeout", "The search took too long and was stopped.", advice)
