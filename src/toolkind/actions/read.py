"""Read a window of a text file, or look at whatever else a path holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from toolkind.actions.anchors import show_anchors
from toolkind.actions.base import Effects, Media, Plan
from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.actions.media import MAX_MEDIA_BYTES
from toolkind.actions.media.notebooks import Cell, parse_notebook
from toolkind.actions.media.pdf import Pages, pdf_pictures, pdf_text
from toolkind.actions.media.pictures import Picture, PictureLimits, lift_pictures, open_picture, picture_type
from toolkind.backend.base import OpenFile
from toolkind.errors import Failure
from toolkind.text import data_uris
from toolkind.text.blocks import Block, block_around
from toolkind.text.encoding import decode, decode_blocks
from toolkind.text.window import Window, count_lines, take_window
from toolkind.workspace.paths import Place, Target
from toolkind.workspace.seen import END, EVERY_LINE

COUNTED_BYTES = 8 << 20
"""The lines of a larger file are not counted, so that its start is as quick to read as a small file."""
_MAX_BLOCK_SEARCH_BYTES = 32 << 20
_MAX_EMBEDDED_BYTES = 8 << 20
_NARROW = (
    "Read a part of it with {offset} and {limit}, or find the part with {search}. For one huge line, use {execute}."
)


class Text(NamedTuple):
    """What a read gives for a text file."""

    place: Place
    """The file that was read."""
    window: Window
    """The lines that are shown."""
    anchors: Sequence[str] = ()
    """An anchor for each line, the empty last one included, if they were asked for."""
    extracted: bool = False
    """Whether it was taken out of a PDF or a deck, and so cannot be edited."""
    pictures: Sequence[Media] = ()
    """The pictures that stood in the lines as data URIs."""


class FolderListing(NamedTuple):
    """What a read gives for a folder."""

    place: Place
    """The folder that was read."""
    names: list[str]
    """The sorted names, with `/` after a folder's."""


class Cells(NamedTuple):
    """What a read gives for a notebook."""

    cells: Sequence[Cell]
    """The cells that are shown."""
    pictures: Sequence[Media]
    """The pictures among their outputs."""
    lines: tuple[int, int] = (0, END)
    """The run of the file's lines that holds no other cell."""


Content = Text | Picture | Pages | Cells | FolderListing
"""What a `ReadFile` gives: `Text`, unless the action's fields allow another."""


