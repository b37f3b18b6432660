"""Claude's tool names, which users' agent files, rules and hooks are written in, and what they mean elsewhere."""

from typing import NamedTuple

from toolkind.kinds import ToolKind


class Alias(NamedTuple):
    """One of Claude's tool names."""

    name: str
    """Today's name, where Claude has had several."""
    kind: ToolKind
    """The kind of the tools that it stands for."""
    tools: tuple[str, ...] = ()
    """The tools of all namespaces that do this job."""
    companions: tuple[str, ...] = ()
    """Tools that come and go with those, though none of them could stand in for one."""


_TASK_OUTPUT = (
    "get_command_or_subagent_output",
    "wait_commands_or_subagents",
    "write_stdin",
    "read_background_output",
    "list_background_processes",
)
_TODO_LISTS = ("TodoWrite", "todowrite", "todo_write", "update_plan", "write_todos")

_CURRENT = (
    Alias("Read", ToolKind.READ, ("Read", "read", "read_file", "hashline_read"), ("view_image",)),
    Alias("Write", ToolKind.WRITE, ("Write", "write", "write_file", "apply_patch")),
    Alias(
        "Edit",
        ToolKind.EDIT,
        ("Edit", "edit", "search_replace", "replace", "hashline_edit", "apply_patch", "str_replace_based_edit_tool"),
    ),
    Alias("NotebookEdit", ToolKind.EDIT, ("NotebookEdit",)),
    Alias(
        "Bash",
        ToolKind.EXECUTE,
        ("Bash", "bash", "run_terminal_command", "run_terminal_cmd", "exec_command", "run_shell_command"),
        ("monitor", "kill_command_or_subagent", *_TASK_OUTPUT),
    ),
    Alias("PowerShell", ToolKind.EXECUTE),
    Alias("Grep", ToolKind.SEARCH, ("Grep", "grep", "hashline_grep", "grep_files", "grep_search")),
    Alias("Glob", ToolKind.LIST, ("Glob", "glob", "list_dir", "list_directory")),
    Alias("LSP", ToolKind.LSP),
    Alias("WebSearch", ToolKind.WEB_SEARCH, ("WebSearch", "websearch", "web_search", "google_web_search")),
    Alias("WebFetch", ToolKind.WEB_FETCH, ("WebFetch", "webfetch", "web_fetch")),
    Alias("DeployApp", ToolKind.DEPLOY_APP),
    Alias("TodoWrite", ToolKind.PLAN, (*_TODO_LISTS, "TaskCreate", "TaskGet", "TaskList", "TaskUpdate")),
    Alias("AskUserQuestion", ToolKind.ASK_USER, ("AskUserQuestion", "question", "ask_user_question", "ask_user")),
    Alias("TaskOutput", ToolKind.BACKGROUND_TASK_ACTION, _TASK_OUTPUT),
    Alias("TaskStop", ToolKind.KILL_TASK_ACTION, ("TaskStop", "kill_command_or_subagent")),
    Alias("Skill", ToolKind.SKILL, ("Skill", "skill", "activate_skill")),
    Alias("ToolSearch", ToolKind.SEARCH_TOOL),
    Alias("Agent", ToolKind.TASK, ("Agent", "task", "spawn_subagent", "invoke_agent")),
    Alias("EnterPlanMode", ToolKind.ENTER_PLAN, ("EnterPlanMode", "enter_plan_mode")),
    Alias("ExitPlanMode", ToolKind.EXIT_PLAN, ("ExitPlanMode", "exit_plan_mode")),
    Alias("CronCreate", ToolKind.OTHER),
    Alias("CronDelete", ToolKind.OTHER),
    Alias("CronList", ToolKind.OTHER),
    Alias("ListMcpResourcesTool", ToolKind.OTHER),
)
_FORMER = {
    "MultiEdit": "Edit",
    "LS": "Glob",
    "BashOutput": "TaskOutput",
    "BashOutputTool": "TaskOutput",
    "AgentOutputTool": "TaskOutput",
    "KillShell": "TaskStop",
    "KillBash": "TaskStop",
    "Task": "Agent",
}

ALIASES: dict[str, Alias] = {alias.name: alias for alias in _CURRENT}
ALIASES |= {former: ALIASES[current] for former, current in _FORMER.items()}


KNOWN_TOOLS = frozenset(ALIASES).union(*(alias.tools + alias.companions for alias in _CURRENT))
"""The Claude names, and the names of all the tools that they stand for."""

# Where several names have one kind, the first stands for it.
_BY_KIND = {alias.kind: alias.name for alias in reversed(_CURRENT) if alias.kind is not ToolKind.OTHER}
_BY_KIND |= {
    ToolKind.LIST_DIR: "Glob",
    ToolKind.DELETE: "Edit",
    ToolKind.MOVE: "Edit",
    ToolKind.WAIT_TASKS_ACTION: "TaskOutput",
}


RENAMED_TOOLS = {"search_file_content": "grep_search"}
"""Maps the former names of other programs' tools, which their models still call, to today's."""


def claude_names(tool: str, kind: ToolKind = ToolKind.OTHER) -> frozenset[str]:
    """Today's Claude names for the jobs that a tool does: `apply_patch` gives Edit and Write.

    A tool that the table does not list with its `kind`, such as one of a host's namespace, gets the name of that kind.
    """
    listed = [alias for alias in _CURRENT if tool in alias.tools]
    names = {alias.name for alias in listed}
    if kind in _BY_KIND and not any(alias.kind is kind for alias in listed):
        names.add(_BY_KIND[kind])
    return frozenset(names)
