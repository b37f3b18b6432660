"""Foreseeing which protected or hidden files a git command needs, since without them it would stop half done."""

import os
from collections.abc import Callable, Iterator, Sequence

from toolkind.backend.local.launcher import system_program
from toolkind.backend.process import Runner, SandboxRules, Spec, capture
from toolkind.shell import UNKNOWN, Analysis
from toolkind.workspace.paths import is_within

_SECONDS = 20
_MOVING_TO_A_COMMIT = ("checkout", "switch", "merge", "rebase", "pull", "reset", "restore")
_REPLAYING = ("cherry-pick", "revert")
_PATCHING = ("apply", "am")
_NEEDING_EVERY_FILE = ("stash", "rebase")
_ALL_FILES = frozenset([".", "./", ":/", "*"])
_ONLY_LOOKING = frozenset(["--check", "--stat", "--numstat", "--cached", "--show-current-patch", "--quit"])
_DIFF = ("diff", "--name-only", "--relative", "--no-renames")
_ANY_TRACKED_FILE = ("ls-files",)

Git = Callable[..., list[str]]
"""It runs git with some arguments, and gives the lines of the answer."""


def git_commands(analysis: Analysis) -> list[tuple[str, ...]]:
    """The words after `git` and its own options, for each git command in a line that may write."""
    commands = [
        (program.synonyms or [program.words])[-1] for program in analysis.every_program() if not program.harmless
    ]
    return [words[1:] for words in commands if words[:1] == ("git",) and len(words) > 1]


def fetches(commands: Sequence[Sequence[str]]) -> bool:
    return any(verb in ("fetch", "pull") for verb, *_ in commands)


def needed_files(
    git: Git, commands: Sequence[Sequence[str]], cwd: str, root: str, guarded: Sequence[str], hidden: Sequence[str]
) -> set[str]:
    """The files among `guarded` and `hidden` that the commands would write or stage."""
    paths = [path for path in (*guarded, *hidden) if is_within(path, root) and "/.git/" not in f"{path}/"]
    hidden_files = [path for path in hidden if path in paths and os.path.isfile(path)]
    names = []
    for verb, *arguments in commands if paths else ():
        if verb in _PATCHING and not _ONLY_LOOKING.isdisjoint(arguments):
            continue
        if verb in _PATCHING and (patched := _patched_files(git, cwd, arguments)):
            names += patched
            continue
        for query in _writing_queries(git, verb, arguments, fetches(commands)):
            names += git(*query, "--", *paths)
        if hidden_files and (options := _staged_kinds(verb, arguments)):
            names += git("ls-files", *options, "--", *hidden_files)
    return {os.path.join(root, name) for name in names}


def _patched_files(git: Git, cwd: str, arguments: Sequence[str]) -> list[str]:
    """The files in the patches that are named. There are none if the patch is piped in, or is yet to be made."""
    patches = [os.path.join(cwd, word) for word in arguments if not word.startswith("-") and UNKNOWN not in word]
    return [line.rpartition("\t")[2] for line in git("apply", "--numstat", "--", *patches)]


def _writing_queries(git: Git, verb: str, arguments: Sequence[str], has_fetched: bool) -> Iterator[tuple[str, ...]]:
    """Git commands that list the files which this one would write."""
    operands = ["@{-1}" if word == "-" else word for word in arguments if word == "-" or not word.startswith("-")]
    operands += [word.removeprefix("--source=") for word in arguments if word.startswith("--source=")]
    if verb == "reset" and {"--hard", "--merge", "--keep"}.isdisjoint(arguments):
        return
    if verb == "restore" and (_ALL_FILES.isdisjoint(operands) or "--staged" in arguments):
        return
    if len(operands) == 1 and not {"-b", "-c"}.isdisjoint(arguments):  # It makes a branch where it stands.
        return
    if verb == "stash" and operands[:1] in (["pop"], ["apply"]):
        stash = operands[1] if operands[1:] else "stash"
        yield *_DIFF, f"{stash}^", stash
    elif verb == "stash" and operands[:1] not in (["drop"], ["clear"]):
        yield *_DIFF, "HEAD"
        if not {"-u", "--include-untracked"}.isdisjoint(arguments):
            yield "ls-files", "--others", "--exclude-standard"
    elif verb in _PATCHING or (verb == "sparse-checkout" and operands != ["list"]):
        yield _ANY_TRACKED_FILE
    elif verb in (*_MOVING_TO_A_COMMIT, *_REPLAYING) and (has_fetched or any(UNKNOWN in word for word in operands)):
        yield _ANY_TRACKED_FILE  # Its target is not known yet.
    elif verb in _REPLAYING and operands:
        yield "log", "--no-walk", "--format=", *_DIFF[1:], *operands
    elif verb in _MOVING_TO_A_COMMIT:
        if verb == "reset" or "--abort" in arguments or not _ALL_FILES.isdisjoint(operands):
            yield *_DIFF, "HEAD"
        default = ["@{upstream}"] if verb in ("merge", "rebase") else []
        for name in operands or default:
            # A branch that only a remote has is made on the spot.
            for commit in git("rev-list", "--no-walk", "--ignore-missing", name, f"--remotes=*/{name}", "--")[:5]:
                yield *_DIFF, f"HEAD...{commit}" if verb == "merge" else f"HEAD..{commit}"


def _staged_kinds(verb: str, arguments: Sequence[str]) -> tuple[str, ...]:
    """The options of `ls-files` for the files that a command reads without naming them, if there are any."""
    letters = "".join(word for word in arguments if word.startswith("-") and not word.startswith("--"))
    if verb == "add" and ("A" in letters or "--all" in arguments or not _ALL_FILES.isdisjoint(arguments)):
        return "--cached", "--others", "--exclude-standard"
    if verb == "add" and ("u" in letters or "--update" in arguments):
        return ("--cached",)
    if verb in _NEEDING_EVERY_FILE or (verb == "commit" and ("a" in letters or "--all" in arguments)):
        return ("--cached",)
    return ()


def ask_git(runner: Runner, rules: SandboxRules, root: str, *arguments: str) -> list[str]:
    """Git is asked in the sandbox, since it may run the programs that its config names."""
    try:
        argv = [system_program("git"), "--literal-pathspecs", "-c", "core.quotepath=false", *arguments]
        answer = capture(lambda spec: runner.spawn(spec, rules), Spec(argv, root, inherit=False), _SECONDS)
    except OSError:
        return []
    return list(filter(None, os.fsdecode(answer.stdout).split("\n")))
