"""All-or-nothing changes on the far side, in one round trip. `commit.sh` does the work."""

import os
import posixpath
from collections.abc import Sequence
from hashlib import sha256

from toolkind.backend.base import Conflict
from toolkind.backend.files import Change, File
from toolkind.backend.remote.path_query import Facts, PathQuery
from toolkind.backend.remote.scripts import complaint, decode, encode, library, line, matcher, packed, quote
from toolkind.backend.remote.transport import Transport

_SENT_WHOLE_BYTES = 1 << 14


def commit(transport: Transport, changes: Sequence[Change], prune: Sequence[str]) -> tuple[list[str], Facts]:
    """Gives the folders that were made, and what the new files are like."""
    survey = PathQuery(stats=[change.path for change in changes])
    script = [
        library("look", "commit"),
        f"token={os.urandom(8).hex()} numbers={quote(' '.join(map(str, range(len(changes)))))}\n",
        matcher("is_pruned", prune),
        *(_described(number, change) for number, change in enumerate(changes)),
        line("commit", *dict.fromkeys(posixpath.dirname(change.path).rstrip("/") for change in changes)),
        survey.script(),
    ]
    reply = transport.run("".join(script))
    verdict, _, rest = reply.partition(encode(survey.mark))[0].partition(b" ")
    if verdict == b"done":
        return [folder for folder in decode(rest).split("\0") if folder], survey.read(reply)
    number, _, message = rest.partition(b" ")
    name = changes[int(number or 0)].name
    raise Conflict(name) if verdict == b"conflict" else complaint(message, name)


def _described(number: int, change: Change) -> str:
    new = change.new
    mode = "none" if new is None else "link" if new.is_link else "default" if new.mode is None else f"{new.mode:o}"
    facts = f"path{number}={quote(change.path)} old{number}={quote(_fingerprint(change.old))} mode{number}={mode}"
    content, digest = _content(change)
    return f"{facts} digest{number}={digest}\ncontent{number}() {{ {content}; }}\n"


def _content(change: Change) -> tuple[str, str]:
    """Commands that print the new content. Of a large file only the changed part travels, with a digest of it all."""
    old, new = change.before or b"", change.after or b""
    if min(len(old), len(new)) < _SENT_WHOLE_BYTES:
        return _printing(new), ""
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    pieces = f'head -c {start} "$path"; {_printing(new[start : len(new) - end])}; tail -c +{len(old) - end + 1} "$path"'
    return f'[ ! -f "$path" ] || {{ {pieces}; }}', sha256(new).hexdigest()


def _printing(data: bytes) -> str:
    """Where printf is not built into the shell, it would fail on a long word, and nothing would show that."""
    return f"echo '{packed(data)}' | base64 -d"


def _fingerprint(file: File | None) -> str:
    """For a regular file, a pattern for its digest and mode. Times may be coarse, so they are left out."""
    if file is None:
        return "none"
    if file.is_link:
        return f"link {decode(file.data)}"
    return f"{sha256(file.data).hexdigest()}*" + ("" if file.mode is None else f" {file.mode:o}")
