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
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from toolkind.backend.files import shared_ends
from toolkind.workspace.checkpoints.deltas import CallOrigin, Delta, Version

KEPT_SECONDS = 30 * 86_400
MAX_STORE_BYTES = 5 << 30
_GENERATION_SECONDS = 14 * 86_400
_GENERATION_BYTES = 2 << 30
_IN_USE_SECONDS = 600
_PRUNE_EVERY_SECONDS = 3600
_PRUNE_EVERY_BYTES = 64 << 20
_WHOLE_BYTES = 1 << 15
"""A smaller content is written sooner than it is compared."""
_MAX_PIECES = 40
_GENERATION = re.compile(r"[0-9a-f]{32}-\d+")


class HistoryLine(NamedTuple):
    time_ns: int
    session: str
    origin: CallOrigin
    deltas: list[Delta]


class InterruptedCommand(NamedTuple):
    note: str
    """The path of its `running` file."""
    session: str
    origin: CallOrigin


class Store:
    """One workspace's part of the store. Trouble with the disk is an `OSError`."""

    def __init__(self, folder: str, key: str) -> None:
        self._folder = folder
        self._key = key
        self._size = 0
        self._unpruned_bytes = 0
        if not os.path.isdir(folder):
            os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
            os.makedirs(folder, 0o700, exist_ok=True)
            for name in (".gitignore", ".ignore"):  # The store may lie inside a workspace.
                _append(f"{folder}/{name}", b"*\n")
        self.generation = max(self.generations(), default="")
        if self.generation:
            self._size = _append(self._path("content"), b"")
        else:
            self.start_generation()
        self._prune_if_due()

    def generations(self) -> list[str]:
        """List this workspace's generations, oldest first."""
        return sorted(name for name in os.listdir(self._folder) if name.startswith(self._key))

    def is_spent(self) -> bool:
        """Whether the current generation is too old or too large, or has been removed."""
        age = time.time() - int(self.generation.partition("-")[2]) / 1e9
        return age > _GENERATION_SECONDS or self._size > _GENERATION_BYTES or not os.access(self._path(""), os.W_OK)

    def start_generation(self) -> None:
        self.generation, self._size = f"{self._key}-{time.time_ns()}", 0
        os.makedirs(self._folder, 0o700, exist_ok=True)
        os.mkdir(self._path(""), 0o700)

    def free_bytes(self) -> int:
        found = os.statvfs(self._folder)
        return found.f_bavail * found.f_frsize

    def put(self, contents: Sequence[bytes]) -> list[str]:
        """Keep these contents, and give the place of each."""
        data = b"".join(contents)
        self._size = _append(self._path("content"), data)
        places, offset, started = [], self._size - len(data), self.generation.partition("-")[2]
        for content in contents:
            places.append(f"{started}@{offset}")
            offset += len(content)
        self._unpruned_bytes += len(data)
        if self._unpruned_bytes > _PRUNE_EVERY_BYTES:
            self._prune()
        return places

    def put_edited(self, data: bytes, base: tuple[Version, bytes] | None) -> str:
        """Keep a content, but not the start and end that it shares with a `base` in the current generation."""
        if base is None or len(data) < _WHOLE_BYTES or len(pieces := _pieces(base[0])) > _MAX_PIECES:
            return self.put([data])[0]
        start, end = shared_ends(base[1], data)
        middle = data[start : len(data) - end]
        started, offset = self.put([middle])[0].split("@")
        new = range(int(offset), int(offset) + len(middle))
        pieces = [*_sliced(pieces, 0, start), new, *_sliced(pieces, len(base[1]) - end, len(base[1]))]
        return f"{started}@" + ",".join(f"{piece.start}+{len(piece)}" for piece in pieces if piece)

    def get(self, version: Version) -> bytes:
        started = int((version.place or "").partition("@")[0])
        with open(f"{self._folder}/{self._key}-{started}/content", "rb", buffering=0) as file:
            return b"".join(os.pread(file.fileno(), len(piece), piece.start) for piece in _pieces(version))

    def add_history(self, time_ns: int, session: str, origin: CallOrigin, deltas: list[Delta]) -> None:
        _append(self._path("history.jsonl"), _line([time_ns, session, origin, deltas]))

    def history(self, sessions: Collection[str] | None = None) -> list[HistoryLine]:
        """The lines of all this workspace's generations, oldest first, for these sessions or for all."""
        lines = [
            HistoryLine(time_ns, session, CallOrigin(*origin), [Delta.load(delta) for delta in deltas])
            for name in self.generations()
            for time_ns, session, origin, deltas in _rows(f"{self._folder}/{name}/history.jsonl")
            if sessions is None or session in sessions
        ]
        return sorted(lines, key=lambda line: line.time_ns)

    def add_files(self, updates: dict[str, Any]) -> None:
        _append(self._path("files.jsonl"), _line(updates))

    def files(self) -> dict[str, Any]:
        """The latest update of each path."""
        files: dict[str, Any] = {}
        for updates in _rows(self._path("files.jsonl")):
            files |= updates
        return files

    def begin_command(self, session: str, origin: CallOrigin) -> RunningCommand:
        return RunningCommand(self._path(f"running-{origin.id}"), _line([session, origin]))

    def interrupted_commands(self) -> list[InterruptedCommand]:
        """The commands whose process died before they had ended."""
        commands = []
        for name in os.listdir(self._path("")):
            if name.startswith("running-") and not _is_locked(path := self._path(name)):
                commands += [InterruptedCommand(path, session, CallOrigin(*origin)) for session, origin in _rows(path)]
        return commands

    def _path(self, name: str) -> str:
        return f"{self._folder}/{self.generation}/{name}"

    def _prune_if_due(self) -> None:
        with suppress(FileNotFoundError):
            if time.time() - os.stat(f"{self._folder}/pruned").st_mtime < _PRUNE_EVERY_SECONDS:
                return
        self._prune()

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


class RunningCommand:
    """The note that a command is under way."""

    def __init__(self, path: str, data: bytes) -> None:
        self._path = path
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        os.write(self._descriptor, data)

    def end(self, *, is_settled: bool) -> None:
        """Until the command's changes are settled, the note stays, so that they are looked for later."""
        if is_settled:
            with suppress(OSError):
                os.unlink(self._path)
        os.close(self._descriptor)


def _pieces(version: Version) -> list[range]:
    """The stretches of the content file that make up a version."""
    pieces = (piece.partition("+") for piece in (version.place or "").partition("@")[2].split(","))
    return [range(int(offset), int(offset) + int(size or version.size)) for offset, _, size in pieces]


def _sliced(pieces: list[range], start: int, end: int) -> Iterator[range]:
    """The stretches that hold a content's bytes from `start` to `end`."""
    for piece in pieces:
        yield piece[max(start, 0) : max(end, 0)]
        start, end = start - len(piece), end - len(piece)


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


def _append(path: str, data: bytes) -> int:
    """Append the data, and give the offset of its end."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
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


def _rows(path: str) -> Iterator[Any]:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError):
                yield json.loads(line)
