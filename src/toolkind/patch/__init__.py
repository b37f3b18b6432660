"""Codex's patch language, in memory.

`parser` turns a patch into the values of `sections`. `apply` applies one file's hunks to its text: start there. It asks
`placing` where each hunk belongs, which asks `scopes` what its anchors mean and collects the changes in `splices`.
"""

from toolkind.patch.apply import apply_hunks, apply_to_text, seek_sequence
from toolkind.patch.parser import MAX_PATCH_CHARS, parse, parse_section
from toolkind.patch.sections import AddFile, DeleteFile, Hunk, PatchError, Section, UpdateFile

__all__ = [
    "MAX_PATCH_CHARS",
    "AddFile",
    "DeleteFile",
    "Hunk",
    "PatchError",
    "Section",
    "UpdateFile",
    "apply_hunks",
    "apply_to_text",
    "parse",
    "parse_section",
    "seek_sequence",
]
