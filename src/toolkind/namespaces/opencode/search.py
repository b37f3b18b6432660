"""Finding files by name and by content."""

from pydantic import Field

from toolkind.actions.search.find import FindFiles, Paths
from toolkind.actions.search.grep import FileMatches, Search, SearchResult
from toolkind.actions.search.scope import Filters
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.files import IN_WORKSPACE
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Tool

_MAX_RESULTS = 100
_MAX_WIDTH = 2000
_NOTHING = "No files found"
_NARROW = "Narrow the path or the pattern."


class GlobParameters(Parameters):
    pattern: str
    path: str | None = Field(None, description="Directory. Default: the workspace.")


def _render_glob(_: GlobParameters, found: Paths, __: Names) -> str:
    text = "\n".join(found.paths) or _NOTHING
    if found.total > _MAX_RESULTS:
        text += f"\n\n(Results are truncated: showing first {_MAX_RESULTS} results. {_NARROW})"
    return text + found.remark


GLOB = Tool(
    "glob",
    ToolKind.LIST,
    f"Find up to {_MAX_RESULTS} files by a glob, such as src/**/*.{{{{ts,tsx}}}}. One without a slash matches at any "
    "depth. Hidden and git-ignored directories are skipped unless you name them. " + IN_WORKSPACE,
    GlobParameters,
    lambda arguments: FindFiles(arguments.pattern, arguments.path or ".", _MAX_RESULTS),
    _render_glob,
    needs="search",
)


class GrepParameters(Parameters):
    pattern: str
    path: str | None = Field(None, description="File or directory. Default: the workspace.")
    include: str | None = Field(None, description="A glob, such as *.{ts,tsx}.")


def _grep_action(arguments: GrepParameters) -> Search:
    filters = Filters((arguments.include or "",), hidden=True)
    return Search(arguments.pattern, arguments.path or ".", "content", _MAX_RESULTS, filters=filters, width=_MAX_WIDTH)


def _render_grep(_: GrepParameters, found: SearchResult, __: Names) -> str:
    if not found.hits:
        return _NOTHING + found.remark
    header = f"Found {sum(len(hit.lines) for hit in found.hits)} matches"
    body = "\n\n".join(map(_file_text, found.hits))
    if found.more:
        return f"{header} (more matches available)\n{body}\n\n(Results truncated. {_NARROW}){found.remark}"
    return f"{header}\n{body}{found.remark}"


def _file_text(hit: FileMatches) -> str:
    rows = [f"  Line {line.number}: {line.text}{'...' if line.length > _MAX_WIDTH else ''}" for line in hit.lines]
    return "\n".join([f"{hit.path}:", *rows])


GREP = Tool(
    "grep",
    ToolKind.SEARCH,
    "Search files line by line with a case-sensitive ripgrep regex (no look-around; escape ( [ {{ to match them). "
    f"Gives up to {_MAX_RESULTS} matching lines with their numbers, by file. Skips binary files, and git-ignored ones "
    "unless {path} or {include} names them. " + IN_WORKSPACE,
    GrepParameters,
    _grep_action,
    _render_grep,
    needs="search",
)

TOOLS = (GLOB, GREP)
