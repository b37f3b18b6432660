"""Pictures, made to fit what a model's API takes."""

from __future__ import annotations

import re
from binascii import a2b_base64
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

from toolkind.actions.base import Media
from toolkind.actions.media import lacks_extra
from toolkind.errors import Failure
from toolkind.text.data_uris import DATA_URI, MARK

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 80_000_000
"""A picture is refused above this, before it is unpacked."""

_MAGIC = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.S
)
_JPEG_QUALITIES = (85, 70, 50, 40)
_PNG_EFFORT = 2
_MAX_LIFTED = 5
_MAX_TRIED = 20


class PictureLimits(NamedTuple):
    """The limits to which a picture is shrunk."""

    side: int = 2000
    """The most pixels on a side."""
    pixels: int = 4_000_000
    """The most pixels in all."""
    base64_bytes: int = 5 << 20
    """The most bytes that its data may take as base64."""
    smallest_side: int = 1
    """A picture with a shorter side is not shown."""

    def scale(self, width: float, height: float) -> float:
        """Give the factor that brings this `width` and `height` within the limits. It may be above 1."""
        return float(min(self.side / max(width, height), (self.pixels / (width * height)) ** 0.5))

    def is_too_small(self, picture: Picture) -> bool:
        """Say whether the `picture` is too small to be shown."""
        return min(picture.width, picture.height) < self.smallest_side

    def fits(self, data: bytes) -> bool:
        """Say whether the `data` is within the limit on bytes."""
        return (len(data) + 2) // 3 * 4 <= self.base64_bytes


class Picture(NamedTuple):
    """What a read gives for a picture."""

    media: Media
    """The picture as the model gets it."""
    width: int
    """The file's width in pixels, before any shrinking."""
    height: int
    """The file's height in pixels, before any shrinking."""


def picture_type(head: bytes) -> str | None:
    found = _MAGIC.match(head)
    return f"image/{found.lastgroup}" if found else None


def open_picture(data: bytes, mime_type: str, limits: PictureLimits) -> Picture:
    width, height = _measure(data)
    _check_size(width, height)
    scale = limits.scale(width, height)
    fits = scale >= 1 and limits.fits(data)
    try:
        from PIL import Image, ImageOps
    except ImportError:
        if not fits:
            raise lacks_extra("Shrinking an image of this size") from None
        return Picture(Media(mime_type, data), width, height)
    try:
        # Unpack it even if it fits: a damaged image would make the provider refuse every later request.
        with Image.open(BytesIO(data)) as image:
            _check_size(*image.size)  # A frame can be larger than the header says.
            image.draft(None, (int(width * scale) + 1, int(height * scale) + 1))  # A JPEG can be unpacked small.
            image.load()
            if not fits:
                ImageOps.exif_transpose(image, in_place=True)
            media = Media(mime_type, data) if fits else encode(image, limits, try_png=mime_type != "image/jpeg")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise _damaged() from None
    return Picture(media, width, height)


def from_base64(text: str, limits: PictureLimits) -> Picture | None:
    """A picture that another file holds, if it is one that can be shown."""
    with suppress(Failure, ValueError):
        data = a2b_base64(text + "==")
        if mime_type := picture_type(data):
            return open_picture(data, mime_type, limits)
    return None


def lift_pictures(lines: Sequence[str], limits: PictureLimits) -> tuple[list[str], list[Media]]:
    """Take the first few data URIs out of the lines as pictures, and leave marks. A damaged one stays text."""
    pictures: list[Media] = []

    def lift(found: re.Match[str]) -> str:
        picture = from_base64(found[1], limits) if len(pictures) < _MAX_LIFTED else None
        if picture is None or limits.is_too_small(picture):
            return found[0]
        pictures.append(picture.media)
        return MARK

    return DATA_URI.sub(lift, "\n".join(lines), count=_MAX_TRIED).split("\n"), pictures


def encode(image: Image, limits: PictureLimits, *, try_png: bool) -> Media:
    from PIL import Image

    if image.mode.startswith("I"):  # A conversion would clip 16 bits of grey to white.
        image = image.point(lambda grey: grey / 256).convert("L")
    elif image.mode not in ("L", "RGB", "RGBA") or "transparency" in image.info:
        image = image.convert("RGBA")
    scale = min(limits.scale(*image.size), 1)
    forms = [("jpeg", quality) for quality in _JPEG_QUALITIES]
    if try_png:
        forms.insert(0, ("png", 0))
    while True:
        size = (max(int(image.width * scale), 1), max(int(image.height * scale), 1))
        small = image.resize(size, reducing_gap=2)
        if small.mode == "RGBA":
            small = Image.alpha_composite(Image.new("RGBA", size, "white"), small)
        for form, quality in forms:
            output = BytesIO()
            small.convert("RGB").save(output, form, quality=quality, compress_level=_PNG_EFFORT)
            if limits.fits(output.getvalue()):
                return Media(f"image/{form}", output.getvalue())
        scale *= 0.7


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Failure("too_large", f"The image has {width} by {height} pixels, over the limit of {MAX_PIXELS:,}.")


def _measure(data: bytes) -> tuple[int, int]:
    import imagesize

    try:
        width, height = imagesize.get(BytesIO(data))
    except ValueError:
        raise _damaged() from None
    if width < 1 or height < 1:
        raise _damaged()
    return width, height


def _damaged() -> Failure:
    return Failure("binary", "This binary file starts like an image, but is damaged.")
