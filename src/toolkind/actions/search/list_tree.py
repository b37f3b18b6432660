"""List what a folder holds: as a tree of any depth, or one level with sizes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.actions.search.scope import MAX_RESULTS, Filters, Walk
from toolkind.backend.files import TEMPORARY_GLOB, FileType
from toolkind.workspace.paths import Place, Target


class TreeNode(NamedTuple):
    """One entry of a tree."""

    name: str
    """Its name, without its folder."""
    type: FileType
    """What it is. Links are not followed."""
    children: Sequence[TreeNode]
    """A folder's entries, in no order."""


class Tree(NamedTuple):
    """What a `ListTree` found."""

    path: str
    """The folder that was listed."""
    entries: list[TreeNode]
    """The entries directly inside it."""
    remark: str
    """A note for the model on what was passed over, to put after the result."""


class ListTree(NamedTuple):
    """List a folder and the folders below it."""

    path: str
    """The path as the model wrote it."""
    depth: int | None = None
    """How many levels to list. None means all."""
    everything: bool = False
    """Whether hidden and ignored entries are listed too."""

    def targets(self) -> Sequence[Target]:
        """Name the folder to list."""
        return [Target(self.path, "read")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Tree]:
        """Plan the listing."""
        return Plan(Effects(), lambda: self._run(context, places[0]))

    def _run(self, context: Context, place: Place) -> Tree:
        walk = Walk(context, place, Filters(hidden=self.everything, ignored=self.everything))
        entries = _entries(walk, self.depth and min(self.depth, MAX_RESULTS))
        cut = ""
        if len(entries) > MAX_RESULTS:
            cut = f"\n\n(The walk stopped after {MAX_RESULTS:,} entries, so some are missing. List a subdirectory.)"
            entries |= _entries(walk, 1)  # One huge folder must not crowd out its siblings.
        folders: dict[str, list[TreeNode]] = {"": []}
        for path, file_type in entries.items():
            parent, _, name = path.rpartition("/")
            if parent in folders:
                children = folders.setdefault(path, []) if file_type == "folder" else ()
                folders[parent].append(TreeNode(name, file_type, children))
        return Tree(place.path, folders[""], cut + walk.remark())


class SizedListing(NamedTuple):
    path: str
    folders: list[str]
    sizes: dict[str, int]
    """The size of every other entry, by its name."""
    ignored: int
    """How many entries the ignore files hid."""


class ListFolder(NamedTuple):
    """List one folder, with the sizes of its files."""

    path: str
    omitted: Sequence[str] = ()
    """Globs for the names to leave out."""
    ignored: bool = False
    """Whether what ignore files name is listed."""

    def targets(self) -> Sequence[Target]:
        return [Target(self.path, "read")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[SizedListing]:
        return Plan(Effects(), lambda: self._run(context, places[0]))

    def _run(self, context: Context, place: Place) -> SizedListing:
        everything = self._names(context, place, ignored=True)
        names = everything if self.ignored else self._names(context, place, ignored=False)
        workspace = context.workspace
        listing = SizedListing(place.path, [], {}, len(everything) - len(names))
        reals = workspace.backend.resolve([f"{place.real}/{name}" for name in names])
        for name, real in zip(names, reals, strict=True):
            found = None
            with suppress(OSError):
                found = workspace.backend.stat(real) if workspace.paths.holds(real) else None
            if found and found.type == "folder":
                listing.folders.append(name)
            else:
                listing.sizes[name] = found.size if found else 0
        return listing

    def _names(self, context: Context, place: Place, *, ignored: bool) -> list[str]:
        walk = Walk(context, place, Filters(hidden=True, ignored=ignored))
        names = _entries(walk, depth=1)
        walk.remark()  # It raises if the folder could not be read.
        return [name for name in names if not any(fnmatchcase(name, glob) for glob in self.omitted)]


def _entries(walk: Walk, depth: int | None) -> dict[str, FileType]:
    with closing(walk.engine.tree(walk.scope._replace(globs=[f"!{TEMPORARY_GLOB}"]), depth)) as found:
        shown = ((path, kind) for path, kind in found if walk.scope.wanted(f"{path}/" if kind == "folder" else path))
        return dict(islice(shown, MAX_RESULTS + 1))
