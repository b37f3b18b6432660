"""Reading and changing files."""

from typing import Literal

from pydantic import Field

from toolkind.actions.media.pictures import PictureLimits
from toolkind.actions.patch import ApplyPatch, Patched
from toolkind.actions.read import Content, ReadFile, Text, ViewPicture
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.files import IN_WORKSPACE
from toolkind.namespaces.shared.patch_language import PATCH_GRAMMAR, PATCH_LANGUAGE
from toolkind.text.blocks import Block
from toolkind.tools.schema import Amount, Parameters, Positive
from toolkind.tools.tool import Names, Reply, Tool

_DEFAULT_LINES = 2000
_MAX_WIDTH = 500
_MAX_KB = 256
_MAX_SIDE = 2048


class PatchParameters(Parameters):
    input: str = Field(description="The whole patch.")


def _render_patch(_: PatchParameters, patched: Patched, __: Names) -> str:
    # Codex rounds the time to tenths of a second, and a patch takes milliseconds.
    return f"Exit code: 0\nWall time: 0 seconds\nOutput:\n{patched.summary()}"


APPLY_PATCH = Tool(
    "apply_patch",
    ToolKind.EDIT,
    PATCH_LANGUAGE,
    PatchParameters,
    lambda arguments: ApplyPatch.parse(arguments.input),
    _render_patch,
    freeform=True,
    grammar=PATCH_GRAMMAR,
)


class Indentation(Parameters):
    anchor_line: Positive | None = Field(default=None, description="A line inside the block. Default: offset.")
    max_levels: Amount | None = Field(default=None, description="Levels to go out. Default: all.")
    include_siblings: bool = Field(default=False, description="Also the other blocks at that level.")
    include_header: bool = Field(default=True, description="Also the comments above the block.")
    max_lines: Positive | None = None


class ReadParameters(Parameters):
    file_path: str
    offset: Positive = Field(1, description="First line, from 1.")
    limit: Positive = _DEFAULT_LINES
    mode: Literal["slice", "indentation"] = "slice"
    indentation: Indentation | None = None


def _read_action(arguments: ReadParameters) -> ReadFile:
    read = ReadFile(
        arguments.file_path,
        arguments.offset,
        arguments.limit,
        budget=_MAX_KB << 10,
        width=_MAX_WIDTH,
        width_in_bytes=True,
        past_end="fail",
    )
    if arguments.mode == "slice":
        return read
    options = arguments.indentation or Indentation()
    return read._replace(
        first=options.anchor_line or arguments.offset,
        limit=min(arguments.limit, options.max_lines or arguments.limit),
        block=Block(options.max_levels or 0, options.include_siblings, options.include_header),
    )


def _cut(line: str) -> str:
    if len(line) <= _MAX_WIDTH // 4 or len(data := line.encode()) <= _MAX_WIDTH:
        return line
    return data[:_MAX_WIDTH].decode(errors="ignore") + "… [line cut]"


def _render_read(arguments: ReadParameters, content: Content, names: Names) -> str:
    assert isinstance(content, Text)
    window = content.window
    text = "\n".join([f"L{number}: {_cut(line)}" for number, line in enumerate(window.lines, window.first)])
    stopped_short = window.over_budget or (arguments.mode == "slice" and "limit" not in arguments.model_fields_set)
    if window.more and stopped_short:
        text += f"\n\n[More lines follow. Continue with {names['offset']}={window.last + 1}.]"
    return text or "The file is empty."


READ_FILE = Tool(
    "read_file",
    ToolKind.READ,
    f"Read a text file as `L12: text` lines, each cut at {_MAX_WIDTH} bytes, and {_MAX_KB} KB in all. "
    "{mode} slice gives {limit} lines from {offset}; indentation gives the block of code around a line. "
    f"{IN_WORKSPACE}",
    ReadParameters,
    _read_action,
    _render_read,
)


class ImageParameters(Parameters):
    path: str


VIEW_IMAGE = Tool(
    "view_image",
    ToolKind.READ,
    "Look at a PNG, JPEG, GIF or WebP file. " + IN_WORKSPACE,
    ImageParameters,
    lambda arguments: ViewPicture(arguments.path, PictureLimits(side=_MAX_SIDE, pixels=_MAX_SIDE**2)),
    lambda _, picture, __: Reply("", media=[picture.media]),
    general=False,
)

TOOLS = (APPLY_PATCH, READ_FILE, VIEW_IMAGE)
