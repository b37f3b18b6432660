"""Jupyter notebooks: their cells, and where each stands in the file's text."""

import json
import re
from binascii import a2b_base64
from contextlib import suppress
from typing import Any, NamedTuple

from toolkind.actions.base import Media
from toolkind.actions.media.pictures import PictureLimits, open_picture, picture_type
from toolkind.errors import Failure

_GAP = re.compile(r"[\s,:]*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MAX_PICTURES = 20


class Cell(NamedTuple):
    id: str
    fields: dict[str, Any]
    start: int
    end: int

    @property
    def type(self) -> str:
        return str(self.fields.get("cell_type", "code"))

    @property
    def source(self) -> str:
        return _joined(self.fields.get("source"))

    @property
    def outputs(self) -> list[dict[str, Any]]:
        outputs = self.fields.get("outputs")
        return [output for output in outputs if isinstance(output, dict)] if isinstance(outputs, list) else []

    def output_texts(self) -> list[str]:
        texts = []
        for output in self.outputs:
            error = _COLOUR.sub("", _joined(output.get("traceback"), "\n"))
            texts.append(_joined(output.get("text") or _data(output).get("text/plain")) or error)
        return [text for text in texts if text]


class Notebook(NamedTuple):
    cells: list[Cell]
    opening: int
    """Where the text of the list of cells begins, just inside its bracket."""
    has_ids: bool
    """Whether its format version has cell ids."""

    def pictures(self, limits: PictureLimits) -> list[Media]:
        found: list[Media] = []
        for output in (output for cell in self.cells for output in cell.outputs):
            with suppress(Failure, ValueError):
                data = a2b_base64(_joined(_data(output).get("image/png") or _data(output).get("image/jpeg")))
                if (mime_type := picture_type(data)) and len(found) < _MAX_PICTURES:
                    found.append(open_picture(data, mime_type, limits).media)
        return found


def parse_notebook(text: str) -> Notebook:
    try:
        whole = json.loads(text)
        valid = all(isinstance(cell, dict) for cell in whole["cells"]) and isinstance(whole["cells"], list)
        has_ids = (whole.get("nbformat", 4), whole.get("nbformat_minor", 0)) >= (4, 5)
    except (ValueError, TypeError, KeyError, RecursionError):
        valid = False
    if not valid:
        raise Failure("wrong_file_type", "This is not a valid Jupyter notebook.")

    decoder = json.JSONDecoder()
    key, at = _value(decoder, text, text.index("{") + 1)
    while key != "cells":
        key, at = _value(decoder, text, _value(decoder, text, at)[1])
    opening = at = text.index("[", at) + 1
    cells = []
    for index in range(len(whole["cells"])):
        start = text.index("{", at)
        fields, at = decoder.raw_decode(text, start)
        cells.append(Cell(str(fields.get("id", f"cell-{index}")), fields, start, at))
    return Notebook(cells, opening, has_ids)


def _value(decoder: json.JSONDecoder, text: str, at: int) -> tuple[Any, int]:
    gap = _GAP.match(text, at)
    return decoder.raw_decode(text, gap.end() if gap else at)


def _data(output: dict[str, Any]) -> dict[str, Any]:
    data = output.get("data")
    return data if isinstance(data, dict) else {}


def _joined(text: object, separator: str = "") -> str:
    return separator.join(map(str, text)) if isinstance(text, list) else str(text or "")