class ReadFile(NamedTuple):
    """Read a window of a file's lines, or a picture, PDF, notebook or folder where the fields allow it."""

    path: str
    """The path as the model wrote it."""
    first: int = 1
    """The first line, from 1. A negative number counts from the end."""
    limit: int | None = None
    """The most lines to read."""
    budget: int = 100_000
    """The most bytes of text that are shown."""
    width: int | None = None
    """Longer lines are cut to this many characters."""
    over_budget: Literal["cut", "fail"] = "cut"
    """Whether a window that exceeds the budget is cut short, or fails the read."""
    past_end: Literal["empty", "fail"] = "empty"
    """Whether a window that starts after the last line is empty, or fails the read."""
    max_size: int | None = None
    """The read of a text file with more bytes than this fails."""
    wants_total: bool = False
    """Whether the total of lines is wanted even if the window ends early."""
    block: Block | None = None
    """Read the block around line `first`, rather than from there on."""
    anchored: bool = False
    """Whether each line comes with its hashline anchor."""
    pictures: PictureLimits | None = None
    """Pictures, PDFs and decks are binary files like any other unless these limits are given."""
    pages: str | None = None
    """The pages of a PDF to read, as in `1-5`."""
    pdf_as_text: bool = False
    """Whether a PDF gives its text and not pictures."""
    embedded: bool = False
    """Whether data URIs in the text come as pictures."""
    notebooks: bool = False
    """Whether a notebook gives its cells and not its JSON."""
    folders: bool = False
    """Whether a folder gives its names and not an error."""
    width_in_bytes: bool = False
    """Whether the tool cuts a line at `width` bytes, and not at so many characters."""

    def targets(self) -> Sequence[Target]:
        """Name the path to read."""
        return [Target(self.path, "read")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Content]:
        """Plan the read."""
        (place,) = places
        found = context.workspace.backend.stat(place.real) if self.folders else None
        is_folder = found is not None and found.type == "folder"

        def run() -> Content:
            with blame(place, context.workspace, context.visibility):
                return _list(context, place) if is_folder else self._read(context, place)

        return Plan(Effects(shown=() if is_folder else (place,)), run)

    def _read(self, context: Context, place: Place) -> Content:
        workspace = context.workspace
        with workspace.backend.open(place.real) as source:
            # The version comes first, so that a change during the read does not count as seen.
            version = workspace.version_of(source)
            content = self._media(source, place, workspace.encoding) or self._text(context, source, place, version)
        if not isinstance(content, Text) or content.window.lines or content.window.total == 0:
            workspace.seen.note(place.real, version, self._shown(content))
        return content

    def _shown(self, content: Content) -> Iterable[tuple[int, int]]:
        """The runs of the file's lines that the model gets to see whole."""
        if isinstance(content, Cells):
            return [content.lines]
        if isinstance(content, Pages):
            return EVERY_LINE if len(content.numbers) == content.total else ()
        if not isinstance(content, Text):
            return EVERY_LINE
        window, width = content.window, self.width or self.budget
        if content.extracted:
            return EVERY_LINE if window.first == 1 and not window.more and not self.pages else ()
        cut: list[int] = []
        if max(map(len, window.lines), default=0) > width // 4:
            sizes = (len(line.encode()) if self.width_in_bytes else len(line) for line in window.lines)
            cut = [index for index, size in enumerate(sizes, window.first - 1) if size > width]
        return zip(
            [window.first - 1, *(index + 1 for index in cut)], [*cut, window.last if window.more else END], strict=True
        )

    def _text(self, context: Context, source: OpenFile, place: Place, version: str) -> Text:
        size = source.stat.size

        def blocks() -> Iterator[str]:
            return decode_blocks(source.blocks(), context.workspace.encoding)

        if self.max_size is not None and size > self.max_size:
            next(blocks())  # A binary file is better refused as that.
            raise Failure("too_large", f"At {size:,} bytes, it is over the {self.max_size:,} of a whole read.", _NARROW)
        count = self.wants_total and size <= COUNTED_BYTES
        window = self._window(blocks, count=count)
        pictures: Sequence[Media] = ()
        if self.embedded and self.pictures and (window.over_budget or data_uris.START in "\n".join(window.lines)):
            window, pictures = self._without_pictures(blocks, window, self.pictures, count=count)
        self._check(window)
        if not self.anchored:
            return Text(place, window, pictures=pictures)
        numbers = range(window.first, window.first + len(window.with_empty_last_line(self.limit)))
        return Text(place, window, show_anchors(context, place.real, source, version, numbers), pictures=pictures)

    def _without_pictures(
        self, blocks: Callable[[], Iterator[str]], window: Window, limits: PictureLimits, *, count: bool
    ) -> tuple[Window, Sequence[Media]]:
        """The window with its pictures lifted out, which then do not count towards the budget."""
        whole = take_window(blocks(), window.first, self.limit, budget=_MAX_EMBEDDED_BYTES, count=count)
        if not whole.over_budget:
            lines, pictures = lift_pictures(whole.lines, limits)
            if len("\n".join(lines).encode()) <= self.budget:
                return whole._replace(lines=lines), pictures
        return window, ()

    def _window(self, blocks: Callable[[], Iterator[str]], *, count: bool) -> Window:
        first = self.first if self.first > 0 else max(count_lines(blocks()) + self.first + 1, 1)
        limit = self.limit
        if self.block and limit:
            window = take_window(
                blocks(), max(first - limit, 1), 2 * limit, budget=_MAX_BLOCK_SEARCH_BYTES, width=self.width
            )
            if first <= window.last:
                block = block_around(window.lines, first - window.first, self.block, limit)
                first, limit = window.first + block.start, len(block)
        return take_window(blocks(), first, limit, budget=self.budget, width=self.width, count=count)

    def _check(self, window: Window) -> None:
        if window.over_budget and self.over_budget == "fail":
            raise Failure("too_large", f"These lines are over the limit of {self.budget // 4:,} tokens.", _NARROW)
        if self.past_end == "fail" and not window.lines and window.first > 1:
            problem = f"The offset {window.first} is past the end: the file has {window.total} lines."
            raise Failure("bad_arguments", problem, "Use a smaller {offset}.")

    def _media(self, source: OpenFile, place: Place, encoding: str) -> Content | None:
        if self.pictures is None:
            return None
        head = next(source.blocks(), b"")
        name = place.path.lower()
        if mime_type := picture_type(head):
            return open_picture(_whole(source), mime_type, self.pictures)
        if head.startswith(b"%PDF-") or (name.endswith(".pdf") and b"%PDF-" in head[:1024]):
            if not self.pdf_as_text:
                return pdf_pictures(_whole(source), self.pages, self.pictures)
            return self._extracted(place, pdf_text(_whole(source), self.pages))
        if name.endswith(".pptx") and head.startswith(b"PK"):
            from toolkind.actions.media.slides import slide_text

            return self._extracted(place, slide_text(_whole(source)))
        if self.notebooks and name.endswith(".ipynb"):
            return self._cells(decode(_whole(source), encoding), self.pictures)
        return None

    def _extracted(self, place: Place, text: str) -> Text:
        window = self._window(lambda: iter([text]), count=True)
        self._check(window)
        return Text(place, window, extracted=True)

    def _cells(self, text: str, limits: PictureLimits) -> Cells | None:
        try:
            notebook = parse_notebook(text)
        except Failure:
            return None  # A broken notebook is shown as text.
        above, rest = notebook.cells[: self.first - 1], notebook.cells[self.first - 1 :]
        notebook = notebook._replace(cells=rest[: self.limit])
        below = rest[len(notebook.cells) :]
        start = text.count("\n", 0, above[-1].end) + 1 if above else 0
        stop = text.count("\n", 0, below[0].start) if below else END
        if sum(len(cell.source) + sum(map(len, cell.output_texts())) for cell in notebook.cells) > self.budget:
            problem = f"These {len(notebook.cells)} cells are over the limit of {self.budget // 4:,} tokens."
            raise Failure("too_large", problem, "Read fewer: in a notebook, {offset} and {limit} count cells.")
        return Cells(notebook.cells, notebook.pictures(limits), (start, stop))


