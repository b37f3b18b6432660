"""Whether a command is another spelling of the one that a restriction names.

A pattern such as `git push --force *` is read as a program, flags and operands. A command fits if it runs that program
with those flags, in any order, and its operands begin with the pattern's. We do not know which options take a value,
so an operand directly after an option may be passed over. That lets `kubectl -n prod delete` fit `kubectl delete *`.

A program that we do not know may run its arguments, as `mise exec --` does. So a command may also begin at a later
word. Programs that we know to run nothing, such as `echo` and `git commit`, only ever mention one.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from toolkind.shell import Program, analyse
from toolkind.shell.words import program_name
from toolkind.shell.wrappers import SHELLS

_SHORT_FORMS = {
    **{f"--{name}": f"-{name[0]}" for name in ("all", "force", "global", "in-place", "recursive", "volumes", "yes")},
    "-R": "-r",
}
"""Flags that mean the same to most programs that have them."""
_LETTERS = re.compile(r"-([A-Za-z]{1,6})(?![\w-])")
_MAX_LETTERS_IN_PATTERN = 4
"""A longer run of letters after one dash is a word, as in `find -delete`."""
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|(?:ba|da|z|k)?sh")
_RUNNING_VERBS = ("--", "exec", "run", "x", "dlx")
_COMMON_VERBS = {"rm", "cp", "mv", "ls", "cat", "kill", "install", "test", "diff", "patch", "env", "ssh", "login"}
"""Programs whose names are also verbs of many others, as in `docker rm`."""
_WITH_COMMON_VERBS = {"docker", "docker-compose", "podman", "aws", "gcloud", "gsutil", "npm", "pnpm"}
"""Programs that are known to mean a verb of their own by `rm -f`."""
_MAX_STARTS = 32


class _Operand(NamedTuple):
    text: str
    flag: str = ""
    """The flag directly before it, whose value it may be."""
    is_value: bool = False
    """Whether it surely is that flag's value."""

    @property
    def may_be_setting(self) -> bool:
        """A flag's value, `NAME=value` and a toolchain such as `+nightly` may all stand before the verb."""
        return bool(self.flag) or "=" in self.text or self.text.startswith("+")

    def fits(self, glob: str) -> bool:
        spellings = (self.text, posixpath.normpath(self.text), self.text.rpartition("@")[0] or self.text)
        return any(fnmatchcase(spelling, glob) for spelling in spellings)

    def is_setting_like(self, wanted: "_Operand") -> bool:
        is_alike = self.flag == wanted.flag if wanted.flag else "=" in wanted.text
        return is_alike and self.fits(wanted.text)


class _Start(NamedTuple):
    """A word at which a command may begin."""

    words: Sequence[str]
    at: int
    is_likely: bool
    """Whether the word is in a command's place. Elsewhere it may be a package, as in `apt install curl`."""


@lru_cache(maxsize=64)
def starts(program: Program) -> Mapping[str, Sequence[_Start]]:
    """Map the name of each command that a program may be or run to the places where it begins."""
    found: dict[str, list[_Start]] = {}
    for start in _starts(program):
        word = start.words[start.at]
        for name in {word, posixpath.normpath(word), program_name(word)}:
            found.setdefault(name, []).append(start)
        if versioned := re.fullmatch(r"(python|pip)3[\d.]*", program_name(word)):
            found.setdefault(versioned[1], []).append(start._replace(is_likely=False))
    return found


def _starts(program: Program) -> Iterator[_Start]:
    for spelling in filter(None, (program.words, *program.synonyms)):
        # Git's own options are known, and a synonym drops them, so there is no need to guess at their values.
        has_git_options = program_name(spelling[0]) == "git" and "".join(spelling[1:2]).startswith("-")
        yield _Start(spelling[:1] if has_git_options else spelling, 0, is_likely=True)
    if not program.may_run_arguments:
        return
    words = program.words
    follows_verb = False
    room = 1  # This many more operands are in a command's place.
    for at, word in enumerate(words[1:], 1):
        if word in _RUNNING_VERBS:
            follows_verb, room = True, 2  # A folder or a container may come first.
        if word in _RUNNING_VERBS or word.startswith("-"):
            continue
        if room and at < _MAX_STARTS and program_name(word) in ("echo", "git", *SHELLS):
            yield from _known_starts(words[at:])
        if room and word == "echo":
            return
        may_be_verb = word in _COMMON_VERBS and not follows_verb
        if not (may_be_verb and program_name(words[0]) in _WITH_COMMON_VERBS):
            has_arguments = at + 1 < len(words) or words[at - 1] in _RUNNING_VERBS
            yield _Start(words, at, is_likely=room > 0 and has_arguments and not may_be_verb)
        if room and (words[at - 1] == "--" or not words[at - 1].startswith("-")):
            room -= 1


