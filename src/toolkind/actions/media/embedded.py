"""Pictures inside a text file."""

import re
from collections.abc import Sequence

from toolkind.actions.base import Media
from toolkind.actions.media.pictures import PictureLimits, from_base64
from toolkind.text.data_uris import DATA_URI, MARK

MAX_PICTURES = 5
_MAX_TRIED = 20


def lift_pictures(lines: Sequence[str], limits: PictureLimits) -> tuple[list[str], list[Media]]:
    """Take the first few data URIs out of the lines as pictures, and leave marks. A damaged one stays text."""
    pictures: list[Media] = []

    def lift(found: re.Match[str]) -> str:
        picture = from_base64(found[1], limits) if len(pictures) < MAX_PICTURES else None
        if picture is None or limits.is_too_small(picture):
            return found[0]
        pictures.append(picture.media)
        return MARK

    return DATA_URI.sub(lift, "\n".join(lines), count=_MAX_TRIED).split("\n"), pictures
