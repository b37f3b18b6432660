"""Reading and changing files."""

from pydantic import Field

from toolkind.actions.media.pdf import Pages
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.patch import ApplyPatch, Patched
from toolkind.actions.read import Content, FolderListing, ReadFile, Text
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import files as shared
from toolkind.namespaces.shared.numbering import numbered
from toolkind.namespaces.shared.patch_language import PATCH_GRAMMAR, PATCH_LANGUAGE
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Reply, Tool

_DEFAULT_LINES = 2000
_MAX_KB = 50
_MAX_WIDTH = 2000


class ReadParameters(Parameters):
    file_path: str = Field(alias="filePath")
    offset: int | None = Field(None, ge=0, description="First line, from 1.")
    limit: int | None = Field(None, ge=0, description="Number of lines.")


def _read_action(arguments: ReadParameters) -> ReadFile:
    first = arguments.offset or 1
    return ReadFile(
        arguments.file_path,
        first,
        arguments.limit or _DEFAULT_LINES,
        budget=_MAX_KB << 10,
        width=_MAX_WIDTH,
        past_end="fail",
        wants_total=True,
        pictures=PictureLimits(),
        pages=shared.page_range(first, arguments.limit),
        folders=True,
    )


def _render_read(arguments: ReadParameters, content: Content, names: Names) -> str | Reply:
    offset = names["offset"]
    if isinstance(content, Picture):
        return Reply("Image read successfully", media=[content.media])
    if isinstance(content, Pages):
        first, last = content.numbers[0], content.numbers[-1]
        more = f"\n\n(Showing pages {first}-{last} of {content.total}. Use {offset}={last + 1} to continue.)"
        return Reply("PDF read successfully" + (more if last < content.total else ""), media=content.pictures)
    if isinstance(content, FolderListing):
        return _render_folder(arguments, content, offset)
    assert isinstance(content, Text)
    window = content.window
    span, onward = f"lines {window.first}-{window.last}", f"Use {offset}={window.last + 1} to continue."
    if not window.more:
        footer = f"End of file - total {window.total} lines"
    elif window.over_budget:
        footer = f"Output capped at {_MAX_KB} KB. Showing {span}. {onward}"
    else:
        of_total = f" of {window.total}" if window.total else ""
        footer = f"Showing {span}{of_total}. {onward}"
    body = numbered(window.lines, window.first, "%d: %s", _MAX_WIDTH, f"... (line truncated to {_MAX_WIDTH} chars)")
    return f"<path>{content.place.path}</path>\n<type>file</type>\n<content>\n{body}\n\n({footer})\n</content>"


def _render_folder(arguments: ReadParameters, folder: FolderListing, offset: str) -> str:
    first, total = arguments.offset or 1, len(folder.names)
    shown = folder.names[first - 1 :][: arguments.limit or _DEFAULT_LINES]
    beyond = first + len(shown)
    footer = f"{total} entries"
    if beyond <= total:
        footer = f"Showing {len(shown)} of {footer}. Use '{offset}' parameter to read beyond entry {beyond}"
    body = "\n".join(shown)
    return f"<path>{folder.place.path}</path>\n<type>directory</type>\n<entries>\n{body}\n\n({footer})\n</entries>"


READ = Tool(
    "read",
    ToolKind.READ,
    f"Read a file, or list a directory. Each line comes as `N: text`, cut at {_MAX_WIDTH} characters. A read gives "
    f"{_DEFAULT_LINES} lines unless you set {{limit}}, and at most {_MAX_KB} KB; its last line says how to go on. "
    "Also shows images and PDFs, where {offset} and {limit} count pages. " + shared.IN_WORKSPACE,
    ReadParameters,
    _read_action,
    _render_read,
)


class EditParameters(Parameters):
    file_path: str = Field(alias="filePath")
    old_string: str = Field(alias="oldString")
    new_string: str = Field(alias="newString")
    replace_all: bool | None = Field(None, alias="replaceAll")


EDIT = shared.edit_tool("edit", EditParameters, "without `N: ` prefixes", lambda *_: "Edit applied successfully.")


class WriteParameters(Parameters):
    content: str
    file_path: str = Field(alias="filePath")


WRITE = shared.write_tool("write", WriteParameters, lambda *_: "Wrote file successfully.")


class PatchParameters(Parameters):
    patch_text: str = Field(alias="patchText")


def _render_patch(_: PatchParameters, patched: Patched, __: Names) -> str:
    return "\n".join(["Success. Updated the following files:", *(f"{f.status} {f.name}" for f in patched.files)])


APPLY_PATCH = Tool(
    "apply_patch",
    ToolKind.EDIT,
    PATCH_LANGUAGE,
    PatchParameters,
    lambda arguments: ApplyPatch.parse(arguments.patch_text),
    _render_patch,
    freeform=True,
    grammar=PATCH_GRAMMAR,
    replaces=("edit", "write"),
)

TOOLS = (READ, EDIT, WRITE, APPLY_PATCH)
