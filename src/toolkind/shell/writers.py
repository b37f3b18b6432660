"""Programs whose arguments name the files that they change or copy."""

import posixpath
import re
from collections.abc import Sequence
from functools import partial

from toolkind.shell.analysis import Access, Reach
from toolkind.shell.behaviour import HERE, Behaviour, Describe, Options, touching, unknown
from toolkind.shell.words import Touch, Word

_PATCHED_FILE = re.compile(
    r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)|^(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+)", re.MULTILINE
)
_OPENED = re.compile(r"""\b(?:open|Path|readFileSync|writeFileSync)\(\s*['"]([^'"\n]+)['"]""")


def _plain(arguments: Sequence[Word], access: Access, reach: Reach = "itself", valued: str = "") -> Behaviour:
    """A program that does the same to each operand."""
    return Behaviour(False, touching(Options(arguments, valued).operands, access, reach))


def _change_mode(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments)
    files = options.operands if options.has("-r -w -x --reference") else options.operands[1:]
    return Behaviour(False, touching(files, "write", "all" if options.has("-R --recursive") else "itself"))


def _remove(arguments: Sequence[Word]) -> Behaviour:
    return _plain(arguments, "remove", "all" if Options(arguments).has("-r -R --recursive") else "itself")


def _transfer(arguments: Sequence[Word], moves: bool = False) -> Behaviour:
    """Describe `cp` and its like. The last operand may be a file or a folder, so both readings are given."""
    options = Options(arguments, "-t -S -m --target-directory --suffix --mode")
    sources, targets = options.operands, options.values("-t --target-directory")
    if not targets:
        sources, targets = (sources[:-1], sources[-1:]) if len(sources) > 1 else (sources, HERE)
    names = [posixpath.basename(source.text.rstrip("/")) for source in sources if not source.glob]
    touches = touching(sources, "read", "all") + touching(targets, "replace")
    touches += [Touch(Word(name).inside(target.text), "replace") for target in targets for name in names if name]
    return Behaviour(False, touches + touching(sources if moves else [], "write", "all"))


def _rsync(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-e -f --exclude --include --exclude-from --filter --rsh")
    deletes = any(word.text.startswith("--del") for word in arguments) and not options.has("-n --dry-run")
    emptied = options.operands[-1:] if deletes else []
    return Behaviour(False, [*_transfer(options.operands).touches, *touching(emptied, "remove", "all")])


def _tee(arguments: Sequence[Word]) -> Behaviour:
    return _plain(arguments, "write" if Options(arguments).has("-a --append") else "replace")


def _dd(arguments: Sequence[Word]) -> Behaviour:
    files = {word.text[:3]: [Word(word.text[3:])] for word in arguments}
    return Behaviour(False, touching(files.get("if=", []), "read") + touching(files.get("of=", []), "replace"))


def _perl(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-e -E -M -I")
    if not options.has("-e -E"):
        return unknown(arguments)
    return Behaviour(False, touching(options.operands, "write" if options.has("-i") else "read"))


def _download(arguments: Sequence[Word], output: str) -> Behaviour:
    written = touching(Options(arguments, output).values(output), "replace")
    return Behaviour(False, [*unknown(arguments).touches, *written])


def _tar(arguments: Sequence[Word]) -> Behaviour:
    if arguments and not arguments[0].text.startswith("-"):  # The old style, `tar xf`, has no dash.
        arguments = [Word(f"-{arguments[0].text}"), *arguments[1:]]
    options = Options(arguments, "-C -f --directory --file")
    if options.has("-x --extract"):
        return Behaviour(False, touching(options.values("-C --directory"), "write"))
    return _plain(arguments, "mention", "all")


def patch(arguments: Sequence[Word], given: Sequence[Word]) -> Behaviour:
    patched = Options(arguments, "-p -i -d -o -r -F").operands[:1]
    return Behaviour(False, [*patching([*arguments, *given]).touches, *touching(patched, "write")])


def patching(texts: Sequence[Word]) -> Behaviour:
    """A program that applies a patch, which may be among its arguments and its input."""
    names = [found[1] or found[2] for word in texts for found in _PATCHED_FILE.finditer(word.text)]
    return Behaviour(False, [*unknown(texts).touches, *touching((Word(name.strip()) for name in names), "write")])


def interpreter(texts: Sequence[Word]) -> Behaviour:
    """Code among its arguments and its input may plainly open a file."""
    behaviour = unknown([*texts, *(Word(path) for word in texts for path in _OPENED.findall(word.text))])
    return behaviour._replace(may_run_arguments=Word("-m") in texts[1:3])  # It may be `python -u -m pip`.


WRITERS: dict[str, Describe] = {
    **dict.fromkeys(("rm", "rmdir", "unlink", "shred"), _remove),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _change_mode),
    **dict.fromkeys(("cp", "ln", "install"), _transfer),
    **dict.fromkeys(("less", "more", "bat", "source", "."), partial(_plain, access="read")),
    "rsync": _rsync,
    "tar": _tar,
    "zip": partial(_plain, access="mention", reach="all"),
    "mv": partial(_transfer, moves=True),
    "rimraf": partial(_plain, access="remove", reach="all"),
    "tee": _tee,
    "touch": partial(_plain, access="write", valued="-d -r -t --date --reference"),
    "mkdir": partial(_plain, access="write", valued="-m --mode"),
    "truncate": partial(_plain, access="replace", valued="-s -r --size --reference"),
    "dd": _dd,
    "perl": _perl,
    "curl": partial(_download, output="-o --output"),
    "wget": partial(_download, output="-O --output-document"),
}
