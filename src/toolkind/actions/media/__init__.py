"""Files that are not plain text: pictures, PDF, slides and notebooks. Each module takes bytes and does no I/O."""

from toolkind.errors import Failure

MAX_MEDIA_BYTES = 50 << 20


def lacks_extra(work: str) -> Failure:
    return Failure("unavailable", f"{work} needs toolkind's `media` extra, which is not installed.")
