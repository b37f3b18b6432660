"""Programs that only look, unless an argument makes them write or run something."""

import re
from collections.abc import Sequence
from functools import partial

from toolkind.shell.behaviour import HERE, Behaviour, Describe, Options, touching, unknown
from toolkind.shell.words import ANYTHING, Word

_SED_ADDRESS = r"(?:\d+(?:~\d+)?|\$|[+~]\d+|/(?>(?:\\.|[^/\\\n\[]|\[[^\]/\n]*\])*)/I?)"
_SED_STEP = re.compile(
    rf"[\s;]*(?:{_SED_ADDRESS}(?:\s*,\s*{_SED_ADDRESS})?)?\s*!?\s*(?:[{{}}]|(?:[pPdDnNgGhHx=l]|[qQ]\d*|"
    r"s([/|#,:@!])(?>(?:\\.|(?!\1)[^\\\n\[]|\[(?:(?!\1)[^\]\n])*\])*)\1(?>(?:\\.|(?!\1)[^\\\n])*)\1[gpiImM\d]*)"
    r"(?=\s*(?:[;}\n]|$)))[\s;]*"
)
"""One command of a script that neither writes a file nor runs a program."""
_AWK_LITERAL = re.compile(r""""(?:\\.|[^"\\\n])*"|(?:^|(?<=[~(,{};!&|]))\s*/(?:\\.|\[\^?+[^\]\[/\\]+\]|[^/\\\[\n])+/""")
_AWK_EFFECT = re.compile(r"system|getline|ARGV|@|(?<!\|)\|(?!\|)")


def _reader(arguments: Sequence[Word], valued: str = "", unsafe: str = "", shows: bool = False) -> Behaviour:
    options = Options(arguments, valued)
    touches = touching(options.operands, "read") + touching(options.values("--from-file --to-file"), "read")
    touches += touching([ANYTHING] if options.has("--files0-from") else [], "read")
    return Behaviour(not unsafe or options.lacks(unsafe), touches, shows, selects=shows)


def _lister(arguments: Sequence[Word], valued: str = "", unsafe: str = "") -> Behaviour:
    options = Options(arguments, valued)
    return Behaviour(not unsafe or options.lacks(unsafe), touching(options.operands or HERE, "list"))


def _filter(arguments: Sequence[Word], valued: str) -> Behaviour:
    """Describe `uniq IN OUT` and its like."""
    options = Options(arguments, valued)
    source, output = options.operands[:1], options.operands[1:]
    certain = options.known and not any(word.glob or word.found_by for word in source)
    return Behaviour(certain and not output, touching(source, "read") + touching(output, "write"))


