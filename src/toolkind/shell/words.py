"""Turns a word as written into what a program receives: quotes, braces, variables and globs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from glob import escape
from typing import NamedTuple

from toolkind.shell.analysis import UNKNOWN, Access, Reach

START, HOME = "\x03", "\x04"
"""Marks for the starting folder and the home folder, which the text of a line does not tell."""

_MAX_BRACE_WORDS = 256
_SIMPLE = re.compile(r"[\w./=:@%+,^!-]+")
_VARIABLE = r"\$(?:\{(?P<braced>\w+)\}|(?P<name>[A-Za-z_]\w*|[\d@*#?$!-]))"
_PIECE = re.compile(
    r"""'(?P<single>[^']*)'|\$'(?P<ansi>(?:\\.|[^'\\])*)'|\$?"(?P<double>(?:\\.|[^"\\])*)"|\\(?P<escaped>.)|"""
    rf"""{_VARIABLE}|(?P<stray>[ \t\n;&|<>()`'"]|\$[{{\[])|(?P<bare>[^ \t\n;&|<>()`'"\\$]+|.)""",
    re.DOTALL,
)
_IN_DOUBLE = re.compile(rf"""\\(?P<escaped>[$`"\\\n])|{_VARIABLE}|(?P<stray>`|\$[({{\[])|[^\\$`]+|.""", re.DOTALL)
_BRACES = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\{\w+\}|\{(?:(?P<list>[^{},]*,[^{}]*)|(?P<low>\w+)\.\.(?P<high>\w+))\}""",
    re.DOTALL,
)
_WILD = re.compile(r"[*?]|\[[^\[]*\]")


class Unclear(Exception):
    """The line cannot be followed with certainty."""


class Word(NamedTuple):
    text: str
    glob: str | None = None
    """The pattern, if the shell will match it against files."""
    found_by: Touch | None = None
    """The search, such as `find`, if the word stands for each of the paths that one comes to."""

    @property
    def known(self) -> bool:
        return UNKNOWN not in self.text

    @property
    def shown(self) -> str:
        return self.text.replace(HOME, "~").replace(START, "$PWD")

    def inside(self, folder: str) -> Word:
        """Give the path from the starting folder that this word means to a program in `folder`."""
        if self.text.startswith(("/", START, HOME)):
            return self
        glob = self.glob and posixpath.join(escape(folder), self.glob)
        return Word(posixpath.join(folder, self.text), glob, self.found_by)


class Touch(NamedTuple):
    """A `Use`, before it is known in which folder the program runs."""

    word: Word
    access: Access
    reach: Reach = "itself"
    names: tuple[str, ...] = ()
    skips: tuple[str, ...] = ()
    redirected: bool = False


ANYTHING = Word(UNKNOWN)


def program_name(word: str) -> str:
    """Drop the folder and a runner's version: `bin/prisma` and `prisma@5` are both `prisma`."""
    is_assignment = "=" in word
    return word if is_assignment else posixpath.basename(word).partition("@")[0]


def expand(source: str, variables: Mapping[str, Word]) -> list[Word]:
    """The words that one written word becomes. Substitutions must have been replaced by variables or `UNKNOWN`."""
    if _SIMPLE.fullmatch(source):
        return [Word(source)]
    words = []
    for spelling in unbraced(source) if "{" in source else [source]:
        word = value_of(spelling, variables)
        splits = re.fullmatch(_VARIABLE, spelling) and word.found_by is None
        words += [_field(part) for part in word.text.split()] if splits else [word]
    return words


def _field(text: str) -> Word:
    return Word(text, text if _WILD.search(text) else None)


def unbraced(source: str) -> list[str]:
    waiting, done = [source], list[str]()
    while waiting:
        spelling = waiting.pop()
        found = next((match for match in _BRACES.finditer(spelling) if match.lastgroup), None)
        if found is None:
            done.append(spelling)
            continue
        choices = found["list"].split(",") if found["list"] else _sequence(found["low"], found["high"])
        waiting += [spelling[: found.start()] + choice + spelling[found.end() :] for choice in reversed(choices)]
        if len(waiting) + len(done) > _MAX_BRACE_WORDS:
            return [UNKNOWN]
    return done


def _sequence(low: str, high: str) -> list[str]:
    if re.fullmatch(r"([1-9]\d?|0) ([1-9]\d?|0)", f"{low} {high}") and int(low) <= int(high):
        return [str(number) for number in range(int(low), int(high) + 1)]
    return [UNKNOWN]


def value_of(source: str, variables: Mapping[str, Word]) -> Word:
    """One word with its quotes removed and its variables filled in."""
    if source.startswith("~"):
        user, slash, rest = source[1:].partition("/")
        if re.fullmatch(r"[\w+-]*", user):
            source = (UNKNOWN if user else HOME) + slash + rest
    parts: list[Word] = []
    for piece in _PIECE.finditer(source):
        if piece.lastgroup == "double":
            parts += [_part(inner, variables) for inner in _IN_DOUBLE.finditer(piece["double"])]
        else:
            parts.append(_part(piece, variables))
    if len(parts) == 1:
        return parts[0]
    parts = [part if part.found_by is None else ANYTHING for part in parts]
    text = "".join(part.text for part in parts)
    is_glob = any(part.glob for part in parts)
    return Word(text, "".join(part.glob or escape(part.text) for part in parts) if is_glob else None)


def _part(piece: re.Match[str], variables: Mapping[str, Word]) -> Word:
    kind = piece.lastgroup
    text = piece[kind or 0]
    match kind:
        case "stray":
            raise Unclear
        case "name" | "braced":
            return Word("0") if text in "?$#!" else variables.get(text, ANYTHING)
        case "bare":
            return Word(text, text if _WILD.search(text) or "[" in text[1:] else None)
        case "escaped":
            return Word("" if text == "\n" else text)
        case "ansi":
            return Word(re.sub(r"\\(x[\da-fA-F]{1,2}|.)", _ansi, text, flags=re.DOTALL))
    return Word(text)


def _ansi(sequence: re.Match[str]) -> str:
    code = sequence[1]
    if len(code) > 1 and 31 < int(code[1:], 16) < 127:
        return chr(int(code[1:], 16))
    return {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}.get(code, UNKNOWN)
