"""Jupyter notebooks: their cells, and where each stands in the file's text."""

import json
import re
from itertools import islice
from typing import Any, NamedTuple

from toolkind.actions.base import Media
from toolkind.actions.media.pictures import PictureLimits, from_base64
from toolkind.errors import Failure
from toolkind.text.screen import as_shown

_GAP = re.compile(r"[\s,:]*")
_MAX_PICTURES = 20
_MAX_OUTPUT_CHARS = 20_000


class Cell(NamedTuple):
    """One cell of a Jupyter notebook."""

    id: str
    """The name by which edits find it."""
    fields: dict[str, Any]
    """The cell's JSON."""
    start: int
    """Where it begins in the file's text."""
    end: int
    """Where it ends in that text."""

    @property
    def type(self) -> str:
        """Its type: `code`, `markdown` or `raw`."""
        return str(self.fields.get("cell_type", "code"))

    @property
    def source(self) -> str:
        """The cell's text."""
        return _joined(self.fields.get("source"))

    @property
    def outputs(self) -> list[dict[str, Any]]:
        """Its outputs as JSON."""
        outputs = self.fields.get("outputs")
        return [output for output in outputs if isinstance(output, dict)] if isinstance(outputs, list) else []

    def output_texts(self) -> list[str]:
        """Give the text of each output that has any, shortened if it is long."""
        texts = []
        for output in self.outputs:
            error = _joined(output.get("traceback"), "\n")
            texts.append(_joined(output.get("text") or _data(output).get("text/plain")) or error)
        return [_shortened(as_shown(text)) for text in texts if text]


class Notebook(NamedTuple):
    cells: list[Cell]
    opening: int
    """Where the text of the list of cells begins, just inside its bracket."""
    has_ids: bool
    """Whether its format version has cell ids."""

    def pictures(self, limits: PictureLimits) -> list[Media]:
        bundles = (_data(output) for cell in self.cells for output in cell.outputs)
        found = (from_base64(_joined(data.get("image/png") or data.get("image/jpeg")), limits) for data in bundles)
        return [picture.media for picture in islice(filter(None, found), _MAX_PICTURES)]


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
    at = opening = text.index("{") + 1
    while text[at := _past_gap(text, at)] != "}":  # Every key is read, since the last `cells` counts.
        key, at = decoder.raw_decode(text, at)
        start = _past_gap(text, at)
        at = decoder.raw_decode(text, start)[1]
        opening = start + 1 if key == "cells" else opening
    at = opening
    cells = []
    for index in range(len(whole["cells"])):
        start = text.index("{", at)
        fields, at = decoder.raw_decode(text, start)
        cells.append(Cell(str(fields.get("id", f"cell-{index}")), fields, start, at))
    return Notebook(cells, opening, has_ids)


def _past_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _shortened(text: str) -> str:
    """A long training log must not make its cell unreadable."""
    half = _MAX_OUTPUT_CHARS // 2
    left_out = len(text) - _MAX_OUTPUT_CHARS
    return f"{text[:half]}\n... [{left_out} characters left out] ...\n{text[-half:]}" if left_out > 0 else text


def _data(output: dict[str, Any]) -> dict[str, Any]:
    data = output.get("data")
    return data if isinstance(data, dict) else {}


def _joined(text: object, separator: str = "") -> str:
    return separator.join(map(str, text)) if isinstance(text, list) else str(text or "")
