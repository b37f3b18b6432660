"""The tags in which the harness speaks to a model, which no file or output may open or close."""

import re


def escape_tags(text: str, *tags: str) -> str:
    """Text that can neither open nor close a reminder, or any of these tags."""
    return re.sub(rf"<(?=\s*+/?\s*+(?:{'|'.join(('system-reminder', *tags))}))", "&lt;", text, flags=re.IGNORECASE)


def reminder(text: str) -> str:
    return f"<system-reminder>\n{escape_tags(text)}\n</system-reminder>"
