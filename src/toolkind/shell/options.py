"""A program's arguments, and the terms in which its behaviour is described."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from toolkind.shell.analysis import UNKNOWN, Access, Reach
from toolkind.shell.words import Word


class Touch(NamedTuple):
    word: Word
    access: Access
    reach: Reach = "itself"
    names: tuple[str, ...] = ()
    skips: tuple[str, ...] = ()
    redirected: bool = False


class Behaviour(NamedTuple):
    harmless: bool = False
    touches: Sequence[Touch] = ()
    shows: bool = False
    """Whether it prints lines of the files that it reads, or of its input, as they are."""
    destroys: str = ""
    runs: Sequence[Sequence[Word]] = ()
    script: Word | None = None
    """Shell text that it runs."""
    folder: Word | None = None
    """Where it goes before it does anything."""
    plain: bool = True
    transparent: bool = False
    """Whether a rule that allows what it runs allows it too, as with `timeout`."""
    lists: Sequence[Word] = ()
    """The paths that it prints, for an `xargs` further down the pipe."""
    selects: bool = False
    """Whether it prints only whole lines of its input, so that a list of paths stays one."""


HERE = [Word(".")]
LISTED = [Word(UNKNOWN, below=())]
"""Names that a program finds in the current folder. They lead nowhere else, but may look like options."""

Describe = Callable[[Sequence[Word]], Behaviour]


def touching(words: Iterable[Word], access: Access, reach: Reach = "itself") -> list[Touch]:
    return [Touch(word, access, reach) for word in words if word.text not in ("-", "")]


class Options:
    """Arguments read as getopt would. `valued` names the options that take a value, such as `"-n -c --lines"`."""

    def __init__(self, arguments: Sequence[Word], valued: str = "", *, stop_at_operand: bool = False) -> None:
        self.known = all(word.known for word in arguments)
        """If not, any option may be among them."""
        self.given: list[tuple[str, Word | None]] = []
        self.operands: list[Word] = []
        takes_value = valued.split()
        rest = iter(arguments)
        for word in rest:
            text = word.text
            if text == "--":
                self.operands += rest
            elif text.startswith("--"):
                name, equals, value = text.partition("=")
                self.given.append((name, Word(value) if equals else next(rest, None) if name in takes_value else None))
            elif text.startswith("-") and text != "-":
                for end, letter in enumerate(text[1:], 2):
                    if f"-{letter}" in takes_value:
                        self.given.append((f"-{letter}", Word(text[end:]) if text[end:] else next(rest, None)))
                        break
                    self.given.append((f"-{letter}", None))
            else:
                self.operands += [word, *rest] if stop_at_operand else [word]

    def has(self, names: str) -> bool:
        return any(_is_among(name, names) for name, _ in self.given)

    def lacks(self, names: str) -> bool:
        """Whether it is certain that none of these was given."""
        return self.known and not self.has(names)

    def only(self, names: str) -> bool:
        return self.known and all(name in names.split() for name, _ in self.given)

    def values(self, names: str) -> list[Word]:
        return [value for name, value in self.given if value and _is_among(name, names)]

    def texts(self, names: str) -> tuple[str, ...]:
        return tuple(value.text for value in self.values(names))


def _is_among(given: str, names: str) -> bool:
    """A long option may be cut short, unless the name ends in `$` here."""
    return any(
        name.rstrip("$") == given or (given[1] == "-" and name.startswith(given) and name[-1] != "$")
        for name in names.split()
    )