def _known_starts(words: Sequence[str]) -> Iterator[_Start]:
    """Follow a program that we know behind one that we do not, as in `mise exec -- sh -c 'rm -rf x'`."""
    for program in analyse(shlex.join(words)).every_program():
        yield from _starts(program._replace(may_run_arguments=False))


def _parse(arguments: Sequence[str]) -> tuple[list[str], list[_Operand]]:
    """Sort arguments into flags and operands. `--name=value` is taken as `--name value`."""
    flags: list[str] = []
    operands: list[_Operand] = []
    previous = ""
    for at, word in enumerate(arguments):
        if word == "--":
            return [*flags, word], [*operands, *map(_Operand, arguments[at + 1 :])]
        flag, equals, value = word.partition("=")
        if not re.fullmatch(r"-\S+", flag):
            operands.append(_Operand(word, previous))
            previous = ""
            continue
        flags.append(flag)
        previous = "" if equals else flag
        if equals:
            operands.append(_Operand(value, flag, is_value=True))
    return flags, operands


def _forms(flag: str) -> set[str]:
    """List the single flags that one word stands for, each in its short form."""
    letters = _LETTERS.match(flag)
    singles = [f"-{letter}" for letter in letters[1]] if letters else [flag]
    return {_SHORT_FORMS.get(single, single) for single in singles}


def _has_flag(flags: Sequence[str], wanted: str) -> bool:
    """The wanted flag may be a glob. It is split into letters only where it cannot be a word."""
    if any(fnmatchcase(flag, wanted) or flag == f"-{wanted}" for flag in flags):
        return True
    given = {form for flag in flags for form in _forms(flag)}
    plain = wanted.removesuffix("*")
    letters = plain[1:]
    if letters.isalpha() and len(set(letters)) == len(letters) <= _MAX_LETTERS_IN_PATTERN:
        return _forms(plain) <= given
    return _SHORT_FORMS.get(plain) in given


class CommandPattern:
    """Its words are globs. A final `*`, alone or on a word, lets any further arguments follow."""

    def __init__(self, words: Sequence[str]) -> None:
        # `./deploy.sh` is also run as `bash deploy.sh`, but `./test` is never the shell's `test`.
        self._name = posixpath.normpath(words[0]) if posixpath.splitext(words[0])[1] else words[0]
        self._is_open = words[-1].endswith("*")
        self._flags, self._operands = _parse(words[1:-1] if words[-1] == "*" else words[1:])

    def fits(self, program: Program) -> bool:
        is_only_a_name = not (self._flags or self._operands)
        named = [start for start in starts(program).get(self._name, ()) if start.is_likely or not is_only_a_name]
        return any(self._fits_arguments(start.words[start.at + 1 :]) for start in named[:_MAX_STARTS])

    def _fits_arguments(self, arguments: Sequence[str]) -> bool:
        joined = {each.flag + each.text: [each.flag, each.text] for each in self._operands if each.flag}  # `-XPOST`
        arguments = [part for word in arguments for part in joined.get(word, [word])]
        flags, operands = _parse(arguments)
        if _INTERPRETER.fullmatch(self._name) and not self._operands:  # The flags after a script's name are its own.
            script = next((at for at, word in enumerate(arguments) if not word.startswith("-")), len(arguments))
            flags, _ = _parse(arguments[:script])
        if not all(_has_flag(flags, wanted) for wanted in self._flags):
            return False
        if not self._is_open and self._has_more_flags(arguments):
            return False
        wanted = []
        for each in self._operands:  # A setting, such as `-n prod` or `if=x`, may stand anywhere.
            if same := next((operand for operand in operands if operand.is_setting_like(each)), None):
                operands.remove(same)
            else:
                wanted.append(each.text)
        return self._fits_operands(wanted, operands)

    def _has_more_flags(self, arguments: Sequence[str]) -> bool:
        """An exact pattern allows no other option after its last operand: `npm publish --dry-run` is another thing."""
        last = self._operands[-1].text if self._operands else None
        flags, _ = _parse(arguments[arguments.index(last) :] if last in arguments else arguments)
        return not all(flag == "--" or _has_flag(self._flags, flag) for flag in flags)

    def _fits_operands(self, wanted: Sequence[str], operands: Sequence[_Operand]) -> bool:
        def past_star(counts: set[int]) -> set[int]:
            return counts | {count + 1 for count in counts if wanted[count : count + 1] == ["*"]}

        counts = past_star({0})  # These many of the wanted operands may have been seen by now.
        for operand in operands:
            if self._is_open and len(wanted) in counts:
                return True
            pending = {count for count in counts if count < len(wanted)}
            advanced = {count + 1 for count in pending if operand.fits(wanted[count]) and not operand.is_value}
            stayed = {count for count in pending if operand.may_be_setting or wanted[count] == "*"}
            counts = past_star(advanced | stayed)
        return len(wanted) in counts
