"""HTML as Markdown or plain text."""

import re
from time import monotonic
from typing import Any

from bs4 import BeautifulSoup
from lxml import etree
from markdownify import MarkdownConverter

_UNSEEN = ("script", "style", "noscript", "svg", "iframe", "object", "template")
_BLOCKS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "div", "dt", "figcaption", "footer"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav", "p", "pre", "section", "title", "tr"),
)
_MAX_TAGS_FOR_MARKDOWN = 200_000
_MAX_SECONDS_FOR_MARKDOWN = 5


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        # Escapes would spoil the identifiers that a model copies from a page.
        super().__init__(heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False)
        self._deadline = monotonic() + _MAX_SECONDS_FOR_MARKDOWN

    def process_tag(self, *arguments: Any, **options: Any) -> Any:
        if monotonic() > self._deadline:
            raise TimeoutError
        return super().process_tag(*arguments, **options)  # type: ignore[misc]


def to_markdown(html: str) -> str:
    """A page that is too intricate to convert in a few seconds comes as plain text."""
    if html.count("<") > _MAX_TAGS_FOR_MARKDOWN:
        return to_text(html)
    try:
        converter = _Converter()
        soup = BeautifulSoup(html, "lxml", huge_tree=True)
        for element in soup.find_all(_UNSEEN):
            element.extract()
        return converter.convert_soup(soup).strip()
    except (TimeoutError, RecursionError, ValueError):
        return to_text(html)


class _TextCollector:
    """Takes the parser's events, so no tree is built and no depth is too great."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._unseen = self._verbatim = 0

    def start(self, tag: str, attributes: object) -> None:
        self._edge(tag, 1)

    def end(self, tag: str) -> None:
        self._edge(tag, -1)

    def _edge(self, tag: str, step: int) -> None:
        self._unseen += step * (tag in _UNSEEN)
        self._verbatim += step * (tag == "pre")
        if tag in _BLOCKS:
            self._separate("\n")
        elif tag in ("td", "th"):
            self._separate("\t")

    def _separate(self, separator: str) -> None:
        if self._parts and not self._parts[-1].endswith("\n"):
            self._parts[-1] = self._parts[-1].rstrip(" \t") + separator

    def data(self, text: str) -> None:
        if not self._verbatim:
            text = re.sub(r"[ \t\r\n]+", " ", text)
            if not self._parts or self._parts[-1][-1].isspace():
                text = text.lstrip(" ")
        if text and not self._unseen:
            self._parts.append(text)

    def close(self) -> str:
        return "".join(self._parts).strip()


def to_text(html: str) -> str:
    parser: Any = etree.HTMLParser(target=_TextCollector(), huge_tree=True)  # type: ignore[call-overload]
    parser.feed(html or " ")
    return str(parser.close())
