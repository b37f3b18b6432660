"""Foreseeing which protected or hidden files a git command needs, since without them it would stop half done."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from toolkind.backend.local.launcher import system_program
from toolkind.backend.process import Process, Spec, capture
from toolkind.shell import UNKNOWN, Analysis
from toolkind.workspace.paths import is_within

_SECONDS = 20
_MOVING_TO_A_COMMIT = ("checkout", "switch", "merge", "rebase", "pull", "reset")
_REPLAYING = ("cherry-pick", "revert")
_NEEDING_EVERY_FILE = ("stash", "rebase")

Git = Callable[..., list[str]]


def git_commands(analysis: Analysis) -> list[tuple[str, ...]]:
    """The words after `git` and its own options, for each git command in a line that may write."""
    commands = [
        (program.synonyms or [program.words])[-1] for program in analysis.every_program() if not program.harmless
    ]
    return [words[1:] for words in commands if words[:1] == ("git",) and len(words) > 1]


def fetches(commands: Sequence[Sequence[str]]) -> bool:
    return any(verb in ("fetch", "pull") for verb, *_ in commands)


def needed_files(
    commands: Sequence[Sequence[str]],
    spawn: Callable[[Spec], Process],
    start: Spec,
    guarded: Sequence[str],
    hidden: Sequence[str],
) -> set[str]:
    """The files among `guarded` and `hidden` that the commands would write or stage.

    `start` has the workspace's root and the variables. Git is asked in the sandbox, as it may run configured programs.
    """
    git = partial(_ask_git, spawn, start)
    paths = [path for path in (*guarded, *hidden) if is_within(path, start.cwd) and "/.git/" not in f"{path}/"]
    hidden_files = [path for path in hidden if path in paths and os.path.isfile(path)]
    names = []
    for verb, *arguments in commands if paths else ():
        for query in _writing_queries(git, verb, arguments, fetches(commands)):
            names += git(*query, "--", *paths)
        if hidden_files and (options := _staged_kinds(verb, arguments)):
            names += git("ls-files", *options, "--", *hidden_files)
    return {os.path.join(start.cwd, name) for name in names}


def _writing_queries(git: Git, verb: str, arguments: Sequence[str], has_fetched: bool) -> Iterator[tuple[str, ...]]:
    """Git commands that list the files which this one would write."""
    diff = "diff", "--name-only", "--relative", "--no-renames"
    operands = ["@{-1}" if word == "-" else word for word in arguments if word == "-" or not word.startswith("-")]
    if verb == "reset" and {"--hard", "--merge", "--keep"}.isdisjoint(arguments):
        return
    if len(operands) == 1 and not {"-b", "-c"}.isdisjoint(arguments):  # It makes a branch where it stands.
        return
    if verb == "stash" and operands[:1] in (["pop"], ["apply"]):
        stash = operands[1] if operands[1:] else "stash"
        yield *diff, f"{stash}^", stash
    elif verb == "stash" and operands[:1] not in (["drop"], ["clear"]):
        yield *diff, "HEAD"
    elif verb in (*_MOVING_TO_A_COMMIT, *_REPLAYING) and (has_fetched or any(UNKNOWN in word for word in operands)):
        yield ("ls-files",)  # Its target is not known yet, so any tracked file may change.
    elif verb in _REPLAYING and operands:
        yield "log", "--no-walk", "--format=", *diff[1:], *operands
    elif verb in _MOVING_TO_A_COMMIT:
        if verb == "reset":
            yield *diff, "HEAD"
        default = ["@{upstream}"] if verb in ("merge", "rebase") else []
        for name in operands or default:
            # A branch that only a remote has is made on the spot.
            for commit in git("rev-list", "--no-walk", "--ignore-missing", name, f"--remotes=*/{name}", "--")[:5]:
                yield *diff, f"HEAD...{commit}" if verb == "merge" else f"HEAD..{commit}"


def _staged_kinds(verb: str, arguments: Sequence[str]) -> tuple[str, ...]:
    """The options of `ls-files` for the files that a command reads without naming them, if there are any."""
    letters = "".join(word for word in arguments if word.startswith("-") and not word.startswith("--"))
    if verb == "add" and ("A" in letters or not {"--all", ".", "./", ":/", "*"}.isdisjoint(arguments)):
        return "--cached", "--others", "--exclude-standard"
    if verb == "add" and ("u" in letters or "--update" in arguments):
        return ("--cached",)
    if verb in _NEEDING_EVERY_FILE or (verb == "commit" and ("a" in letters or "--all" in arguments)):
        return ("--cached",)
    return ()


def _ask_git(spawn: Callable[[Spec], Process], start: Spec, *arguments: str) -> list[str]:
    try:
        argv = [system_program("git"), "--literal-pathspecs", "-c", "core.quotepath=false", *arguments]
        return list(filter(None, os.fsdecode(capture(spawn, start._replace(argv=argv), _SECONDS).stdout).split("\n")))
    except OSError:
        return []
