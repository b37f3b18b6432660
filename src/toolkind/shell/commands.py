"""What one simple command does, given where it stands in its line."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from toolkind.shell.analysis import UNKNOWN, Program, Use
from toolkind.shell.git import git
from toolkind.shell.options import HERE, LISTED, Behaviour, Describe, Options, Touch
from toolkind.shell.readers import READERS
from toolkind.shell.words import ANYTHING, HOME, START, Unclear, Word
from toolkind.shell.wrappers import ASSIGNMENT, SHELLS, WRAPPERS, shell, with_settings, xargs
from toolkind.shell.writers import WRITERS, patch, patching, unknown

_MAX_COMMANDS = 2000
_MAX_FOLDERS = 8
_KNOWN: dict[str, Describe] = {**READERS, **WRITERS, **WRAPPERS, "git": git}
# Not yarn, cargo or go: files in the project choose which program answers for them.
_VERSION_QUERY = re.compile(
    r"(python[\d.]*|pip3?|uv) (--version|-V)|(node|npm|ruby|perl) (--version|-v)|javac? --?version|"
    r"(bash|make|cmake|cc|gcc|g\+\+|clang|ruff|docker|curl) --version"
)
_SCRIPT_VARIABLES = ("FILE", "FILES", "DIR", "ROOT", "SRC", "BASE", "NAME", "PATTERN", "TARGET")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
_NO_FILES = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/zero", "/dev/urandom", "/dev/fd/63")


class Setting(NamedTuple):
    """Where a command stands."""

    plain: bool = True
    """False inside a subshell, a loop or a substitution."""
    printed: bool = True
    """Whether it surely runs, and its output is the line's."""
    given: Word | None = None
    """Its input, where the line spells that out."""
    fed: Sequence[Word] = ()
    """The paths that come down its pipe."""
    piped: bool = False


@dataclass
class Findings:
    """What has been learnt about a line so far."""

    missing: frozenset[str]
    folders: tuple[str, ...] = (START,)
    """Where the shell may be by now, the likeliest first."""
    variables: dict[str, Word] = field(default_factory=lambda: {"HOME": Word(HOME), "PWD": Word(START)})
    uses: list[Use] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    destroys: list[str] = field(default_factory=list)
    understood: bool = True
    last: tuple[str, ...] = ()
    behaviour: Behaviour = field(default_factory=Behaviour)
    """Of the latest command."""
    commands: int = 0

    def move(self, *folders: str) -> None:
        distinct = tuple(dict.fromkeys(folders))
        self.folders = distinct if len(distinct) <= _MAX_FOLDERS else (*distinct[:_MAX_FOLDERS], UNKNOWN)
        self.variables["PWD"] = Word(distinct[0]) if len(distinct) == 1 else ANYTHING

    def touch(self, touch: Touch) -> None:
        word, access, reach, names, skips, redirected = touch
        if word.text in _NO_FILES:
            return
        if word in LISTED:
            word, reach = (HERE[0], "all") if access in ("read", "list") else (ANYTHING, reach)
        elif word.below is not None:
            reach, names = "all", word.below
        for folder in self.folders:
            path = word.inside(folder)
            text = _public(path.glob or path.text)
            self.uses.append(Use(text, access, bool(path.glob), reach, names, skips, redirected))

    def show(self, word: Word) -> None:
        path = word.inside(self.folders[0])
        if len(self.folders) == 1 and path.known and not path.glob and path.below is None and path.text[0] != HOME:
            self.shown += [] if path.text in _NO_FILES else [_public(path.text)]

    def enter(self, target: Word) -> None:
        self.touch(Touch(target, "enter"))
        reached = {folder: (ANYTHING if target.glob else target).inside(folder).text for folder in self.folders}
        self.move(*(old if _public(new) in self.missing else _tidy(new) for old, new in reached.items()))

    def assign(self, name: str, value: Word) -> None:
        """A second value makes a variable unknown, since either assignment may have been skipped."""
        self.variables[name] = value if self.variables.get(name, value) == value else ANYTHING


def _tidy(folder: str) -> str:
    """`cd` collapses `..` before it follows links."""
    anchor = folder[0] if folder[0] in (START, HOME, UNKNOWN) else ""
    rest = posixpath.normpath("." + folder[1:] if anchor else folder)
    return posixpath.join(anchor, rest).removesuffix("/.")


