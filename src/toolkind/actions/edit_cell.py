"""Replace, insert or delete one cell of a notebook. The text of the other cells is left as it is."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple
from zlib import crc32

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.actions.media.notebooks import Cell, Notebook, parse_notebook
from toolkind.errors import Failure
from toolkind.workspace.draft import Draft
from toolkind.workspace.paths import Place, Target


class EditCell(NamedTuple):
    """The outcome of this action is the id of the cell."""

    path: str
    operation: Literal["replace", "insert", "delete"]
    cell_id: str | None
    source: str
    cell_type: Literal["code", "markdown"] | None

    def targets(self) -> Sequence[Target]:
        return [Target(self.path, "write")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[str]:
        (place,) = places
        draft = Draft(context.workspace, self)
        with blame(place, context.workspace, context.visibility):
            document = draft.open(place)
            edit = {"replace": self._refill, "insert": self._insert, "delete": self._delete}[self.operation]
            notebook = parse_notebook(document.text)
            text, cell_id = edit(document.text, notebook)
            if self.operation == "replace":
                draft.check_content(self._find(notebook).source, self.source)
            draft.edit(place, document, text)
        return Plan(Effects(draft.changes()), lambda: cell_id)

    def _refill(self, text: str, notebook: Notebook) -> tuple[str, str]:
        cell = self._find(notebook)
        fields = _filled(cell.fields | {"cell_type": self.cell_type or cell.type, "source": self.source})
        return text[: cell.start] + _dump(fields, text) + text[cell.end :], cell.id

    def _insert(self, text: str, notebook: Notebook) -> tuple[str, str]:
        if self.cell_type is None:
            raise Failure("bad_arguments", "A new cell needs a type.", "Give {cell_type}.")
        after = self._find(notebook) if self.cell_id else None
        position = notebook.cells.index(after) + 1 if after else 0
        # The id is not random, so that the cell that is approved is the cell that is written.
        new_id = f"{crc32(ascii((text, self)).encode()):08x}"
        identity = {"id": new_id} if notebook.has_ids else {}
        new = _dump(_filled({"cell_type": self.cell_type, **identity, "source": self.source, "metadata": {}}), text)
        gap = _line_break(text, 2)
        if after:
            text = f"{text[: after.end]},{gap}{new}{text[after.end :]}"
        else:
            closing = "," if notebook.cells else _line_break(text, 1)
            text = f"{text[: notebook.opening]}{gap}{new}{closing}{text[notebook.opening :]}"
        return text, new_id if notebook.has_ids else f"cell-{position}"

    def _delete(self, text: str, notebook: Notebook) -> tuple[str, str]:
        cell, cells = self._find(notebook), notebook.cells
        index = cells.index(cell)
        if index:
            start, end = cells[index - 1].end, cell.end
        elif len(cells) > 1:
            start, end = cell.start, cells[1].start
        else:
            start, end = notebook.opening, text.index("]", cell.end)
        return text[:start] + text[end:], cell.id

    def _find(self, notebook: Notebook) -> Cell:
        by_position = [cell for index, cell in enumerate(notebook.cells) if self.cell_id == f"cell-{index}"]
        matches = [cell for cell in notebook.cells if cell.id == self.cell_id] or by_position
        if len(matches) == 1:
            return matches[0]
        problem = f"{len(matches) or 'No'} cells have the id {self.cell_id}." if self.cell_id else "No cell was named."
        ids = "The cells are: " + ", ".join(cell.id for cell in notebook.cells[:50])
        raise Failure("ambiguous" if matches else "no_match", problem, "Give the {cell_id} of one cell.", ids)


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    """A cell with the keys that its type must have, and none that it may not."""
    if fields["cell_type"] == "code":
        fields.pop("attachments", None)
        return fields | {"execution_count": None, "outputs": []}
    return {key: value for key, value in fields.items() if key not in ("execution_count", "outputs")}


def _layout(text: str) -> tuple[str, str]:
    """The file's line ending and its unit of indentation. Both are empty if it is written on one line."""
    space = text[text.index("{") + 1 : text.index('"')]
    return ("\r\n" if "\r\n" in space else "\n", space.rpartition("\n")[2]) if "\n" in space else ("", "")


def _line_break(text: str, depth: int) -> str:
    newline, unit = _layout(text)
    return newline + unit * depth


def _dump(fields: dict[str, Any], text: str) -> str:
    newline, unit = _layout(text)
    return json.dumps(fields, indent=unit if newline else None, ensure_ascii=False).replace("\n", _line_break(text, 2))
