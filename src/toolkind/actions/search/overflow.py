"""Saving a search's result to a file when it is too long to show."""

from collections.abc import Callable, Sequence
from secrets import token_hex
from typing import NamedTuple

from toolkind.actions.base import Plan
from toolkind.actions.context import Context
from toolkind.actions.search.grep import Search, SearchResult
from toolkind.text.encoding import displayable
from toolkind.workspace.paths import Place, Target


class RenderedSearch(NamedTuple):
    found: SearchResult
    text: str
    saved: str | None
    """The file that holds the text, if it is too long."""


class SearchAndSave(NamedTuple):
    search: Search
    render: Callable[[SearchResult], str]
    """Two renderers with the same settings must compare equal, like every part of an action."""
    max_chars: int

    def targets(self) -> Sequence[Target]:
        return self.search.targets()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[RenderedSearch]:
        plan = self.search.prepare(context, places)

        def run() -> RenderedSearch:
            found = plan.run()
            text = displayable(self.render(found))
            if len(text) <= self.max_chars:
                return RenderedSearch(found, text, None)
            return RenderedSearch(found, text, context.workspace.save(f"search-{token_hex(4)}.txt", text.encode()))

        return Plan(plan.effects, run)
