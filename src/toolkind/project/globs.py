"""The patterns of rules: gitignore's, after brace expansion."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

MAX_PATTERNS = 1000
"""For one rule, after brace expansion."""
MAX_PATTERN_CHARS = 1000
MAX_WILDCARDS = 8
"""Each further one multiplies the time that a match can take."""

# Valid patterns that are unlikely to match what their author meant.
_DOUBTS = {
    r"\([^()|]*+\|[^()]*+\)": "is literal in its `(a|b)`: write `{a,b}`",
    r"\\[\w.]|\w\\\*": "has a backslash, which escapes the next character: separate folders with `/`",
    r"\*\.\w++[;|\"' ]++\*": "is taken as one: separate patterns with commas",
    r"(?<!\*\*)/\*\*\.": "matches nothing in subfolders: write `**/*.` for `**.`",
    r"(^|/)\[[\[.]*+\w\w++\]++/": r"takes `[name]` for a choice of one character: write `\[name\]` for such a folder",
    r"^\.\./": "matches nothing, since a rule applies only below its own scope",
}


class GlobPattern(NamedTuple):
    written: str
    expanded: str
    includes: bool
    search: Callable[[str], object]


class Globs:
    """A rule's patterns, for paths relative to its scope. Get one from `compile_globs`."""

    def __init__(self, written: Sequence[str]) -> None:
        self.written = written
        self.patterns: list[GlobPattern] = []
        self.faults: list[str] = []
        if len(written) > MAX_PATTERNS:
            self.faults.append(f"Only the first {MAX_PATTERNS:,} patterns count.")
        for pattern in written[:MAX_PATTERNS]:
            try:
                self.patterns += _compile(pattern, MAX_PATTERNS - len(self.patterns))
            except ValueError as error:
                self.faults.append(f"The pattern `{pattern[:80]}` is left out: {error}.")
            else:
                self.faults += [f"The pattern `{pattern[:80]}` {doubt}." for doubt in _doubts(pattern)]
        if self.patterns and not any(pattern.includes for pattern in self.patterns):
            self.faults.append("Every pattern starts with `!`, so no file matches.")

    def deciding(self, path: str) -> GlobPattern | None:
        """The last pattern that matches."""
        for pattern in reversed(self.patterns):
            if pattern.search(path):
                return pattern
        return None

    def matches(self, path: str) -> bool:
        pattern = self.deciding(path)
        return pattern is not None and pattern.includes


@lru_cache(maxsize=4096)
def compile_globs(written: tuple[str, ...]) -> Globs:
    return Globs(written)


def composed(text: str) -> str:
    """Accents in one form, since editors and file systems differ in theirs."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _compile(written: str, room: int) -> list[GlobPattern]:
    if len(written) > MAX_PATTERN_CHARS:
        raise ValueError(f"it is longer than {MAX_PATTERN_CHARS:,} characters")
    includes = not written.startswith("!")
    patterns = []
    for expanded in expand_braces(composed(written.removeprefix("!")), room):
        expanded = expanded.removeprefix(".") if expanded.startswith("./") else expanded
        if expanded.replace("**/", "*/").replace("/**", "/*").count("*") > MAX_WILDCARDS:
            raise ValueError(f"it has more than {MAX_WILDCARDS} wildcards")
        escaped = "\\" + expanded if expanded.startswith(("#", "!")) else expanded
        patterns.append(GlobPattern(written, expanded, includes, gitignore_search(escaped)))
    return patterns


def gitignore_search(pattern: str) -> Callable[[str], object]:
    """The test of one pattern on relative paths. A bad pattern is a ValueError."""
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    with suppress(ValueError, re.error):
        source, _ = GitIgnoreBasicPattern.pattern_to_regex(pattern)
        if source and "[" in pattern:  # a class is all that can fail to compile
            with warnings.catch_warnings(action="ignore"):  # `re` has doubts about `[[`
                return re.compile(source).search
        if source:
            return _Regex(source).search
    raise ValueError("it is not a valid gitignore pattern")


class _Regex:
    """Compiled at first use, since that is most of a rule's cost and most rules are never tried."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._compiled: re.Pattern[str] | None = None

    def search(self, path: str) -> object:
        self._compiled = self._compiled or re.compile(self._source)
        return self._compiled.search(path)


def expand_braces(pattern: str, room: int = MAX_PATTERNS) -> list[str]:
    too_many = ValueError(f"a rule may have {MAX_PATTERNS:,} patterns once its braces are expanded")
    if room < 1:
        raise too_many
    if "{" not in pattern:
        return [pattern]
    import bracex

    # A shell would take `{ts}` literally, and keep the blank of `{ts, tsx}`. No author of a rule means that.
    pattern = re.sub(r"(?<!\\)\{([^{},]+)\}", lambda group: group[0] if ".." in group[1] else group[1], pattern)
    pattern = re.sub(r"(?<=[{,]) +| +(?=[,}])", "", pattern)
    try:
        return bracex.expand(pattern, keep_escapes=True, limit=room)
    except (bracex.ExpansionLimitException, RecursionError):
        raise too_many from None


def _doubts(pattern: str) -> Iterator[str]:
    yield from (doubt for sign, doubt in _DOUBTS.items() if re.search(sign, pattern))
    if pattern.count("{") != pattern.count("}"):
        yield "has a brace without its partner, which is literal"
