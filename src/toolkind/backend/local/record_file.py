"""Keeping the records of this process's writes, and finding those of writers that died.

Making a file for each write would slow every edit, so a process reuses its record files. It holds a lock on each for
as long as it lives, which is how others tell a live writer from a dead one.
"""

from __future__ import annotations

import atexit
import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from toolkind.backend.record import WriteRecord
from toolkind.backend.state import state_folder

_idle: list[RecordFile] = []
_open: dict[str, RecordFile] = {}


class RecordFile:
    """One record file. Where the state folder cannot be written, it records nothing."""

    def __init__(self, state: str) -> None:
        self._state = state
        self.folder: str | None = None
        self._offset = 0
        self._path = f"{state}/writes/{os.urandom(8).hex()}"
        with suppress(OSError):
            os.makedirs(state, 0o700, exist_ok=True)
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
            self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            self.folder = os.path.dirname(self._path)
            _open[self._path] = self
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    @classmethod
    def take(cls) -> RecordFile:
        state = state_folder()
        with suppress(IndexError):
            while (record := _idle.pop())._state != state:
                record.remove()
            return record
        return cls(state)

    def start(self, field: str) -> None:
        self._offset = 0
        self.add(field)

    def add(self, field: str) -> None:
        if self.folder:
            data = os.fsencode(field)
            try:
                os.pwrite(self._descriptor, data + b"\0\0", self._offset)
            except OSError:  # A full state folder must not stop the write itself.
                return
            self._offset += len(data) + 1

    def give_back(self) -> None:
        """Empty the record, since its write has left nothing to clean up."""
        self.start("")
        _idle.append(self)

    def abandon(self) -> None:
        """Let go of the record, so that the next session acts on it."""
        if _open.pop(self._path, None):
            self.folder = None
            os.close(self._descriptor)

    def remove(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)
        self.abandon()


def abandoned_records() -> Iterator[WriteRecord]:
    """The records of dead writers, newest first. They stay locked until the last has been dealt with."""
    folder = f"{state_folder()}/writes"
    try:
        paths = [f"{folder}/{name}" for name in os.listdir(folder) if not name.startswith(".")]
    except OSError:
        return
    records = []
    with ExitStack() as locked:
        for path in paths:
            if path in _open:
                continue
            with suppress(OSError):
                file = locked.enter_context(open(path, "rb", buffering=0))
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                data = file.readall()
                if record := WriteRecord.parse(path, data):
                    records.append(record)
                    continue
                if data:  # An empty file is new, and its writer is about to lock it.
                    os.unlink(path)
                file.close()
        yield from sorted(records, key=lambda record: -record.time_ns)


@atexit.register
def _remove_idle() -> None:
    while _idle:
        _idle.pop().remove()


def _leave_to_parent() -> None:
    """A forked child would otherwise write into its parent's records, and keep them locked after the parent's death."""
    _idle.clear()
    for record in list(_open.values()):
        record.abandon()


os.register_at_fork(after_in_child=_leave_to_parent)
