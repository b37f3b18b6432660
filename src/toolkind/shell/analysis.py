"""What is known about a command line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

UNKNOWN = "\ufffc"
"""The mark for the part of a word that only running the line would tell."""

Access = Literal["read", "list", "mention", "enter", "write", "replace", "remove", "checkout"]
"""`list` learns names and sizes but no content. `mention` is an argument of a program that we do not know.

`replace` is a write that drops the old content. `checkout` overwrites the path if there is one,
and otherwise names a branch.
"""

Reach = Literal["itself", "all", "unignored", "visible"]
"""How much of a folder is meant. `unignored` leaves out what git ignores, and `visible` hidden files too."""


class Use(NamedTuple):
    """A path that a command is seen to touch."""

    path: str
    """Absolute, relative to the starting folder, or below `~`. It may hold `..` and `UNKNOWN`."""
    access: Access
    is_glob: bool = False
    reach: Reach = "itself"
    names: tuple[str, ...] = ()
    """Globs that limit the use to such names below `path`, if there are any. Those in `skips` are left out."""
    skips: tuple[str, ...] = ()
    redirected: bool = False
    """Whether the shell opens it, so that it is not among any program's words."""
    is_selection: bool = False
    """Whether only some of the files are meant, which another program picks, as in `grep -rl x . | xargs rm`."""

    @property
    def writes(self) -> bool:
        return self.access in ("write", "replace", "remove", "checkout")

    @property
    def removes_tree(self) -> bool:
        return self.access == "remove" and self.reach != "itself"


class GitLoss(NamedTuple):
    """What a git command would destroy, if the repository has any of it."""

    command: str
    always: str = ""
    """What it destroys whatever the files are, such as a stash."""
    statuses: tuple[str, ...] = ()
    """Which working files at `paths` it drops: `tracked` and changed ones, `untracked` or `ignored` ones."""
    paths: tuple[str, ...] = ()
    staged: bool = False
    """Whether it drops their staged changes too."""
    may_be_branch: bool = False
    """Whether its one path names a branch instead, if there is no such file."""
    branches: tuple[str, ...] = ()
    """The branches that it deletes or moves, merged or not."""
    kept: tuple[str, ...] = ()
    """The commits that it moves them to."""
    folder: str = "."
    """Where it runs, spelled as the path of a `Use`."""


class Program(NamedTuple):
    """One simple command."""

    words: tuple[str, ...]
    """The words as the program receives them, without their quotes."""
    text: str
    """The command as it was written, without redirections."""
    harmless: bool
    """Whether it changes nothing itself, whatever `inner` does."""
    plain: bool
    """Whether its words say all that it does, so that a rule with a wildcard may allow it."""
    inner: tuple[Program, ...] = ()
    """What it starts, as `sudo`, `xargs` and `bash -c` do."""
    synonyms: tuple[tuple[str, ...], ...] = ()
    """Its words without a folder, git's own options, `python -m` or `bash` in front. The plainest comes last."""
    may_run_arguments: bool = False
    """Whether it is unknown to us, so that its arguments could be a command."""

    @property
    def name(self) -> str:
        return self.words[0] if self.words else ""


class Analysis(NamedTuple):
    """What a command line is seen to run, read and write."""

    programs: tuple[Program, ...]
    uses: tuple[Use, ...]
    understood: bool
    """Whether `programs` has all that it runs. Unknown syntax or a computed name makes this false."""
    read_only: bool
    shown_files: tuple[str, ...]
    """The files whose text a plain read prints to the output: absolute, or relative to the starting folder."""
    last_program: tuple[str, ...]
    """The words of the command whose status is the line's, without wrappers. Empty if that is not clear."""
    git_losses: tuple[GitLoss, ...]
    final_folders: tuple[str, ...] = (".",)
    """Where the shell may be when the line ends, spelled as the path of a `Use`. The likeliest comes first."""

    def every_program(self) -> Iterator[Program]:
        """Yield each program of the line, and those that they start."""
        waiting = list(reversed(self.programs))
        while waiting:
            yield (program := waiting.pop())
            waiting += reversed(program.inner)
