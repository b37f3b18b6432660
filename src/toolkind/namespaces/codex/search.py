"""Searching and listing, as earlier releases of Codex did."""

from collections.abc import Sequence

from pydantic import Field

from toolkind.actions.search.grep import Search, SearchResult
from toolkind.actions.search.list_tree import ListTree, Tree, TreeNode
from toolkind.actions.search.scope import Filters
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.files import IN_WORKSPACE
from toolkind.tools.schema import Parameters, Positive
from toolkind.tools.tool import Names, Tool

_MAX_RESULTS = 2000
_SUFFIXES = {"file": "", "folder": "/", "link": "@", "special": "?"}


class ListParameters(Parameters):
    dir_path: str
    offset: Positive = Field(1, description="First entry, from 1.")
    limit: Positive = Field(25, description=f"At most {_MAX_RESULTS}.")
    depth: Positive = 2


def _rows(top: Sequence[TreeNode]) -> list[str]:
    rows = []
    waiting = [(node, "") for node in sorted(top, reverse=True)]
    while waiting:
        node, indent = waiting.pop()
        rows.append(indent + node.name + _SUFFIXES[node.type])
        if node.name != ".git":  # Its entries would crowd out the project's own.
            waiting += [(child, indent + "  ") for child in sorted(node.children, reverse=True)]
    return rows


def _render_list(arguments: ListParameters, tree: Tree, _: Names) -> str:
    rows = _rows(tree.entries)
    if rows and arguments.offset > len(rows):
        problem = f"The offset {arguments.offset} is past the end: there are {len(rows)} entries."
        raise Failure("bad_arguments", problem, "Use a smaller {offset}.")
    rest = rows[arguments.offset - 1 :]
    shown = rest[: min(arguments.limit, _MAX_RESULTS)]
    if len(shown) < len(rest):
        shown.append(f"More than {len(shown)} entries found")
    return "\n".join([f"Absolute path: {tree.path}", *shown]) + tree.remark


LIST_DIR = Tool(
    "list_dir",
    ToolKind.LIST_DIR,
    "List a directory as an indented tree. `/` marks a directory and `@` a link. " + IN_WORKSPACE,
    ListParameters,
    lambda arguments: ListTree(arguments.dir_path, arguments.depth, everything=True),
    _render_list,
    needs="search",
)


class GrepParameters(Parameters):
    pattern: str
    include: str | None = Field(None, description="A glob, such as *.{ts,tsx}.")
    path: str | None = Field(None, description="File or directory. Default: the workspace.")
    limit: Positive = Field(100, description=f"At most {_MAX_RESULTS}.")


def _grep_action(arguments: GrepParameters) -> Search:
    pattern, limit = arguments.pattern.strip(), min(arguments.limit, _MAX_RESULTS)
    if not pattern:
        raise Failure("bad_pattern", "The pattern is empty.")
    filters = Filters((arguments.include or "",))
    return Search(pattern, arguments.path or ".", "files_with_matches", limit, "newest", filters)


def _render_grep(arguments: GrepParameters, found: SearchResult, names: Names) -> str:
    text = "\n".join(hit.path for hit in found.hits) or "No matches found."
    # A cut at the caller's own limit is no surprise.
    if found.more and ("limit" not in arguments.model_fields_set or arguments.limit > _MAX_RESULTS):
        text += names.fill("\n\n(More files match. Narrow the search, or raise {limit}.)")
    return text + found.remark


GREP_FILES = Tool(
    "grep_files",
    ToolKind.SEARCH,
    "List the files that match a ripgrep regex, newest first. Skips ignored files. " + IN_WORKSPACE,
    GrepParameters,
    _grep_action,
    _render_grep,
    needs="search",
)

TOOLS = (LIST_DIR, GREP_FILES)
