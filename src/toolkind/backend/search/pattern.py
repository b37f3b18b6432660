"""Ripgrep's regular expressions, rewritten in a form that means the same to every ripgrep and to the `regex` module.

On the way, what ripgrep rejects is rejected, and CRLF is made to look like LF: `$` and `\\n` pass over the CR, and a
class does not match it unless it names it. Ripgrep's `--crlf` would take a stray CR for a line's end, and forbid `\\r`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from toolkind.errors import Failure

MAX_PATTERN_CHARS = 8000
_MAX_DEPTH = 30
_MAX_ATOMS = 100_000
"""The most atoms in a pattern, once repetitions are multiplied out."""

ANY_RUN = "(?:.*"
"""How `.*` begins in a rewritten pattern, and nothing else does."""

_META = frozenset(r"\.+*?()|[]{}^$#&-~")
_PLAIN = re.compile(r"[^^]|\\\W|\\x..")
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_POSIX = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t\x20",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": r"\x21-\x7e",
    "lower": "a-z",
    "print": r"\x20-\x7e",
    "space": r"\t-\r\x20",
    "punct": r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
}
_ASCII_CLASSES = {"d": _POSIX["digit"], "s": _POSIX["space"], "w": _POSIX["word"]}


class Branch(NamedTuple):
    text: str
    required: tuple[str, ...]
    """Patterns for the runs of plain characters that every match holds, longest first."""


class SearchPattern(NamedTuple):
    branches: tuple[Branch, ...]
    """Its outermost alternatives. `^` and `$` must match at each line, and nested sets must be understood."""
    spans_lines: bool
    """Whether it can match a line feed."""
    matches_undecodable: bool
    """Whether anything in it but `.*` can match the U+FFFD that stands for bad bytes."""

    @property
    def text(self) -> str:
        return "|".join(branch.text for branch in self.branches)


def bad_pattern(reason: str) -> Failure:
    advice = r"The syntax is ripgrep's. To match one of ( ) [ ] {{ }} . * + ? | ^ $ itself, put a \ before it."
    return Failure("bad_pattern", f"The pattern is not a valid regular expression: {reason}.", advice)


@lru_cache(32)
def parse_pattern(source: str, *, ignore_case: bool = False, multiline: bool = False) -> SearchPattern:
    if len(source) > MAX_PATTERN_CHARS:
        raise Failure("bad_pattern", f"The pattern is over {MAX_PATTERN_CHARS:,} characters.")
    parser = _Parser(source, multiline)
    flags = {flag for flag, is_set in {"m": True, "u": True, "i": ignore_case, "s": multiline}.items() if is_set}
    branches, _ = parser.alternatives(flags, 0)
    if parser.take(r"\)"):
        raise parser.error("unopened group")
    return SearchPattern(tuple(branches), parser.spans_lines, parser.matches_undecodable)


def _literal(character: str) -> str:
    if character <= " " or character in ":\x7f":
        return f"\\x{ord(character):02x}"
    return "\\" + character if character in _META else character


def _laziness(mark: str, flags: set[str]) -> str:
    """The flag U swaps greedy and lazy repetition."""
    return "?" if bool(mark) != ("U" in flags) else ""


class _Piece(NamedTuple):
    """An atom with its repetition."""

    text: str
    folded: bool
    """Whether case is ignored. It is spelled out on a group's atoms, so that no flag has to be inherited."""


def _joined(pieces: Iterable[_Piece]) -> str:
    runs = groupby(pieces, lambda piece: piece.folded)
    return "".join(("(?i:{})" if folded else "{}").format("".join(piece.text for piece in run)) for folded, run in runs)


def _branch(pieces: list[_Piece]) -> Branch:
    runs = [[*run] for plain, run in groupby(pieces, lambda piece: bool(_PLAIN.fullmatch(piece.text))) if plain]
    return Branch(_joined(pieces), tuple(map(_joined, sorted(runs, key=len, reverse=True))))


