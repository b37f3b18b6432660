"""What these tools add to the usual spelling of an action, when an old call is rewritten for them."""

from typing import Any

from toolkind.actions.read import ReadFile
from toolkind.actions.replace import ReplaceText
from toolkind.actions.run_command import RunCommand
from toolkind.actions.search.grep import Search
from toolkind.actions.services import Delegate
from toolkind.actions.todos import ReplaceTodos
from toolkind.actions.web.fetch import FetchPage
from toolkind.tools.tool import Spelling


def _search(search: Search) -> dict[str, Any]:
    return {
        "case_sensitive": not search.ignore_case or None,
        "names_only": search.mode == "files_with_matches" or None,
        "before": search.before or None,
        "after": search.after or None,
    }


def _todos(todos: ReplaceTodos) -> dict[str, Any]:
    return {"todos": [{"description": item["content"], "status": item["status"]} for item in todos.items]}


SPELLINGS = (
    Spelling("read_file", ReadFile, lambda read: {"end_line": read.first + read.limit - 1 if read.limit else None}),
    Spelling("replace", ReplaceText, lambda _: {"instruction": "Replace the quoted text."}),
    Spelling("grep_search", Search, _search),
    Spelling("run_shell_command", RunCommand, lambda run: {"dir_path": run.folder}),
    Spelling("write_todos", ReplaceTodos, _todos),
    Spelling("web_fetch", FetchPage, lambda page: {"prompt": page.url}),
    Spelling("invoke_agent", Delegate, lambda task: {"agent_name": task.assignment.agent or "generalist"}),
)