def _sort(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-k -t -o -S -T --key --field-separator --output --buffer-size")
    touches = touching(options.operands, "read") + touching(options.values("-o --output"), "write")
    harmless = options.lacks("-o -T --output --compress-program --temporary-directory --files0-from")
    return Behaviour(harmless, touches, selects=True)


def _diff(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-U -C -I -x -X -W -L -F --label --exclude --from-file --to-file")
    return Behaviour(True, touching(options.operands + options.values("--from-file --to-file"), "read", "all"))


def _unzip(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-d")
    only_lists = arguments[:1] == [Word("-l")] and options.only("-l")
    return Behaviour(only_lists, touching(options.operands[:1], "read") + touching(options.values("-d"), "write"))


def _pip(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments)
    verb = options.operands[0].text if options.operands else ""
    is_query = verb in ("list", "show", "freeze") and options.only("-f -v --files --format")
    return Behaviour(True) if is_query else unknown(arguments)


def _sed(arguments: Sequence[Word]) -> Behaviour:
    # What follows -i in the same word is a suffix for the backup, and no further option.
    arguments = [Word(re.sub(r"^(-[nErsuz]*i).+", r"\1", word.text), *word[1:]) for word in arguments]
    options = Options(arguments, "-e -f -l --expression --file --line-length")
    scripts, files = options.program_and_files("-e --expression", "-f --file")
    if options.has("-i -I --in-place"):
        files = files[1:] if scripts and not scripts[0].text else files  # BSD's `-i ''`
        return Behaviour(False, touching(files, "write"))
    harmless = options.lacks("-f --file") and all(_only_prints(script.text) for script in scripts)
    shows = options.has("-n --quiet --silent") and not any(re.search(r"s\W", script.text) for script in scripts)
    return Behaviour(harmless, touching(files + options.values("-f --file"), "read"), harmless and shows)


def _only_prints(script: str) -> bool:
    position = 0
    while position < len(script) and (step := _SED_STEP.match(script, position)):
        position = step.end()
    return position == len(script)


def _awk(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-F -v -f -e -i", stop_at_operand=True)
    scripts, files = options.program_and_files("-e", "-f")
    if "inplace" in options.texts("-i"):
        return Behaviour(False, touching(files, "write"))
    text = "".join(script.text for script in scripts)
    return Behaviour(options.only("-F -v") and not _has_effect(text), touching(files + options.values("-f"), "read"))


def _has_effect(script: str) -> bool:
    code = _AWK_LITERAL.sub(" 0 ", script)
    if re.search('[/"#]', code):  # It is not certain where its strings and patterns end.
        return bool(_AWK_EFFECT.search(script)) or ">" in script.partition("print")[2]
    return bool(_AWK_EFFECT.search(code) or re.search("print[^;}]*>", code))


def _jq(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-f -L --from-file --indent --arg --argjson --slurpfile --rawfile")
    # The second value of an option such as `--arg` is among the operands, and hides which of them is the filter.
    files = options.operands if options.has("-f --from-file --slurpfile$ --rawfile$") else options.operands[1:]
    maybe_files = [word for word in files if re.fullmatch(r"[^\s|()\[\]]+", word.text) or word.glob]
    maybe_files += [word for word in options.operands[:1] if word.glob or word.found_by]
    return Behaviour(True, touching(maybe_files + options.values("-f --from-file"), "read"))


def _test(arguments: Sequence[Word]) -> Behaviour:
    """`-v` evaluates a subscript, which can run a command."""
    return Behaviour(not any(word.text in ("-v", "-R") for word in arguments))


def _printf(arguments: Sequence[Word]) -> Behaviour:
    return Behaviour(not arguments or (arguments[0].known and not arguments[0].text.startswith("-v")))


def _date(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-d -r -f -I --date --reference --file")
    harmless = options.lacks("-s --set") and all(word.text.startswith("+") for word in options.operands)
    return Behaviour(harmless, touching(options.values("-f --file"), "read"))


def _hostname(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments)
    return Behaviour(options.lacks("-F -b --file --boot") and not options.operands)


def _ps(arguments: Sequence[Word]) -> Behaviour:
    """`ps e` prints other programs' variables, the host's keys among them."""
    options = Options(arguments, "-o -O -p -u -C --sort")
    return Behaviour(options.lacks("-E") and not any("e" in word.text for word in options.operands))


def _set(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-o")
    return Behaviour(options.only("-e -u -x -o") and set(options.texts("-o")) <= {"pipefail", "errexit", "nounset"})


_INERT = (
    "echo true false : pwd sleep seq whoami id groups uname uptime nproc arch tty which type basename dirname expr tr "
    "yes printenv locale getconf df free pgrep exit return break continue wait cal"
)
_READERS = (
    "tac rev wc cmp comm strings cksum sum expand unexpand zcat hexdump md5sum sha1sum sha256sum sha512sum shasum b2sum"
)

READERS: dict[str, Describe] = {
    **dict.fromkeys(_INERT.split(), lambda _: Behaviour(True)),
    **dict.fromkeys(_READERS.split(), _reader),
    **dict.fromkeys(("awk", "gawk", "mawk"), _awk),
    **dict.fromkeys(("realpath", "readlink"), _lister),
    **dict.fromkeys(("pip", "pip3"), _pip),
    **dict.fromkeys(("man", "info", "help", "tldr", "whereis"), unknown),
    "cat": partial(_reader, shows=True),
    "head": partial(_reader, valued="-n -c --lines --bytes", shows=True),
    "tail": partial(_reader, valued="-n -c -s --lines --bytes --pid", shows=True),
    "nl": partial(_reader, valued="-b -d -f -h -i -l -n -s -v -w", shows=True),
    "cut": partial(_reader, valued="-b -c -d -f --delimiter --fields"),
    "paste": partial(_reader, valued="-d"),
    "join": partial(_reader, valued="-t -1 -2 -j -o -a -v -e"),
    "column": partial(_reader, valued="-s -c -o"),
    "fold": partial(_reader, valued="-w"),
    "od": partial(_reader, valued="-A -t -j -N"),
    "base64": partial(_reader, valued="-w", unsafe="-o --output"),
    "file": partial(_lister, unsafe="-C -f -m --compile --files-from --magic-file"),
    "ls": partial(_lister, valued="-I -w --ignore --hide"),
    "tree": partial(_lister, valued="-L -I -P", unsafe="-o -R"),
    "du": partial(_lister, valued="-d -B -t --max-depth --exclude", unsafe="--files0-from"),
    "stat": partial(_lister, valued="-c --format --printf"),
    "uniq": partial(_filter, valued="-f -s -w"),
    "xxd": partial(_filter, valued="-l -s -c -g"),
    "sort": _sort,
    "diff": _diff,
    "unzip": _unzip,
    "sed": _sed,
    "jq": _jq,
    "test": _test,
    "printf": _printf,
    "date": _date,
    "hostname": _hostname,
    "ps": _ps,
    "set": _set,
}
