"""What the model has been given, and what a scope still has for it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from toolkind.project.instruction_files import InstructionFile
from toolkind.project.scope import ProjectScope
from toolkind.text.globs import composed

_AS_READ = ""


class Given:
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
        """The model read the file itself. If it is not yet known as a source, `settle` finds its digest later."""
        self.on_read[real] = digest or _AS_READ

    def settle(self, digests: Mapping[str, str]) -> None:
        self.on_read |= {real: digest for real, digest in digests.items() if self.on_read.get(real) == _AS_READ}

    def note_start(self, sources: list[InstructionFile]) -> None:
        self.at_start = {source.file.real: source.digest for source in sources}
        self.on_read = {real: digest for real, digest in self.on_read.items() if real not in self.at_start}

    def state(self) -> dict[str, Any]:
        return {"given": dict(self.on_read), "start": None if self.at_start is None else dict(self.at_start)}


class Queue:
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
