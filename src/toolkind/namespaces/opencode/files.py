"""Reading, changing and finding files."""

from pydantic import Field

from toolkind.actions.media.pdf import Pages
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.patch import ApplyPatch, Patched
from toolkind.actions.read import Content, FolderListing, ReadFile, Text
from toolkind.actions.search.find import FindFiles, Paths
from toolkind.actions.search.grep import FileMatches, Search, SearchResult
from toolkind.actions.search.scope import Filters
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.files import WRITING, edit_action, editing, page_range, write_action
from toolkind.namespaces.shared.wording import IN_WORKSPACE, NARROW, PATCH_GRAMMAR, PATCH_LANGUAGE, REGEX, numbered
from toolkind.tools.tool import Names, Reply, ToolClass, declare

_DEFAULT_LINES = 2000
_MAX_KB = 50
_MAX_WIDTH = 2000
_MAX_RESULTS = 100
_NOTHING = "No files found"


@declare(
    "read",
    ToolKind.READ,
    f"Read a file, or list a directory. Each line comes as `N: text`, cut at {_MAX_WIDTH} characters. A read gives "
    f"{_DEFAULT_LINES} lines unless you set {{limit}}, and at most {_MAX_KB} KB; its last line says how to go on. "
    "Also shows images and PDFs, where {offset} and {limit} count pages. " + IN_WORKSPACE,
)
class Read(ToolClass):
    file_path: str = Field(alias="filePath")
    offset: int | None = Field(None, ge=0, description="First line, from 1.")
    limit: int | None = Field(None, ge=0, description="Number of lines.")

    def action(self) -> ReadFile:
        first = self.offset or 1
        return ReadFile(
            self.file_path,
            first,
            self.limit or _DEFAULT_LINES,
            budget=_MAX_KB << 10,
            width=_MAX_WIDTH,
            past_end="fail",
            wants_total=True,
            pictures=PictureLimits(),
            pages=page_range(first, self.limit),
            folders=True,
        )

    def render(self, content: Content, names: Names) -> str | Reply:
        offset = names["offset"]
        if isinstance(content, Picture):
            return Reply("Image read successfully", media=[content.media])
        if isinstance(content, Pages):
            first, last = content.numbers[0], content.numbers[-1]
            text = "PDF read successfully"
            if last < content.total:
                text += f"\n\n(Showing pages {first}-{last} of {content.total}. Use {offset}={last + 1} to continue.)"
            return Reply(text, media=content.pictures)
        if isinstance(content, FolderListing):
            return self._listing(content, offset)
        assert isinstance(content, Text)
        window = content.window
        span = f"lines {window.first}-{window.last}"
        onward = f"Use {offset}={window.last + 1} to continue."
        if not window.more:
            footer = f"End of file - total {window.total} lines"
        elif window.over_budget:
            footer = f"Output capped at {_MAX_KB} KB. Showing {span}. {onward}"
        else:
            of_total = f" of {window.total}" if window.total else ""
            footer = f"Showing {span}{of_total}. {onward}"
        body = numbered(window.lines, window.first, "%d: %s", _MAX_WIDTH, f"... (line truncated to {_MAX_WIDTH} chars)")
        return f"<path>{content.place.path}</path>\n<type>file</type>\n<content>\n{body}\n\n({footer})\n</content>"

    def _listing(self, folder: FolderListing, offset: str) -> str:
        first, total = self.offset or 1, len(folder.names)
        shown = folder.names[first - 1 :][: self.limit or _DEFAULT_LINES]
        beyond = first + len(shown)
        footer = f"{total} entries"
        if beyond <= total:
            footer = f"Showing {len(shown)} of {footer}. Use '{offset}' parameter to read beyond entry {beyond}"
        body = "\n".join(shown)
        return f"<path>{folder.place.path}</path>\n<type>directory</type>\n<entries>\n{body}\n\n({footer})\n</entries>"


@declare("edit", ToolKind.EDIT, editing("without `N: ` prefixes"))
class Edit(ToolClass):
    file_path: str = Field(alias="filePath")
    old_string: str = Field(alias="oldString")
    new_string: str = Field(alias="newString")
    replace_all: bool | None = Field(None, alias="replaceAll")

    action = edit_action

    def render(self, *_: object) -> str:
        return "Edit applied successfully."


@declare("write", ToolKind.WRITE, WRITING)
class Write(ToolClass):
    content: str
    file_path: str = Field(alias="filePath")

    action = write_action

    def render(self, *_: object) -> str:
        return "Wrote file successfully."


@declare("apply_patch", ToolKind.EDIT, PATCH_LANGUAGE, freeform=True, grammar=PATCH_GRAMMAR, replaces=("edit", "write"))
class Patch(ToolClass):
    patch_text: str = Field(alias="patchText")

    def action(self) -> ApplyPatch:
        return ApplyPatch.parse(self.patch_text)

    def render(self, patched: Patched, _: Names) -> str:
        rows = [f"{file.status} {file.name}" for file in patched.files]
        return "\n".join(["Success. Updated the following files:", *rows])


@declare(
    "glob",
    ToolKind.LIST,
    f"Find up to {_MAX_RESULTS} files by a glob, such as src/**/*.{{{{ts,tsx}}}}. One without a slash matches at any "
    "depth. Hidden and git-ignored directories are skipped unless you name them. " + IN_WORKSPACE,
)
class Glob(ToolClass):
    pattern: str
    path: str | None = Field(None, description="Directory. Default: the workspace.")

    def action(self) -> FindFiles:
        return FindFiles(self.pattern, self.path or ".", _MAX_RESULTS)

    def render(self, found: Paths, _: Names) -> str:
        text = "\n".join(found.paths) or _NOTHING
        if found.total > _MAX_RESULTS:
            text += f"\n\n(Results are truncated: showing first {_MAX_RESULTS} results. {NARROW})"
        return text + found.remark


@declare(
    "grep",
    ToolKind.SEARCH,
    f"Search files line by line with a case-sensitive {REGEX}. "
    f"Gives up to {_MAX_RESULTS} matching lines with their numbers, by file. Skips binary files, and git-ignored ones "
    "unless {path} or {include} names them. " + IN_WORKSPACE,
)
class Grep(ToolClass):
    pattern: str
    path: str | None = Field(None, description="File or directory. Default: the workspace.")
    include: str | None = Field(None, description="A glob, such as *.{ts,tsx}.")

    def action(self) -> Search:
        filters = Filters((self.include or "",), hidden=True)
        return Search(self.pattern, self.path or ".", "content", _MAX_RESULTS, filters=filters, width=_MAX_WIDTH)

    def render(self, found: SearchResult, _: Names) -> str:
        if not found.hits:
            return _NOTHING + found.remark
        header = f"Found {sum(len(hit.lines) for hit in found.hits)} matches"
        body = "\n\n".join(map(_file_text, found.hits))
        if found.more:
            return f"{header} (more matches available)\n{body}\n\n(Results truncated. {NARROW}){found.remark}"
        return f"{header}\n{body}{found.remark}"


def _file_text(hit: FileMatches) -> str:
    rows = [f"{hit.path}:"]
    for line in hit.lines:
        cut = "..." if line.length > _MAX_WIDTH else ""
        rows.append(f"  Line {line.number}: {line.text}{cut}")
    return "\n".join(rows)


TOOLS = (Read.tool, Edit.tool, Write.tool, Patch.tool, Glob.tool, Grep.tool)
