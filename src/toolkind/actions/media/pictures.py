"""Pictures, made to fit what a model's API takes."""

from __future__ import annotations

import re
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

from toolkind.actions.base import Media
from toolkind.actions.media import lacks_extra
from toolkind.errors import Failure

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 80_000_000
"""A picture is refused above this, before it is unpacked."""

_MAGIC = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.S
)
_JPEG_QUALITIES = (85, 70, 50, 40)


class PictureLimits(NamedTuple):
    side: int = 2000
    pixels: int = 4_000_000
    base64_bytes: int = 5 << 20

    def scale(self, width: float, height: float) -> float:
        """The factor that brings a size within the limits. It may be above 1."""
        return float(min(self.side / max(width, height), (self.pixels / (width * height)) ** 0.5))

    def holds(self, data: bytes) -> bool:
        return (len(data) + 2) // 3 * 4 <= self.base64_bytes


class Picture(NamedTuple):
    media: Media
    width: int
    height: int
    """Of the file, before any shrinking."""


def picture_type(head: bytes) -> str | None:
    found = _MAGIC.match(head)
    return f"image/{found.lastgroup}" if found else None


def open_picture(data: bytes, mime_type: str, limits: PictureLimits) -> Picture:
    width, height = _measure(data)
    if width * height > MAX_PIXELS:
        raise Failure("too_large", f"The image has {width} by {height} pixels, over the limit of {MAX_PIXELS:,}.")
    fits = limits.scale(width, height) >= 1 and limits.holds(data)
    try:
        from PIL import Image, ImageOps
    except ImportError:
        if not fits:
            raise lacks_extra("Shrinking an image of this size") from None
        return Picture(Media(mime_type, data), width, height)
    try:
        # Unpacked even if it fits: a damaged image would make the provider refuse every later request.
        with Image.open(BytesIO(data)) as image:
            image.load()
            media = Media(mime_type, data) if fits else encode(ImageOps.exif_transpose(image), limits)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise _damaged() from None
    return Picture(media, width, height)


def encode(image: Image, limits: PictureLimits, *, try_png: bool = True) -> Media:
    from PIL import Image

    scale = min(limits.scale(*image.size), 1)
    while True:
        size = (max(int(image.width * scale), 1), max(int(image.height * scale), 1))
        small = image.convert("RGBA").resize(size, reducing_gap=2)
        flat = Image.alpha_composite(Image.new("RGBA", size, "white"), small).convert("RGB")
        for form, quality in [("png", 0)] * try_png + [("jpeg", quality) for quality in _JPEG_QUALITIES]:
            output = BytesIO()
            flat.save(output, form, quality=quality)
            if limits.holds(output.getvalue()):
                return Media(f"image/{form}", output.getvalue())
        scale *= 0.7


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
