"""How these tools spell each action, for a history that was made with other tools."""

from typing import Any

from toolkind.actions.follow_task import StopTask
from toolkind.actions.plan_mode import EnterPlanMode, ExitPlanMode
from toolkind.actions.read import ReadFile
from toolkind.actions.replace import ReplaceText
from toolkind.actions.run_command import RunCommand
from toolkind.actions.search.grep import Search
from toolkind.actions.search.list_tree import ListTree
from toolkind.actions.services import AskUser, Delegate, SearchWeb
from toolkind.actions.todos import ReplaceTodos
from toolkind.actions.web.fetch import FetchPage
from toolkind.actions.write import WriteFile
from toolkind.namespaces.shared.spelling import (
    first_line,
    in_background,
    milliseconds,
    questions,
    ripgrep_options,
    task,
)
from toolkind.tools.tool import Spelling


def read(file: ReadFile) -> dict[str, Any]:
    return {"target_file": file.path, "offset": first_line(file), "limit": file.limit, "pages": file.pages}


def command(run: RunCommand) -> dict[str, Any]:
    """Decoding reads `background` as the concise tool's `is_background`."""
    return {
        "command": run.line,
        "description": run.label or "Run a command",
        "timeout": milliseconds(run),
        "background": in_background(run),
    }


def _todos(todos: ReplaceTodos) -> dict[str, Any]:
    return {
        "merge": False,
        "todos": [
            {"id": item.get("id", str(number)), "content": item["content"], "status": item["status"]}
            for number, item in enumerate(todos.items, 1)
        ],
    }


SPELLINGS = (
    Spelling("read_file", ReadFile, read),
    Spelling(
        "search_replace",
        ReplaceText,
        lambda a: {"file_path": a.path, "old_string": a.old, "new_string": a.new, "replace_all": a.everywhere or None},
    ),
    Spelling("write", WriteFile, lambda a: {"file_path": a.path, "content": a.text}),
    Spelling("list_dir", ListTree, lambda a: {"target_directory": a.path}),
    Spelling("grep", Search, ripgrep_options),
    Spelling("run_terminal_command", RunCommand, command),
    Spelling("kill_command_or_subagent", StopTask, lambda a: {"task_id": a.id}),
    Spelling("todo_write", ReplaceTodos, _todos),
    Spelling("enter_plan_mode", EnterPlanMode, lambda _: {}),
    Spelling("exit_plan_mode", ExitPlanMode, lambda _: {}),
    Spelling("web_fetch", FetchPage, lambda a: {"url": a.url}),
    Spelling("web_search", SearchWeb, lambda a: {"query": a.query.text}),
    Spelling("ask_user_question", AskUser, lambda a: questions(a, "multi_select")),
    Spelling("spawn_subagent", Delegate, task),
)
