"""The store on this machine, in format 1.

Each workspace has a series of generations, which are folders named KEY-TIME. Every file in one is only appended to,
with one system call at a time, so processes share it without a lock, and a kill spoils one line at most.

    content         the contents, end to end; a version's place is TIME@OFFSET, or in pieces TIME@OFFSET+SIZE,...
    history.jsonl   a line for each change: time, session, call, label and deltas
    files.jsonl     updates to what is known of the workspace, so that the next session need not read it all again
    running-ID      a command that is under way, locked for as long as its process lives

A generation that is old or large is followed by a fresh one, which needs nothing from it. So pruning only ever
removes whole generations.
"""

from __future__ import annotations

import errno
import fcntl
import json
import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

from xxhash import xxh3_128_hexdigest

from toolkind.workspace.checkpoints.deltas import CallOrigin, Delta, Version
from toolkind.workspace.checkpoints.pieces import StoredContent, format_pieces, parse_pieces

KEPT_SECONDS = 30 * 86_400
MAX_STORE_BYTES = 5 << 30
_GENERATION_SECONDS = 14 * 86_400
_GENERATION_BYTES = 2 << 30
_IN_USE_SECONDS = 600
_PRUNE_EVERY_SECONDS = 3600
_PRUNE_EVERY_BYTES = 64 << 20
_MAX_KNOWN_PLACES = 500
_LOGGING_NS = 10**9
"""A write begins within this time of its logging."""
_GENERATION = re.compile(r"[0-9a-f]{32}-\d+")


class HistoryLine(NamedTuple):
    time_ns: int
    session: str
    origin: CallOrigin
    deltas: list[Delta]


