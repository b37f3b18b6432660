"""Putting masks such as `[masked:API_KEY]` in the place of secrets, and secrets back in the place of masks.

Output is cut in many ways, so a piece of a secret is masked too, as `[masked:API_KEY:0-14]`. A piece counts:

- from 8 characters, if it looks random;
- from 12 at either end of the secret, and from 20 anywhere, even if it is made of words, which also occur in code;
- from 4 right after the secret's key, where it ends a word.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from encodings.utf_8 import IncrementalDecoder
from itertools import takewhile
from typing import Any, NamedTuple

from toolkind.text.env_files import MIN_SECRET_CHARS, Secret

OPENING = "[masked"

_MASK = re.compile(r"\[masked:(?P<label>[\w.#-]+)(?::(?P<start>\d{1,7})-(?P<end>\d{1,7}))?\]")
_AFTER_KEY_CHARS = 4
_RANDOM_CHARS = 8
_ANY_CHARS = 20


class _SecretPiece(NamedTuple):
    """A stretch of text that equals a secret's characters from `offset` on."""

    start: int
    end: int
    label: str
    offset: int


class _Clue(NamedTuple):
    """Where a search string is found, the secret's characters from `offset` on begin `skip` characters later."""

    label: str
    offset: int
    skip: int = 0


class Masker:
    def __init__(self, secrets: Sequence[Secret], public: str = "") -> None:
        """A piece that also occurs in `public` or in a key is no secret. Labels go by the order of the secrets."""
        from ahocorasick_rs import BytesAhoCorasick

        self._public = " ".join([public, *(secret.key for secret in secrets)]).lower()
        self._values: dict[str, str] = {}
        labels: dict[str, str] = {}
        uses: Counter[str] = Counter()
        clues: dict[bytes, dict[tuple[str, int], _Clue]] = {}
        for key, text, lead in secrets:
            if text not in labels:
                uses[key] += 1
                labels[text] = key if uses[key] == 1 else f"{key}#{uses[key]}"
                self._values[labels[text]] = text
            label = labels[text]
            clues.setdefault(_narrow(lead + text[0]), {})[label, len(lead)] = _Clue(label, 0, len(lead))
            for offset in range(len(text) - _RANDOM_CHARS + 1):
                part = _narrow(text[offset : offset + _RANDOM_CHARS])
                clues.setdefault(part, {}).setdefault((label, 0), _Clue(label, offset))
        self._clues = [list(each.values()) for each in clues.values()]
        self._search = BytesAhoCorasick(clues).find_matches_as_indexes

    def mask(self, text: str) -> str:
        parts, position = [], 0
        for start, end, label, offset in self._pieces(text):
            is_whole = end - start == len(self._values[label])
            span = "" if is_whole else f":{offset}-{offset + end - start}"
            parts += [text[position:start], f"{OPENING}:{label}{span}]"]
            position = end
        return "".join([*parts, text[position:]])

    def masks_in(self, text: str) -> dict[str, str]:
        """Find the masks that this masker could have made, each with the text that it stands for."""
        masks = {}
        for found in _MASK.finditer(text):
            if value := self._values.get(found["label"]):
                masks[found[0]] = value[int(found["start"]) : int(found["end"])] if found["end"] else value
        return masks

    def settled(self, text: str) -> int:
        """Say how much of a stream's text can be masked now. The rest may be the start of a secret."""
        end = len(text)
        for value in self._values.values():
            start = text.find(value[0], max(len(text) - len(value) + 1, 0), end)
            while start >= 0 and not value.startswith(text[start:]):
                start = text.find(value[0], start + 1, end)
            if start >= 0:
                end = start
        if end == len(text):
            return end
        return next((piece.start for piece in self._pieces(text) if piece.start < end < piece.end), end)

    def _pieces(self, text: str) -> Iterator[_SecretPiece]:
        """Find the pieces to mask, from left to right. The longest wins."""
        starts: dict[int, list[_Clue]] = {}
        for index, position, _ in self._search(_narrow(text), overlapping=True):
            for clue in self._clues[index]:
                starts.setdefault(position + clue.skip, []).append(clue)
        done = 0
        for start in sorted(starts):
            if start >= done and (pieces := [*filter(None, (self._piece(text, start, c) for c in starts[start]))]):
                piece = max(pieces, key=lambda piece: (piece.end, self._values[piece.label] == text[start : piece.end]))
                done = piece.end
                yield piece

    def _piece(self, text: str, start: int, clue: _Clue) -> _SecretPiece | None:
        value = self._values[clue.label]
        common = _common_start(value[clue.offset :], text[start : start + len(value)])
        piece = _SecretPiece(start, start + len(common), clue.label, clue.offset)
        ends_word = not text[piece.end : piece.end + 1].isalnum()
        if clue.skip and ends_word and (common == value or len(common) >= _AFTER_KEY_CHARS):
            return piece
        if common != value and common.strip("_-/").lower() in self._public:
            return None
        if _looks_random(common):
            needed = _RANDOM_CHARS
        elif value.startswith(common) or value.endswith(common):
            needed = MIN_SECRET_CHARS
        else:
            needed = _ANY_CHARS
        return piece if len(common) >= needed else None


def unmasked(value: Any, masks: Mapping[str, str]) -> Any:
    """Put the texts back in the place of their masks, throughout a JSON value."""
    if isinstance(value, str):
        return _MASK.sub(lambda found: masks.get(found[0], found[0]), value)
    if isinstance(value, dict):
        return {key: unmasked(item, masks) for key, item in value.items()}
    return [unmasked(item, masks) for item in value] if isinstance(value, list) else value


def has_mask(value: object) -> bool:
    """Say whether a JSON value holds anything like a mask."""
    if isinstance(value, str):
        return OPENING in value
    if isinstance(value, dict):
        return any(map(has_mask, value.values()))
    return isinstance(value, list) and any(map(has_mask, value))


def _common_start(first: str, second: str) -> str:
    pairs = zip(first, second, strict=False)
    return first[: sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))]


def _narrow(text: str) -> bytes:
    """Encode each character as one byte, so that positions stay as they are."""
    return text.encode("ascii", "replace")


def _looks_random(text: str) -> bool:
    has_mixed_case = not (text.islower() or text.isupper() or text.istitle())
    return len(set(text)) > 4 and (has_mixed_case or any(map(str.isdigit, text)))


class MaskedStream:
    """Masks UTF-8 output that comes in pieces. It holds back an end that may be the start of a secret."""

    def __init__(self) -> None:
        self._decoder = IncrementalDecoder("surrogateescape")
        self._held = ""

    def add(self, data: bytes, masker: Masker, *, final: bool = False) -> bytes:
        text = self._held + self._decoder.decode(data, final)
        end = len(text) if final else masker.settled(text)
        self._held = text[end:]
        return masker.mask(text[:end]).encode(errors="surrogateescape")
