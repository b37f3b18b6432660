"""String edits: put new text in place of old text."""

import re
from functools import partial
from itertools import islice, takewhile

from toolkind.errors import Failure
from toolkind.text.change import Edited, LineChange
from toolkind.text.lines import EditBuffer, Splice, flatten
from toolkind.text.nesting import can_follow, closes_block, depth, is_directive, is_likely_after, opens_block
from toolkind.text.refusals import MAX_PLACES_SHOWN, already_applied, ambiguous, in_doubt, no_change, no_match
from toolkind.text.rungs import indentation, is_blank
from toolkind.text.seeking import Seeker, occurrences

__all__ = ["Edited", "replace"]

_MAX_INDENTATION = 200


def replace(text: str, old: str, new: str, *, everywhere: bool = False, undecoded: bool = False) -> Edited:
    """Replace `old`, which must not be empty, at its one place, or with `everywhere` at each place that has it exactly.

    Raises a `Failure` if it fits nowhere, in several places or in several ways. `undecoded` is as for `EditBuffer`.
    """
    flat_old, flat_new = flatten(old), flatten(new)
    about_endings = flat_old == flat_new or (old.endswith("\r") and old in text)
    if about_endings or "\n" not in text:
        flat_old, flat_new = old, new
    # The text itself can be searched, unless a line break in the edit might stand for a CRLF.
    direct = about_endings or ("\n" not in old and "\n" not in new) or "\r" not in text
    make_source = partial(EditBuffer, text, undecoded=undecoded)
    source = None if direct else make_source()
    searched = source.flat if source else text
    stop = len(searched) - 1 if source and not text.endswith("\n") else len(searched)

    places = occurrences(searched, flat_old, 0, stop)
    starts = list(islice(places, 2))
    if not starts:
        return _replace_loosely(source or make_source(), flatten(old), flatten(new))
    if len(starts) > 1 and not everywhere:
        raise _several(source or make_source(), flatten(old), searched.count(flat_old, 0, stop))
    if not source and "\n" not in old + new:
        return Edited(text.replace(old, new), text.count(old)) if everywhere else _spliced(text, starts[0], old, new)
    starts += places
    for start in () if about_endings else starts:
        if blanks := _missed_indentation(searched, start, flat_old, flat_new):
            raise _too_shallow(source or make_source(), start, flat_old, flat_new, blanks)
    if source:
        return Edited(source.spliced(Splice(at, at + len(flat_old), flat_new) for at in starts), len(starts))
    if everywhere:
        return Edited(text.replace(flat_old, flat_new), len(starts))
    return _spliced(text, starts[0], flat_old, flat_new)


def _spliced(text: str, start: int, old: str, new: str) -> Edited:
    return Edited("".join((text[:start], new, text[start + len(old) :])), 1)


def _missed_indentation(text: str, start: int, old: str, new: str) -> str:
    """The blanks before an exact match, if the old line lacks them and the new lines were written without them too.

    Such a line is found inside the deeper one, and only the first of the new lines would get the file's depth.
    """
    if not start or text[start - 1] not in " \t":
        return ""
    blanks = text[max(start - _MAX_INDENTATION, 0) : start].rpartition("\n")[2]
    if not is_blank(blanks) or is_blank(old.partition("\n")[0]) or re.search(r"\n[ \t]", old):
        return ""
    if not new:
        return blanks if old.endswith("\n") else ""  # The blanks would be left in front of the next line.
    below = text[start + len(old) - 1 : start + len(old) + 4 * _MAX_INDENTATION].split("\n")[1:]
    return "" if _suits_depth(blanks, old, new, next((line for line in below if not is_blank(line)), "")) else blanks


def _suits_depth(blanks: str, old: str, new: str, below: str) -> bool:
    """Whether the new lines make sense as they are, after the `blanks` and above the file's line `below`."""
    first, *rest = new.split("\n")
    solid = [line for line in rest if not is_blank(line) and not is_directive(line)]
    added = list(takewhile(lambda line: line not in old.split("\n")[1:], solid))
    if added and opens_block(first) and not can_follow(blanks + first, added[0]):
        return False
    claimed, real = depth(old), depth(blanks + indentation(old))
    if added and depth(added[0]) < real and (first.endswith(":") or 0 < claimed <= depth(added[0])):
        return closes_block(added[0])
    if added and depth(added[0]) == real and not is_likely_after(first, added[0]):
        return True  # At the old line's depth, the second line would make no sense.
    # A line at the old one's own depth shows that the new text was written for that depth.
    at = next((n for n, line in enumerate(added) if depth(line) == claimed), None)
    if at is None or all(map(closes_block, added[: at + 1])):
        return True
    # Text that starts after the indentation may go on with a gap, and then with a definition further out.
    is_apart = is_blank(new.split("\n")[rest.index(added[at])])
    return not claimed and is_apart and (depth(below) <= depth(solid[-1]) or opens_block(solid[-1]))


def _too_shallow(source: EditBuffer, start: int, old: str, new: str, blanks: str) -> Failure:
    if new.strip() and new not in old and (applied := source.flat.find(new)) >= 0:
        return already_applied(source, applied, LineChange.between(old, new), "the old text")
    first, *rest = new.split("\n")
    readings = [blanks + first, *rest], [blanks + line if line else "" for line in (first, *rest)]
    problem = "the old text has less indentation than the file's line, and the new text does not fit that line's depth."
    advice = "Send both again from the start of the line, with the file's own indentation."
    return in_doubt(source, start, start + len(old), problem, advice, readings if new else ())


def _several(source: EditBuffer, old: str, count: int) -> Failure:
    return ambiguous(
        source,
        list(islice(occurrences(source.flat, old), MAX_PLACES_SHOWN + 1)),
        f"the old text occurs {count} times.",
        "Add surrounding lines until it is unique, or set {replace_all} to change every one.",
    )


def _replace_loosely(source: EditBuffer, old: str, new: str) -> Edited:
    from toolkind.text.ladder import Ladder

    seeker, change = Seeker(source.flat), LineChange.between(old, new)
    ladder = Ladder(source, seeker)
    found = ladder.search(change)
    if not found.fits or old == new:
        advice = "Copy it from the file as it is now, without line numbers. {read} shows the file."
        raise no_match(
            source, seeker, change, "the old text was not found.", advice, partial(ladder.find_new_text, change)
        )
    if len(found.fits) > 1 or not found.complete:
        raise ambiguous(
            source,
            [fit.start for fit in found.fits],
            f"the old text is not there exactly, and loosely it fits {found.places}.",
            "Copy it exactly from the place that you mean, with enough surrounding lines to make it unique.",
        )
    (fit,) = found.fits
    change, notes = ladder.rewrite(fit, "the old text")
    if "\n".join(change.new) == source.flat[fit.start : fit.end]:
        raise no_change(source, fit.start, fit.end, "the old text")
    return Edited(source.spliced([Splice(fit.start, fit.end, "\n".join(change.new))]), 1, notes)
