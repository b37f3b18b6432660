"""Changes as a diff for people."""

from collections.abc import Iterable

from toolkind.backend.base import Change, File
from toolkind.errors import Failure
from toolkind.text.encoding import Document, displayable


def text_of(file: File | None, encoding: str) -> str | None:
    """A file's text, with surrogates for bad bytes, or None if it is binary. A missing file has no text."""
    try:
        return Document.open(file.data, encoding).text if file else ""
    except Failure:
        return None


def diff_of(changes: Iterable[Change], encoding: str) -> str:
    from toolkind.text.diff import unified

    parts = []
    for _, name, old, new, _ in changes:
        before, after = text_of(old, encoding), text_of(new, encoding)
        name = name.lstrip("/")
        parts.append(f"--- {f'a/{name}' if old else '/dev/null'}\n+++ {f'b/{name}' if new else '/dev/null'}\n")
        parts.append("Binary content differs\n" if before is None or after is None else unified(before, after))
    return displayable("".join(parts))
