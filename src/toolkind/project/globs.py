"""A rule file's list of patterns, and the mistakes that people make in them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from toolkind.text.globs import MAX_PATTERNS, MAX_WILDCARDS, GitignorePattern, composed, expand_written

# These patterns are valid, but unlikely to match what their author meant.
_MISTAKES = {
    r"\([^()|]*+\|[^()]*+\)": "is literal in its `(a|b)`: write `{a,b}`",
    r"\\[\w.]|\w\\\*": "has a backslash, which escapes the next character: separate folders with `/`",
    r"\*\.\w++[;|\"' ]++\*": "is taken as one: separate patterns with commas",
    r"(?<!\*\*)/\*\*\.": "matches nothing in subfolders: write `**/*.` for `**.`",
    r"(^|/)\[[\[.]*+\w\w++\]++/": r"takes `[name]` for a choice of one character: write `\[name\]` for such a folder",
    r"^\.\./": "matches nothing, since a rule applies only below its own scope",
}


class GlobPattern(NamedTuple):
    written: str
    includes: bool
    pattern: GitignorePattern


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
                self.faults += [f"The pattern `{pattern[:80]}` {mistake}." for mistake in _mistakes(pattern)]
        if self.patterns and not any(pattern.includes for pattern in self.patterns):
            self.faults.append("Every pattern starts with `!`, so no file matches.")

    def deciding(self, path: str) -> GlobPattern | None:
        """Return the last pattern that matches."""
        for each in reversed(self.patterns):
            if each.pattern.matches(path):
                return each
        return None

    def matches(self, path: str) -> bool:
        pattern = self.deciding(path)
        return pattern is not None and pattern.includes


@lru_cache(maxsize=4096)
def compile_globs(written: tuple[str, ...]) -> Globs:
    return Globs(written)


def _compile(written: str, room: int) -> list[GlobPattern]:
    expansions = expand_written(composed(written.removeprefix("!")))
    if len(expansions) > room:
        raise ValueError(f"a rule may have {MAX_PATTERNS:,} patterns once its braces are expanded")
    patterns = []
    for expanded in expansions:
        if expanded.replace("**/", "*/").replace("/**", "/*").count("*") > MAX_WILDCARDS:
            raise ValueError(f"it has more than {MAX_WILDCARDS} wildcards")
        if expanded.startswith("./"):
            expanded = expanded[1:]
        elif expanded.startswith(("#", "!")):
            expanded = "\\" + expanded
        patterns.append(GlobPattern(written, not written.startswith("!"), GitignorePattern(expanded)))
    return patterns


def _mistakes(pattern: str) -> Iterator[str]:
    yield from (mistake for sign, mistake in _MISTAKES.items() if re.search(sign, pattern))
    if pattern.count("{") != pattern.count("}"):
        yield "has a brace without its partner, which is literal"
