"""List what a folder holds, to any depth."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.actions.search.scope import MAX_RESULTS, Filters, Walk
from toolkind.backend.files import TEMPORARY_GLOB, FileType
from toolkind.workspace.paths import Place, Target


class TreeNode(NamedTuple):
    """This is one entry of a tree."""

    name: str
    """This is its name, without its folder."""
    type: FileType
    """Links are not followed."""
    children: Sequence[TreeNode]
    """The children come in no order."""


class Tree(NamedTuple):
    """This is the outcome of `ListTree`."""

    path: str
    """This is the folder that was listed."""
    entries: list[TreeNode]
    """These are the entries directly inside it."""
    remark: str
    """It tells the model what was passed over, and should follow the result."""


class ListTree(NamedTuple):
    """List a folder and the folders below it."""

    path: str
    """This is the path as the model wrote it."""
    depth: int | None = None
    """This many levels are listed. None means all."""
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
        entries = entries_of(walk, self.depth and min(self.depth, MAX_RESULTS))
        cut = ""
        if len(entries) > MAX_RESULTS:
            cut = f"\n\n(The walk stopped after {MAX_RESULTS:,} entries, so some are missing. List a subdirectory.)"
            entries |= entries_of(walk, 1)  # One huge folder must not crowd out its siblings.
        folders: dict[str, list[TreeNode]] = {"": []}
        for path, file_type in entries.items():
            parent, _, name = path.rpartition("/")
            if parent in folders:
                children = folders.setdefault(path, []) if file_type == "folder" else ()
                folders[parent].append(TreeNode(name, file_type, children))
        return Tree(place.path, folders[""], cut + walk.remark())


def entries_of(walk: Walk, depth: int | None) -> dict[str, FileType]:
    with closing(walk.engine.tree(walk.scope._replace(globs=[f"!{TEMPORARY_GLOB}"]), depth)) as found:
        shown = ((path, kind) for path, kind in found if walk.scope.wanted(f"{path}/" if kind == "folder" else path))
        return dict(islice(shown, MAX_RESULTS + 1))
