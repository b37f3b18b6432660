"""What a patch says, once parsed."""

from typing import Any, NamedTuple

from toolkind.errors import ErrorCode, Failure
from toolkind.text.change import KEPT, LineChange


class UnifiedHeader(NamedTuple):
    """What a line such as `@@ -3,2 +3,4 @@ heading` says about the old lines."""

    line: int
    size: int
    heading: str


class Hunk(NamedTuple):
    """A hunk is one change to a file's lines, with the hints that say where it belongs."""

    change: LineChange
    anchors: tuple[str, ...] = ()
    at_end: bool = False
    header: UnifiedHeader | None = None

    @property
    def is_anchor(self) -> bool:
        """Whether it changes nothing, and so only says where the next hunk is."""
        return not self.change.tags.strip(KEPT) and not self.at_end and not self.header

    @property
    def is_ascii(self) -> bool:
        return "".join((*self.change.lines, *self.anchors, self.header.heading if self.header else "")).isascii()


class AddFile(NamedTuple):
    """A section of a patch that makes a file."""

    path: str
    """The path as the patch spells it."""
    text: str
    """All that the new file is to hold."""


class DeleteFile(NamedTuple):
    """A section of a patch that deletes a file."""

    path: str
    """The path as the patch spells it."""


class UpdateFile(NamedTuple):
    """A section of a patch that changes or moves a file."""

    path: str
    """The path as the patch spells it."""
    move_to: str | None
    """Where the file goes, or None if it stays."""
    hunks: tuple[Hunk, ...]
    """The changes to its lines. A plain move has none."""


Section = AddFile | DeleteFile | UpdateFile
"""A patch is a list of these."""


class PatchError(Failure):
    """A patch that does not parse. `line` counts from 1 in the text as it was sent."""

    def __init__(
        self,
        problem: str,
        advice: str = "",
        line: int | None = None,
        code: ErrorCode = "bad_patch",
        in_hunk: bool = True,
    ) -> None:
        where = f" hunk on line {line}" if line and in_hunk else ""
        super().__init__(code, f"Invalid patch{where}: {problem}", advice)
        self.line = line
        self._arguments = problem, advice, line, code, in_hunk

    def __reduce__(self) -> tuple[Any, ...]:
        return PatchError, self._arguments
