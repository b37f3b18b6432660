"""Lines and their endings. A line ends at LF or CRLF, and at nothing else."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from toolkind.text.change import ADDED, KEPT, LineChange

_BLOCK = 4096
_BLOCKS_AHEAD = 16
_PAGE_LINES = 64


class Splice(NamedTuple):
    """Put `text` in place of `EditBuffer.flat[start:end]`."""

    start: int
    end: int
    text: str


def flatten(text: str) -> str:
    """The text with LF for every CRLF."""
    return text.replace("\r\n", "\n") if "\r" in text else text


def split_lines(text: str) -> list[str]:
    """The lines without their endings. A final newline adds no line."""
    lines = flatten(text).split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def join_lines(lines: Sequence[str]) -> str:
    """The lines, each ended with LF."""
    return "\n".join(lines) + "\n" if lines else ""


class NeedsDecoding(Exception):
    """An undecoded text does not show whether the edit fits, so the caller must try again with the decoded one."""


class EditBuffer:
    """A text to edit. Matching sees `flat`, in which every line ends with LF; `spliced` restores the real endings.

    An `undecoded` text has a character for each byte of its UTF-8, which is enough for most edits in ASCII.
    """

    def __init__(self, text: str, *, undecoded: bool = False) -> None:
        self.undecoded = undecoded
        self._text = text
        self._unterminated = bool(text) and not text.endswith("\n")
        flat = flatten(text)
        if self._unterminated:
            flat += "\n"
        self.flat = flat
        self._counts = [0]

    def offset(self, index: int) -> int:
        """Where the line of that index, from 0, starts. Past the last line it is the end of the text."""
        while self._counts[-1] < index and (len(self._counts) - 1) * _BLOCK < len(self.flat):
            self._newlines_before(len(self._counts) + _BLOCKS_AHEAD)
        block = bisect_left(self._counts, index, lo=1) - 1
        start = block * _BLOCK
        chunk = self.flat[start : start + _BLOCK]
        rest = chunk.split("\n", max(index - self._counts[block], 0))[-1]
        return min(start + len(chunk) - len(rest), len(self.flat))

    def index(self, offset: int) -> int:
        """The index, from 0, of the line that holds that offset."""
        return self._newlines_before(offset // _BLOCK) + self.flat.count("\n", offset - offset % _BLOCK, offset)

    def _newlines_before(self, block: int) -> int:
        """The blocks are counted as far as they are asked for, and only once."""
        counts = self._counts
        for start in range((len(counts) - 1) * _BLOCK, block * _BLOCK, _BLOCK):
            counts.append(counts[-1] + self.flat.count("\n", start, start + _BLOCK))
        return counts[block]

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The real text after splices that do not overlap. It ends as it did before, with a newline or without."""
        text = self._text
        if self._unterminated:
            text += "\r\n" if text.endswith("\r") else _ending_above(text, len(text))
        has_crlf = len(text) != len(self.flat)
        parts: list[str] = []
        done = flat_done = next_line = 0
        for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
            if has_crlf:
                real_start = _advance(text, done, start - flat_done)
                start, end, flat_done = real_start, _advance(text, real_start, end - start), end
                if next_line <= end:
                    next_line = text.find("\n", end) + 1
                new = _with_endings(text, start, end, new, next_line)
            parts += text[done:start], new
            done = end
        parts.append(text[done:])
        result = "".join(parts)
        if self._unterminated and result.endswith("\n"):
            return result[: -2 if has_crlf and result.endswith("\r\n") else -1]
        return result


class Lines(EditBuffer):
    """A text's lines and, after a final newline, its empty last one. Only those near a wanted one are split off."""

    def __init__(self, text: str, *, undecoded: bool = False) -> None:
        super().__init__(text, undecoded=undecoded)
        self._pages: dict[int, list[str]] = {}

    def __len__(self) -> int:
        return self.index(len(self.flat)) + (not self._unterminated)

    def __getitem__(self, index: int) -> str:
        first = index - index % _PAGE_LINES
        if first not in self._pages:
            page = self.flat[self.offset(first) : self.offset(first + _PAGE_LINES)]
            if self.undecoded:
                page = page.encode("latin-1").decode(errors="surrogateescape")
            self._pages[first] = page.split("\n")
        return self._pages[first][index - first]

    def after(self, text: str, first_changed: int) -> "Lines":
        """The lines of a changed copy of the text. Those above the first change are not counted again."""
        lines = Lines(text, undecoded=self.undecoded)
        lines._counts = self._counts[: max(self.offset(first_changed) - 1, 0) // _BLOCK + 1]
        return lines

    def replaced(self, edits: Iterable[tuple[int, int, Sequence[str]]]) -> str:
        """The text after edits `(start, stop, lines)`, each like `split_lines(text)[start:stop] = lines`.

        All count lines in the original text, and must not overlap. Insertions at one place keep their order.
        """
        return self.spliced(
            Splice(self.offset(start), self.offset(stop), join_lines(new)) for start, stop, new in edits
        )


def _advance(text: str, offset: int, count: int) -> int:
    """The offset `count` characters further on, where a CRLF counts as one."""
    while count:
        offset, count = offset + count, text.count("\r\n", offset, offset + count + 1)
    return offset


def _ending_above(text: str, offset: int) -> str:
    newline = text.rfind("\n", 0, offset)
    return "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"


def _with_endings(text: str, start: int, end: int, new: str, next_line: int) -> str:
    """`new` with the endings that suit it in place of `text[start:end]`, after which a line starts at `next_line`."""
    if "\n" not in new:
        return new
    old = text[start:end]
    breaks, crlfs = old.count("\n"), old.count("\r\n")
    if not breaks:
        between_lines = start == end and text[start - 1 : start] == "\n"
        return new.replace("\n", _ending_above(text, start if between_lines else next_line))
    if old.endswith("\n") and crlfs in (0, breaks):
        return new.replace("\n", "\r\n" if crlfs else "\n")
    endings = ["\r\n" if line.endswith("\r") else "\n" for line in old.split("\n")[:-1]]
    endings.append(endings[-1] if old.endswith("\n") else _ending_above(text, next_line))
    if len(set(endings)) == 1:
        return new.replace("\n", endings[0])
    return _with_mixed_endings(LineChange.between(flatten(old), new), endings)


def _with_mixed_endings(change: LineChange, endings: list[str]) -> str:
    """Kept lines keep their endings, new lines take those of the lines they replace, and further ones the last."""
    parts: list[str] = []
    passed = paired = 0
    for tag, line in zip(change.tags, change.lines, strict=True):
        if tag == ADDED:
            paired = min(paired + 1, passed)
            parts += line, endings[max(paired - 1, 0)]
            continue
        passed += 1
        if tag == KEPT:
            paired = passed
            parts += line, endings[passed - 1]
    return "".join(parts[:-1])
