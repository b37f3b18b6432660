"""Reads the files of one scope. Trouble with a file is reported and never raised, and later changes are noticed."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from toolkind.backend.base import NotAFile, TooLarge
from toolkind.backend.files import Entry, FileType
from toolkind.errors import Failure, Problem
from toolkind.project.header import MarkdownFile
from toolkind.project.locations import IGNORE_FILES
from toolkind.text.encoding import decode_blocks
from toolkind.workspace.paths import is_within
from toolkind.workspace.walk import FolderWalk
from toolkind.workspace.workspace import Workspace

MAX_FILE_BYTES = 1 << 20
MAX_FOLDERS = 2000
"""The limit for one search, such as that of a rules folder."""
NEVER_SEARCHED = frozenset([".git", "node_modules"])


class ProjectPath(NamedTuple):
    path: str
    real: str
    is_folder: bool
    is_indirect: bool = False
    """Whether a link or an import led here. The rules on reading then apply, so that neither is a way round them."""


class Warnings:
    """Logs each of a session's problems once."""

    def __init__(self) -> None:
        self._logged: set[Problem] = set()

    def __call__(self, problem: Problem) -> None:
        if problem not in self._logged:
            import logging

            self._logged.add(problem)
            logging.getLogger("toolkind").warning("%s", problem)


def load_text(workspace: Workspace, real: str) -> str | None:
    """Return a file's text, or None if it is missing. Any other trouble is a ValueError that names it."""
    try:
        file = workspace.backend.load(real, MAX_FILE_BYTES)
        if file and file.is_link:
            raise ValueError("its link leads to no file")
        return "".join(decode_blocks([file.data], workspace.encoding)) if file else None
    except TooLarge:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB") from None
    except (NotAFile, IsADirectoryError):
        raise ValueError("it is not a regular file") from None
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror})") from None
    except Failure:
        raise ValueError("it is binary, or UTF-16 without a byte order mark") from None


