"""Pages of a PDF, as text or as pictures."""

import re
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from toolkind.actions.base import Media
from toolkind.actions.media import lacks_extra
from toolkind.actions.media.pictures import PictureLimits, encode
from toolkind.errors import Failure

MAX_PAGES = 20
MAX_PAGES_UNASKED = 10
_SECONDS = 60
_SCALE = 150 / 72
_pdfium_lock = threading.Lock()  # The library is not thread-safe, even across documents.

T = TypeVar("T")


class Pages(NamedTuple):
    """What a read gives for a PDF that is shown as pictures."""

    pictures: list[Media]
    """A picture of each page."""
    numbers: list[int]
    """The numbers of those pages, from 1."""
    total: int
    """How many pages the document has."""


def pdf_text(data: bytes, wanted: str | None) -> str:
    texts, numbers, _ = _each_page(data, wanted, lambda page: page.get_textpage().get_text_bounded())
    return "\n".join(f"--- Page {number} ---\n{text}" for number, text in zip(numbers, texts, strict=True))


def pdf_pictures(data: bytes, wanted: str | None, limits: PictureLimits) -> Pages:
    def draw(page: Any) -> Media:
        bitmap = page.render(scale=min(_SCALE, limits.scale(*page.get_size())))
        return encode(bitmap.to_pil(), limits, try_png=False)

    return Pages(*_each_page(data, wanted, draw))


def _each_page(data: bytes, wanted: str | None, work: Callable[[Any], T]) -> tuple[list[T], list[int], int]:
    try:
        import PIL  # noqa: F401
        import pypdfium2
    except ImportError:
        raise lacks_extra("Reading a PDF") from None
    deadline = time.monotonic() + _SECONDS
    try:
        with _pdfium_lock, pypdfium2.PdfDocument(data) as document:
            numbers = _page_numbers(wanted, len(document))
            results = []
            for number in numbers:
                if time.monotonic() > deadline:
                    raise Failure("timeout", f"Reading these pages took over {_SECONDS} s.", "Ask for fewer.")
                results.append(work(document[number - 1]))
            return results, numbers, len(document)
    except pypdfium2.PdfiumError as error:
        raise Failure("binary", f"This binary file cannot be opened as a PDF: {error}") from None


def _page_numbers(wanted: str | None, total: int) -> list[int]:
    if not wanted or not wanted.strip():
        if total > MAX_PAGES_UNASKED:
            raise Failure("too_large", f"The PDF has {total} pages.", f"Choose up to {MAX_PAGES} with {{pages}}.")
        return list(range(1, total + 1))
    numbers: set[int] = set()
    for part in wanted.split(","):
        found = re.fullmatch(r"\s*(\d{1,9})\s*(?:(-)\s*(\d{1,9})?\s*)?", part)
        if not found or (found[3] and int(found[3]) < int(found[1])):
            raise Failure("bad_arguments", f"{part[:40]!r} is not a page or a range, such as 3, 1-5 or 10-.")
        first = int(found[1])
        if not 1 <= first <= total:
            raise Failure("bad_arguments", f"There is no page {first}: the PDF has {total} pages.")
        last = min(int(found[3] or total), total) if found[2] else first
        numbers.update(range(first, min(last, first + MAX_PAGES) + 1))
    if len(numbers) > MAX_PAGES:
        raise Failure("too_large", f"At most {MAX_PAGES} pages can be read at a time, of this PDF's {total}.")
    return sorted(numbers)
