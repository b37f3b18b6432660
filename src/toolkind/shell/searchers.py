"""Programs that search folders, and whose results are often piped to another."""

import re
from collections.abc import Sequence

from toolkind.shell.analysis import Reach
from toolkind.shell.behaviour import HERE, Behaviour, Describe, Options, filled, found_names, possible_runner, touching
from toolkind.shell.words import Touch, Word, unbraced

_GREP_VALUED = (
    "-e -f -m -A -B -C -d -D --regexp --file --max-count --after-context --before-context --context --include "
    "--exclude --exclude-dir --exclude-from --directories --devices --label --binary-files"
)
_RG_VALUED = (
    "-e -f -m -A -B -C -g -t -T -j -M -E -r -d --regexp --file --max-count --after-context --before-context "
    "--context --glob --iglob --type --type-not --type-add --threads --max-columns --encoding --replace --max-depth "
    "--max-filesize --sort --sortr --color --colors --ignore-file --pre --pre-glob --engine"
)
_FIND_OR, _FIND_NOT = {"-o", "-or", ","}, {"!", "-not"}
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_ACTIONS = (*_FIND_RUNS, "-delete", "-print", "-print0")


def _grep(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, _GREP_VALUED)
    _, files = options.program_and_files("-e --regexp", "-f --file")
    patterns = touching(options.values("-f --file --exclude-from$"), "read")
    if options.has("-r -R --recursive --dereference-recursive") or options.values("-d --directories"):
        names, skips = options.texts("--include"), options.texts("--exclude --exclude-dir")
        searched = [Touch(word, "read", "all", names, skips) for word in files or HERE]
        lists = found_names(searched) if options.has("-l --files-with-matches") else ()
        return Behaviour(True, patterns + searched, lists=lists)
    return Behaviour(True, patterns + touching(files, "read"), selects=options.only("-v -i -E -F -e -w"))


def _ripgrep(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, _RG_VALUED)
    harmless = options.lacks("--pre$ --hostname-bin$")
    globs = options.texts("-g --glob$ --iglob$")
    names = tuple(each.rpartition("/")[2] for glob in globs if not glob.startswith("!") for each in unbraced(glob))
    skips = tuple(glob[1:].removeprefix("**/").removesuffix("/**") for glob in globs if glob.startswith("!"))
    # A glob overrides the ignore files, and a type the hiding of dot files.
    unlimited = names or any(name == "-u" or name.startswith(("--no-ignore", "--unres")) for name, _ in options.given)
    reach: Reach = "visible"
    if unlimited:
        reach = "all"
    elif options.has("-. -t --type$ --hidden"):
        reach = "unignored"
    names = names if all(re.fullmatch(r"[\w.*?@+-]+", name) for name in names) else ()

    only_names = options.has("--files$")
    files = (options.operands if only_names else options.program_and_files("-e --regexp$", "-f --file$")[1]) or HERE
    searched = [Touch(word, "read", reach, names, skips) for word in files]
    touches = touching(files, "list") if only_names else searched + touching(options.values("-f --file$"), "read")
    lists = found_names(searched) if only_names or options.has("-l --files-with-matches") else ()
    return Behaviour(harmless, touches, lists=lists)


def _fd(arguments: Sequence[Word]) -> Behaviour:
    valued = "-e -t -d -E --extension --type --max-depth --exclude"
    options = Options(arguments, valued)
    if not options.only(f"{valued} -H -I -u -i -s -g -F -p -0 --hidden --no-ignore --glob --full-path"):
        return possible_runner(arguments)
    folders = options.operands[1:] or HERE
    names = tuple(f"*.{extension.lstrip('.')}" for extension in options.texts("-e --extension"))
    searched = [Touch(folder, "read", "all", names) for folder in folders]
    return Behaviour(True, touching(folders, "list"), lists=found_names(searched))


def _find(arguments: Sequence[Word]) -> Behaviour:
    words = list(arguments)
    while words and words[0].text in ("-H", "-L", "-P"):
        del words[0]
    texts = [word.text for word in words]
    count = next((at for at, text in enumerate(texts) if text.startswith(("-", "(", "!"))), len(texts))
    starts, names = words[:count] or HERE, _names_sought(texts)
    found = [start._replace(found_by=Touch(start, "list", "all", names)) for start in starts]
    touches, runs = touching(starts, "list"), []
    for at, text in enumerate(texts):
        if text in _FIND_RUNS:
            end = next((end for end in range(at, len(texts)) if texts[end] in (";", "+")), len(texts))
            runs.append(filled(words[at + 1 : end], "{}", found))
        elif text in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            touches += touching(words[at + 1 : at + 2], "write")
    if "-delete" in texts and not _takes_only_empty_folders(texts[: texts.index("-delete")]):
        touches += touching(found, "remove")
    harmless = all(touch.access == "list" for touch in touches) and all(word.known for word in arguments)
    harmless &= not {"-delete", "-files0-from"} & set(texts)
    lists = () if runs or "-printf" in texts else found
    return Behaviour(harmless, touches, runs=runs, plain=harmless and not runs, lists=lists)


def _names_sought(texts: Sequence[str]) -> tuple[str, ...]:
    """Give globs that cover each name that `find` acts on, or none if it may act on any name."""
    action = next((at for at, text in enumerate(texts) if text in _FIND_ACTIONS), None)
    if action and "-prune" in texts[:action] and texts[after := texts.index("-prune") + 1] == "-o":
        return _names_sought(texts[after + 1 :])  # `-path x -prune -o TESTS -print` acts only on what passes TESTS
    if "-prune" in texts and _FIND_OR & set(texts[texts.index("-prune") :]):
        return ()
    tests = texts[:action]
    names = [
        tests[at + 1]
        for at, text in enumerate(tests[:-1])
        if text in ("-name", "-iname") and not _FIND_NOT & set(tests[max(at - 2, 0) : at])
    ]
    return tuple(names) if len(names) > sum(text in _FIND_OR for text in texts) else ()


def _takes_only_empty_folders(texts: Sequence[str]) -> bool:
    return "-type d" in " ".join(texts) and "-empty" in texts and not (_FIND_OR | _FIND_NOT) & set(texts)


SEARCHERS: dict[str, Describe] = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), _grep),
    **dict.fromkeys(("fd", "fdfind"), _fd),
    "rg": _ripgrep,
    "find": _find,
}
