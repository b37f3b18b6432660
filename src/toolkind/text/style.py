"""What the blanks of a text show of its style: tabs or spaces, the size of a step, and the gaps between parts."""

import re
from collections import Counter
from itertools import pairwise

from toolkind.text.nesting import depth


def has_other_unit(text: str, around: str) -> bool:
    """Whether the text indents with tabs where what is around it has only spaces, or the reverse."""
    own, usual = (set(re.findall(r"\n(\t|  )[ \t]*\S", part)) for part in (text, around))
    return bool(usual and own - usual)


def aligned_with_items(text: str) -> set[str]:
    """The indentations of the lines that start under the text of a list's item above them."""
    items = re.findall(r"^( *(?:[-*]|[#\d]\.) +).*\n+(?=( +))", text, re.MULTILINE)
    return {indent for item, indent in items if len(item) == len(indent)}


def usual_step(text: str) -> int:
    """Count the spaces by which the text most often goes in or out. One space, as in a C comment, is no step."""
    steps = Counter(abs(a - b) for a, b in pairwise(_depths(text)) if abs(a - b) > 1)
    return max(steps, key=steps.__getitem__, default=0)


def usual_gap(above: str, line: str) -> int:
    """Count the blank lines that most styles put between these: two where a part of the file starts, or else one."""
    is_import = [text.startswith(("import ", "from ")) for text in (above, line)]
    starts_part = depth(above) or is_import == [True, False] or line.startswith(("def ", "class ", "@"))
    return 2 if starts_part and not depth(line) else 1


def last_step(text: str) -> int:
    """Count the spaces by which the text's last line is further in than the one that it stands under."""
    *above, last = _depths(text) or [0]
    return next((last - other for other in reversed(above) if other < last), 1)


def _depths(text: str) -> list[int]:
    return [len(spaces) for spaces in re.findall(r"^ *(?=\S)", text, re.MULTILINE)]
