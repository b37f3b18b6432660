"""A program's arguments, sorted into options and operands."""

from collections.abc import Sequence

from toolkind.shell.words import Word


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
