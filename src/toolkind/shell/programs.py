"""What one simple command does, given where it stands in its line."""

import posixpath
import re
from collections.abc import Callable, Sequence

from toolkind.shell.analysis import UNKNOWN, Program
from toolkind.shell.behaviour import HERE, Behaviour, Describe, Options, possible_runner
from toolkind.shell.findings import Findings, Position
from toolkind.shell.git import git, spellings
from toolkind.shell.readers import READERS
from toolkind.shell.searchers import SEARCHERS
from toolkind.shell.words import ANYTHING, HOME, START, Touch, Unclear, Word, program_name
from toolkind.shell.wrappers import ASSIGNMENT, SHELLS, WRAPPERS, shell, with_assignments, xargs
from toolkind.shell.writers import WRITERS, interpreter, patch, patching

_MAX_COMMANDS = 2000
_MAX_WRAPPERS = 16
_KNOWN: dict[str, Describe] = {**READERS, **SEARCHERS, **WRITERS, **WRAPPERS, "git": git}
# Not yarn, cargo or go: files in the project choose which program answers for them.
_VERSION_QUERY = re.compile(
    r"(python[\d.]*|pip3?|uv) (--version|-V)|(node|npm|ruby|perl) (--version|-v)|javac? --?version|"
    r"(bash|make|cmake|cc|gcc|g\+\+|clang|ruff|docker|curl) --version"
)
_PYTHON = re.compile(r"python[\d.]*")
_SCRIPT_VARIABLES = ("FILE", "FILES", "DIR", "ROOT", "SRC", "BASE", "NAME", "PATTERN", "TARGET")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")

RunScript = Callable[[str, Position, Findings], list[Program]]


def run(words: Sequence[Word], text: str, position: Position, found: Findings, run_script: RunScript) -> Program:
    """Note what a command does, and follow what it starts."""
    found.commands += 1
    if found.commands > _MAX_COMMANDS or position.depth > _MAX_WRAPPERS:
        raise Unclear
    shown = found.last = tuple(word.shown for word in words)
    behaviour = found.behaviour = _describe(words, position, found)
    before = found.folders
    if behaviour.folder:
        found.enter(behaviour.folder)
    for touch in behaviour.touches:
        if not (position.piped and shown[0] == "rg" and touch.word is HERE[0]):  # It then searches its input.
            found.touch(touch)
        if behaviour.shows and position.printed:
            found.show(touch.word)
    if behaviour.git_loss:
        found.lose(behaviour.git_loss)

    within = position._replace(plain=position.plain and behaviour.transparent, depth=position.depth + 1)
    inner = [run(command, "", within, found, run_script) for command in behaviour.runs if command]
    if behaviour.script:
        found.understood &= behaviour.script.known and behaviour.script.found_by is None
        inner += run_script(behaviour.script.shown, within, found)
    if behaviour.folder or (behaviour.script and shown[0] != "eval"):
        found.move(*before)
    if behaviour.runs and not behaviour.transparent:
        found.last = shown
    plain = position.plain and behaviour.plain and all(word.known for word in words)
    text = text or " ".join(shown)
    return Program(shown, text, behaviour.harmless, plain, tuple(inner), _synonyms(shown), behaviour.may_run_arguments)


def _synonyms(words: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    name = program_name(words[0])
    synonyms = [(name, *words[1:])]
    if name == "git":
        synonyms += [(name, *spelling) for spelling in spellings(words[1:])]
    elif words[1:2] == ("-m",) and _PYTHON.fullmatch(name):
        synonyms.append(words[2:])
    elif name in SHELLS and len(words) > 1 and not words[1].startswith("-"):
        synonyms.append(words[1:])
    return tuple(synonym for synonym in synonyms if synonym != words)


def _describe(words: Sequence[Word], position: Position, found: Findings) -> Behaviour:
    first, *arguments = words
    if ASSIGNMENT.match(first.text):
        return with_assignments(words)
    folder, name = posixpath.split(first.text)
    given = [position.input_text] if position.input_text else []
    if UNKNOWN in name or first.glob or first.found_by:
        found.understood = False
    if _VERSION_QUERY.fullmatch(" ".join([name, *(word.text for word in arguments[:2])])):
        behaviour = Behaviour(True)
    elif name in SHELLS:
        behaviour = shell(arguments, position.input_text)
    elif name == "node" or _PYTHON.fullmatch(name):
        behaviour = interpreter([*arguments, *given])
    elif name == "patch":
        behaviour = patch(arguments, given)
    elif name in ("apply_patch", "applypatch") or (name == "git" and arguments[:1] == [Word("apply")]):
        behaviour = patching([*arguments, *given])
    elif name == "xargs":
        behaviour = xargs(arguments, position.piped_paths)
    elif first.text in ("cd", "pushd", "popd"):
        behaviour = _change_folder(first.text, arguments, found)
    elif first.text == "read":
        behaviour = _read(arguments, position, found)
    else:
        behaviour = _KNOWN.get(name, possible_runner)(arguments)
    if folder not in _SYSTEM_FOLDERS:  # The program may be anything, whatever its name.
        return behaviour._replace(harmless=False, shows=False, transparent=False)
    return behaviour


def _change_folder(verb: str, arguments: Sequence[Word], found: Findings) -> Behaviour:
    operands = Options(arguments).operands
    default = Word(HOME) if verb == "cd" else ANYTHING
    target = operands[0] if operands else default
    if target.text == "-" or not target.known:
        found.touch(Touch(ANYTHING, "enter"))
        found.move(UNKNOWN, START)
    else:
        found.enter(target)
    return Behaviour(True)


def _read(arguments: Sequence[Word], position: Position, found: Findings) -> Behaviour:
    options = Options(arguments, "-d -n -N -p -t -u -a")
    for name in options.operands + options.values("-a"):
        found.assign(name.text, position.piped_paths[0] if len(position.piped_paths) == 1 else ANYTHING)
    return Behaviour(options.only("-r -d") and all(is_shell_only(name.text) for name in options.operands))


def is_shell_only(variable: str) -> bool:
    """Whether a shell variable is one that no program heeds."""
    return variable.isidentifier() and (len(variable) == 1 or variable.islower() or variable in _SCRIPT_VARIABLES)
