"""What the model has been shown of each file, so that no write destroys text that it has not seen."""

import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from toolkind.text.diff import Span

BY_CONTENT_BYTES = 1 << 20
"""Two versions up to this size are the same if their bytes are, and larger ones if their size and time are."""
_MAX_EARLIER = 200
_MAX_WARNINGS = 32
_MAX_COPIES = 2000  # A run of shown lines may start at this many copies of its first line.

Ranges = tuple[tuple[int, int], ...]
"""Runs of lines in rising order, each from its first index to before its last."""
END = sys.maxsize >> 10
"""An index past any file's end, which JSON keeps exactly."""
EVERY_LINE: Ranges = ((0, END),)


def version(data: bytes | None, size: int, mtime_ns: int | None) -> str:
    """Names one version of a file. `data` is only needed up to `BY_CONTENT_BYTES`."""
    return xxh3_128_hexdigest(data) if data is not None and size <= BY_CONTENT_BYTES else f"{size}@{mtime_ns}"


class _Knowledge(NamedTuple):
    version: str
    unseen: Ranges


class Seen:
    def __init__(self, state: Mapping[str, Any]) -> None:
        self._files = {path: _Knowledge(version, ()) for path, version in state.get("seen", {}).items()}
        for path, (version, unseen) in state.get("seen_in_part", {}).items():
            self._files[path] = _Knowledge(version, tuple(map(tuple, unseen)))
        self._earlier: dict[tuple[str, str], Ranges] = {}  # An undo brings back what was known before.
        self._warnings: list[str] = list(state.get("warned", {}).get("calls", ()))
        self._lock = threading.Lock()

    def get(self, path: str) -> str | None:
        """The version that the model last read or changed, in whole or in part."""
        known = self._files.get(path)
        return known.version if known else None

    def unseen(self, path: str, version: str) -> Ranges:
        known = self._files.get(path)
        return known.unseen if known and known.version == version else EVERY_LINE

    def note(self, path: str, version: str, shown: Iterable[tuple[int, int]] = EVERY_LINE) -> None:
        """The model was shown these lines. Reads of one version add up."""
        with self._lock:
            self._files[path] = _Knowledge(version, _without(self.unseen(path, version), shown))

    def follow(self, path: str, version: str | None, unseen: Ranges | None) -> None:
        """The session has changed or deleted the file. `unseen` is None if that was not the model's doing."""
        with self._lock:
            if before := self._files.pop(path, None):
                self._earlier[path, before.version] = before.unseen
                if len(self._earlier) > _MAX_EARLIER:
                    del self._earlier[next(iter(self._earlier))]
            if version is not None:
                unseen = self._earlier.get((path, version), EVERY_LINE) if unseen is None else unseen
                self._files[path] = _Knowledge(version, unseen)

    def forget(self, path: str) -> None:
        self._files.pop(path, None)

    def clear(self) -> None:
        self._files.clear()
        self._earlier.clear()

    def note_warning(self, action: object) -> None:
        """The model was told that this call seems to hold no file content, so the same call again is meant."""
        self._warnings = [*self._warnings[-_MAX_WARNINGS:], digest(action)]

    def was_warned(self, action: object) -> bool:
        return digest(action) in self._warnings

    def state(self) -> dict[str, Any]:
        files = dict(self._files)
        return {
            "seen": {path: version for path, (version, unseen) in files.items() if not unseen},
            "seen_in_part": {
                path: [version, [list(run) for run in unseen]] for path, (version, unseen) in files.items() if unseen
            },
            "warned": {"calls": list(self._warnings)},
        }


def digest(action: object) -> str:
    return xxh3_128_hexdigest(ascii(action).encode())


def _without(ranges: Ranges, others: Iterable[tuple[int, int]]) -> Ranges:
    for first, last in others:
        parts = (part for start, stop in ranges for part in ((start, min(stop, first)), (max(start, last), stop)))
        ranges = tuple(part for part in parts if part[0] < part[1]) if first < last else ranges
    return ranges


def after_edit(unseen: Ranges, spans: Sequence[Span]) -> Ranges:
    """Where the unseen lines are after these changes. What takes the place of one is unseen too."""
    moved = []
    for start, stop in unseen:
        touched = [span for span in spans if span.start < stop and start < span.end]
        first = min([start, *(span.start for span in touched)])
        last = max([stop, *(span.end for span in touched)])
        above = sum(span.growth for span in spans if span.end <= first)
        within = sum(span.growth for span in spans if first < span.end and span.start < last)
        moved.append((first + above, END if stop == END else last + above + within))
    return tuple(run for run in moved if run[0] < run[1])


def shown_in(output: str, text: str, unseen: Ranges) -> Iterator[tuple[int, int]]:
    """The runs of the text's lines that a command's output holds, with or without numbers in front.

    Comparing the two needs no knowledge of the command's options, nor of how its output was cut.
    """
    if "".join(text.split()) in "".join(output.split()):
        yield from EVERY_LINE
        return
    solid = [(index, line) for index, line in enumerate(map(str.strip, text.split("\n"))) if line]
    places: dict[str, list[int]] = {}
    for place, (_, line) in enumerate(solid):
        places.setdefault(line, []).append(place)

    def best(ends: list[int], size: int) -> tuple[int, int]:
        """Choose among equal runs, and prefer one that is still unseen."""
        runs = [(solid[end - size + 1][0], solid[end][0] + 1) for end in ends]
        return next((run for run in runs if any(a < run[1] and run[0] < b for a, b in unseen)), runs[0])

    ends: list[int] = []  # The current run can end at these places in `solid`.
    size = 0
    for line in filter(None, (_as_in_file(line, places) for line in output.replace("\ufeff", "").split("\n"))):
        longer = [end + 1 for end in ends if end + 1 < len(solid) and solid[end + 1][1] == line]
        if ends and not longer:
            yield best(ends, size)
        ends, size = (longer, size + 1) if longer else (places.get(line, [])[:_MAX_COPIES], 1)
    if ends:
        yield best(ends, size)


def _as_in_file(line: str, lines: Mapping[str, object]) -> str:
    """The output's line without a number or a label such as `Output:`, unless the file has that too."""
    return line.strip() if line.strip() in lines else re.sub(r"^(?:\w+: )?(?: *\d+\t)?", "", line).strip()
