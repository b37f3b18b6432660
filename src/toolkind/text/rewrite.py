"""Turns a loose fit into the change that the model would have sent, had it quoted the file exactly."""

import re

from toolkind.errors import Failure
from toolkind.text.align import Fit
from toolkind.text.change import ADDED, REMOVED, Change
from toolkind.text.indent import Indenter
from toolkind.text.rungs import indentation, is_blank

_UNDECODABLE = "\udc80-\udcff"


def rewrite(fit: Fit, subject: str) -> Change:
    """The change whose old lines are `fit.found`. `subject` names the request in a refusal."""
    if fit.reading.over_escaped:
        raise Failure(
            "no_match",
            f"{subject} fits only with one level of backslash escapes taken off, and the new text is over-escaped too.",
            "Send both as they should stand in the file, with real line breaks and without the extra backslashes.",
        )
    change = fit.reading.change
    real = dict(zip((row for row, tag in enumerate(change.tags) if tag != ADDED), fit.found, strict=True))
    added = _indented(change, real, fit.mid_line)
    if added is None:
        raise Failure(
            "no_match",
            f"{subject} fits only with other indentation, and that leaves the depth of the new lines in doubt.",
            "Send it again with the file's own indentation.",
        )
    written = real | added
    lines = [written.get(row, line) for row, line in enumerate(change.lines)]
    return _with_original_bytes(change._replace(lines=lines))


def _indented(change: Change, real: dict[int, str], mid_line: bool) -> dict[int, str] | None:
    evidence = {row: line for row, line in real.items() if not is_blank(line)}
    first = min(real)
    if not change.open_start:
        return Indenter(change, evidence).added_lines()
    rest = {row: line for row, line in evidence.items() if row != first}
    first_new = next(row for row, tag in enumerate(change.tags) if tag != REMOVED)
    omitted = ""
    if first in evidence and not mid_line:
        omitted = _omitted_indentation(change, change.lines[first], real[first], rest)
        if not omitted:
            return Indenter(change, evidence).added_lines()
    # The edit starts inside a line, so its first new line carries on from there.
    moved = Indenter(change, rest).added_lines()
    if moved is None or not (omitted or change.tags[first_new] == ADDED):
        return moved
    if first_new == first:
        return moved
    if change.tags[first] != REMOVED:
        moved[first] = real[first].removeprefix(omitted)
        real[first] = moved[first]
    moved[first_new] = omitted + real.get(first_new, change.lines[first_new])
    return moved


def _omitted_indentation(change: Change, asked: str, real: str, rest: dict[int, str]) -> str:
    """The blanks before a string edit's first line, if it starts after them rather than being shifted as a whole."""
    claimed, blanks = indentation(asked), indentation(real)
    if claimed == blanks or not blanks.endswith(claimed):
        return ""
    if rest:
        if claimed and any(indentation(change.lines[row]) != indentation(line) for row, line in rest.items()):
            return ""
        return "" if Indenter(change, rest).explains(asked, real) else blanks.removesuffix(claimed)
    # One old line cannot tell. The new ones can: written from the margin, they are too shallow for this place.
    first, *others = [line for line in change.new if not is_blank(line)] or [""]
    depths = [len(indentation(line).expandtabs(4)) - len(blanks.expandtabs(4)) for line in others]
    opens_block = first.rstrip().endswith((":", "{", "(", "["))
    from_margin = bool(depths) and (min(depths) < 0 or (opens_block and depths[0] == 0))
    return "" if claimed or from_margin else blanks


def _with_original_bytes(change: Change) -> Change:
    """Where new lines repeat the U+FFFD that stood for an undecodable byte in a removed line, put that byte back."""
    rows = list(zip(change.tags, change.lines, strict=True))
    if not any(tag == ADDED and "\ufffd" in line for tag, line in rows):
        return change
    removed = "\n".join(line for tag, line in rows if tag == REMOVED)
    originals: dict[tuple[str, int, str], set[str]] = {}
    for found in re.finditer(f"[{_UNDECODABLE}\ufffd]+", removed):
        for key in _surroundings(found):
            originals.setdefault(key, set()).add(found[0])

    def original(found: re.Match[str]) -> str:
        options = next((originals[key] for key in _surroundings(found) if key in originals), set())
        return next(iter(options)) if len(options) == 1 else found[0]

    return change._replace(lines=[re.sub("\ufffd+", original, line) if tag == ADDED else line for tag, line in rows])


def _surroundings(found: re.Match[str]) -> list[tuple[str, int, str]]:
    """Ways to recognise a run of undecodable bytes by the text beside it, surest first."""
    start, end = found.span()
    around = (
        found.string[max(start - 8, 0) : start].rpartition("\n")[2],
        found.string[end : end + 8].partition("\n")[0],
    )
    before, after = (re.sub(f"[{_UNDECODABLE}]", "\ufffd", side) for side in around)
    sizes = ((8, 8), (2, 2), (2, 0), (0, 2))
    return [(before[-left:] if left else "\n", end - start, after[:right] if right else "\n") for left, right in sizes]
