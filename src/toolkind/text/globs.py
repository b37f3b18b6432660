"""Braces and gitignore patterns, for rule files, ignore files, permission rules and searches alike."""

import re
import unicodedata
import warnings

MAX_PATTERNS = 1000
"""One pattern's braces may give this many alternatives."""
MAX_PATTERN_CHARS = 1000
MAX_WILDCARDS = 8
"""Each further wildcard multiplies the time that a match can take."""

TOKEN = re.compile(r"\\.|\[[!^]?+.[^\]]*\]|.", re.DOTALL)
"""A glob consists of escapes, character classes and single characters."""


def expand_braces(pattern: str, limit: int = MAX_PATTERNS) -> list[str]:
    """Return patterns without braces that together mean the same, or raise ValueError if there are too many.

    Groups may nest. A brace without a partner is literal.
    """
    if "{" not in pattern:
        return [pattern]
    expansions = [""]
    open_groups: list[tuple[list[str], list[str]]] = []  # Each has the text before it and its finished choices.
    for token in TOKEN.findall(pattern):
        if token == "{":
            open_groups.append((expansions, []))
            expansions = [""]
        elif token == "," and open_groups:
            open_groups[-1][1].extend(expansions)
            expansions = [""]
        elif token == "}" and open_groups:
            heads, choices = open_groups.pop()
            expansions = _joined(heads, choices + expansions, limit)
        else:
            expansions = [expansion + token for expansion in expansions]
    for heads, choices in reversed(open_groups):
        literal = "{" + "".join(f"{choice}," for choice in choices)
        expansions = _joined([head + literal for head in heads], expansions, limit)
    return expansions


def _joined(heads: list[str], tails: list[str], limit: int) -> list[str]:
    if len(heads) * len(tails) > limit:
        raise ValueError(f"it has over {limit:,} alternatives")
    return [head + tail for head in heads for tail in tails]


def expand_written(pattern: str) -> list[str]:
    """Expand braces as people write them in their files: with blanks, as in `{ts, tsx}`, or as a range, `{1..3}`."""
    if len(pattern) > MAX_PATTERN_CHARS:
        raise ValueError(f"it is longer than {MAX_PATTERN_CHARS:,} characters")
    if "{" not in pattern:
        return [pattern]
    pattern = re.sub(r"(?<=[{,]) +| +(?=[,}])", "", pattern)
    return expand_braces(re.sub(r"(?<=\{)(\d{1,9})\.\.(\d{1,9})(?=\})", _numbers, pattern))


def _numbers(bounds: re.Match[str]) -> str:
    numbers = range(int(bounds[1]), int(bounds[2]) + 1)[: MAX_PATTERNS + 1]
    return ",".join(str(number).zfill(len(bounds[1])) for number in numbers)


class GitignorePattern:
    """One pattern, for relative paths. A bad pattern is a ValueError."""

    def __init__(self, pattern: str) -> None:
        from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

        # Compiling is most of a pattern's cost, and most are never tried. Only a class can fail to compile.
        self._compiled: re.Pattern[str] | None = None
        try:
            self.regex: str = GitIgnoreBasicPattern.pattern_to_regex(pattern)[0] or ""
            if "[" in pattern:
                with warnings.catch_warnings(action="ignore"):  # `re` warns about `[[`.
                    self._compiled = re.compile(self.regex, re.DOTALL)
        except (ValueError, re.error):
            self.regex = ""
        if not self.regex:
            raise ValueError("it is not a valid gitignore pattern")
        self.literal = max(re.split(r"(?s)[*?/]|[\[\\].*", pattern.removeprefix("!").rstrip()), key=len)
        """Every matching path holds this text, which is far quicker to look for."""

    def matches(self, path: str) -> bool:
        if self.literal not in path:
            return False
        self._compiled = self._compiled or re.compile(self.regex, re.DOTALL)
        return self._compiled.search(path) is not None


def composed(text: str) -> str:
    """Put accents into one form, since editors and file systems differ in theirs."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)
