"""Pages that were fetched a short while ago."""

import threading
from time import monotonic
from typing import NamedTuple

MAX_SECONDS = 15 * 60
_MAX_PAGES = 128
_MAX_CHARS = 32 << 20


class Page(NamedTuple):
    url: str
    """The URL that the redirects led to."""
    status: str
    """The status line, such as `200 OK`."""
    text: str


class _Entry(NamedTuple):
    page: Page
    fetched: float
    fresh_seconds: int


class PageCache:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], _Entry] = {}
        self._lock = threading.Lock()

    def get(self, url: str, form: str, *, is_continued: bool) -> Page | None:
        """A page is reused for as long as its server allows. A continued read reuses it too, so offsets hold."""
        entry = self._entries.get((url, form))
        if entry is None:
            return None
        allowed = MAX_SECONDS if is_continued else min(entry.fresh_seconds, MAX_SECONDS)
        return entry.page if monotonic() - entry.fetched < allowed else None

    def put(self, url: str, form: str, page: Page, fresh_seconds: int) -> None:
        with self._lock:
            entries = self._entries
            entries.pop((url, form), None)
            entries[url, form] = _Entry(page, monotonic(), fresh_seconds)
            while len(entries) > _MAX_PAGES or sum(len(entry.page.text) for entry in entries.values()) > _MAX_CHARS:
                del entries[next(iter(entries))]
