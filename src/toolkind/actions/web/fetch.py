"""Fetch a URL, and give as much of its text as fits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from secrets import token_hex
from typing import TYPE_CHECKING, Literal, NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.errors import Failure
from toolkind.web.cache import Page
from toolkind.workspace.paths import Place, Target

if TYPE_CHECKING:
    from httpx import URL

    from toolkind.actions.web.download import Download

Form = Literal["markdown", "text", "html"]

_ACCEPT = {
    "markdown": "text/markdown, text/html;q=0.9, */*;q=0.5",
    "text": "text/plain, text/html;q=0.9, */*;q=0.5",
    "html": "text/html, */*;q=0.5",
}
_CHARS_OF_AN_ERROR_PAGE = 2000


class Excerpt(NamedTuple):
    page: Page
    text: str
    """The part to show."""
    saved: str | None
    """The file that holds the whole text, if more follows that part."""


class SavedFile(NamedTuple):
    url: str
    media_type: str
    size: int
    path: str


Fetched = Excerpt | SavedFile


class FetchPage(NamedTuple):
    """Fetch one URL. A page comes as text, and a PDF, picture or video is saved."""

    url: str
    seconds: float
    max_bytes: int
    """The largest body, both as sent and unpacked."""
    budget: int
    """How many bytes of text to show."""
    max_lines: int | None = None
    form: Form = "markdown"
    upgrade: bool = True
    """Whether http becomes https, for all but local hosts."""
    offset: int = 0
    """How many characters to skip."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Fetched]:
        # The name is not resolved yet: even a lookup can carry data out, so it waits for the policy.
        from toolkind.actions.web.urls import parse_url

        url = parse_url(self.url, upgrade=self.upgrade)
        return Plan(Effects(url=str(url)), lambda: self._run(context, url))

    def _run(self, context: Context, url: URL) -> Fetched:
        page = context.pages.get(str(url), self.form, is_continued=self.offset > 0) or self._fetch(context, url)
        if isinstance(page, SavedFile):
            return page
        if self.offset and self.offset >= len(page.text):
            raise Failure("bad_arguments", f"The offset {self.offset} is past the page's {len(page.text)} characters.")
        shown = page.text[self.offset : self.offset + self.budget].encode()[: self.budget].decode(errors="ignore")
        if self.max_lines and len(lines := shown.split("\n")) > self.max_lines:
            shown = "\n".join(lines[: self.max_lines]) + "\n"
        if self.offset + len(shown) == len(page.text):
            return Excerpt(page, shown, None)
        return Excerpt(page, shown, _save(context, page.text.encode(context.workspace.encoding, "replace"), ".txt"))

    def _fetch(self, context: Context, url: URL) -> Page | SavedFile:
        from toolkind.actions.web.content import file_suffix, media_type, text_of
        from toolkind.actions.web.download import PageRequest, download

        found = download(PageRequest(url, _ACCEPT[self.form], self.upgrade, self.seconds, self.max_bytes), context.web)
        if not found.response.is_success:
            problem = f"{found.url} answered with HTTP status {found.status}."
            with suppress(Failure):
                problem += f"\n\n{text_of(found, 'text')[:_CHARS_OF_AN_ERROR_PAGE]}".rstrip()
            raise Failure("failed", problem)
        kind = media_type(found)
        if suffix := file_suffix(kind):
            return SavedFile(str(found.url), kind, len(found.body), _save(context, found.body, suffix))
        page = Page(str(found.url), found.status, text_of(found, self.form))
        context.pages.put(str(url), self.form, page, _fresh_seconds(found))
        return page


class FetchPages(NamedTuple):
    """Fetch several URLs under one decision. One that fails gives its failure, and the call fails only if all do."""

    pages: Sequence[FetchPage]

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[list[Fetched | Failure]]:
        plans = [page.prepare(context, places) for page in self.pages]

        def run() -> list[Fetched | Failure]:
            outcomes: list[Fetched | Failure] = []
            for plan in plans:
                try:
                    outcomes.append(plan.run())
                except Failure as failure:
                    outcomes.append(failure)
            failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
            if len(failures) == len(plans):
                problem = "\n".join(failure.problem for failure in failures)
                raise Failure(failures[0].code, problem, failures[0].advice)
            return outcomes

        first, *others = (url for plan in plans for url in plan.effects.urls)
        return Plan(Effects(url=first, further_urls=tuple(others)), run)


def _fresh_seconds(found: Download) -> int:
    control = found.response.headers.get("cache-control", "").lower()
    allowed = re.search(r"\bmax-age=([0-9]{1,9})", control)
    return int(allowed[1]) if allowed and "no-cache" not in control and "no-store" not in control else 0


def _save(context: Context, data: bytes, suffix: str) -> str:
    return context.workspace.save(f"web-{token_hex(6)}{suffix}", data)
