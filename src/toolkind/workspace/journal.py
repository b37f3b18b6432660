"""The changes of recent calls, kept for undo within a bound on memory."""

from __future__ import annotations

import threading
from binascii import a2b_base64, b2a_base64
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from toolkind.backend.files import Change, File
from toolkind.workspace.checkpoints.deltas import Delta

MAX_ENTRIES = 200
MAX_BYTES = 64 << 20
"""The newest entry is kept whatever its size."""
_DELTA_BYTES = 500


class JournalEntry(NamedTuple):
    changes: Sequence[Change] = ()
    """What a file tool wrote, with the contents."""
    folders: Sequence[str] = ()
    """The folders that were made for those changes."""
    deltas: Sequence[Delta] = ()
    """What programs changed after that. The contents are in the checkpoint store."""
    origin: str = ""
    """The id of the call. Its changes join in one entry, unless another call's came between them."""

    @property
    def size(self) -> int:
        sizes = [len(file.data) for change in self.changes for file in (change.old, change.new) if file]
        return sum(sizes) + len(self.deltas) * _DELTA_BYTES


class Journal:
    def __init__(self, state: Sequence[Any] = ()) -> None:
        self._entries: deque[JournalEntry] = deque()
        self._size = 0
        self._lock = threading.Lock()
        for entry in state:
            changes = [Change(path, name, _load(old), _load(new)) for path, name, old, new in entry["changes"]]
            self.add(JournalEntry(changes, entry["folders"], [Delta.load(each) for each in entry.get("deltas", ())]))

    def add(self, entry: JournalEntry) -> None:
        with self._lock:
            self._size += entry.size
            if entry.origin and self._entries and self._entries[-1].origin == entry.origin:
                last = self._entries.pop()
                entry = last._replace(changes=[*last.changes, *entry.changes], deltas=[*last.deltas, *entry.deltas])
            self._entries.append(entry)
            while len(self._entries) > MAX_ENTRIES or (self._size > MAX_BYTES and len(self._entries) > 1):
                self._size -= self._entries.popleft().size

    def entries(self) -> list[JournalEntry]:
        """Oldest first."""
        with self._lock:
            return list(self._entries)

    def last(self) -> JournalEntry | None:
        with self._lock:
            return self._entries[-1] if self._entries else None

    def remove(self, entry: JournalEntry) -> None:
        with self._lock:
            self._entries = deque(other for other in self._entries if other is not entry)
            self._size = sum(other.size for other in self._entries)

    def state(self) -> list[Any]:
        return [_dump_entry(entry) for entry in self.entries()]


def _dump_entry(entry: JournalEntry) -> dict[str, Any]:
    changes = [[change.path, change.name, _dump(change.old), _dump(change.new)] for change in entry.changes]
    deltas = [[path, old and list(old), new and list(new)] for path, old, new in entry.deltas]
    return {"changes": changes, "folders": list(entry.folders), "deltas": deltas}


def _dump(file: File | None) -> dict[str, Any] | None:
    if file is None:
        return None
    return {"base64": b2a_base64(file.data, newline=False).decode(), "mode": file.mode, "link": file.is_link}


def _load(saved: dict[str, Any] | None) -> File | None:
    return File(a2b_base64(saved["base64"]), saved["mode"], saved["link"]) if saved else None
