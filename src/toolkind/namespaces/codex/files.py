"""Changing and reading files, and listing and searching them as earlier releases of Codex did."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.patch import ApplyPatch, Patched
from toolkind.actions.read import Content, ReadFile, Text, ViewPicture
from toolkind.actions.search.grep import Search, SearchResult
from toolkind.actions.search.list_tree import ListTree, Tree, TreeNode
from toolkind.actions.search.scope import Filters
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.wording import IN_WORKSPACE, PATCH_GRAMMAR, PATCH_LANGUAGE
from toolkind.text.blocks import Block
from toolkind.tools.schema import Amount, Parameters, Positive
from toolkind.tools.tool import Names, Reply, ToolClass, declare

_MAX_WIDTH = 500
_MAX_KB = 256
_MAX_SIDE = 2048
_MAX_RESULTS = 2000
_SUFFIXES = {"file": "", "folder": "/", "link": "@", "special": "?"}


@declare("apply_patch", ToolKind.EDIT, PATCH_LANGUAGE, freeform=True, grammar=PATCH_GRAMMAR)
class Patch(ToolClass):
    input: str = Field(description="The whole patch.")

    def action(self) -> ApplyPatch:
        return ApplyPatch.parse(self.input)

    def render(self, patched: Patched, _: Names) -> str:
        # Codex rounds the time to tenths of a second, and a patch takes milliseconds.
        return f"Exit code: 0\nWall time: 0 seconds\nOutput:\n{patched.summary()}"


class Indentation(Parameters):
    anchor_line: Positive | None = Field(default=None, description="A line inside the block. Default: offset.")
    max_levels: Amount | None = Field(default=None, description="Levels to go out. Default: all.")
    include_siblings: bool = Field(default=False, description="Also the other blocks at that level.")
    include_header: bool = Field(default=True, description="Also the comments above the block.")
    max_lines: Positive | None = None


@declare(
    "read_file",
    ToolKind.READ,
    f"Read a text file as `L12: text` lines, each cut at {_MAX_WIDTH} bytes, and {_MAX_KB} KB in all. {{mode}} slice "
    "gives {limit} lines from {offset}; indentation gives the block of code around a line. " + IN_WORKSPACE,
)
class Read(ToolClass):
    file_path: str
    offset: Positive = Field(1, description="First line, from 1.")
    limit: Positive = 2000
    mode: Literal["slice", "indentation"] = "slice"
    indentation: Indentation | None = None

    def action(self) -> ReadFile:
        first, limit, block = self.offset, self.limit, None
        if self.mode == "indentation":
            options = self.indentation or Indentation()
            first = options.anchor_line or first
            limit = min(limit, options.max_lines or limit)
            block = Block(options.max_levels or 0, options.include_siblings, options.include_header)
        return ReadFile(
            self.file_path,
            first,
            limit,
            budget=_MAX_KB << 10,
            width=_MAX_WIDTH,
            width_in_bytes=True,
            past_end="fail",
            block=block,
        )

    def render(self, content: Content, names: Names) -> str:
        assert isinstance(content, Text)
        window = content.window
        text = "\n".join([f"L{number}: {_cut(line)}" for number, line in enumerate(window.lines, window.first)])
        has_default_limit = self.mode == "slice" and "limit" not in self.model_fields_set
        if window.more and (window.over_budget or has_default_limit):
            text += f"\n\n[More lines follow. Continue with {names['offset']}={window.last + 1}.]"
        return text or "The file is empty."


def _cut(line: str) -> str:
    if len(line) <= _MAX_WIDTH // 4 or len(data := line.encode()) <= _MAX_WIDTH:
        return line
    return data[:_MAX_WIDTH].decode(errors="ignore") + "… [line cut]"


@declare("view_image", ToolKind.READ, "Look at a PNG, JPEG, GIF or WebP file. " + IN_WORKSPACE, general=False)
class ViewImage(ToolClass):
    path: str

    def action(self) -> ViewPicture:
        return ViewPicture(self.path, PictureLimits(side=_MAX_SIDE, pixels=_MAX_SIDE**2))

    def render(self, picture: Picture, _: Names) -> Reply:
        return Reply("", media=[picture.media])


@declare(
    "list_dir",
    ToolKind.LIST_DIR,
    "List a directory as an indented tree. `/` marks a directory and `@` a link. " + IN_WORKSPACE,
)
class ListDir(ToolClass):
    dir_path: str
    offset: Positive = Field(1, description="First entry, from 1.")
    limit: Positive = Field(25, description=f"At most {_MAX_RESULTS}.")
    depth: Positive = 2

    def action(self) -> ListTree:
        return ListTree(self.dir_path, self.depth, everything=True)

    def render(self, tree: Tree, _: Names) -> str:
        rows = _rows(tree.entries)
        if rows and self.offset > len(rows):
            problem = f"The offset {self.offset} is past the end: there are {len(rows)} entries."
            raise Failure("bad_arguments", problem, "Use a smaller {offset}.")
        rest = rows[self.offset - 1 :]
        shown = rest[: min(self.limit, _MAX_RESULTS)]
        if len(shown) < len(rest):
            shown.append(f"More than {len(shown)} entries found")
        return "\n".join([f"Absolute path: {tree.path}", *shown]) + tree.remark


def _rows(top: Sequence[TreeNode]) -> list[str]:
    rows = []
    waiting = [(node, "") for node in sorted(top, reverse=True)]
    while waiting:
        node, indent = waiting.pop()
        rows.append(indent + node.name + _SUFFIXES[node.type])
        if node.name != ".git":  # Its entries would crowd out the project's own.
            waiting += [(child, indent + "  ") for child in sorted(node.children, reverse=True)]
    return rows


@declare(
    "grep_files",
    ToolKind.SEARCH,
    "List the files that match a ripgrep regex, newest first. Skips ignored files. " + IN_WORKSPACE,
)
class Grep(ToolClass):
    pattern: str
    include: str | None = Field(None, description="A glob, such as *.{ts,tsx}.")
    path: str | None = Field(None, description="File or directory. Default: the workspace.")
    limit: Positive = Field(100, description=f"At most {_MAX_RESULTS}.")

    def action(self) -> Search:
        pattern, limit = self.pattern.strip(), min(self.limit, _MAX_RESULTS)
        if not pattern:
            raise Failure("bad_pattern", "The pattern is empty.")
        filters = Filters((self.include or "",))
        return Search(pattern, self.path or ".", "files_with_matches", limit, "newest", filters)

    def render(self, found: SearchResult, names: Names) -> str:
        text = "\n".join(hit.path for hit in found.hits) or "No matches found."
        # A cut at the caller's own limit is no surprise.
        if found.more and ("limit" not in self.model_fields_set or self.limit > _MAX_RESULTS):
            text += names.fill("\n\n(More files match. Narrow the search, or raise {limit}.)")
        return text + found.remark


TOOLS = (Patch.tool, Read.tool, ViewImage.tool, ListDir.tool, Grep.tool)