class ViewPicture(NamedTuple):
    """Look at a picture, and refuse any other file."""

    path: str
    limits: PictureLimits

    def targets(self) -> Sequence[Target]:
        return [Target(self.path, "read")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Picture]:
        (place,) = places
        workspace = context.workspace

        def run() -> Picture:
            with blame(place, workspace, context.visibility), workspace.backend.open(place.real) as source:
                if mime_type := picture_type(next(source.blocks(), b"")):
                    return open_picture(_whole(source), mime_type, self.limits)
                raise Failure("wrong_file_type", "This is not a PNG, JPEG, GIF or WebP image.")

        return Plan(Effects(shown=(place,)), run)


def _whole(source: OpenFile) -> bytes:
    if source.stat.size > MAX_MEDIA_BYTES:
        raise Failure("too_large", f"It is over {MAX_MEDIA_BYTES >> 20} MiB, the limit for this type of file.")
    return b"".join(source.blocks())


def _list(context: Context, place: Place) -> FolderListing:
    backend, visible = context.workspace.backend, context.visibility()
    names = []
    for name, file_type in sorted(backend.list_folder(place.real), key=lambda entry: (entry.name.lower(), entry.name)):
        path = f"{place.real}/{name}"
        if file_type == "link":
            with suppress(OSError):
                found = backend.stat(path)
                file_type = found.type if found else file_type
        slash = "/" if file_type == "folder" else ""
        if visible is None or visible(path + slash):
            names.append(name + slash)
    return FolderListing(place, names)
