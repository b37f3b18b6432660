"""Bytes to text and back, such that whatever was not edited returns as the same bytes."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

import webencodings

from toolkind.errors import Failure
from toolkind.text.rungs import has_surrogates

SNIFF_BYTES = 8192
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WITHOUT_BOM = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le"}
_CONTROL_BYTES = bytes([*range(9), *range(14, 27), *range(28, 32)])  # Logs often hold escapes.


@cache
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
    return next(filter(data.startswith, _BOMS), b"")


def decode(data: bytes, encoding: str = "utf-8", errors: str = "replace") -> str:
    """The text for display only, since the BOM is dropped and bad bytes become U+FFFD."""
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


def as_utf8(data: bytes, encoding: str) -> bytes:
    """A file's text in UTF-8 without a BOM, which most files are already. It refuses a binary file."""
    if encoding != "utf-8" or data.startswith(_BOMS[1:]):
        return DecodedFile.open(data, encoding).text.encode(errors="surrogateescape")
    _refuse_binary(decode(data[: 4 * SNIFF_BYTES]))
    return data.removeprefix(codecs.BOM_UTF8)


def displayable(text: str) -> str:
    """Text without lone surrogates, one of which would break every later request to a provider."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text) if has_surrogates(text) else text


class DecodedFile(NamedTuple):
    """A file's text, with all that is needed to store a changed version in the same form."""

    text: str
    data: bytes
    encoding: str

    @classmethod
    def open(cls, data: bytes, encoding: str) -> "DecodedFile":
        try:
            text, used = webencodings.decode(data, codec(encoding), "surrogateescape")
        except UnicodeError:  # This is malformed UTF-16.
            raise _binary() from None
        _refuse_binary(text)
        return cls(text, data, used.codec_info.name)

    @classmethod
    def bytewise(cls, data: bytes, encoding: str) -> "DecodedFile | None":
        """A UTF-8 file with each byte as one character, where that is quicker than decoding it.

        ASCII text is found at the same places in both forms. One emoji makes the decoded form four times the size.
        """
        if encoding != "utf-8" or data.isascii() or data.startswith(_BOMS[1:]):
            return None
        return cls(as_utf8(data, encoding).decode("latin-1"), data, "latin-1")

    def edited(self, text: str) -> bytes:
        """The bytes of `text`, a changed copy of this file's text."""
        # A large file is spared the copy where the codec is known to round-trip.
        if self.encoding not in ("utf-8", "latin-1") and self._encode(self.text, "surrogateescape") != self.data:
            raise Failure(
                "encoding",
                f"The file's text does not encode back to the same bytes in {self.encoding.upper()}, "
                "so an edit would change other parts of it.",
                "Ask the user to convert the file.",
            )
        if text.isascii() or self._is_decoded_whole():
            return self._encode(text, "strict")
        if _non_ascii(text) - _non_ascii(self.text):
            raise self._mixed_encodings()
        return self._encode(text, "surrogateescape")

    def rewritten(self, text: str) -> bytes:
        """The bytes of wholly new text, in this file's encoding, and with its CRLF if every line had that."""
        if "\r" not in text and 0 < self.text.count("\r\n") == self.text.count("\n"):
            text = text.replace("\n", "\r\n")
        if bom_of(self.data):
            text = text.removeprefix("\ufeff")
        if not text.isascii() and not self._is_decoded_whole():
            raise self._mixed_encodings()
        return self._encode(text, "strict")

    def _is_decoded_whole(self) -> bool:
        return self.encoding == "latin-1" or not has_surrogates(self.text)

    def _mixed_encodings(self) -> Failure:
        return Failure(
            "encoding",
            f"The file is not valid {self.encoding.upper()}, so non-ASCII text cannot be written in its encoding.",
            "Change only ASCII text and leave the rest out of the edit, or ask the user for the file's encoding.",
        )

    def _encode(self, text: str, errors: str) -> bytes:
        # These codecs write a BOM of their own accord, and we write the file's.
        encoding = _WITHOUT_BOM.get(self.encoding, self.encoding) if self.data else self.encoding
        try:
            return bom_of(self.data) + text.encode(encoding, errors)
        except UnicodeEncodeError as error:
            character = ascii(text[error.start])
            raise Failure("encoding", f"{character} cannot be stored in {self.encoding.upper()}.") from None


def _non_ascii(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\0-\x7f]", text))
