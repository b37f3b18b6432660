"""Helpers with which providers read and write the content of messages and results."""

from base64 import b64decode
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.parts import Answers, Content, Document, Link, LinkKind, ToolCall
from toolkind.text.encoding import decode, displayable
from toolkind.tools.result import Result

PDF = "application/pdf"


def unknown(kind: object) -> ValueError:
    return ValueError(f"{str(kind)[:80]!r} is nothing that this provider's messages are known to hold")


def on_server(what: str) -> ValueError:
    return ValueError(f"it holds {what}, whose content only the old server has")


def as_list(content: Any) -> Sequence[Any]:
    """The parts of a message's content, which may also be one bare text or absent."""
    return [content] if isinstance(content, str) else content or ()


def attached(mime_type: str, data: str | bytes, name: str | None = None) -> Content:
    """An inline file. Data that comes as text is base64, in either alphabet."""
    media = Media(mime_type, b64decode(data + "==", b"-_") if isinstance(data, str) else data)
    if not isinstance(media.data, bytes) or not (media.data or mime_type.startswith("text/")):
        raise ValueError("a file in it has no data")
    if mime_type.startswith("image/"):
        return media
    if mime_type.startswith("text/"):
        return "\n".join(filter(None, (name, decode(media.data))))
    return Document(media, displayable(name or "document.pdf"))


def linked(url: str, kind: LinkKind, name: str | None = None) -> Content:
    """The file at a URL, which may be a data URL."""
    if url.startswith("data:"):
        header, _, data = url.removeprefix("data:").partition(",")
        return attached(header.partition(";")[0], data, name)
    if not url.startswith(("http://", "https://")):
        raise on_server(url[:80])
    return Link(url, kind)


def text_of(result: Result) -> str:
    """The result's text, but never blank: several APIs refuse that."""
    if result.text and not result.text.isspace():
        return result.text
    return "(see the image)" if result.media else "(no output)"


def content_of(result: Result) -> list[Content]:
    """The result's text and then its pictures, which need no text beside them."""
    return [text_of(result), *result.media] if result.text.strip() or not result.media else [*result.media]


def moved_out(answers: Answers, fits: Callable[[Result, Media], bool]) -> tuple[Answers, list[Content]]:
    """The answers without the pictures that a result cannot hold, and those pictures under labels, to follow them."""
    kept: list[tuple[ToolCall, Result]] = []
    moved: list[Content] = []
    for call, result in answers:
        fitting = [(media, fits(result, media)) for media in result.media]
        if outside := [media for media, stays in fitting if not stays]:
            moved += [f"From the tool call {call.id}:", *outside]
            result = replace(result, text=text_of(result), media=[media for media, stays in fitting if stays])
        kept.append((call, result))
    return kept, moved
