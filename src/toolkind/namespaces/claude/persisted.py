"""What stands in for an output that was saved to a file."""

_PREVIEW_CHARS = 2000


def persisted_output(size: int, path: str, start: str) -> str:
    """`size` is in bytes, and `start` is the output's beginning, or more."""
    preview = start[:_PREVIEW_CHARS]
    if (end := preview.rfind("\n")) > _PREVIEW_CHARS // 2:
        preview = preview[:end]
    amount = f"{size / 1024:.1f}KB" if size < 1 << 20 else f"{size / (1 << 20):.1f}MB"
    return (
        f"<persisted-output>\nOutput too large ({amount}). Full output saved to: {path}\n\n"
        f"Preview (first 2KB):\n{preview}\n...\n</persisted-output>"
    )
