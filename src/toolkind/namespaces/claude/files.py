"""Reading and changing files and notebooks."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from toolkind.actions.edit_cell import EditCell
from toolkind.actions.media.notebooks import Cell
from toolkind.actions.media.pdf import MAX_PAGES, MAX_PAGES_UNASKED, Pages
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.read import Cells, Content, ReadFile, Text
from toolkind.actions.replace import Replaced, ReplaceText
from toolkind.actions.write import Written
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import files as shared
from toolkind.namespaces.shared.numbering import numbered
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Reply, Tool
from toolkind.workspace.paths import Place

_MAX_TOKENS = 25_000
_MAX_WHOLE_KB = 256
_LARGE_MB = 4


class ReadParameters(Parameters):
    file_path: str
    offset: int | None = Field(None, description="First line, from 1.")
    limit: int | None = Field(None, description="Number of lines.")
    pages: str | None = Field(None, coerce_numbers_to_str=True, description='PDF pages, such as "1-5".')
    allow_large: bool | None = Field(None, description=f"Raise the size limits to {_LARGE_MB} MB.")


def _read_action(arguments: ReadParameters) -> ReadFile:
    first, limit = max(arguments.offset or 1, 1), max(arguments.limit or 0, 0) or None
    is_whole = first == 1 and limit is None
    return ReadFile(
        arguments.file_path,
        first,
        limit,
        budget=_LARGE_MB << 20 if arguments.allow_large else 4 * _MAX_TOKENS,
        over_budget="fail" if limit else "cut",
        max_size=_MAX_WHOLE_KB << 10 if is_whole and not arguments.allow_large else None,
        pictures=PictureLimits(),
        pages=arguments.pages,
        notebooks=True,
    )


def _render_read(arguments: ReadParameters, content: Content, names: Names) -> str | Reply:
    if isinstance(content, Picture):
        return Reply("", media=[content.media])
    if isinstance(content, Pages):
        pages = ", ".join(map(str, content.numbers))
        return Reply(f"{arguments.file_path}: pages {pages} of {content.total}.", media=content.pictures)
    if isinstance(content, Cells):
        return Reply("\n".join(map(_render_cell, content.cells)) or _reminder_line("No cells."), media=content.pictures)
    assert isinstance(content, Text)
    action, window = _read_action(arguments), content.window
    lines = window.with_empty_last_line(action.limit)
    if window.total == 0:
        return _reminder_line("The file exists, but it is empty.")
    if not lines:
        return _reminder_line(f"The file has only {window.total} lines, so there is nothing at line {window.first}.")
    text = numbered(lines, window.first, "%d\t%s", action.budget, "... [line cut]")
    if window.over_budget and window.more:
        note = f"The read stopped at its size limit. Go on with {names['offset']}={window.last + 1}."
        text += "\n\n" + _reminder_line(note)
    return text


def _reminder_line(text: str) -> str:
    return f"<system-reminder>{text}</system-reminder>"


def _render_cell(cell: Cell) -> str:
    label = "" if cell.type == "code" else f"<cell_type>{cell.type}</cell_type>"
    return "\n\n".join([f'<cell id="{cell.id}">{label}{cell.source}</cell id="{cell.id}">', *cell.output_texts()])


READ = Tool(
    "Read",
    ToolKind.READ,
    "Read a file. Each line comes as its number, a tab and its text. "
    f"A read holds up to {_MAX_TOKENS:,} tokens, and a file over {_MAX_WHOLE_KB} KB needs {{offset}} and {{limit}}. "
    f"Also shows images, notebooks (as cells) and PDFs; above {MAX_PAGES_UNASKED} pages, "
    f"choose up to {MAX_PAGES} with {{pages}}. It does not list directories. " + shared.IN_WORKSPACE,
    ReadParameters,
    _read_action,
    _render_read,
    from_shell=True,
)


def _edit_action(arguments: shared.EditParameters) -> ReplaceText:
    if arguments.old_string and arguments.file_path.lower().endswith(".ipynb"):
        # A read showed its cells, and text quoted from those would break the JSON beneath.
        raise Failure("wrong_file_type", f"{arguments.file_path} is a notebook.", "Change it with {NotebookEdit}.")
    return shared.edit_action(arguments)


def _path_to_report(given: str, place: Place) -> str:
    """After a `cd`, a relative path may lead elsewhere than the model thinks, so the whole path is given."""
    return given if given == place.given else place.path


def _render_edit(arguments: shared.EditParameters, replaced: Replaced, _: Names) -> str:
    path = _path_to_report(arguments.file_path, replaced.place)
    if replaced.places > 1:
        return f"The file {path} has been updated. All {replaced.places} occurrences were replaced."
    return f"The file {path} has been {'updated' if replaced.places else 'created'} successfully."


_PLAIN_EDIT = shared.edit_tool("Edit", shared.EditParameters, "without line numbers", _render_edit)
EDIT = replace(_PLAIN_EDIT, action=_edit_action, from_shell=True)


def _render_write(arguments: shared.WriteParameters, written: Written, _: Names) -> str:
    path = _path_to_report(arguments.file_path, written.place)
    if written.created:
        return f"File created successfully at: {path}"
    return f"The file {path} has been updated successfully."


WRITE = replace(shared.write_tool("Write", shared.WriteParameters, _render_write), from_shell=True)


class NotebookParameters(Parameters):
    notebook_path: str
    cell_id: str | None = Field(None, coerce_numbers_to_str=True)
    new_source: str
    cell_type: Literal["code", "markdown"] | None = None
    edit_mode: Literal["replace", "insert", "delete"] | None = None


def _render_notebook(arguments: NotebookParameters, cell_id: str, _: Names) -> str:
    verb = {"insert": "Inserted", "delete": "Deleted"}.get(arguments.edit_mode or "", "Updated")
    return f"{verb} cell {cell_id}"


NOTEBOOK_EDIT = Tool(
    "NotebookEdit",
    ToolKind.EDIT,
    "Change one cell of a Jupyter notebook, by its id: replace its source (the default, which clears its outputs), "
    "delete it, or insert a new cell after it. An insert needs {cell_type}, and without {cell_id} goes to the top. "
    "{read} shows the ids. " + shared.IN_WORKSPACE,
    NotebookParameters,
    lambda arguments: EditCell(
        arguments.notebook_path,
        arguments.edit_mode or "replace",
        arguments.cell_id,
        arguments.new_source,
        arguments.cell_type,
    ),
    _render_notebook,
    from_shell=True,
    general=False,
)

TOOLS = (READ, EDIT, WRITE, NOTEBOOK_EDIT)
