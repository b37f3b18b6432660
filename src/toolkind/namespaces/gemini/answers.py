"""What the answers of several tools share."""

from toolkind.text.tags import escape_tags

MAX_BYTES = 64 << 10


def untrusted(text: str) -> str:
    """Text from a command or the web, inside tags that it cannot close."""
    body = escape_tags(text.replace("</untrusted_context>", "&lt;/untrusted_context&gt;"), "untrusted_context")
    return f"<untrusted_context>\n{body}\n</untrusted_context>"


def within_budget(text: str, advice: str) -> str:
    """The text, or as many of its first lines as fit and then the advice."""
    data = text.encode(errors="replace")
    if len(data) <= MAX_BYTES:
        return text
    head = data[:MAX_BYTES].decode(errors="ignore").rsplit("\n", 1)[0]
    return f"{head}\n\n... [The answer is cut at {MAX_BYTES >> 10} KB. {advice}]"
