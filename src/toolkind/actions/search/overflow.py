"""Saving a search's result to a file when it is too long to show."""

from collections.abc import Callable, Sequence
from secrets import token_hex
from typing import NamedTuple

from toolkind.actions.base import Plan
from toolkind.actions.context import Context
from toolkind.actions.search.grep import Search, SearchResult
from toolkind.text.encoding import displayable
from toolkind.workspace.paths import Place, Target


class Worded(NamedTuple):
    found: SearchResult
    text: str
    saved: str | None
    """The file that holds the text, if it is too long."""


class SearchAndSave(NamedTuple):
    search: Search
    word: Callable[[SearchResult], str]
    """It must compare equal to another that words alike, as every part of an action does."""
    max_chars: int

    def targets(self) -> Sequence[Target]:
        return self.search.targets()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Worded]:
        plan = self.search.prepare(context, places)

        def run() -> Worded:
            found = plan.run()
            text = displayable(self.word(found))
            if len(text) <= self.max_chars:
                return Worded(found, text, None)
            return Worded(found, text, context.workspace.save(f"search-{token_hex(4)}.txt", text.encode()))

        return Plan(plan.effects, run)
