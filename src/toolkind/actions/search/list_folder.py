"""List one folder, with the sizes of its files."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.actions.search.list_tree import entries_of
from toolkind.actions.search.scope import Filters, Walk
from toolkind.workspace.paths import Place, Target


class SizedListing(NamedTuple):
    path: str
    folders: list[str]
    sizes: dict[str, int]
    """The size of every other entry, by its name."""
    ignored: int
    """How many entries the ignore files hid."""


class ListFolder(NamedTuple):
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
        names = entries_of(walk, depth=1)
        walk.remark()  # It raises if the folder could not be read.
        return [name for name in names if not any(fnmatchcase(name, glob) for glob in self.omitted)]
