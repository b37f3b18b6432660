"""All-or-nothing changes on the far side, in one round trip. `commit.sh` does the work."""

import os
import posixpath
from collections.abc import Sequence
from hashlib import sha256

from toolkind.backend.base import Change, Conflict, File
from toolkind.backend.remote.scripts import complaint, decode, encode, library, line, packed, quote
from toolkind.backend.remote.survey import Facts, Survey
from toolkind.backend.remote.transport import Transport


def commit(transport: Transport, changes: Sequence[Change], prune: Sequence[str]) -> tuple[list[str], Facts]:
    """Gives the folders that were made, and what the new files are like."""
    survey = Survey(stats=[change.path for change in changes])
    script = [
        library("look"),
        library("commit"),
        f"token={os.urandom(8).hex()} numbers={quote(' '.join(map(str, range(len(changes)))))}\n",
        f"is_pruned() {{ case $1 in {'|'.join(map(quote, prune)) or '.'}) ;; *) false; esac; }}\n",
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
    return f"{facts}\ncontent{number}() {{ printf %s '{packed(change.after or b'')}' | base64 -d; }}\n"


def _fingerprint(file: File | None) -> str:
    """For a regular file, a pattern for its digest and mode. Times may be coarse, so they are left out."""
    if file is None:
        return "none"
    if file.is_link:
        return f"link {decode(file.data)}"
    return f"{sha256(file.data).hexdigest()}*" + ("" if file.mode is None else f" {file.mode:o}")
