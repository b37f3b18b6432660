"""Lines and their endings. A line ends at LF or CRLF, and at nothing else."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from toolkind.text.change import ADDED, KEPT, LineChange

_BLOCK = 4096
_PAGE_LINES = 64


class Splice(NamedTuple):
    """Put `text` in place of `Source.flat[start:end]`."""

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


class EditBuffer:
    """A text to edit. Matching sees `flat`, in which every line ends with LF; `spliced` restores the real endings."""

    def __init__(self, text: str) -> None:
        self._unterminated = bool(text) and not text.endswith("\n")
        if self._unterminated:
            text += "\r\n" if text.endswith("\r") else _ending_above(text, len(text))
        self._text = text
        self.flat = flatten(text)

    def offset(self, index: int) -> int:
        """Where the line of that index, from 0, starts. Past the last line it is the end of the text."""
        block = bisect_left(self._newlines_before, index, lo=1) - 1
        start = block * _BLOCK
        chunk = self.flat[start : start + _BLOCK]
        rest = chunk.split("\n", max(index - self._newlines_before[block], 0))[-1]
        return min(start + len(chunk) - len(rest), len(self.flat))

    def index(self, offset: int) -> int:
        """The index, from 0, of the line that holds that offset."""
        block = offset // _BLOCK
        return self._newlines_before[block] + self.flat.count("\n", block * _BLOCK, offset)

    @cached_property
    def _newlines_before(self) -> list[int]:
        counts = (self.flat.count("\n", start, start + _BLOCK) for start in range(0, len(self.flat), _BLOCK))
        return list(accumulate(counts, initial=0))

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The real text after splices that do not overlap. It ends as it did before, with a newline or without."""
        text, has_crlf = self._text, len(self._text) != len(self.flat)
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

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._pages: dict[int, list[str]] = {}

    def __len__(self) -> int:
        return self._newlines_before[-1] + (not self._unterminated)

    def __getitem__(self, index: int) -> str:
        first = index - index % _PAGE_LINES
        if first not in self._pages:
            self._pages[first] = self.flat[self.offset(first) : self.offset(first + _PAGE_LINES)].split("\n")
        return self._pages[first][index - first]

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
