"""Where a command stands in its line, and what has been learnt about the line so far."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from toolkind.shell.analysis import UNKNOWN, GitLoss, Use
from toolkind.shell.behaviour import Behaviour
from toolkind.shell.words import ANYTHING, HOME, START, Touch, Word

_MAX_FOLDERS = 8
_NO_FILES = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/zero", "/dev/urandom", "/dev/fd/63")


class Position(NamedTuple):
    """Where a command stands in its line."""

    plain: bool = True
    """Whether it is outside every subshell, loop and substitution."""
    printed: bool = True
    """Whether it surely runs, and its output is the line's."""
    input_text: Word | None = None
    """The command's input, if the line spells it out."""
    piped_paths: Sequence[Word] = ()
    """The paths that come down its pipe."""
    piped: bool = False
    depth: int = 0
    """How many wrappers it is within."""


NESTED = Position(plain=False, printed=False)


class Findings:
    """The shell's state at one point of a line, and what the line has done up to there."""

    def __init__(self, missing: frozenset[str]) -> None:
        self._missing = missing
        self.folders: tuple[str, ...] = (START,)
        """Where the shell may be by now, the likeliest first."""
        self.variables = {"HOME": Word(HOME), "PWD": Word(START)}
        self.uses: list[Use] = []
        self.shown: list[str] = []
        self.git_losses: list[GitLoss] = []
        self.understood = True
        self.last: tuple[str, ...] = ()
        """The words of the latest command."""
        self.behaviour = Behaviour()
        """What the latest command does."""
        self.commands = 0
        self.unrolled_bytes = 0

    def final_folders(self) -> tuple[str, ...]:
        return tuple(map(_as_use, self.folders))

    def move(self, *folders: str) -> None:
        distinct = tuple(dict.fromkeys(folders))
        self.folders = distinct if len(distinct) <= _MAX_FOLDERS else (*distinct[:_MAX_FOLDERS], UNKNOWN)
        self.variables["PWD"] = Word(distinct[0]) if len(distinct) == 1 else ANYTHING

    def touch(self, touch: Touch) -> None:
        is_selection = bool(touch.word.found_by) and not touch.word.known
        while touch.word.found_by:
            touch = touch.word.found_by._replace(access=touch.access, redirected=touch.redirected)
        word, access, reach, names, skips, redirected = touch
        if word.text in _NO_FILES:
            return
        for folder in self.folders:
            path = word.inside(folder)
            text = _as_use(path.glob or path.text)
            self.uses.append(Use(text, access, bool(path.glob), reach, names, skips, redirected, is_selection))

    def lose(self, loss: GitLoss) -> None:
        paths = tuple(map(_as_use, loss.paths))
        self.git_losses += [loss._replace(paths=paths, folder=_as_use(folder)) for folder in self.folders]

    def show(self, word: Word) -> None:
        path = word.inside(self.folders[0])
        is_one_file = len(self.folders) == 1 and path.known and not path.glob and path.found_by is None
        if is_one_file and path.text[0] != HOME and path.text not in _NO_FILES:
            self.shown.append(_as_use(path.text))

    def enter(self, target: Word) -> None:
        self.touch(Touch(target, "enter"))
        reached = {folder: (ANYTHING if target.glob else target).inside(folder).text for folder in self.folders}
        self.move(*(old if _as_use(new) in self._missing else _tidy(new) for old, new in reached.items()))

    def assign(self, name: str, value: Word) -> None:
        """A second value makes a variable unknown, since either assignment may have been skipped."""
        self.variables[name] = value if self.variables.get(name, value) == value else ANYTHING


def _tidy(folder: str) -> str:
    """`cd` collapses `..` before it follows links."""
    anchor = folder[0] if folder[0] in (START, HOME, UNKNOWN) else ""
    rest = posixpath.normpath("." + folder[1:] if anchor else folder)
    return posixpath.join(anchor, rest).removesuffix("/.")


def _as_use(path: str) -> str:
    """Spell a path as a `Use` does, without this package's marks for the start and home folders."""
    if path.startswith(START) and path[1:2] in ("", "/"):
        path = path[1:].lstrip("/") or "."
        path = f"./{path}" if path.startswith("~") else path
    elif path.startswith(HOME) and path[1:2] in ("", "/"):
        path = f"~{path[1:]}"
    return path.replace(START, UNKNOWN).replace(HOME, UNKNOWN)
