"""String edits: put new text in place of old text."""

from itertools import islice

from toolkind.errors import Failure
from toolkind.text.change import Edited, LineChange
from toolkind.text.lines import EditBuffer, Splice, flatten
from toolkind.text.refusals import MAX_PLACES_SHOWN, ambiguous, no_match, not_exact
from toolkind.text.seeking import Seeker, occurrences

__all__ = ["Edited", "replace"]


def replace(text: str, old: str, new: str, *, everywhere: bool = False, exact: bool = False) -> Edited:
    """Replace `old`, which must not be empty, at its one place, or with `everywhere` at each place that has it exactly.

    Raises a `Failure` if it fits nowhere or in several places. With `exact`, no loose fit is looked for.
    """
    flat_old, flat_new = flatten(old), flatten(new)
    about_endings = flat_old == flat_new or (old.endswith("\r") and old in text)
    if about_endings or "\n" not in text:
        flat_old, flat_new = old, new
    # The text itself can be searched, unless a line break in the edit might stand for a CRLF.
    direct = about_endings or ("\n" not in old and "\n" not in new) or "\r" not in text
    source = None if direct else EditBuffer(text)
    searched = source.flat[: len(source.flat) - (not text.endswith("\n"))] if source else text

    first = searched.find(flat_old)
    if first < 0 and exact:
        raise not_exact()
    if first < 0:
        return _replace_loosely(source or EditBuffer(text), flatten(old), flatten(new))
    end = first + len(flat_old)
    if not everywhere and searched.find(flat_old, end) >= 0:
        raise _several(source or EditBuffer(text), flatten(old), searched.count(flat_old))
    if source:
        splices = [Splice(at, at + len(flat_old), flat_new) for at in occurrences(searched, flat_old)]
        return Edited(source.spliced(splices), len(splices))
    if everywhere:
        return Edited(text.replace(flat_old, flat_new), text.count(flat_old))
    return Edited("".join((text[:first], flat_new, text[end:])), 1)


def _several(source: EditBuffer, old: str, count: int) -> Failure:
    return ambiguous(
        source,
        list(islice(occurrences(source.flat, old), MAX_PLACES_SHOWN + 1)),
        f"the old text occurs {count} times.",
        "Add surrounding lines until it is unique, or set {replace_all} to change every one.",
    )


def _replace_loosely(source: EditBuffer, old: str, new: str) -> Edited:
    from toolkind.text.ladder import Ladder

    ladder = Ladder(source, Seeker(source.flat))
    found = ladder.search(LineChange.between(old, new))
    if not found.fits or old == new:
        raise no_match(
            source,
            old.removesuffix("\n").split("\n"),
            "the old text was not found.",
            "Copy it from the file as it is now, which {read} shows, without line numbers.",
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
    return Edited(source.spliced([Splice(fit.start, fit.end, "\n".join(change.new))]), 1, notes)
