"""Programs whose arguments name the files that they change or carry off."""

import posixpath
import re
from collections.abc import Sequence
from functools import partial

from toolkind.shell.analysis import Access
from toolkind.shell.options import Behaviour, Describe, Options, Touch, touching
from toolkind.shell.words import Word

_PATCHED_FILE = re.compile(
    r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)|^(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+)", re.MULTILINE
)


def _writer(arguments: Sequence[Word], valued: str = "", skip: int = 0) -> Behaviour:
    return Behaviour(False, touching(Options(arguments, valued).operands[skip:], "write"))


def _change_mode(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments)
    files = options.operands if options.has("-r -w -x --reference") else options.operands[1:]
    return Behaviour(False, touching(files, "write", "all" if options.has("-R --recursive") else "itself"))


def _remove(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments)
    return Behaviour(
        False, touching(options.operands, "remove", "all" if options.has("-r -R --recursive") else "itself")
    )


def _transfer(arguments: Sequence[Word], access: Access, moves: bool = False) -> Behaviour:
    """`cp` and its like. The last operand may be a file or a folder, so both readings are given."""
    options = Options(arguments, "-t -S -m --target-directory --suffix --mode --exclude")
    sources, targets = options.operands, options.values("-t --target-directory")
    if not targets:
        sources, targets = (sources[:-1], sources[-1:]) if len(sources) > 1 else (sources, [Word(".")])
    touches = touching(sources, access, "all") + touching(targets, "write")
    for target in targets:
        names = [posixpath.basename(source.text.rstrip("/")) for source in sources if not source.glob]
        touches += [Touch(Word(name).inside(target.text), "write") for name in names if name]
    return Behaviour(False, touches + touching(sources if moves else [], "write", "all"))


def _dd(arguments: Sequence[Word]) -> Behaviour:
    def named(prefix: str) -> list[Word]:
        return [Word(word.text.removeprefix(prefix)) for word in arguments if word.text.startswith(prefix)]

    return Behaviour(False, touching(named("if="), "read") + touching(named("of="), "write"))


def _perl(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-e -E -M -I")
    if not options.has("-e -E"):
        return unknown(arguments)
    return Behaviour(False, touching(options.operands, "write" if options.has("-i") else "read"))


def _download(arguments: Sequence[Word], output: str) -> Behaviour:
    return Behaviour(
        False, [*unknown(arguments).touches, *touching(Options(arguments, output).values(output), "write")]
    )


def _pager(arguments: Sequence[Word]) -> Behaviour:
    return Behaviour(False, touching(Options(arguments).operands, "read"))


def _archive(arguments: Sequence[Word]) -> Behaviour:
    return Behaviour(False, touching(Options(arguments).operands, "mention", "all"))


def _tar(arguments: Sequence[Word]) -> Behaviour:
    if arguments and not arguments[0].text.startswith("-"):  # the old style, as in `tar xf`
        arguments = [Word(f"-{arguments[0].text}"), *arguments[1:]]
    options = Options(arguments, "-C -f --directory --file")
    if options.has("-x --extract"):
        return Behaviour(False, touching(options.values("-C --directory"), "write"))
    return _archive(arguments)


def patch(arguments: Sequence[Word], given: Sequence[Word]) -> Behaviour:
    patched = Options(arguments, "-p -i -d -o -r -F").operands[:1]
    return Behaviour(False, [*patching([*arguments, *given]).touches, *touching(patched, "write")])


def patching(texts: Sequence[Word]) -> Behaviour:
    """A program that applies a patch, which may be among its arguments and its input."""
    names = [found[1] or found[2] for word in texts for found in _PATCHED_FILE.finditer(word.text)]
    return Behaviour(False, [*unknown(texts).touches, *touching((Word(name.strip()) for name in names), "write")])


def unknown(arguments: Sequence[Word]) -> Behaviour:
    """Any argument may be a file, also after `--option=` or `@`."""
    texts = [word.text.rpartition("=")[2].lstrip("@") for word in arguments]
    words = [word if text == word.text else Word(text) for word, text in zip(arguments, texts, strict=True)]
    paths = [word for word in words if word.known and not word.text.startswith("-") and "\n" not in word.text]
    return Behaviour(False, touching(paths, "mention"))


WRITERS: dict[str, Describe] = {
    **dict.fromkeys(("rm", "rmdir", "unlink", "shred"), _remove),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _change_mode),
    **dict.fromkeys(("cp", "install", "rsync"), partial(_transfer, access="read")),
    **dict.fromkeys(("less", "more", "bat", "source", "."), _pager),
    "tar": _tar,
    "zip": _archive,
    "mv": partial(_transfer, access="read", moves=True),
    "ln": partial(_transfer, access="read"),
    "tee": _writer,
    "touch": partial(_writer, valued="-d -r -t --date --reference"),
    "mkdir": partial(_writer, valued="-m --mode"),
    "truncate": partial(_writer, valued="-s -r --size --reference"),
    "dd": _dd,
    "perl": _perl,
    "curl": partial(_download, output="-o --output"),
    "wget": partial(_download, output="-O --output-document"),
}
