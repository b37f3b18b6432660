"""Applies hunks to a text. All are located in the original text, and then applied together."""

from collections.abc import Sequence
from itertools import islice

from toolkind.errors import Failure
from toolkind.patch.parser import parse
from toolkind.patch.placing import Placer
from toolkind.patch.scopes import Anchor
from toolkind.patch.sections import Hunk, PatchError, UpdateFile
from toolkind.patch.splices import Splices
from toolkind.text.change import ADDED, KEPT, REMOVED, Edited, LineChange
from toolkind.text.lines import EditBuffer, join_lines
from toolkind.text.seeking import Seeker

_BOM = "\ufeff"


def apply_hunks(text: str, hunks: Sequence[Hunk], *, undecoded: bool = False) -> Edited:
    """The text after the hunks of one update. Raises a `Failure` if any of them has no sure place.

    `undecoded` is as for `EditBuffer`.
    """
    source = EditBuffer(text, undecoded=undecoded)
    placer = Placer(source)
    anchors: list[Anchor] = []
    for number, hunk in enumerate(hunks, 1):
        anchors += ([anchor] for anchor in hunk.anchors)
        if number < len(hunks) and hunk.is_anchor:
            anchors.append(hunk.change.lines)
        else:
            placer.place(hunk, f"hunk {number}", anchors)
            anchors = []
    return Edited(source.spliced(placer.finish()), len(hunks), tuple(placer.notes))


def apply_at_once(text: str, sections: Sequence[UpdateFile]) -> Edited | None:
    """The text after many updates in one pass, or None unless that surely equals applying them in turn.

    It does if each hunk has one exact place in the original text, which no other hunk changes or could copy.
    """
    source = EditBuffer(text)
    seeker, splices, added = Seeker(source.flat), Splices(), set[str]()
    for hunk in (hunk for section in sections for hunk in section.hunks):
        change, block = hunk.change, join_lines(hunk.change.old)
        if hunk != Hunk(change) or hunk.is_anchor or added.issuperset(change.old):
            return None
        places = list(islice(seeker.exact(block, 0), 2))
        # Lines that are added at a hunk's edge could meet those of another, and their order would be open.
        if len(places) != 1 or not splices.is_free(places[0], places[0] + len(block)) or _adds_at_edge(change):
            return None
        splices.add(change, places[0])
        added.update(line for tag, line in change.rows() if tag == ADDED)
    return Edited(source.spliced(splices.all), len(sections))


def apply_to_text(text: str, patch: str) -> str:
    """The text after a patch that updates one file, whatever its path. Raises a `Failure` if the patch is refused."""
    sections = parse(patch)
    bom = _BOM if text.startswith(_BOM) else ""
    text = text[len(bom) :]
    for section in sections:
        if not isinstance(section, UpdateFile) or section.path != sections[0].path:
            raise PatchError("only the update of one file can be applied to a text.")
        text = apply_hunks(text, section.hunks).text
    return bom + text


def _adds_at_edge(change: LineChange) -> bool:
    return ADDED in (change.tags[0], change.tags.rpartition(KEPT)[2][:1])


def seek_sequence(lines: Sequence[str], pattern: Sequence[str], start: int = 0, eof: bool = False) -> int | None:
    """The index in `lines`, from `start` on, at which a hunk that removes `pattern` would be placed; or None.

    That is the first exact fit, or else the only loose one. With `eof` the fit must end on the last line.
    """
    if not pattern:
        return start if start <= len(lines) else None
    source = EditBuffer(join_lines(lines[start:]))
    hunk = Hunk(LineChange(REMOVED * len(pattern), list(pattern)), at_end=eof)
    try:
        offset = Placer(source).place(hunk, "the pattern", [])
    except Failure:
        return None
    return start + source.index(offset)
