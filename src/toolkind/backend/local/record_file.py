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
_descriptors: dict[str, int] = {}
"""The open record files of this process, by path."""


class RecordFile:
    """One record file in `folder`. Where that cannot be written, it records nothing."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._path = f"{folder}/{os.urandom(8).hex()}"
        self._offset = 0
        with suppress(OSError):
            for each in (os.path.dirname(folder), folder):
                os.makedirs(each, 0o700, exist_ok=True)
            _descriptors[self._path] = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            fcntl.flock(_descriptors[self._path], fcntl.LOCK_EX)

    @classmethod
    def take(cls) -> RecordFile:
        folder = f"{state_folder()}/writes"
        try:
            while (record := _idle.pop()).folder != folder:
                record.remove()
        except IndexError:
            return cls(folder)
        return record

    @property
    def is_open(self) -> bool:
        return self._path in _descriptors

    def add(self, field: str, *, is_first: bool = False) -> None:
        offset = 0 if is_first else self._offset
        try:
            self._offset = offset + os.pwrite(_descriptors[self._path], os.fsencode(f"{field}\0\0"), offset) - 1
        except (KeyError, OSError):  # A missing or full state folder must not stop the write itself.
            self._offset = offset

    def give_back(self) -> None:
        """Empty the record, since its write has left nothing to clean up."""
        self.add("", is_first=True)
        _idle.append(self)

    def abandon(self) -> None:
        """Let go of the record, so that the next session acts on it."""
        if self.is_open:
            os.close(_descriptors.pop(self._path))

    def remove(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)
        self.abandon()


def abandoned_records() -> Iterator[WriteRecord]:
    """The records of dead writers, newest first. They stay locked until the last has been dealt with."""
    folder, records = f"{state_folder()}/writes", []
    try:
        paths = {f"{folder}/{name}" for name in os.listdir(folder) if not name.startswith(".")}
    except OSError:
        return
    with ExitStack() as locked:
        for path in paths - _descriptors.keys():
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
    while _descriptors:
        os.close(_descriptors.popitem()[1])


os.register_at_fork(after_in_child=_leave_to_parent)
