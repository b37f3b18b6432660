"""Finds the work that a command line would destroy.

A checkpoint makes most changes recoverable, so only two things are worth a question: deleting unsaved work in bulk,
and destroying what no checkpoint stores. Git's own data, such as a stash or a branch, is never stored.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from toolkind.policy.folders import Folders
from toolkind.shell import UNKNOWN, GitLoss, Use
from toolkind.workspace.git import git
from toolkind.workspace.paths import is_within
from toolkind.workspace.unsaved import UnsavedFile, own_work, unsaved_files

_BY_PRODUCT = re.compile(r"/(htmlcov|[^/]+\.egg-info)/|\.py[co]$|/\.(DS_Store|coverage)$")
_BUILD_OUTPUT = re.compile(r"/(build|dist|target|out|coverage)/|\.(o|class|tsbuildinfo)$")
"""Such a path holds no work if git ignores it. Without git, it must be one that a checkpoint can bring back."""


class Losses:
    """Collects the paths that one line writes, and then says what it would lose."""

    def __init__(self, folders: Folders, cwd: str) -> None:
        self._workspace = folders.workspace
        self._folders = folders
        self._cwd = cwd
        self._in_bulk: list[str] = []
        self._by_name: list[str] = []
        self._written: set[str] = set()
        self._moved: list[str] = []
        self._removes_unknown_tree = False

    def add(self, use: Use, real: str) -> None:
        """Take in one resolved path that the line writes."""
        is_folder = use.access != "write" and self._folders.is_folder(real)
        if use.access != "remove":
            self._written.add(real)
            if use.reach == "all":
                self._moved.append(real)
            if use.access == "replace" and not is_folder:
                self._by_name.append(real)
            return
        if use.removes_tree and real in self._written:  # The line is like `mv src old && rm -rf old`.
            self._in_bulk += self._moved
        if not is_folder:
            is_bulk = use.is_glob or (use.removes_tree and self._folders.type_of(real) is None)
            (self._in_bulk if is_bulk else self._by_name).append(real)
        elif use.names:
            self._in_bulk += [path.rstrip("/") for path in self._folders.below(real, use)]
        elif use.reach in ("unignored", "visible"):  # The line is like `git ls-files | xargs rm`.
            found = self._folders.below(real, use)
            self._in_bulk += [path for path in found if not path.endswith("/") and "/.git/" not in path]
        elif use.removes_tree:
            self._in_bulk.append(real)

    def add_unknown(self, use: Use) -> None:
        self._removes_unknown_tree |= use.removes_tree

    def reasons(self, by_git: Sequence[GitLoss]) -> Iterator[str]:
        for loss in by_git:
            if lost := self._lost_by_git(loss):
                yield f"{loss.command} destroys {lost}"

        in_bulk = [path for path in self._in_bulk if not self._is_temporary(path)]
        outside = [path for path in in_bulk if not self._is_inside(path) and self._folders.type_of(path)]
        if outside:
            yield f"it removes {outside[0]}, which is outside the workspace"
        elif lost := self._unsaved(in_bulk):
            yield f"it removes {lost}"
        if self._removes_unknown_tree and (lost := self._unsaved([self._cwd], skip_git=True)):
            yield f"it removes a folder that is not known until it runs, which may hold {lost}"
        if uncovered := self._without_checkpoint([path for path in self._by_name if self._is_inside(path)]):
            yield f"it destroys {self._named(uncovered)}, which no checkpoint can hold"

    def _without_checkpoint(self, paths: Sequence[str]) -> list[str]:
        """List the unsaved files that no checkpoint stores. Without checkpoints none asks, as with the file tools."""
        checkpoints = self._workspace.checkpoints
        existing = [path for path in paths if self._folders.type_of(path) == "file"]
        if not existing or not checkpoints.covers():
            return []
        held = checkpoints.coverage(existing).held
        unsaved = unsaved_files(self._workspace, [path for path in existing if path not in held])
        return [file.path for file in unsaved.files if self._is_work(file)]

    def _unsaved(self, paths: Sequence[str], statuses: Sequence[str] = (), skip_git: bool = False) -> str:
        """Describe the unsaved work at these paths, with one of these statuses if any are given."""
        unsaved = unsaved_files(self._workspace, paths)
        work = filter(self._is_work, unsaved.files)
        lost = [file.path for file in work if not statuses or file.status in statuses]
        if skip_git:
            lost = [path for path in lost if posixpath.basename(path) != ".git"]
        if lost:
            return f"unsaved work in {self._named(lost)}"
        return "" if unsaved.is_complete else "more files than can be checked"

    def _is_work(self, file: UnsavedFile) -> bool:
        path = file.path.removeprefix(self._workspace.root)
        may_be_output = file.status == "ignored" or (self._folders.repository is None and file.is_held)
        return not (_BY_PRODUCT.search(path) or (may_be_output and _BUILD_OUTPUT.search(path)))

    def _named(self, paths: Sequence[str]) -> str:
        first = self._folders.name(min(paths))
        return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"

    def _is_inside(self, path: str) -> bool:
        return any(is_within(path, root) for root in self._folders.roots)

    def _is_temporary(self, path: str) -> bool:
        home, *temporary = self._home_and_temporary
        project = [*self._folders.roots, *filter(None, [self._folders.repository])]
        if is_within(home, path) or any(is_within(path, top) or is_within(top, path) for top in project):
            return False
        return any(path.startswith(f"{folder}/") for folder in temporary)

    @cached_property
    def _home_and_temporary(self) -> list[str]:
        folders = self._folders
        return folders.resolve([folders.absolute("~"), "/tmp", "/var/tmp", folders.variables.get("TMPDIR") or "/tmp"])

    # Git

    def _lost_by_git(self, loss: GitLoss) -> str:
        """Describe what is lost. Anything that is known only at run time counts as lost."""
        if loss.always:
            return loss.always
        folder = self._folders.absolute(loss.folder, self._cwd)
        if loss.may_be_branch and not self._folders.type_of(self._folders.absolute(loss.paths[0], folder)):
            return ""
        is_known = not any(UNKNOWN in text for text in (folder, *loss.paths, *loss.branches, *loss.kept))
        if loss.branches and (not is_known or self._loses_commits(folder, loss)):
            return "commits that may be on no other branch"
        if not loss.paths:
            return ""
        top = self._git(folder, "rev-parse", "--show-toplevel") if is_known else None
        if top is None or not self._workspace.checkpoints.covers():
            return "work that may be unsaved"
        paths = self._pathspecs(loss.paths, folder, top)
        staged = self._staged(top, paths) if loss.staged else ""
        return self._unsaved(paths, loss.statuses, skip_git=True) or staged

    def _pathspecs(self, pathspecs: Sequence[str], folder: str, top: str) -> list[str]:
        """Git's wildcards cross folders, so a pathspec with one stands for the whole folder before it."""
        paths = []
        for pathspec in pathspecs:
            plain = re.sub(r"[^/]*[*?\[].*", "", pathspec)
            paths.append(top if pathspec.startswith(":") else self._folders.absolute(plain, folder))
        return self._folders.resolve(paths)

    def _staged(self, top: str, paths: Sequence[str]) -> str:
        listing = self._git(top, "diff-index", "--cached", "--name-only", "--diff-filter=d", "-z", "HEAD", "--", *paths)
        if listing is None:
            return "work that may be unsaved"
        staged = [posixpath.join(top, name) for name in listing.split("\0") if name]
        made = own_work(self._workspace, self._workspace.checkpoints.coverage(staged).bases)
        lost = [path for path in staged if path not in made]
        return f"uncommitted work in {self._named(lost)}" if lost else ""

    def _loses_commits(self, folder: str, loss: GitLoss) -> bool:
        """Look for a commit that only the branches lead to."""
        names = [self._git(folder, "rev-parse", "--abbrev-ref", "--verify", "-q", branch) for branch in loss.branches]
        existing = [name for name in names if name]
        if not existing:
            return False
        others = [*(f"--exclude={name}" for name in existing), "--branches", "--tags", "--remotes"]
        named = [*existing, *(f"^{commit}" for commit in loss.kept)]
        return self._git(folder, "rev-list", "-1", "--not", *others, "--not", "--end-of-options", *named, "--") != ""

    def _git(self, folder: str, *arguments: str) -> str | None:
        output = git(self._workspace.backend, folder, *arguments)
        return None if output is None else os.fsdecode(output).removesuffix("\n")
