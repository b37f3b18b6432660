"""Changes as a diff for people."""

from collections.abc import Iterable

from toolkind.backend.files import Change, File
from toolkind.errors import Failure
from toolkind.text.encoding import DecodedFile, as_utf8, displayable


def text_of(file: File | None, encoding: str) -> str | None:
    """A file's text, with surrogates for bad bytes, or None if it is binary. A missing file has no text."""
    try:
        return DecodedFile.open(file.data, encoding).text if file else ""
    except Failure:
        return None


def utf8_of(file: File | None, encoding: str) -> bytes | None:
    """What `text_of` gives, but in UTF-8. Most files need no decoding for that."""
    try:
        return as_utf8(file.data, encoding) if file else b""
    except Failure:
        return None


def diff_of(changes: Iterable[Change], encoding: str) -> str:
    from toolkind.text.diff import hunks

    parts = []
    for change in changes:
        name, old, new = change.name.lstrip("/"), change.old, change.new
        if old and new and old.mode is not None and new.mode not in (None, old.mode):
            parts.append(f"diff --git a/{name} b/{name}\nold mode 10{old.mode:04o}\nnew mode 10{new.mode:04o}\n")
            if old.data == new.data:
                continue
        parts.append(f"--- {f'a/{name}' if old else '/dev/null'}\n+++ {f'b/{name}' if new else '/dev/null'}\n")
        before, after = utf8_of(old, encoding), utf8_of(new, encoding)
        parts.append("Binary content differs\n" if before is None or after is None else hunks(before, after))
    return displayable("".join(parts))


def some_names(names: Iterable[str], most: int = 10) -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    shown = ", ".join(listed[:most])
    return f"{shown} and {len(listed) - most:,} more" if len(listed) > most else shown
