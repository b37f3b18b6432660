"""The text of a PowerPoint deck."""

import re
import zlib
from io import BytesIO
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from toolkind.actions.media import MAX_MEDIA_BYTES
from toolkind.errors import Failure

MAX_ELEMENTS = 1_000_000

_SLIDE = re.compile(r"ppt/slides/slide([1-9][0-9]{0,8})\.xml")


def slide_text(data: bytes) -> str:
    try:
        with ZipFile(BytesIO(data)) as archive:
            deck = _Deck(archive)
            numbers = sorted(int(found[1]) for name in deck.parts if (found := _SLIDE.fullmatch(name)))
            slides = [deck.slide(number) for number in numbers]
    except (BadZipFile, expat.ExpatError, zlib.error, EOFError, LookupError, RuntimeError, ValueError) as error:
        raise Failure("binary", f"This binary file cannot be opened as a deck of slides: {error}") from None
    if not slides:
        raise Failure("binary", "This binary file holds no slides.")
    return "\n\n".join(slides)


class _Deck:
    """Parts are streamed and charged to one allowance, since a small archive can hold a vast tree."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.parts = {part.filename: part for part in archive.infolist()}
        self._bytes = self._elements = 0

    def slide(self, number: int) -> str:
        lines = [f"--- Slide {number} ---", *self._parse(f"ppt/slides/slide{number}.xml")[0]]
        # Notes are numbered apart from slides, so the slide's own links decide where it has any.
        links = f"ppt/slides/_rels/slide{number}.xml.rels"
        name = self._parse(links)[1] if links in self.parts else f"notesSlide{number}.xml"
        notes = self._parse(f"ppt/notesSlides/{name}")[0]
        return "\n".join([*lines, "", "Speaker Notes:", *notes] if notes else lines)

    def _parse(self, name: str) -> tuple[list[str], str]:
        """Give a part's paragraphs, and the name of the notes that it links to."""
        paragraphs: list[list[str]] = [[]]
        notes = ""

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal notes
            self._elements += 1
            if self._elements > MAX_ELEMENTS:
                raise Failure("too_large", f"The deck has over {MAX_ELEMENTS:,} XML elements.")
            tag = tag.rpartition(":")[2]
            if tag == "p":
                paragraphs.append([])
            elif tag == "t":
                parser.CharacterDataHandler = paragraphs[-1].append
            elif attributes.get("Type", "").endswith("/notesSlide"):
                notes = attributes.get("Target", "").rpartition("/")[2]

        def end(_: str) -> None:
            parser.CharacterDataHandler = None

        def refuse_entities(*_: object) -> None:
            raise ValueError("it defines XML entities")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, refuse_entities
        if name in self.parts:
            parser.Parse(self._unpack(name), True)
        return list(filter(None, map("".join, paragraphs))), notes

    def _unpack(self, name: str) -> bytes:
        part = self.parts[name]
        if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # Only these stop at the size that is asked for.
            raise ValueError("it is compressed in a way that PowerPoint does not use")
        self._bytes += part.file_size
        if self._bytes > MAX_MEDIA_BYTES:
            raise Failure("too_large", f"The deck's text would unpack to over {MAX_MEDIA_BYTES >> 20} MiB.")
        with self._archive.open(part) as stream:
            return stream.read(part.file_size)
