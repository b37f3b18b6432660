"""The text of a PowerPoint deck."""

import re
import zlib
from io import BytesIO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from toolkind.actions.media import MAX_MEDIA_BYTES
from toolkind.errors import Failure


def slide_text(data: bytes) -> str:
    try:
        with ZipFile(BytesIO(data)) as deck:
            # The reader stops at each part's declared size, so the sum is a true bound.
            if (
                sum(part.file_size for part in deck.infolist() if part.filename.endswith(("xml", "rels")))
                > MAX_MEDIA_BYTES
            ):
                raise Failure("too_large", f"The deck's text would unpack to over {MAX_MEDIA_BYTES >> 20} MiB.")
            found = (re.fullmatch(r"ppt/slides/slide([1-9][0-9]{0,8})\.xml", name) for name in deck.namelist())
            slides = [_slide(deck, number) for number in sorted(int(match[1]) for match in found if match)]
    except (BadZipFile, ElementTree.ParseError, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise Failure("binary", f"This binary file cannot be opened as a deck of slides: {error}") from None
    if not slides:
        raise Failure("binary", "This binary file holds no slides.")
    return "\n\n".join(slides)


def _slide(deck: ZipFile, number: int) -> str:
    lines = [f"--- Slide {number} ---", *_paragraphs(deck, f"ppt/slides/slide{number}.xml")]
    notes = _paragraphs(deck, f"ppt/notesSlides/{_notes_name(deck, number)}")
    return "\n".join([*lines, "", "Speaker Notes:", *notes] if notes else lines)


def _notes_name(deck: ZipFile, number: int) -> str:
    """Notes are numbered apart from slides, so the slide's own links decide where it has any."""
    links = _part(deck, f"ppt/slides/_rels/slide{number}.xml.rels")
    if links is None:
        return f"notesSlide{number}.xml"
    notes = (link.get("Target", "") for link in links if link.get("Type", "").endswith("/notesSlide"))
    return next(notes, "").rpartition("/")[2]


def _paragraphs(deck: ZipFile, name: str) -> list[str]:
    part = _part(deck, name)
    paragraphs = [] if part is None else [node for node in part.iter() if _is(node, "p")]
    texts = ("".join(node.text or "" for node in paragraph.iter() if _is(node, "t")) for paragraph in paragraphs)
    return [text for text in texts if text]


def _part(deck: ZipFile, name: str) -> ElementTree.Element | None:
    try:
        info = deck.getinfo(name)
    except KeyError:
        return None
    with deck.open(info) as part:
        return ElementTree.parse(part).getroot()


def _is(node: ElementTree.Element, tag: str) -> bool:
    return node.tag.rpartition("}")[2] == tag
