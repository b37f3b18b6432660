"""Numbers in replies: the numbers of lines, and counts of things."""

from collections.abc import Sequence


def numbered(lines: Sequence[str], first: int, form: str, width: int, cut_mark: str) -> str:
    """Put each line and its number into `form`, such as `"%d: %s"`. A line longer than `width` is cut and marked."""
    if max(map(len, lines), default=0) > width:
        lines = [line[:width] + cut_mark if len(line) > width else line for line in lines]
    return "\n".join(map(form.__mod__, enumerate(lines, first)))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
