"""HTML as Markdown or plain text."""

import re
from contextlib import suppress
from time import thread_time
from typing import Any

from bs4 import BeautifulSoup, Tag
from lxml import etree
from markdownify import MarkdownConverter

from toolkind.errors import Failure

_UNSEEN = ("script", "style", "noscript", "svg", "iframe", "object", "template")
_BLOCKS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "div", "dt", "figcaption", "footer"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav", "p", "pre", "section", "title", "tr"),
)
_BLANKS = re.compile(r"[ \t\r\n]+")
_MAX_CPU_SECONDS = 10
_MAX_ELEMENTS_FOR_MARKDOWN = 100_000
_MAX_DEPTH_FOR_MARKDOWN = 150
_MAX_MARKDOWN_CHARS = 16 << 20
_PIECE_CHARS = 16_384


def to_text(html: str) -> str:
    return _collect(html).text()


def to_markdown(html: str) -> str:
    """A page that is too intricate to convert in time comes as plain text, which costs a tenth."""
    plain = _collect(html)
    if plain.elements <= _MAX_ELEMENTS_FOR_MARKDOWN and plain.deepest <= _MAX_DEPTH_FOR_MARKDOWN:
        with suppress(_TooIntricate, RecursionError, ValueError):
            # With a doctype, Beautiful Soup does not warn of a page that resembles XML or a URL.
            soup = BeautifulSoup("<!doctype html><html>" + html, "lxml", element_classes={Tag: _Tag})
            return _Converter().convert_soup(soup).strip()
    return plain.text()


class _TooIntricate(Exception):
    pass


class _Tag(Tag):
    def find_parent(self, name: Any = None, *filters: Any, **attributes: Any) -> Any:
        """The converter asks every element for a parent by name. The general search takes 30% of all its time."""
        if filters or attributes or not isinstance(name, str):
            return super().find_parent(name, *filters, **attributes)
        return next((parent for parent in self.parents if parent.name == name), None)


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        # Escapes would spoil the identifiers that a model copies from a page.
        super().__init__(heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False)
        self._deadline = thread_time() + _MAX_CPU_SECONDS

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        if node.name in _UNSEEN or (node.name == "button" and "pre" in (parent_tags or ())):  # It says "Copy".
            return ""
        if len(node.attrs.get("colspan", "")) > 2:  # Each column is written out, which could fill the memory.
            del node["colspan"]
        text: str = super().process_tag(node, parent_tags)  # type: ignore[misc]
        if len(text) > _MAX_MARKDOWN_CHARS or thread_time() > self._deadline:
            raise _TooIntricate
        return text


class _TextCollector:
    """Takes the parser's events, so no tree is built and no depth is too great."""

    def __init__(self) -> None:
        self.elements = self.deepest = 0
        self._parts: list[str] = []
        self._depth = self._unseen = self._verbatim = 0

    def start(self, tag: str, attributes: object) -> None:
        self._cross_tag(tag, 1)
        self.elements += 1
        self.deepest = max(self.deepest, self._depth)

    def end(self, tag: str) -> None:
        self._cross_tag(tag, -1)

    def _cross_tag(self, tag: str, step: int) -> None:
        self._depth += step
        if tag in _UNSEEN:
            self._unseen += step
        if tag == "pre":
            self._verbatim += step
        if tag in _BLOCKS:
            self._separate("\n")
        elif tag in ("td", "th"):
            self._separate("\t")

    def _separate(self, separator: str) -> None:
        if self._parts and not self._parts[-1].endswith("\n"):
            self._parts[-1] = self._parts[-1].rstrip(" \t") + separator

    def data(self, text: str) -> None:
        if not self._verbatim:
            text = _BLANKS.sub(" ", text)
            if not self._parts or self._parts[-1][-1].isspace():
                text = text.lstrip(" ")
        if text and not self._unseen:
            self._parts.append(text)

    def close(self) -> None:
        pass

    def text(self) -> str:
        return "".join(self._parts).strip()


def _collect(html: str) -> _TextCollector:
    collector, deadline = _TextCollector(), thread_time() + _MAX_CPU_SECONDS
    parser: Any = etree.HTMLParser(target=collector, huge_tree=True)  # type: ignore[call-overload]
    for start in range(0, len(html) + 1, _PIECE_CHARS):
        parser.feed(html[start : start + _PIECE_CHARS])
        if thread_time() > deadline:
            raise Failure("timeout", f"The page's HTML is too intricate to read in {_MAX_CPU_SECONDS} seconds.")
    parser.close()
    return collector
