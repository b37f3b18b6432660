"""What a downloaded body is, and its text."""

import re
from mimetypes import guess_extension

import webencodings
from bs4.dammit import EncodingDetector

from toolkind.actions.media.pictures import picture_type
from toolkind.actions.web.download import Download
from toolkind.actions.web.markup import to_markdown, to_text
from toolkind.errors import Failure
from toolkind.text.encoding import SNIFF_BYTES

_HTML = ("text/html", "application/xhtml+xml")
_TEXT = re.compile(
    r"text/.*|.*[/+.-](json|jsonl|ndjson|xml|yaml|toml|csv|sql|graphql|tex|latex|patch|diff"
    r"|javascript|ecmascript|typescript|python|ruby|perl|php|sh|shellscript)"
)
_HTML_START = re.compile(rb"\s*+<(!doctype html|html)\b", re.IGNORECASE)
_KEPT_AS_FILE = re.compile(r"application/pdf|(image|video)/.*")
_UNSTATED = ("", "application/octet-stream")
_DATA_URI = re.compile(r"data:[\w.+/=;-]{0,100};base64,[A-Za-z0-9+/=]+")


def media_type(found: Download) -> str:
    stated: str = found.response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if stated not in _UNSTATED:
        return stated
    if found.body.startswith(b"%PDF-"):
        return "application/pdf"
    return "text/html" if _HTML_START.match(found.body) else picture_type(found.body[:12]) or stated


def file_suffix(kind: str) -> str | None:
    """Give the suffix for a type that is saved rather than shown, and None for any other."""
    return (guess_extension(kind) or ".bin") if _KEPT_AS_FILE.fullmatch(kind) and not _TEXT.fullmatch(kind) else None


def text_of(found: Download, form: str) -> str:
    kind = media_type(found)
    label = found.response.charset_encoding or EncodingDetector.find_declared_encoding(found.body, kind in _HTML)
    text: str = webencodings.decode(found.body, webencodings.lookup(label or "") or webencodings.UTF8)[0]
    may_be_text = kind in _UNSTATED or _TEXT.fullmatch(kind)
    if not may_be_text or (kind not in _HTML and "\0" in text[:SNIFF_BYTES]):
        raise Failure("binary", f"{found.url} is binary ({kind[:80] or 'of no stated type'}), so it cannot be shown.")
    if form == "html":
        return text
    if kind in _HTML:
        text = to_markdown(text) if form == "markdown" else to_text(text)
    return _DATA_URI.sub("data:...", text)
