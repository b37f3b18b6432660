"""The vocabulary that all namespaces share: what a tool is for, whose it is, and what its parameters mean."""

from enum import StrEnum
from functools import lru_cache
from typing import Literal


class ToolKind(StrEnum):
    """What a tool is for. The value is the wire spelling, and an unknown string parses as `other`."""

    READ = "read"
    EDIT = "edit"
    DELETE = "delete"
    LIST_DIR = "list_dir"
    WRITE = "write"
    MOVE = "move"
    SEARCH = "search"
    LSP = "lsp"
    EXECUTE = "execute"
    PLAN = "plan"
    WEB_SEARCH = "web_search"
    WEB_FETCH = "web_fetch"
    BACKGROUND_TASK_ACTION = "background_task_action"
    WAIT_TASKS_ACTION = "wait_tasks_action"
    KILL_TASK_ACTION = "kill_task_action"
    LIST = "list"
    SKILL = "skill"
    MEMORY_SEARCH = "memory_search"
    MEMORY_GET = "memory_get"
    TASK = "task"
    ENTER_PLAN = "enter_plan"
    EXIT_PLAN = "exit_plan"
    ASK_USER = "ask_user"
    IMAGE_GEN = "image_gen"
    VIDEO_GEN = "video_gen"
    IMAGE_TO_VIDEO = "image_to_video"
    REFERENCE_TO_VIDEO = "reference_to_video"
    DEPLOY_APP = "deploy_app"
    SEARCH_TOOL = "search_tool"
    USE_TOOL = "use_tool"
    MONITOR = "monitor"
    GOAL_UPDATE = "goal_update"
    WORKFLOW = "workflow"
    OTHER = "other"

    @classmethod
    def _missing_(cls, value: object) -> "ToolKind | None":
        return cls.OTHER if isinstance(value, str) else None

    @property
    def presentation_name(self) -> str:
        """The label under which a user interface groups tools of this kind."""
        return _LABELS.get(self) or self.replace("_", " ").title()

    @property
    def is_read_only(self) -> bool:
        """A default, which a tool may override. Permission follows a call's effects instead."""
        return self in _READ_ONLY


# A kind that is not listed has its value in title case.
_LABELS = {
    ToolKind.LIST_DIR: "List Files",
    ToolKind.LIST: "List Files",
    ToolKind.LSP: "Code Intelligence",
    ToolKind.EXECUTE: "Run Command",
    ToolKind.BACKGROUND_TASK_ACTION: "Background Task",
    ToolKind.WAIT_TASKS_ACTION: "Wait for Tasks",
    ToolKind.KILL_TASK_ACTION: "Kill Task",
    ToolKind.MEMORY_GET: "Memory Read",
    ToolKind.TASK: "Subagent",
    ToolKind.ENTER_PLAN: "Enter Plan Mode",
    ToolKind.EXIT_PLAN: "Exit Plan Mode",
    ToolKind.IMAGE_GEN: "Generate Image",
    ToolKind.VIDEO_GEN: "Generate Video",
    ToolKind.IMAGE_TO_VIDEO: "Generate Video",
    ToolKind.REFERENCE_TO_VIDEO: "Generate Video",
    ToolKind.SEARCH_TOOL: "Search Tools",
    ToolKind.GOAL_UPDATE: "Update Goal",
    ToolKind.OTHER: "Tool",
}
_READ_ONLY = {
    *(ToolKind.READ, ToolKind.LIST_DIR, ToolKind.LIST, ToolKind.SEARCH, ToolKind.LSP),
    *(ToolKind.WEB_SEARCH, ToolKind.WEB_FETCH, ToolKind.MEMORY_SEARCH, ToolKind.MEMORY_GET),
    *(ToolKind.ENTER_PLAN, ToolKind.EXIT_PLAN, ToolKind.ASK_USER),
}

KindName = Literal[
    "read",
    "edit",
    "delete",
    "list_dir",
    "write",
    "move",
    "search",
    "lsp",
    "execute",
    "plan",
    "web_search",
    "web_fetch",
    "background_task_action",
    "wait_tasks_action",
    "kill_task_action",
    "list",
    "skill",
    "memory_search",
    "memory_get",
    "task",
    "enter_plan",
    "exit_plan",
    "ask_user",
    "image_gen",
    "video_gen",
    "image_to_video",
    "reference_to_video",
    "deploy_app",
    "search_tool",
    "use_tool",
    "monitor",
    "goal_update",
    "workflow",
    "other",
]
"""The values of `ToolKind`, so that a type checker can check a plain string."""


class Namespace(StrEnum):
    """A family of tools as a model learned them. `GrokBuild` and `grok-build` parse as `grok_build`.

    Each value is the name of a module or package in `namespaces/`.
    """

    GROK_BUILD = "grok_build"
    GROK_BUILD_CONCISE = "grok_build_concise"
    GROK_BUILD_HASHLINE = "grok_build_hashline"
    CODEX = "codex"
    CODEX_CODE = "codex_code"
    OPENCODE = "opencode"
    CLAUDE = "claude"
    GEMINI = "gemini"

    @classmethod
    def _missing_(cls, value: object) -> "Namespace":
        for namespace in cls:
            if bare(namespace) == bare(str(value)):
                return namespace
        raise ValueError(f"Unknown namespace {value!r}. Choose one of: {', '.join(cls)}.")


NamespaceName = Literal[
    "grok_build", "grok_build_concise", "grok_build_hashline", "codex", "codex_code", "opencode", "claude", "gemini"
]
"""The values of `Namespace`, so that a type checker can check a plain string."""


def bare(name: str) -> str:
    """A name without its letter case and separators, so that `filePath` equals `file_path`."""
    return name.strip().lower().replace("_", "").replace(" ", "").replace("-", "")


# The names that one parameter goes by in the various namespaces.
_SPELLINGS = {
    "path": ("file_path", "target_file", "notebook_path", "dir_path", "target_directory", "directory", "file"),
    "old_string": ("old_str", "old_text"),
    "new_string": ("new_str", "new_text"),
    "replace_all": ("allow_multiple",),
    "offset": ("start_line",),
    "content": ("contents", "file_text"),
    "patch": ("patch_text", "input"),
    "limit": ("head_limit",),
    "glob": ("include", "include_pattern"),
    "command": ("cmd",),
    "workdir": ("cwd", "working_directory"),
    "timeout": ("timeout_ms",),
    "background": ("is_background", "run_in_background"),
    "task_id": ("task_ids", "shell_id", "bash_id"),
    "skill": ("name",),
    "multi_select": ("multiple",),
}
_MEANINGS = {bare(spelling): bare(meaning) for meaning, spellings in _SPELLINGS.items() for spelling in spellings}


@lru_cache(256)
def meaning(name: str) -> str:
    """Give a key that is equal for all spellings of one parameter."""
    plain = bare(name)
    return _MEANINGS.get(plain, plain)
