"""The seam. Paths are absolute POSIX strings on the backend's side, and trouble with one is an `OSError`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from xxhash import xxh3_128_hexdigest

from toolkind.backend.files import Change, Entry, File, Stat
from toolkind.errors import Failure

if TYPE_CHECKING:
    from toolkind.backend.process import Process, Runner, SandboxChoice, Spec
    from toolkind.backend.record import WriteRecord
    from toolkind.backend.search.base import Engine
    from toolkind.backend.tree import FileTree
    from toolkind.backend.watch import Watch


class PrefetchHint(NamedTuple):
    """What a tool call is about, before the guard has looked at it."""

    purpose: Literal["read", "write", "other"] = "other"
    """What the call will do with the paths."""
    paths: Sequence[str] = ()
    """What the model's paths may mean, the likeliest first: absolute, or relative to the first root."""
    roots: Sequence[str] = ()
    """Nothing outside these may be opened ahead of being asked for."""


class Conflict(Exception):
    """Another program changed a file between its reading and the commit. Nothing was written."""


class SavedMeanwhile(Failure):
    """A commit was rolled back, except in the files that another program had saved on top of its change."""

    def __init__(self, names: Sequence[str]) -> None:
        problem = (
            f"The call was rolled back, except in {', '.join(names)}: another program saved over the change meanwhile,"
            " so the change may still be there."
        )
        super().__init__("stale", problem, "Read those files again before you repeat the call.")


class TooLarge(OSError):
    """A file is larger than the caller is willing to load."""


class NotAFile(OSError):
    """The path names a pipe, socket or device. A folder is an `IsADirectoryError`."""


class OpenFile(Protocol):
    """A regular file that is open for reading."""

    @property
    def stat(self) -> Stat:
        """What the file was like when it was opened."""

    def blocks(self) -> Iterator[bytes]:
        """The content from its start, each time that this is called. It is fetched as it is consumed."""


class Backend(ABC):
    """All that toolkind does to the world goes through one of these."""

    is_sandbox = False
    """Whether this backend is itself a sandbox, so that its commands count as confined."""

    @abstractmethod
    def resolve(self, paths: Sequence[str]) -> list[str]:
        """Give each of the `paths` with its links and `..` resolved, whether or not it exists."""

    @abstractmethod
    def stat(self, path: str) -> Stat | None:
        """What is at `path`, with links followed, or None."""

    @abstractmethod
    def list_folder(self, path: str) -> list[Entry]:
        """Give the entries of the folder at `path`, in any order, with links not followed."""

    def prefetch_folders(self, folders: Sequence[str], most: int, skipped: Collection[str]) -> None:  # noqa: B027
        """Announce a breadth-first walk of `folders`, so that it costs one round trip.

        The walk leaves out hidden and `skipped` names, and `most` bounds its size.
        """

    @abstractmethod
    def open(self, path: str) -> AbstractContextManager[OpenFile]:
        """Open the regular file at `path`. This never waits on a pipe or a device."""

    @abstractmethod
    def load(self, path: str, limit: int) -> File | None:
        """A whole file, or the link itself if `path` is one, or None. Over `limit` bytes it raises `TooLarge`."""

    @abstractmethod
    def commit(self, changes: Sequence[Change], prune: Sequence[str] = ()) -> list[str]:
        """Make all the `changes`, in order and each atomically, or none. Give the folders that had to be made.

        This raises `Conflict` if a file is no longer as its change found it. A folder in `prune` goes as soon as a
        deletion leaves it empty, and a later change may put a file in its place.
        """

    @abstractmethod
    def lock(self, paths: Sequence[str]) -> AbstractContextManager[object]:
        """Keep other threads and processes from changing these `paths` through toolkind. The wait is bounded."""

    def uninterrupted(self, changes: Sequence[Change]) -> AbstractContextManager[object]:
        """Bracket the commit of these `changes` and the note of it, if a signal could otherwise tear them apart."""
        return nullcontext()

    def interrupted_writes(self) -> Iterable[WriteRecord]:
        """The records of commits whose process was killed, newest first, if this backend keeps any."""
        return ()

    def remove(self, paths: Sequence[str]) -> None:
        """Remove the files and empty folders at `paths`, in order and as far as possible. Only records lead here."""
        raise NotImplementedError

    @abstractmethod
    def make_scratch(self) -> str:
        """A new private temporary folder, as a resolved path."""

    def mend_scratch(self, path: str) -> None:  # noqa: B027
        """Make the scratch folder at `path` anew if a command has removed it, or put a link in its place."""

    @abstractmethod
    def remove_scratch(self, path: str) -> None:
        """Remove the scratch folder at `path` with all that it holds."""

    @abstractmethod
    def spawn(self, spec: Spec) -> Process:
        """Start the program of this `spec`, unconfined. It ends with the interpreter at the latest."""

    @abstractmethod
    def runner(self, sandbox: SandboxChoice = "auto") -> Runner:
        """Make a runner for processes that this `sandbox` may confine, and that end together."""

    @abstractmethod
    def search(self, encoding: str) -> Engine | None:
        """What searches and lists files here, if anything. Files without a BOM are read in `encoding`."""

    @abstractmethod
    def watch(self, paths: Sequence[str] = ()) -> Watch:
        """Give a way to ask cheaply whether these `paths` have changed. It is asked several times in every read."""

    def tree(self, root: str, private: Collection[str]) -> FileTree | None:
        """What lets checkpoints follow the changes below `root`, apart from those in the `private` folders."""
        return None

    def tree_problem(self) -> str:
        """Why `tree` cannot work here, in a sentence, or nothing if it can."""
        return "This backend cannot track them."

    def digest(self, data: bytes) -> str:
        """Give the name by which this backend's trees know this `data`."""
        return xxh3_128_hexdigest(data)

    def machine_name(self) -> str:
        """What tells this machine's workspaces from another's with the same paths."""
        return type(self).__name__

    def batch(self, hint: Callable[[], PrefetchHint] = PrefetchHint) -> AbstractContextManager[object]:
        """Bracket one call in one thread, within which a distant backend may reuse answers and follow the `hint`."""
        return nullcontext()
