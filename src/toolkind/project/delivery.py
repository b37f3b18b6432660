"""Keeps the model from getting an instruction file, or a copy of one, twice."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolkind.project.instruction_files import InstructionFile

AS_READ = ""
"""The stand-in for the digest of a file that the model has read itself, until the file is known as a source."""
_NEAR_COPY = 0.2
"""If no more than this share of another editor's file is new, only that part is given."""


class DeliveryLog:
    """Remembers the digest of each file that was given. A file is given again only when its body changes."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self.on_read: dict[str, str] = dict(state.get("given", {}))
        self.at_start: dict[str, str] | None = state.get("start")
        """The files of the start text, which outlives a compaction. It is None until the host takes that text."""

    def has(self, source: InstructionFile) -> bool:
        digests = self.on_read if source.file.real in self.on_read else self.at_start or {}
        return digests.get(source.file.real) in (source.digest, AS_READ)

    def fill_digests(self, sources: Iterable[InstructionFile]) -> None:
        self.on_read |= {each.file.real: each.digest for each in sources if self.on_read.get(each.file.real) == AS_READ}

    def note_start(self, sources: list[InstructionFile]) -> None:
        self.at_start = {source.file.real: source.digest for source in sources}
        self.on_read = {real: digest for real, digest in self.on_read.items() if real not in self.at_start}

    def state(self) -> dict[str, Any]:
        return {"given": dict(self.on_read), "start": None if self.at_start is None else dict(self.at_start)}


def without_repeats(
    sources: Iterable[InstructionFile], given: Iterable[InstructionFile] = ()
) -> Iterator[InstructionFile]:
    """Yield what each file adds to those before it, since projects copy a text from one editor's file to another's."""
    texts = [source.text for source in given]
    bodies = set(map(_collapsed, texts))
    known = {_collapsed(paragraph) for text in texts for paragraph in _paragraphs(text)}
    for source in sources:
        if source.text and _collapsed(source.text) in bodies:
            continue
        paragraphs = _paragraphs(source.text)
        new = [paragraph for paragraph in paragraphs if _collapsed(paragraph) not in known]
        bodies.add(_collapsed(source.text))
        known.update(map(_collapsed, new))
        is_near_copy = source.kind == "editor rule" and len(new) <= len(paragraphs) * _NEAR_COPY
        if not (source.text and is_near_copy):
            yield source
        elif new:
            yield source._replace(text="\n\n".join(new))


def _paragraphs(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)


def _collapsed(text: str) -> str:
    return " ".join(text.split())
