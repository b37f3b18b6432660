"""Recognises text that a model sends by mistake as a file's content, and that would take the place of real lines."""

import re
from collections.abc import Sequence
from itertools import pairwise

from toolkind.text.refusals import quote
from toolkind.text.rungs import QUOTED
from toolkind.text.seeking import occurrences

# The marks with which reads, searches and commands say that they left something out, or how to go on.
_OUR_MARKS = (
    r"(?:\.\.\.|…) (?:\[line cut\]|\(line truncated to \d+ chars\)|\[truncated\]$)",
    r"\[\.\.\. (?:[\d,]+ chars|truncated \(\d+ chars total\))\]",
    r"^\((?:Output capped at \d+ KB\. )?Showing lines \d+-\d+.*\)$|^\(End of file - total \d+ lines\)$",
    r"^Status: Showing lines \d+-\d+ of|^--- FILE CONTENT \(truncated\) ---$",
    r"^\[(?:More lines follow|The file has \d+ lines|The view stopped at its size limit)\. .*\]$",
    r"^<system-reminder>The read stopped at its size limit|^\[This result has [\d,]+ characters, too many",
    r"^\.\.\. ?(?:\d+ lines not shown|\(?output truncated\)?|\[\d+ (?:lines|characters) truncated\]) ?\.\.\.$",
    r"…\d+ tokens truncated…",
)
# Every mark has one of these, and they are quicker to look for.
_MARK_WORDS = ("...", "…", "lines", "truncated", "size limit", "too many")

_ELLIPSIS = r"\.\.\.|…"
_COMMENT = r"""(?:^|^[^"'`]*?\s)(?:\{?/\*+|//+|\{?#+|<!--|--|;+|%+|\(\*|'|REM )(.+)$"""
_ASIDE = rf"^([\[(]?(?:{_ELLIPSIS}).+|\[.+\])$"  # Prose has no comments.

_TELLTALE = rf"{_ELLIPSIS}|rest|remain|existing|previous|original|other|unchanged|omitted|else"
_WHICH = r"(?:(?:keep|the|all|your) )*(?:rest|remainder|remaining|existing|previous|original|other|unchanged)"
_CODE = (
    r"(?:code|file|contents?|implementation|logic|body|methods?|functions?|class(?:es)?|imports|lines|module|script"
    r"|tests|styles|rules|config\w*|fields|sections?|document|component|routes|cases)"
)
_UNCHANGED = (
    r"(?:(?:is|are|remains?|stays?|goes|go|left|kept) )?"
    r"(?:unchanged|(?:the )?same(?: as (?:before|above))?|as before|as is|omitted|here|intact)(?: for brevity| here)?"
)
# Without an ellipsis, a comment must say outright that it stands for code.
_OMISSIONS = (
    rf"{_WHICH} (?:\w+ ){{0,4}}{_CODE} {_UNCHANGED}",
    r"(?:the )?rest of (?:the |your )?(?:\w+ )?(?:code|file|implementation|function|class|method)",
    rf"(?:the )?(?:rest (?:of (?:\w+ ){{1,4}})?|everything else ){_UNCHANGED}",
    r"(?:keep )?(?:existing|unchanged) code|(?:\w+ ){0,3}omitted for brevity",
)
_OMISSIONS_WITH_ELLIPSIS = (
    *_OMISSIONS,
    rf"(?:{_WHICH}|more {_CODE})(?: \w+){{0,9}}",
    rf"(?:\w+ ){{0,6}}{_UNCHANGED}",
    r"(?:\w+ ){0,3}(?:truncated|snip)|no changes?(?: \w+){0,4}",
)

_LINE_NUMBER = r"(?: *(\d+)(?:\t|(?::[a-z]+){0,2}→| ?\| )|L?(\d+):(?: |$)| *(\d+)$)"
_SURE_LINE_NUMBER = r" *\d+(?::[a-z]+){0,2}→"


