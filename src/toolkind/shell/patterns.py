"""Whether a command is another spelling of the one that a restriction names.

A pattern such as `git push --force *` is read as a program, flags and operands. A command fits if it runs that program
with those flags, in any order, and its operands begin with the pattern's. We do not know which options take a value,
so an operand directly after an option may be passed over. That lets `kubectl -n prod delete` fit `kubectl delete *`.

A program that we do not know may run its arguments, as `mise exec --` does. So a command may also begin at a later
word. Programs that we know to run nothing, such as `echo` and `git commit`, only ever mention one.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from toolkind.shell.analysis import Program

_SHORT_FORMS = {"--force": "-f", "--recursive": "-r", "-R": "-r", "--global": "-g", "--yes": "-y"}
"""These flags mean the same to most programs that have them."""
_LETTERS = re.compile(r"-([A-Za-z]{2,6})(?![\w-])")
_MAX_LETTERS_IN_PATTERN = 4
"""A longer run of letters after one dash is a word, as in `find -delete`."""
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|(?:ba|da|z|k)?sh")
_RUNNING_VERBS = ("--", "exec", "run", "x", "dlx")
_COMMON_VERBS = {"rm", "cp", "mv", "ls", "cat", "kill", "install", "test", "diff", "patch", "env", "ssh", "login"}
"""These are programs, but also verbs of many others, as in `docker rm`."""
_MAX_STARTS = 32


class _Operand(NamedTuple):
    text: str
    flag: str
    """The flag directly before it, whose value it may be."""


def program_name(word: str) -> str:
    """Drops the folder and a runner's version: `bin/prisma` and `prisma@5` are both `prisma`."""
    if "=" in word:  # it is an assignment
        return word
    return posixpath.basename(word).partition("@")[0]


def _parse(arguments: Sequence[str]) -> tuple[list[str], list[_Operand]]:
    """Sorts arguments into flags and operands. `--name=value` is taken as `--name value`."""
    flags: list[str] = []
    operands: list[_Operand] = []
    previous = ""
    for at, word in enumerate(arguments):
        if word == "--":
            return flags, operands + [_Operand(rest, "") for rest in arguments[at + 1 :]]
        flag, equals, value = word.partition("=")
        if not re.fullmatch(r"-\S+", flag):
            operands.append(_Operand(word, previous))
            previous = ""
            continue
        flags.append(flag)
        previous = "" if equals else flag
        if equals:
            operands.append(_Operand(value, flag))
    return flags, operands


def _forms(flag: str) -> set[str]:
    """Gives the single flags that one word stands for, each in its short form."""
    letters = _LETTERS.match(flag)
    singles = [f"-{letter}" for letter in letters[1]] if letters else [flag]
    return {_SHORT_FORMS.get(single, single) for single in singles}


def _wanted_forms(flag: str) -> set[str]:
    """A pattern's flag may be a glob, and is split into letters only where it cannot be a word."""
    letters = flag[1:].removesuffix("*")
    if letters.isalpha() and len(set(letters)) == len(letters) <= _MAX_LETTERS_IN_PATTERN:
        return _forms(f"-{letters}")
    return {flag}


class CommandPattern:
    """Its words are globs. A final `*`, alone or on a word, lets any further arguments follow."""

    def __init__(self, words: Sequence[str]) -> None:
        self._name = words[0]
        self._is_open = words[-1].endswith("*")
        self._flags, self._operands = _parse(words[1:-1] if words[-1] == "*" else words[1:])

    def fits(self, program: Program) -> bool:
        words = program.synonyms[-1] if program.synonyms else program.words
        if not words:
            return False
        named = [at for at in self._starts(words, program.may_run_arguments) if program_name(words[at]) == self._name]
        return any(self._fits_arguments(words[at + 1 :]) for at in named[:_MAX_STARTS])

    def _starts(self, words: Sequence[str], may_run_arguments: bool) -> Iterator[int]:
        """Yields the places where the command may begin."""
        yield 0
        if not may_run_arguments:
            return
        if self._flags or self._operands:
            yield from range(1, len(words))
            return
        # A name alone may be a package or a folder, as in `apt install curl`. It counts only where a command belongs.
        is_verb = self._name in _COMMON_VERBS
        room = 0 if is_verb else 1  # how many more operands may be the command
        for at, word in enumerate(words[1:], 1):
            if word in _RUNNING_VERBS:
                room = 2  # a folder or a container may come first
            elif room and not word.startswith("-"):
                if at + 1 < len(words) or words[at - 1] in _RUNNING_VERBS:
                    yield at
                if not words[at - 1].startswith("-") or words[at - 1] == "--":
                    room -= 1

    def _fits_arguments(self, arguments: Sequence[str]) -> bool:
        if _INTERPRETER.fullmatch(self._name):  # the flags after a script's name are the script's
            script = next((at for at, word in enumerate(arguments) if not word.startswith("-")), len(arguments))
            flags, _ = _parse(arguments[:script])
            _, operands = _parse(arguments)
        else:
            flags, operands = _parse(arguments)
        if not all(_has_flag(flags, wanted) for wanted in self._flags):
            return False
        if not self._is_open and not self._has_only_our_flags(arguments):
            return False
        # A flag that has its value beside it, such as `-n prod`, may stand anywhere.
        wanted = [each.text for each in self._operands if not (each.flag and _has_value(operands, each))]
        return self._fits_operands(wanted, operands)

    def _has_only_our_flags(self, arguments: Sequence[str]) -> bool:
        """An exact pattern allows other options only before its verb: `npm publish --dry-run` is another command."""
        verb = self._operands[0].text if self._operands else None
        flags, _ = _parse(arguments[arguments.index(verb) :] if verb in arguments else arguments)
        return all(_has_flag(self._flags, flag) for flag in flags)

    def _fits_operands(self, wanted: Sequence[str], operands: Sequence[_Operand]) -> bool:
        counts = {0}  # how many of the wanted operands may have been seen by now
        for operand in operands:
            counts |= {count + 1 for count in counts if wanted[count : count + 1] == ["*"]}
            if self._is_open and len(wanted) in counts:
                return True
            pending = {count for count in counts if count < len(wanted)}
            advanced = {count + 1 for count in pending if fnmatchcase(operand.text, wanted[count])}
            stayed = {count for count in pending if operand.flag or wanted[count] == "*"}
            counts = advanced | stayed
        return len(wanted) in counts


def _has_flag(flags: Sequence[str], wanted: str) -> bool:
    if any(fnmatchcase(flag, wanted) for flag in flags):
        return True
    given = {form for flag in flags for form in _forms(flag)}
    short_form = _SHORT_FORMS.get(wanted.removesuffix("*"))
    return short_form in given or _wanted_forms(wanted) <= given


def _has_value(operands: Sequence[_Operand], wanted: _Operand) -> bool:
    return any(operand.flag == wanted.flag and fnmatchcase(operand.text, wanted.text) for operand in operands)
