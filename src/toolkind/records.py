"""Remembers what a call's arguments do not tell, such as the text of the file that it changed."""

from __future__ import annotations

import json
import threading
import zlib
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from toolkind.backend.files import Change, File
from toolkind.kinds import meaning

MAX_CALLS = 10_000
MAX_BYTES = 64 << 20
MAX_INNER_CALLS = 20
"""A script that made more calls is not spelled out, since that would swell the history."""

_canonical_json = json.JSONEncoder(sort_keys=True, default=str).encode


class CallRecord(NamedTuple):
    call_id: str = ""
    key: str = ""
    """A digest of the arguments, since ids repeat or are missing."""
    failed: bool = False
    changes: tuple[Change, ...] = ()
    directory: str | None = None
    """Where the call left the shell, if its directory carries over."""
    read_folder: bool = False
    """Whether a read found a folder, and listed it."""
    inner: tuple[ScriptCall, ...] = ()
    """The calls that a script made, if it ran to its end."""
    runs_on: bool = False
    """Whether it left a command running."""

    @property
    def size(self) -> int:
        size = 0
        for change in self.changes:
            size += len(change.before or b"") + len(change.after or b"")
        for call in self.inner:
            size += len(call.arguments) + call.record.size
        return size


class ScriptCall(NamedTuple):
    name: str
    arguments: str
    """The arguments as JSON."""
    record: CallRecord


def key_of(fields: Mapping[str, Any]) -> str:
    """The digest is the same for the tools of one name in different namespaces."""
    named = {meaning(name): value for name, value in fields.items()}
    return xxh3_64_hexdigest(_canonical_json(named).encode())


class CallLog:
    """Holds the newest records within the bounds, in the order in which the calls ended."""

    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        self._records: deque[CallRecord] = deque()
        self._size = 0
        self._lock = threading.Lock()
        for record in _loaded(state) if state else ():
            self.add(record)

    def add(self, record: CallRecord) -> None:
        size = record.size
        if size > MAX_BYTES:
            return
        with self._lock:
            self._records.append(record)
            self._size += size
            while len(self._records) > MAX_CALLS or self._size > MAX_BYTES:
                self._size -= self._records.popleft().size

    def records(self) -> list[CallRecord]:
        with self._lock:
            return list(self._records)

    def state(self) -> dict[str, Any]:
        """One edit's new text is the next one's old text, so each is stored once."""
        contents: dict[bytes, int] = {}

        def saved(file: File | None) -> list[Any] | None:
            return file and [contents.setdefault(file.data, len(contents)), file.mode, file.is_link]

        def saved_record(record: CallRecord) -> dict[str, Any]:
            changes = [[change.path, change.name, saved(change.old), saved(change.new)] for change in record.changes]
            inner = [[name, arguments, saved_record(own)] for name, arguments, own in record.inner]
            return record._asdict() | {"changes": changes, "inner": inner}

        calls = list(map(saved_record, self.records()))
        return {"calls": calls, "contents": [b64encode(zlib.compress(data, 1)).decode() for data in contents]}


def _loaded(state: Mapping[str, Any]) -> Iterable[CallRecord]:
    contents = [zlib.decompress(b64decode(text)) for text in state["contents"]]

    def file(saved: list[Any] | None) -> File | None:
        return File(contents[saved[0]], *saved[1:]) if saved else None

    def record(saved: dict[str, Any]) -> CallRecord:
        changes = tuple(Change(path, name, file(old), file(new)) for path, name, old, new in saved["changes"])
        inner = tuple(ScriptCall(name, arguments, record(own)) for name, arguments, own in saved["inner"])
        return CallRecord(**saved)._replace(changes=changes, inner=inner)

    return map(record, state["calls"])


class CallMemory:
    """What a session remembers of calls. It has two logs, so that translating never pushes out a real call's record."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self.executed = CallLog(state.get("executed"))
        self.translated = CallLog(state.get("translated"))
        """The calls that `translate` wrote, so that its output can be translated in turn."""
        self.claims: dict[str, object] = {}
        """The calls of saved turns that this session has dealt with, as `turn/claims.py` keeps them."""

    def state(self) -> dict[str, Any]:
        return {"executed": self.executed.state(), "translated": self.translated.state()}
