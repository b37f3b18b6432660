"""Bytes to text and back, such that whatever was not edited returns as the same bytes."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import webencodings

from toolkind.errors import Failure

SNIFF_BYTES = 8192
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CONTROL_BYTES = bytes([*range(9), *range(14, 27), *range(28, 32)])  # escape is at home in logs


def codec(name: str) -> webencodings.Encoding:
    """Any Python text codec, in the form that the decoder takes. An unknown name raises LookupError."""
    "".encode(name)
    info = codecs.lookup(name)
    return webencodings.Encoding(info.name, info)


def _binary() -> Failure:
    return Failure("binary", "This is a binary file, which cannot be shown or edited as text.")


def _refuse_binary(head: str) -> None:
    data = head[:SNIFF_BYTES].encode("utf-8", "replace")
    if b"\0" in data or len(data.translate(None, _CONTROL_BYTES)) < 0.7 * len(data) - 1:
        raise _binary()


def bom_of(data: bytes) -> bytes:
    return next(filter(data.startswith, _BOMS)) if data.startswith(_BOMS) else b""


def decode(data: bytes, encoding: str = "utf-8", errors: str = "replace") -> str:
    """Text to look at, not to write back: the BOM is dropped and bad bytes become U+FFFD."""
    text: str = webencodings.decode(data, codec(encoding), errors)[0]
    return text


def decode_blocks(stream: Iterable[bytes], encoding: str) -> Iterator[str]:
    """`decode` for a stream. It refuses a binary file, and malformed UTF-16 is one."""
    blocks = iter(stream)
    head = next(blocks, b"")
    errors = "strict" if head.startswith(_BOMS[1:]) else "replace"
    try:
        decoded = webencodings.iter_decode(chain([head], blocks), codec(encoding), errors)[0]
        start = next(decoded, "")
        _refuse_binary(start)
        yield start
        yield from decoded
    except UnicodeError:
        raise _binary() from None


def displayable(text: str) -> str:
    """Text without lone surrogates, one of which would break every later request to a provider."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", "\ufffd", text)
    return text


class Document(NamedTuple):
    """A file's text, with all that is needed to store a changed version in the same form."""

    text: str
    data: bytes
    encoding: str

    @classmethod
    def open(cls, data: bytes, encoding: str) -> "Document":
        try:
            text, used = webencodings.decode(data, codec(encoding), "surrogateescape")
        except UnicodeError:  # malformed UTF-16
            raise _binary() from None
        _refuse_binary(text)
        return cls(text, data, used.codec_info.name)

    def edited(self, text: str) -> bytes:
        """The bytes of `text`, a changed copy of this document's."""
        # UTF-8 always round-trips, and a large file is spared the copy.
        if self.encoding != "utf-8" and self._encode(self.text, "surrogateescape") != self.data:
            raise Failure(
                "encoding",
                f"The file's text does not encode back to the same bytes in {self.encoding.upper()}, "
                "so an edit would change other parts of it.",
                "Ask the user to convert the file.",
            )
        if text.isascii() or displayable(self.text) is self.text:
            return self._encode(text, "strict")
        from collections import Counter

        if Counter(re.findall(r"[^\0-\x7f]", text)) - Counter(re.findall(r"[^\0-\x7f]", self.text)):
            raise Failure(
                "encoding",
                f"The file is not valid {self.encoding.upper()}, so adding non-ASCII text would mix two encodings.",
                "Use ASCII only, keep the undecodable characters out of the changed text, "
                "or ask the user for the file's encoding.",
            )
        return self._encode(text, "surrogateescape")

    def rewritten(self, text: str) -> bytes:
        """The bytes of wholly new text, in this document's encoding, and with its CRLF if every line had that."""
        if "\r" not in text and 0 < self.text.count("\r\n") == self.text.count("\n"):
            text = text.replace("\n", "\r\n")
        if bom_of(self.data):
            text = text.removeprefix("\ufeff")
        return self._encode(text, "strict") if text.isascii() or not self.data else self._reencode(text)

    def _reencode(self, text: str) -> bytes:
        if displayable(self.text) is not self.text:
            raise Failure(
                "encoding",
                f"The file is not valid {self.encoding.upper()}, so its encoding cannot be kept for non-ASCII text.",
                "Use ASCII only, change just the lines that need it, or ask the user for the file's encoding.",
            )
        return self._encode(text, "strict")

    def _encode(self, text: str, errors: str) -> bytes:
        # These codecs write a BOM of their own accord, and we write the file's.
        encoding = _WITHOUT_BOM.get(self.encoding, self.encoding) if self.data else self.encoding
        try:
            return bom_of(self.data) + text.encode(encoding, errors)
        except UnicodeEncodeError as error:
            character = ascii(text[error.start])
            raise Failure("encoding", f"{character} cannot be stored in {self.encoding.upper()}.") from None


_WITHOUT_BOM = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le"}