def find_non_content(old: str, new: str, added: str | None = None) -> str | None:
    """What is wrong with putting `new` in the place of `old`, if anything. A patch says which lines are `added`."""
    for line in _lines_with(_MARK_WORDS, new):
        if (mark := re.search("|".join(_OUR_MARKS), line)) and mark[0] not in old:
            return f"holds {quote(mark[0])}, which a tool shows where it leaves text out"
    if not old:
        return None
    old_lines, new_lines = ([*filter(None, map(str.strip, text.split("\n")))] for text in (old, new))
    fresh = set(new_lines).difference(old_lines)
    if not fresh or not (removed := set(old_lines).difference(new_lines)):
        return None
    for line in filter(fresh.__contains__, new_lines):
        if _stands_for_code(line, shrinks=len(new_lines) < len(old_lines) - 1):
            return f"has the line {quote(line)}, which seems to stand for the lines that it would replace"
    sent = new if added is None else added
    if numbered := _first_numbered_line(sent, old_lines):
        return f"has the line numbers of a read, as in {quote(numbered)}"
    if len(removed) > 1 and "\n" not in sent.strip() and _has_escaped_breaks(sent, removed):
        return f"is one line with `\\n` spelled out, in the place of several: {quote(sent.strip())}"
    return None


def _lines_with(words: Sequence[str], text: str) -> list[str]:
    """The stripped lines that hold any of the words, in order. In a large text, that is quicker than splitting it."""
    text += "\n"
    found = (at for word in words if word in text for at in occurrences(text, word, once_a_line=True))
    starts = {text.rfind("\n", 0, at) + 1 for at in found}
    return [text[start : text.index("\n", start)].strip() for start in sorted(starts)]


def _stands_for_code(line: str, *, shrinks: bool) -> bool:
    if len(line) > 200 or not re.search(_TELLTALE, line.lower()):
        return False
    if not (comment := re.search(_COMMENT, line) or re.search(_ASIDE, line)):
        return False
    body = comment[1].strip(" */}#->()[]<")
    words = " ".join(re.findall(r"\w+", body.lower()))
    if not re.search(rf"^(?:{_ELLIPSIS})|(?:{_ELLIPSIS})$", body):
        return bool(re.fullmatch("|".join(_OMISSIONS), words))
    if not words:
        return shrinks and not re.search(r"\w", line)
    return bool(re.fullmatch("|".join(_OMISSIONS_WITH_ELLIPSIS), words))


def _first_numbered_line(text: str, old_lines: list[str]) -> str | None:
    """The first line of a text that has rising numbers on all its lines, or an arrow after the first one's."""
    first = text.lstrip("\r\n").partition("\n")[0]
    if not re.match(_LINE_NUMBER, first) or first.strip().isdigit():
        return None
    lines = [line for line in text.splitlines() if line.strip()]
    prefixes = [found for line in lines if (found := re.match(_LINE_NUMBER, line))]
    if any(re.match(r"L?\d", line) for line in old_lines):
        # The old text has numbers too: its own, or pasted ones that the matching will take off both.
        bare = [line[found.end() :].strip() for line, found in zip(lines, prefixes, strict=False)]
        if 2 * len(set(bare).intersection(old_lines)) < len(lines):
            return None
    numbers = [int(found[found.lastindex or 1][:12]) for found in prefixes]
    is_rising = len(numbers) == len(lines) and all(0 <= after - before <= 9 for before, after in pairwise(numbers))
    # One line such as `1: 'a',` is too common in code to tell.
    is_telling = len(lines) > 1 or not re.match(r"\d+:", first)
    return first if (is_rising and is_telling) or re.match(_SURE_LINE_NUMBER, first) else None


def _has_escaped_breaks(line: str, removed: set[str]) -> bool:
    breaks = re.findall(QUOTED, line).count("\\n")
    return breaks > 1 or (breaks > 0 and not removed.isdisjoint(map(str.strip, line.split("\\n"))))