class Reader:
    """`start_folders` lead from the top of the repository down to the workspace.

    A project's links and imports must stay inside these or the workspace. The user's own may lead anywhere.
    """

    def __init__(
        self,
        workspace: Workspace,
        hidden_by: Callable[[str], str | None],
        warn: Warnings,
        start_folders: Sequence[str],
        is_users: bool,
    ) -> None:
        self.start_folders = start_folders
        self.is_users = is_users
        self.workspace = workspace
        self.watch = workspace.backend.watch()
        self.problems: list[Problem] = []
        self.saw_unwatched = False
        self._backend = workspace.backend
        self._hidden_by = hidden_by
        self._warn = warn
        self._listings: dict[str, dict[str, FileType]] = {}
        self._texts: dict[str, str | None] = {}

    def report(self, *problems: Problem) -> None:
        for problem in problems:
            self.problems.append(problem)
            self._warn(problem)

    def open_scope(self, folder: str, names: Collection[str]) -> ProjectPath:
        """Open a folder in which only these names matter, so that work on the files beside them disturbs nothing."""
        self.watch.add([posixpath.join(folder, name) for name in names])
        node = ProjectPath(folder, folder, True)
        self._listings[folder] = {name: type_ for name, type_ in self._list(node).items() if name in names}
        return node

    def list_unwatched(self, folder: str) -> list[Entry]:
        """List a folder that is too busy to watch, such as one that a glob searches."""
        self.saw_unwatched = True
        return [entry for entry in self._backend.list_folder(folder) if entry.name not in NEVER_SEARCHED]

    def names(self, folder: ProjectPath) -> dict[str, FileType]:
        if folder.path not in self._listings:
            self.watch.add([folder.path])
            self._listings[folder.path] = self._list(folder)
        return self._listings[folder.path]

    def find(self, folder: ProjectPath | None, relative: str) -> ProjectPath | None:
        """Find what lies at a path below a folder."""
        for name in relative.split("/"):
            file_type = self.names(folder).get(name) if folder and folder.is_folder else None
            if folder is None or file_type is None:
                return None
            path = posixpath.join(folder.path, name)
            if file_type == "link":
                folder = self.locate(path, Problem(path, "This link is left out"), must_exist=True)
            else:
                folder = ProjectPath(path, posixpath.join(folder.real, name), file_type == "folder", folder.is_indirect)
        return folder

    def locate(self, path: str, problem: Problem, *, must_exist: bool = False) -> ProjectPath | None:
        """Find what a link or an import leads to. A refusal's cause is added to `problem`, which is then reported."""
        try:
            (real,) = self._backend.resolve([path])
            found = self._backend.stat(real)
            if found is None or found.type != "folder" or must_exist:
                self.watch.add([path])
                found = self._backend.stat(path)
        except (OSError, ValueError):  # The links form a loop, or the path is impossible.
            found = None
        roots = self.start_folders[0], *self.workspace.paths.roots
        if found and (self.is_users or any(is_within(real, root) for root in roots)):
            return ProjectPath(posixpath.normpath(path), real, found.type == "folder", is_indirect=True)
        if found or must_exist:
            cause = "outside the workspace" if found else "to no file"
            self.report(problem._replace(message=f"{problem.message}: it leads {cause}."))
        return None

    def absolute(self, path: str, folder: str) -> str:
        home = self.workspace.paths.home
        return posixpath.join(home, path[2:]) if home and path.startswith("~/") else posixpath.join(folder, path)

    def walk(self, top: ProjectPath | None, is_leaf: Callable[[ProjectPath], object]) -> Iterator[ProjectPath]:
        """Yield a folder and those below it, by name. A folder for which `is_leaf` holds is not searched further."""
        if top is None or not top.is_folder:
            return
        folders, reals = {top.path: top}, {top.real}
        # The entries are filled in below, since a link counts as a folder if it leads to a new one.
        walk = FolderWalk(lambda _: (), [top.path], MAX_FOLDERS, depth_first=True)
        for path, entries in walk:
            yield (folder := folders[path])
            if folder is not top and is_leaf(folder):
                continue
            names = {name for name, file_type in self.names(folder).items() if file_type != "file"}
            for name in sorted(names - NEVER_SEARCHED):
                if (child := self.find(folder, name)) and child.is_folder and child.real not in reals:
                    folders[posixpath.join(path, name)] = child
                    reals.add(child.real)
                    entries.append(Entry(name, "folder"))
        if walk.stopped_at:
            self.report(Problem(walk.stopped_at, f"The search stops here, after {MAX_FOLDERS:,} folders."))

    def documents(
        self, top: ProjectPath | None, suffixes: tuple[str, ...], skipped: Collection[str] = ()
    ) -> Iterator[tuple[ProjectPath, MarkdownFile]]:
        """Yield the files below a folder, but for those in its `skipped` subfolders."""
        for folder in self.walk(top, is_leaf=lambda _: False):
            if top and posixpath.relpath(folder.path, top.path).partition("/")[0] in skipped:
                continue
            for name in sorted(name for name in self.names(folder) if name.lower().endswith(suffixes)):
                if (file := self.find(folder, name)) and (document := self.document(file)):
                    yield file, document

    def text(self, file: ProjectPath) -> str | None:
        if file.is_folder:
            return None
        if file.is_indirect:
            self.watch.add([posixpath.join(self.workspace.root, name) for name in IGNORE_FILES])
            if cause := self._hidden_by(file.real):
                self.report(Problem(file.path, f"This is left out: {cause} hides it."))
                return None
        if file.real not in self._texts:
            self._texts[file.real] = self._load(file)
        return self._texts[file.real]

    def document(self, file: ProjectPath) -> MarkdownFile | None:
        text = self.text(file)
        return None if text is None else MarkdownFile(text, file.path)

    def _load(self, file: ProjectPath) -> str | None:
        self.watch.add([file.path])
        try:
            text = load_text(self.workspace, file.real)
        except ValueError as error:
            self.report(Problem(file.path, f"This file is left out: {error}."))
            return None
        if text and "\ufffd" in text:
            message = f"Some bytes are not valid {self.workspace.encoding.upper()}, and are shown as U+FFFD."
            self.report(Problem(file.path, message, text.count("\n", 0, text.index("\ufffd")) + 1))
        return text

    def _list(self, folder: ProjectPath) -> dict[str, FileType]:
        try:
            return dict(self._backend.list_folder(folder.real))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            self.report(Problem(folder.path, f"This folder cannot be listed ({error.strerror})."))
            return {}