class Store:
    """One workspace's part of the store. Trouble with the disk is an `OSError`."""

    def __init__(self, folder: str, machine: str, root: str) -> None:
        self._folder = folder
        self._key = xxh3_128_hexdigest(os.fsencode(f"{machine}\0{root}"))
        self._latest_ns = 0
        self._unpruned_bytes = 0
        self._previous = StoredContent(b"", [])
        if not os.path.isdir(folder):
            os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
            os.makedirs(folder, 0o700, exist_ok=True)
            for name in (".gitignore", ".ignore"):  # The store may lie inside a workspace.
                _append(f"{folder}/{name}", b"*\n")
        self._enter(max(self.generations(), default=None))
        with suppress(FileNotFoundError):
            if time.time() - os.stat(f"{folder}/pruned").st_mtime < _PRUNE_EVERY_SECONDS:
                return
        self._prune()

    def generations(self) -> list[str]:
        """List this workspace's generations, oldest first."""
        return sorted(name for name in os.listdir(self._folder) if name.startswith(self._key))

    def renew(self) -> bool:
        """Start a fresh generation if the current one is too old, too large or gone, and say whether it was."""
        is_old = time.time() - self._started / 1e9 > _GENERATION_SECONDS
        is_spent = is_old or self._size > _GENERATION_BYTES or not os.access(self._path, os.W_OK)
        if is_spent:
            self._enter(None)
        return is_spent

    def free_bytes(self) -> int:
        found = os.statvfs(self._folder)
        return found.f_bavail * found.f_frsize

    def put(self, contents: Sequence[bytes]) -> list[str]:
        """Keep these contents, and give the place of each."""
        offsets = accumulate(map(len, contents), initial=self._add_content(b"".join(contents)).start)
        return [f"{self._started}@{offset}" for offset in offsets][:-1]

    def put_edited(self, data: bytes, digest: str) -> str:
        """Keep a content that is likely to be known already, or much like the one before it. Give its place."""
        pieces = self._known.get(digest)
        if pieces is None:
            pieces = self._previous.pieces_for(data, self._add_content)
            if len(self._known) > _MAX_KNOWN_PLACES:
                self._known.clear()
            self._known[digest] = pieces
        self._previous = StoredContent(data, pieces)
        return f"{self._started}@{format_pieces(pieces)}"

    def get(self, version: Version) -> bytes:
        started, _, pieces = (version.place or "").partition("@")
        with open(f"{self._folder}/{self._key}-{int(started)}/content", "rb", buffering=0) as file:
            return b"".join(
                os.pread(file.fileno(), len(each), each.start) for each in parse_pieces(pieces, version.size)
            )

    def now(self) -> int:
        """The time, which goes forward even if the clock is set back."""
        self._latest_ns = max(time.time_ns(), self._latest_ns + 1)
        return self._latest_ns

    def add_history(self, time_ns: int, session: str, origin: CallOrigin, deltas: list[Delta]) -> None:
        _append(f"{self._path}/history.jsonl", _line([time_ns, session, origin, deltas]))

    def withdraw(self, unmade: Collection[str], began_ns: int) -> None:
        """Cancel these paths' deltas in the line that was logged for a write, just before it began."""
        for time_ns, session, origin, deltas in reversed(self.history()):
            inverses = [delta.inverse() for delta in reversed(deltas) if delta.path in unmade]
            if inverses and 0 <= began_ns - time_ns < _LOGGING_NS:
                self.add_history(time_ns, session, origin, inverses)
                return

    def history(self, *sessions: str) -> list[HistoryLine]:
        """The lines of all this workspace's generations, oldest first, for these sessions or else for all."""
        mention = re.compile("|".join(map(re.escape, sessions)).encode())  # Searching is quicker than parsing.
        lines = [
            HistoryLine(time_ns, session, CallOrigin(*origin), [Delta.load(delta) for delta in deltas])
            for name in self.generations()
            for time_ns, session, origin, deltas in _rows(f"{self._folder}/{name}/history.jsonl", mention.search)
            if not sessions or session in sessions
        ]
        return sorted(lines, key=lambda line: line.time_ns)

    def add_files(self, updates: dict[str, Any]) -> None:
        _append(f"{self._path}/files.jsonl", _line(updates))

    def files(self) -> dict[str, Any]:
        """The latest update of each path."""
        return {path: update for row in _rows(f"{self._path}/files.jsonl") for path, update in row.items()}

    def begin_command(self, session: str, origin: CallOrigin) -> BinaryIO:
        """Note that a command is under way. If the note is closed and not removed, the command was interrupted."""
        note = open(f"{self._path}/running-{origin.id}", "wb", buffering=0, opener=_open_privately)  # noqa: SIM115
        fcntl.flock(note, fcntl.LOCK_EX)
        note.write(_line([session, origin]))
        return note

    def interrupted_commands(self) -> dict[str, tuple[str, CallOrigin]]:
        """The notes of the commands whose process died before they had ended, each with its session and call."""
        notes = [f"{self._path}/{name}" for name in os.listdir(self._path) if name.startswith("running-")]
        abandoned = [note for note in notes if not _is_locked(note)]
        return {note: (session, CallOrigin(*origin)) for note in abandoned for session, origin in _rows(note)}

    def _enter(self, generation: str | None) -> None:
        """Write to this generation from now on, or else to a new one."""
        self.generation = generation or f"{self._key}-{time.time_ns()}"
        self._started = int(self.generation.partition("-")[2])
        self._path = f"{self._folder}/{self.generation}"
        self._known: dict[str, list[range]] = {}
        """The pieces of the contents of recent edits, by digest. The next edit usually starts from one."""
        self._previous = StoredContent(b"", [])
        self._size = 0
        for folder in (self._folder, self._path):
            os.makedirs(folder, 0o700, exist_ok=True)
        self._add_content(b"")

    def _add_content(self, data: bytes) -> range:
        self._size = _append(f"{self._path}/content", data)
        self._unpruned_bytes += len(data)
        if self._unpruned_bytes > _PRUNE_EVERY_BYTES:
            self._prune()
        return range(self._size - len(data), self._size)

    def _prune(self) -> None:
        """Remove the generations that are too old, and the least recently used ones that do not fit."""
        import shutil

        self._unpruned_bytes = 0
        _append(f"{self._folder}/pruned", b"")
        os.utime(f"{self._folder}/pruned")
        folders = [f"{self._folder}/{name}" for name in os.listdir(self._folder) if _GENERATION.fullmatch(name)]
        total = 0
        for idle_seconds, size, folder in sorted(map(_usage, folders)):
            total += size
            is_due = idle_seconds > KEPT_SECONDS or (total > MAX_STORE_BYTES and idle_seconds > _IN_USE_SECONDS)
            if is_due and os.path.basename(folder) != self.generation:
                shutil.rmtree(folder, ignore_errors=True)


def _usage(folder: str) -> tuple[float, int, str]:
    """Give a generation's idle seconds, its size and its folder."""
    try:
        entries = [(entry.name, entry.stat()) for entry in os.scandir(folder)]
        used = max([os.stat(folder).st_mtime, *(found.st_mtime for _, found in entries)])
    except OSError:
        return 0, 0, folder
    is_running = any(name.startswith("running-") and _is_locked(f"{folder}/{name}") for name, _ in entries)
    return 0 if is_running else time.time() - used, sum(found.st_size for _, found in entries), folder


def _is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    return False


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _append(path: str, data: bytes) -> int:
    """Append the data, and give the offset of its end."""
    descriptor = _open_privately(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    try:
        if os.write(descriptor, data) != len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
        return os.lseek(descriptor, 0, os.SEEK_CUR if data else os.SEEK_END)
    finally:
        os.close(descriptor)


_ENCODER = json.JSONEncoder(check_circular=False, separators=(",", ":"))


def _line(value: object) -> bytes:
    """The line break comes first, so that a line that was cut off does not spoil the next."""
    return f"\n{_ENCODER.encode(value)}".encode()


def _rows(path: str, is_wanted: Callable[[bytes], object] | None = None) -> Iterator[Any]:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in filter(is_wanted, file):
            with suppress(ValueError):
                yield json.loads(line)
