"""Lines with their numbers, as most reads show them."""

from collections.abc import Sequence


def numbered(lines: Sequence[str], first: int, form: str, width: int, cut_mark: str) -> str:
    """Each line through `form`, such as `"%d: %s"`. One that is longer than `width` is cut and marked."""
    if max(map(len, lines), default=0) > width:
        lines = [line[:width] + cut_mark if len(line) > width else line for line in lines]
    return "\n".join(map(form.__mod__, enumerate(lines, first)))
