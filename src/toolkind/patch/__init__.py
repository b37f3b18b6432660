"""Codex's patch language, in memory: parse a patch, and apply its hunks to a text."""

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
