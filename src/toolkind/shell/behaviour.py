"""The terms in which a program's behaviour is described."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from toolkind.shell.analysis import UNKNOWN, Access, GitLoss, Reach
from toolkind.shell.words import Touch, Word


class Behaviour(NamedTuple):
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