class _Parser:
    """Recursive descent. Each method consumes some of the source and gives its rewritten text."""

    def __init__(self, source: str, multiline: bool) -> None:
        self._source = source
        self._at = 0
        self._multiline = multiline
        self.spans_lines = False
        self.matches_undecodable = False

    def take(self, expression: str) -> re.Match[str] | None:
        found = re.compile(expression, re.DOTALL).match(self._source, self._at)
        self._at = found.end() if found else self._at
        return found

    def error(self, reason: str) -> Failure:
        return bad_pattern(f"{reason}, at the end of `{self._source[max(self._at - 60, 0) : self._at]}`")

    def _next(self, missing: str) -> str:
        if self._at == len(self._source):
            raise self.error(missing)
        self._at += 1
        return self._source[self._at - 1]

    def alternatives(self, flags: set[str], depth: int) -> tuple[list[Branch], int]:
        """Read up to the end of the group. Give its branches and its number of atoms."""
        if depth > _MAX_DEPTH:
            raise self.error("nested too deeply")
        branches: list[list[_Piece]] = [[]]
        size = 0
        while self._skip_blanks(flags) and self._source[self._at] != ")":
            if self.take(r"\|"):
                branches.append([])
            elif change := self.take(r"\(\?([a-zA-Z-]+)\)"):
                flags = self._changed(flags, change[1])
            else:
                text, atoms = self._repeated(flags, depth)
                branches[-1].append(_Piece(text, "i" in flags and not text.startswith("(")))
                size += atoms
        return [*map(_branch, branches)], size

    def _skip_blanks(self, flags: set[str]) -> bool:
        """Say whether any of the source is left."""
        if "x" in flags:
            self.take(r"(?:\s|#[^\n]*)*")
        return self._at < len(self._source)

    def _changed(self, flags: set[str], change: str) -> set[str]:
        if not re.fullmatch(r"[imsxuUR]*(-[imsxuUR]+)?", change) or len(set(change)) < len(change):
            raise self.error("unrecognized flag")
        on, _, off = change.partition("-")
        return (flags | set(on)) - set(off)

    def _repeated(self, flags: set[str], depth: int) -> tuple[str, int]:
        piece, size = self._atom(flags, depth)
        repeats = 0
        while self._skip_blanks(flags) and (found := self.take(r"([*+?]|\{ *(\d{1,9}) *(?:, *(\d{0,9}) *)?\})(\??)")):
            least, most = int(found[2] or 1), int(found[3] or found[2] or 1)
            size, repeats = max(size, 1) * max(most, 1), repeats + 1
            if least > most:
                raise self.error("the least count is above the greatest")
            if size > _MAX_ATOMS or depth + repeats > _MAX_DEPTH:
                raise self.error("too much repetition")
            if repeats > 1 or piece in ("^", r"\b", r"\B"):
                piece = f"(?i:{piece})" if "i" in flags and not piece.startswith("(") else f"(?:{piece})"
            piece += found[1].replace(" ", "") + _laziness(found[4], flags)
        return piece, size

    def _atom(self, flags: set[str], depth: int) -> tuple[str, int]:
        character = self._next("")
        if character == "(":
            return self._group(flags, depth)
        if character in "*+?{":
            raise self.error("a malformed repetition, or one with nothing to repeat")
        if character == ".":
            return self._dot(flags), 1
        if character in "^$":
            return self._edge(character == "^", "m" not in flags), 1
        if character == "[":
            start = self._at
            members = self._class(flags, depth)
            return self._within_line(members, names_cr="\\r" in self._source[start : self._at]), 1
        if character != "\\":
            return self._character(character), 1
        if edge := self.take("[Az]"):
            return self._edge(edge[0] == "A", True), 1
        if boundary := self.take(r"b\{(?:start|end)\}|[bB<>]"):
            return r"\B" if boundary[0] == "B" else r"\b", 1
        if named := self._named_class(flags):
            return self._within_line(named, names_cr=False), 1
        return self._character(self._escaped()), 1

    def _group(self, flags: set[str], depth: int) -> tuple[str, int]:
        if self.take(r"\?<?[=!]"):
            raise self.error("look-ahead and look-behind are not supported")
        if change := self.take(r"\?([a-zA-Z-]*):"):
            flags = self._changed(flags, change[1])
        elif not self.take(r"\?P?<[^\W\d][\w.\[\]]*>") and self.take(r"\?"):
            raise self.error("unrecognized kind of group")
        branches, size = self.alternatives(flags, depth + 1)
        self._next("unclosed group")
        return f"(?:{'|'.join(branch.text for branch in branches)})", size

    def _dot(self, flags: set[str]) -> str:
        if self._multiline and "s" in flags:
            self.spans_lines = self.matches_undecodable = True
            return "(?s:.)"
        if run := self.take(r"\*(\??)"):  # `.*` needs no character, so it may as well take a CR.
            return ANY_RUN + _laziness(run[1], flags) + ")"
        self.matches_undecodable = True
        return r"[^\r\n]"

    def _edge(self, start: bool, of_file: bool) -> str:
        if of_file and self._multiline:
            self.spans_lines = True
            return "(?-m:^)" if start else r"(?:\z)"
        return "^" if start else r"(?:\r?$)"

    def _character(self, character: str) -> str:
        if character == "\0" or "\ud800" <= character <= "\udfff":
            raise self.error("text never holds this character")
        self.matches_undecodable |= character == "\ufffd"
        if character != "\n":
            return _literal(character)
        if not self._multiline:
            advice = "Match within one line, or set multiline if the tool has it."
            raise Failure("bad_pattern", "The pattern holds a line break, but lines are searched one by one.", advice)
        self.spans_lines = True
        return r"(?:\r?\n)"

    def _escaped(self) -> str:
        """Read an escape, and give the character that it stands for."""
        if code := self.take(r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|[xuU]\{([0-9a-fA-F]{1,8})\}"):
            value = int(code[code.lastindex or 0], 16)
            if value > 0x10FFFF:
                raise self.error("no such character")
            return chr(value)
        character = self._next("incomplete escape")
        if character.isdigit():
            raise self.error("backreferences are not supported")
        if character not in _CONTROLS and (character.isalpha() or not character.isascii()):
            raise self.error("unrecognized escape")
        return _CONTROLS.get(character, character)

    def _named_class(self, flags: set[str]) -> str | None:
        found = self.take(r"[dDsSwW]|[pP](?:[A-Z]|\{[\w =:-]+\})")
        if found is None:
            return None
        name = found[0]
        self.matches_undecodable |= name not in ("d", "s", "w")
        if "u" in flags or len(name) > 1:
            return "\\" + name
        return f"[^{_ASCII_CLASSES[name.lower()]}]" if name.isupper() else f"[{_ASCII_CLASSES[name]}]"

    def _within_line(self, members: str, *, names_cr: bool) -> str:
        if not re.search(r"\^|\\[sWDpPt]|\\x0", members):
            return members
        if self._multiline:
            self.spans_lines = True
            return members
        ends = r"\n" if names_cr else r"\r\n"
        # A plain negated set is the quickest, and the only one whose letter case `regex` folds as ripgrep does.
        if members.startswith("[^"):
            return f"{members[:-1]}{ends}]"
        return f"[{members}--[{ends}]]" if members[0] == "[" else f"[^\\{members[1].swapcase()}{members[2:]}{ends}]"

    def _class(self, flags: set[str], depth: int) -> str:
        """Read what follows a `[`."""
        if depth > _MAX_DEPTH:
            raise self.error("nested too deeply")
        negated = bool(self.take(r"\^"))
        self.matches_undecodable |= negated
        opening = self.take(r"\]|-+")
        members = self._members(flags, depth, "".join(map(_literal, opening[0])) if opening else "")
        while operator := self.take("&&|--|~~"):
            depth += 1
            members = f"[[{members}]{operator[0]}[{self._members(flags, depth, '')}]]"
        self._next("unclosed character class")
        return f"[^{members}]" if negated else f"[{members}]"

    def _members(self, flags: set[str], depth: int, members: str) -> str:
        while self._skip_blanks(flags) and not self._source.startswith(("]", "&&", "--", "~~"), self._at):
            if posix := self.take(rf"\[:(\^?)({'|'.join(_POSIX)}):\]"):
                self.matches_undecodable |= bool(posix[1])
                members += f"[{posix[1]}{_POSIX[posix[2]]}]"
            elif self.take(r"\["):
                members += self._class(flags, depth + 1)
            elif self.take(r"\\(?=[dDsSwWpP])"):
                named = self._named_class(flags)
                if named is None or self.take(r"-[^\]-]"):
                    raise self.error("a malformed class, or one used as the end of a range")
                members += named
            else:
                members += self._range()
        if not members or depth > _MAX_DEPTH:
            raise self.error("unclosed or empty character class")
        return members

    def _range(self) -> str:
        low = high = self._member()
        if self.take(r"-(?![\]-])"):
            high = self._member()
        if low > high:
            raise self.error("a range that runs backwards")
        self.matches_undecodable |= low <= "\ufffd" <= high
        return _literal(low) if low == high else f"{_literal(low)}-{_literal(high)}"

    def _member(self) -> str:
        character = self._escaped() if self.take(r"\\") else self._next("unclosed character class")
        if "\ud800" <= character <= "\udfff":
            raise self.error("text never holds this character")
        return character
