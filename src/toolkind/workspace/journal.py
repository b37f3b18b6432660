"""The changes of recent calls, kept for undo within a bound on memory."""

from __future__ import annotations

import threading
from binascii import a2b_base64, b2a_base64
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from toolkind.backend.files import Change, File

MAX_ENTRIES = 200
MAX_BYTES = 64 << 20
"""The newest entry is kept whatever its size."""


class JournalEntry(NamedTuple):
    changes: Sequence[Change]
    folders: Sequence[str]
    """Those that were made for the changes."""

    @property
    def size(self) -> int:
        return sum([len(file.data) for change in self.changes for file in (change.old, change.new) if file])


class Journal:
    def __init__(self, state: Sequence[Any] = ()) -> None:
        self._entries: deque[JournalEntry] = deque()
        self._size = 0
        self._lock = threading.Lock()
        for entry in state:
            changes = [Change(path, name, _load(old), _load(new)) for path, name, old, new in entry["changes"]]
            self.add(JournalEntry(changes, entry["folders"]))

    def add(self, entry: JournalEntry) -> None:
        with self._lock:
            self._entries.append(entry)
            self._size += entry.size
            while len(self._entries) > MAX_ENTRIES or (self._size > MAX_BYTES and len(self._entries) > 1):
                self._size -= self._entries.popleft().size

    def last(self) -> JournalEntry | None:
        with self._lock:
            return self._entries[-1] if self._entries else None

    def remove(self, entry: JournalEntry) -> None:
        with self._lock:
            self._entries = deque(other for other in self._entries if other is not entry)
            self._size = sum(other.size for other in self._entries)

    def state(self) -> list[Any]:
        with self._lock:
            return [
                {
                    "changes": [[path, name, _dump(old), _dump(new)] for path, name, old, new, *_ in entry.changes],
                    "folders": list(entry.folders),
                }
                for entry in self._entries
            ]


def _dump(file: File | None) -> dict[str, Any] | None:
    if file is None:
        return None
    return {"base64": b2a_base64(file.data, newline=False).decode(), "mode": file.mode, "link": file.is_link}


def _load(saved: dict[str, Any] | None) -> File | None:
    return File(a2b_base64(saved["base64"]), saved["mode"], saved["link"]) if saved else None
