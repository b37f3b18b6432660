"""All-or-nothing changes on the far side, in one round trip. `commit.sh` does the work."""

import os
import posixpath
from base64 import b64decode
from collections.abc import Sequence
from hashlib import sha256

from toolkind.backend.base import Conflict, SavedMeanwhile
from toolkind.backend.files import Change, File, shared_ends
from toolkind.backend.locking import MAX_LOCKED_FOLDERS, wait_for_lock
from toolkind.backend.record import WriteRecord, describe
from toolkind.backend.remote.path_query import Facts, PathQuery
from toolkind.backend.remote.scripts import complaint, decode, encode, library, line, matcher, printing, quote
from toolkind.backend.remote.transport import Transport

_SENT_WHOLE_BYTES = 1 << 14


def commit(transport: Transport, changes: Sequence[Change], prune: Sequence[str]) -> tuple[list[str], Facts]:
    """Make the changes. Gives the folders that were made, and what the new files are like."""
    query = PathQuery(stats=[change.path for change in changes])
    script = _script(changes, prune) + query.script()
    reply = b""

    def try_to_commit() -> bool:
        nonlocal reply
        reply = transport.run(script)
        return not reply.startswith(b"busy")

    wait_for_lock(try_to_commit, posixpath.commonpath([posixpath.dirname(change.path) for change in changes]))
    verdict, _, rest = reply.partition(encode(query.mark))[0].partition(b" ")
    if verdict == b"done":
        return [folder for folder in decode(rest).split("\0") if folder], query.read(reply)
    if verdict == b"saved":
        raise SavedMeanwhile([changes[int(number)].name for number in rest.split()])
    number, _, message = rest.partition(b" ")
    name = changes[int(number or 0)].name
    raise Conflict(name) if verdict == b"conflict" else complaint(message, name)


def abandoned_records(transport: Transport) -> list[WriteRecord]:
    """The records of dead writers, newest first."""
    records, empty = [], []
    for row in transport.run(library("records") + "abandoned_records").split():
        location, _, data = b64decode(row).partition(b"\0")
        if record := WriteRecord.parse(decode(location), data):
            records.append(record)
        else:
            empty.append(decode(location))
    remove(transport, empty)
    return sorted(records, key=lambda record: -record.time_ns)


def remove(transport: Transport, paths: Sequence[str]) -> None:
    if paths:
        transport.run(library("records") + line("remove", *paths))


def _script(changes: Sequence[Change], prune: Sequence[str]) -> str:
    token = os.urandom(8).hex()
    numbers = " ".join(map(str, range(len(changes))))
    folders = sorted({posixpath.dirname(change.path).rstrip("/") for change in changes})
    parts = [
        library("look", "records", "commit"),
        f"token={token} numbers={quote(numbers)}\n",
        f"description() {{ {printing(encode(describe(token, changes)) + bytes(1))}; }}\n",
        matcher("is_pruned", prune),
        *(_variables(number, change) for number, change in enumerate(changes)),
        line("commit", *folders[:MAX_LOCKED_FOLDERS]),
    ]
    return "".join(parts)


def _variables(number: int, change: Change) -> str:
    content, is_pieced = _content(change)
    values = {
        "path": change.path,
        "old": _fingerprint(change.old),
        "new": _fingerprint(change.new and change.new._replace(mode=None)),
        "mode": _mode(change.new),
        "pieced": "yes" if is_pieced else "",
    }
    assignments = " ".join(f"{name}{number}={quote(value)}" for name, value in values.items())
    return f"{assignments}\ncontent{number}() {{ {content}; }}\n"


def _mode(file: File | None) -> str:
    if file is None:
        return "none"
    if file.is_link:
        return "link"
    return "default" if file.mode is None else f"{file.mode:o}"


def _content(change: Change) -> tuple[str, bool]:
    """Commands that print the new content, and whether they take the unchanged start and end from the old file."""
    old, new = change.before or b"", change.after or b""
    if min(len(old), len(new)) < _SENT_WHOLE_BYTES:
        return printing(new), False
    start, end = shared_ends(old, new)
    pieces = f'head -c {start} "$path"; {printing(new[start : len(new) - end])}; tail -c +{len(old) - end + 1} "$path"'
    return f'[ ! -f "$path" ] || {{ {pieces}; }}', True


def _fingerprint(file: File | None) -> str:
    """A regular file gives a pattern for its digest and mode. Times may be coarse, so they are left out."""
    if file is None:
        return "none"
    if file.is_link:
        return f"link {decode(file.data)}"
    return f"{sha256(file.data).hexdigest()}*" + ("" if file.mode is None else f" {file.mode:o}")