def _public(path: str) -> str:
    if path.startswith(START) and path[1:2] in ("", "/"):
        path = path[1:].lstrip("/") or "."
        path = f"./{path}" if path.startswith("~") else path
    elif path.startswith(HOME) and path[1:2] in ("", "/"):
        path = f"~{path[1:]}"
    return path.replace(START, UNKNOWN).replace(HOME, UNKNOWN)


RunScript = Callable[[str, Setting], list[Program]]


def run(words: Sequence[Word], text: str, setting: Setting, found: Findings, run_script: RunScript) -> Program:
    found.commands += 1
    if found.commands > _MAX_COMMANDS:
        raise Unclear
    shown = found.last = tuple(word.shown for word in words)
    behaviour = found.behaviour = _describe(words, setting, found)
    before = found.folders
    if behaviour.folder:
        found.enter(behaviour.folder)
    for touch in behaviour.touches:
        if not (setting.piped and shown[0] == "rg" and touch.word is HERE[0]):  # then it searches its input
            found.touch(touch)
        if behaviour.shows and setting.printed:
            found.show(touch.word)
    found.destroys += filter(None, [behaviour.destroys])
    within = setting._replace(plain=setting.plain and behaviour.transparent)
    inner = [run(command, "", within, found, run_script) for command in behaviour.runs if command]
    if behaviour.script:
        found.understood &= behaviour.script.known and behaviour.script.below is None
        inner += run_script(behaviour.script.shown, within)
    if behaviour.folder or (behaviour.script and shown[0] != "eval"):
        found.move(*before)
    if behaviour.runs and not behaviour.transparent:
        found.last = shown
    plain = setting.plain and behaviour.plain and all(word.known for word in words)
    return Program(shown, text or " ".join(shown), behaviour.harmless, plain, tuple(inner))


def _describe(words: Sequence[Word], setting: Setting, found: Findings) -> Behaviour:
    first, *arguments = words
    if ASSIGNMENT.match(first.text):
        return with_settings(words)
    folder, name = posixpath.split(first.text)
    given = [setting.given] if setting.given else []
    if UNKNOWN in name or first.glob or first.below is not None:
        found.understood = False
    if _VERSION_QUERY.fullmatch(" ".join([name, *(word.text for word in arguments[:2])])):
        behaviour = Behaviour(True)
    elif name in SHELLS:
        behaviour = shell(arguments, setting.given)
    elif name == "patch":
        behaviour = patch(arguments, given)
    elif name in ("apply_patch", "applypatch") or (name == "git" and arguments[:1] == [Word("apply")]):
        behaviour = patching([*arguments, *given])
    elif name == "xargs":
        behaviour = xargs(arguments, setting.fed)
    elif first.text in ("cd", "pushd", "popd"):
        behaviour = _change_folder(first.text, arguments, found)
    elif first.text == "read":
        behaviour = _read(arguments, setting, found)
    else:
        behaviour = _KNOWN.get(name, unknown)(arguments)
    if folder not in _SYSTEM_FOLDERS:  # it may be anything, whatever its name
        return behaviour._replace(harmless=False, shows=False, transparent=False)
    return behaviour


def _change_folder(verb: str, arguments: Sequence[Word], found: Findings) -> Behaviour:
    operands = Options(arguments).operands
    target = operands[0] if operands else Word(HOME) if verb == "cd" else ANYTHING
    if target.text == "-" or not target.known:
        found.touch(Touch(ANYTHING, "enter"))
        found.move(UNKNOWN, START)
    else:
        found.enter(target)
    return Behaviour(True)


def _read(arguments: Sequence[Word], setting: Setting, found: Findings) -> Behaviour:
    options = Options(arguments, "-d -n -N -p -t -u -a")
    for name in options.operands + options.values("-a"):
        found.assign(name.text, setting.fed[0] if len(setting.fed) == 1 else ANYTHING)
    return Behaviour(options.only("-r -d") and all(is_private(name.text) for name in options.operands))


def is_private(variable: str) -> bool:
    """Whether a shell variable is one that no program heeds."""
    return variable.isidentifier() and (len(variable) == 1 or variable.islower() or variable in _SCRIPT_VARIABLES)
