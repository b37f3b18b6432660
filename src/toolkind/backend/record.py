"""The record of a write under way, from which a later session cleans up if the writer is killed.

A record is a file in the state folder of the machine that is written to. Its fields each end in a NUL, and an empty
field ends it. The first is JSON that describes the changes. `BEGUN` follows before the first change shows, the path of
each folder just before that folder is made, and `DONE` once every change is in place.
"""

from __future__ import annotations

import os
import time
from _json import encode_basestring_ascii  # The `json` module would slow the start of `apply_patch`.
from collections.abc import Sequence
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from toolkind.backend.files import Change, File, shared_ends

FORMAT_VERSION = 1
BEGUN = "begun"
DONE = "done"


class RecordedChange(NamedTuple):
    path: str
    old: str | None
    """The digest of the file before the change, or None if there was none."""
    new: str | None


class WriteRecord(NamedTuple):
    """A commit leaves this record while it runs, so that a later session can take back a killed one."""

    location: str
    """The record's own path. Copies of the files that are written in place lie beside it."""
    time_ns: int
    token: str
    """The random part of the names of this write's temporary files."""
    seed: int
    """The secret key of the digests, so that nobody can craft other content to fit one. It is 0 without any."""
    changes: list[RecordedChange]
    folders: list[str]
    is_torn: bool
    """Whether the writer stopped between its first change and its last."""

    @classmethod
    def parse(cls, location: str, data: bytes) -> WriteRecord | None:
        """The record, or None if the file holds no whole one."""
        import json

        first, *rest = data.partition(b"\0\0")[0].split(b"\0")
        events = [os.fsdecode(field) for field in rest if field]
        try:
            version, time_ns, token, seed, changes = json.loads(first)
            recorded = [RecordedChange(*change) for change in changes]
        except (ValueError, TypeError):
            return None
        if version != FORMAT_VERSION:
            return None
        folders = [event for event in events if event.startswith("/")]
        return cls(location, time_ns, token, seed, recorded, folders, BEGUN in events and DONE not in events)


def describe(token: str, changes: Sequence[Change], *, names_contents: bool = True) -> str:
    """A record's first field, in ASCII. A single rename needs no rollback, so its record need name no contents."""
    seed = int.from_bytes(os.urandom(8)) if names_contents else 0

    def field(file: File | None) -> str:
        return f'"{digest(file, seed)}"' if file and names_contents else "null"

    rows = ",".join([f"[{encode_basestring_ascii(each.path)},{field(each.old)},{field(each.new)}]" for each in changes])
    return f'[{FORMAT_VERSION},{time.time_ns()},"{token}",{seed},[{rows}]]'


def digest(file: File | None, seed: int) -> str | None:
    if file is None:
        return None
    return xxh3_128_hexdigest(file.data, seed) + ("-link" if file.is_link else "")


def temporary_names(token: str, number: int) -> tuple[str, str]:
    """The names for the new and the old content of one change. `commit.sh` spells them too."""
    return f".toolkind-{token}-{number}.tmp", f".toolkind-{token}-{number}-old.tmp"


def is_half_written(now: bytes, old: bytes, new: bytes) -> bool:
    """Whether `now` could be left by writing `new` over `old` in place, or `old` back over `new`."""
    for under, over in ((old, new), (new, old)):
        written, _ = shared_ends(now, over)
        if now[written:] in (b"", under[written:]):
            return True
    return False
