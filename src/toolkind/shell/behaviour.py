"""The terms in which a program is described: the options that it is given, and its behaviour."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from toolkind.shell.analysis import UNKNOWN, Access, GitLoss, Reach
from toolkind.shell.words import Touch, Word


class Options:
    """Arguments read as getopt would. `valued` names the options that take a value, such as `"-n -c --lines"`."""

    def __init__(self, arguments: Sequence[Word], valued: str = "", *, stop_at_operand: bool = False) -> None:
        self.known = all(word.known for word in arguments)
        """Whether every argument is known. If one is not, it could be any option."""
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
                if equals:
                    self.given.append((name, Word(value)))
                else:
                    self.given.append((name, next(rest, None) if name in takes_value else None))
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

    def program_and_files(self, inline: str, from_file: str) -> tuple[list[Word], list[Word]]:
        """Split off the pattern or script, which is the first operand unless one of these options gives it."""
        if self.has(f"{inline} {from_file}"):
            return self.values(inline), self.operands
        first = self.operands[:1]
        return first, [word for word in first if word.glob] + self.operands[1:]


def _is_among(given: str, names: str) -> bool:
    """A long option may be cut short, unless the name ends in `$` here."""
    return any(
        name.rstrip("$") == given or (given[1] == "-" and name.startswith(given) and name[-1] != "$")
        for name in names.split()
    )


class Behaviour(NamedTuple):
    """What one program does with its arguments."""

    harmless: bool = False
    touches: Sequence[Touch] = ()
    shows: bool = False
    """Whether it prints lines of the files that it reads, or of its input, as they are."""
    git_loss: GitLoss | None = None
    runs: Sequence[Sequence[Word]] = ()
    may_run_arguments: bool = False
    script: Word | None = None
    """Shell text that it runs."""
    folder: Word | None = None
    """Where it goes before it does anything."""
    plain: bool = True
    """Whether its words say all that it does."""
    transparent: bool = False
    """Whether a rule that allows what it runs allows it too, as with `timeout`."""
    lists: Sequence[Word] = ()
    """The paths that it prints, for an `xargs` further down the pipe."""
    selects: bool = False
    """Whether it prints only whole lines of its input, so that a list of paths stays one."""


Describe = Callable[[Sequence[Word]], Behaviour]

HERE = [Word(".")]


def touching(words: Iterable[Word], access: Access, reach: Reach = "itself") -> list[Touch]:
    return [Touch(word, access, reach) for word in words if word.text not in ("-", "")]


def found_names(searched: Iterable[Touch]) -> list[Word]:
    """Give words for the names that a search prints. They lie in the searched folders, but may look like options."""
    return [Word(UNKNOWN, found_by=touch) for touch in searched]


def filled(command: Sequence[Word], placeholder: str, found: Sequence[Word]) -> list[Word]:
    """Put what was found in place of the placeholder, in a command of `find -exec` or `xargs -I`."""
    words: list[Word] = []
    for word in command:
        if word.text == placeholder:
            words += found
        else:
            words.append(Word(word.text.replace(placeholder, UNKNOWN)) if placeholder in word.text else word)
    return words


def unknown(arguments: Sequence[Word]) -> Behaviour:
    """Describe a program that we do not know. Any argument may be a file, also after `--option=` or `@`."""
    texts = [word.text.rpartition("=")[2].lstrip("@") for word in arguments]
    words = [word if text == word.text else Word(text) for word, text in zip(arguments, texts, strict=True)]
    paths = [word for word in words if word.known and not word.text.startswith("-") and "\n" not in word.text]
    return Behaviour(False, touching(paths, "mention"))


def possible_runner(arguments: Sequence[Word]) -> Behaviour:
    """Describe a program of which we do not even know whether it runs its arguments."""
    return unknown(arguments)._replace(may_run_arguments=True)
