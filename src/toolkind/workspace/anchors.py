"""The line anchors that the model was shown, followed through the session's own edits."""

from __future__ import annotations

import threading
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, islice
from typing import Any

from toolkind.backend.files import Change
from toolkind.text.anchors import Anchors, Shown, as_shown, checksum
from toolkind.text.diff import Span, changed_lines
from toolkind.text.lines import Lines
from toolkind.workspace.preview import utf8_of

MAX_REMEMBERED = 100_000
"""The most anchors that are kept, over all files. A forgotten one still works while its line stays where it was."""
_NAMES_PER_LINE = 16  # This is an average. Each edit gives the lines near it and below it new anchors.


class AnchorMemory:
    def __init__(self, encoding: str, state: Mapping[str, Any] | None = None) -> None:
        self._encoding = encoding
        self._files = {
            path: Shown(dict(saved["anchors"]), dict(saved["lines"]), saved["version"])
            for path, saved in (state or {}).items()
        }
        self._lock = threading.Lock()

    def of(self, path: str) -> Shown:
        return self._files.get(path) or Shown({}, {})

    def note(self, path: str, anchors: Anchors, numbers: Iterable[int], version: str | None = None) -> None:
        """Remember that these lines were shown with their anchors."""
        numbers = list(numbers)
        with self._lock:
            shown = self._files.pop(path, None) or Shown({}, {})
            if any(shown.differs(anchors, number) for number in numbers):
                shown.anchors.clear()  # Another program was here, so nobody knows where those lines went.
            for number in numbers:
                shown.anchors.pop(anchor := anchors.of(number), None)  # The oldest are the first to go.
                shown.anchors[anchor] = number
                shown.lines[number] = checksum(anchors.line(number))
            for chunk in set(map(anchors.chunk, numbers)):
                shown.lines.update((near, checksum(anchors.line(near))) for near in chunk if near not in shown.lines)
            excess = len(shown.anchors) - min(_NAMES_PER_LINE * max(len(shown.lines), 16), MAX_REMEMBERED)
            for anchor in list(islice(shown.anchors, max(excess, 0))):
                del shown.anchors[anchor]
            self._files[path] = shown._replace(version=version)
            while len(self._files) > 1 and sum(map(_size, self._files.values())) > MAX_REMEMBERED:
                del self._files[next(iter(self._files))]

    def follow(self, change: Change) -> None:
        """Move what is known of a file along with a change of the session's own."""
        with self._lock:
            shown = self._files.pop(change.path, None)
            if shown is None or change.old is None or change.new is None:
                return
            # A binary file has no lines that an anchor could name.
            before, after = (utf8_of(file, self._encoding) or b"" for file in (change.old, change.new))
            lines = Lines(after.decode("latin-1"), undecoded=True)
            self._files[change.path] = _moved(shown, change.spans or changed_lines(before, after), lines)

    def state(self) -> dict[str, Any]:
        with self._lock:
            return {
                path: {"anchors": dict(anchors), "lines": list(map(list, lines.items())), "version": version}
                for path, (anchors, lines, version) in self._files.items()
            }


def _size(shown: Shown) -> int:
    return max(len(shown.anchors), len(shown.lines))


def _moved(shown: Shown, spans: Sequence[Span], after: Lines) -> Shown:
    starts = [span.start for span in spans]
    shifts = [0, *accumulate(span.growth for span in spans)]

    def move(number: int) -> int | None:
        passed = bisect_right(starts, number - 1)
        return None if passed and number <= spans[passed - 1].end else number + shifts[passed]

    anchors = {anchor: new for anchor, number in shown.anchors.items() if (new := move(number))}
    lines = {new: known for number, known in shown.lines.items() if (new := move(number))}
    for span, shift in zip(spans, shifts, strict=False):
        written = range(span.start + shift, span.start + shift + span.added)
        lines.update((index + 1, checksum(as_shown(after[index]))) for index in written)
    return Shown(anchors, lines)
