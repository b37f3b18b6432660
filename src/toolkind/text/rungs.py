"""The rungs of the matching ladder, and how far up it two lines agree."""

import re

# A match stands on the highest rung that any of its lines needs.
EXACT, TRAILING, INDENTATION, TYPOGRAPHY, SPACING, ESCAPES, NUMBERS, BLANK_LINES, SLIP, MISQUOTE, UNLIKE = range(11)

MAX_SLIP = 2

_WIDE_SPACES = "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
BLANKS = " \t" + _WIDE_SPACES

# A model sees one U+FFFD for a UTF-8 sequence that breaks off. This mark stands for the bytes after its first.
UNSHOWN = "\ud800"

_PLAIN_FORMS = {
    **dict.fromkeys(_WIDE_SPACES, " "),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"),
    **dict.fromkeys("\u2018\u2019\u201a\u201b", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f", '"'),
    "\u2026": "...",
    UNSHOWN: "",
}
_FOLDABLE = f"[{''.join(_PLAIN_FORMS)}\ud800-\udfff]"

# An escaped character, or a string. A quote mark straight after a word is an apostrophe, unless the word is a prefix
# such as Python's `rb`. A double quote that never closes runs to the end of the line.
QUOTED = (
    r"""\\\S|"(?:\\.|[^"\\])*+"?|`(?:\\.|[^`\\])*+`"""
    r"""|(?<!\w)(?i:[bflru]|[bf]r|r[bf])?'(?:\\.|[^'\\])*+'"""
)


def longest_fit(lines: int) -> int:
    """How many lines of a file a request of so many lines can fit, with the blank lines that it left out."""
    return 2 * lines + 8


def has_surrogates(text: str) -> bool:
    """Whether the text holds bytes that did not decode. Encoding it is much quicker than searching it."""
    try:
        return not text.isascii() and not text.encode()
    except UnicodeEncodeError:
        return True


def fold(text: str) -> str:
    """The text with plain quotes, dashes and spaces, and with undecodable bytes as a model sees them."""
    return text if text.isascii() else re.sub(_FOLDABLE, lambda found: _PLAIN_FORMS.get(found[0], "\ufffd"), text)


def skeleton(text: str) -> bytes:
    """What is left of a text without all that the ladder forgives in its blanks, line breaks and typography."""
    return fold(text).encode().translate(None, b" \t\n")


def is_blank(line: str) -> bool:
    return not line.strip(BLANKS)


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(BLANKS))]


def likeness(asked: str, real: str) -> int:
    """The lowest rung, up to SPACING, on which the two lines agree; or UNLIKE."""
    if asked == real:
        return EXACT
    asked, real = asked.rstrip(" \t"), real.rstrip(" \t")
    if asked == real:
        return TRAILING
    if asked.lstrip(" \t") == real.lstrip(" \t"):
        return INDENTATION
    if skeleton(asked) != skeleton(real):
        return UNLIKE
    if fold(asked).strip(BLANKS) == fold(real).strip(BLANKS):
        return TYPOGRAPHY
    return SPACING if _evenly_spaced(asked) == _evenly_spaced(real) else UNLIKE


def is_slip(asked: str, real: str) -> bool:
    """Whether the lines differ by a character or two, which is at most half of them."""
    asked, real = _evenly_spaced(asked), _evenly_spaced(real)
    if abs(len(asked) - len(real)) > MAX_SLIP:
        return False
    from rapidfuzz.distance import Levenshtein

    allowed = min(MAX_SLIP, max(len(asked), len(real)) // 2)
    return Levenshtein.distance(asked, real, score_cutoff=allowed) <= allowed


def has_other_value(asked: str, real: str) -> bool:
    """Whether the quoted line, or part of one, has a number or an operator that the real line does not have there."""
    lines = fold(asked).strip(), fold(real).strip()
    quoted, whole = (" ".join(re.findall(r"\d+|(?<= )[-+*/<>=!]+(?= )", line)) for line in lines)
    return bool(quoted) and f" {quoted} " not in f" {whole} "


def _evenly_spaced(line: str) -> str:
    return re.sub(rf"({QUOTED})|[ \t]+", lambda found: found[1] or " ", fold(line).strip(BLANKS))
