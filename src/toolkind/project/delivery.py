"""Tracks which instruction files the model has been given, and which are still to come."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from toolkind.project.instruction_files import InstructionFile
from toolkind.project.scope import ProjectScope
from toolkind.text.globs import composed

_AS_READ = ""
_NEAR_COPY = 0.2
"""If no more than this share of another editor's file is new, only that part is given."""


class DeliveryLog:
    """Remembers the digest of each file that was given. A file is given again only when its body changes."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self.on_read: dict[str, str] = dict(state.get("given", {}))
        self.at_start: dict[str, str] | None = state.get("start")
        """This is None until the host takes the start text, which outlives a compaction of the history."""

    def has(self, source: InstructionFile) -> bool:
        real = source.file.real
        digest = self.on_read.get(real) if real in self.on_read else (self.at_start or {}).get(real)
        return digest in (source.digest, _AS_READ)

    def note_read(self, real: str, digest: str | None) -> None:
        """The model read the file itself. If it is not yet known as a source, `fill_digests` finds its digest later."""
        self.on_read[real] = digest or _AS_READ

    def fill_digests(self, digests: Mapping[str, str]) -> None:
        self.on_read |= {real: digest for real, digest in digests.items() if self.on_read.get(real) == _AS_READ}

    def note_start(self, sources: list[InstructionFile]) -> None:
        self.at_start = {source.file.real: source.digest for source in sources}
        self.on_read = {real: digest for real, digest in self.on_read.items() if real not in self.at_start}

    def state(self) -> dict[str, Any]:
        return {"given": dict(self.on_read), "start": None if self.at_start is None else dict(self.at_start)}


class RepeatFilter:
    """Keeps the model from getting a text twice, since projects copy theirs from one editor's file to another's."""

    def __init__(self, given: Iterable[InstructionFile] = ()) -> None:
        self._bodies: set[str] = set()
        self._paragraphs: set[str] = set()
        for source in given:
            self._note(source.text)

    def new_part(self, source: InstructionFile) -> InstructionFile | None:
        """Return what a file adds, which now counts as given, or None if it adds nothing."""
        if not source.text:
            return source
        if _collapsed(source.text) in self._bodies:
            return None
        paragraphs = _paragraphs(source.text)
        new = [paragraph for paragraph in paragraphs if _collapsed(paragraph) not in self._paragraphs]
        self._note(source.text)
        if source.kind == "editor rule" and len(new) <= len(paragraphs) * _NEAR_COPY:
            return source._replace(text="\n\n".join(new)) if new else None
        return source

    def new_parts(self, sources: Iterable[InstructionFile]) -> list[InstructionFile]:
        return [part for part in map(self.new_part, sources) if part]

    def _note(self, text: str) -> None:
        self._bodies.add(_collapsed(text))
        self._paragraphs.update(map(_collapsed, _paragraphs(text)))


def _paragraphs(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)


def _collapsed(text: str) -> str:
    return " ".join(text.split())


class PendingFiles:
    """Holds a scope's instruction files until a read calls for them."""

    def __init__(self, scope: ProjectScope) -> None:
        self.scope = scope
        self._unconditional = [source for source in scope.sources if source.when == "always"]
        self._conditional = [source for source in scope.sources if source.when == "on match"]

    @cached_property
    def digests(self) -> dict[str, str]:
        return {source.file.real: source.digest for source in self.scope.sources}

    def take(self, real: str) -> list[InstructionFile]:
        taken, self._unconditional = self._unconditional, []
        if self._conditional:
            path = relative_path(real, self.scope)
            if matching := [source for source in self._conditional if source.globs and source.globs.matches(path)]:
                self._conditional = [source for source in self._conditional if source not in matching]
                taken += matching
        return taken


def relative_path(real: str, scope: ProjectScope) -> str:
    return composed(real[len(scope.folder) :].lstrip("/"))
