"""How these tools spell each action, for a history that was made with other tools."""

from typing import Any

from toolkind.actions.plan_mode import EnterPlanMode
from toolkind.actions.read import ReadFile
from toolkind.actions.replace import ReplaceText
from toolkind.actions.run_command import RunCommand
from toolkind.actions.search.find import FindFiles
from toolkind.actions.search.grep import Search
from toolkind.actions.search.list_tree import ListTree
from toolkind.actions.services import AskUser, Delegate, SearchWeb
from toolkind.actions.skill import LoadSkill
from toolkind.actions.todos import ReplaceTodos
from toolkind.actions.web.fetch import FetchPage
from toolkind.actions.write import WriteFile
from toolkind.namespaces.shared.spelling import (
    first_line,
    in_background,
    one_glob,
    questions,
    unless_here,
)
from toolkind.tools.tool import Spelling


def _read(read: ReadFile) -> dict[str, Any]:
    return {
        "file_path": read.path,
        "start_line": first_line(read),
        "end_line": read.first + read.limit - 1 if read.limit else None,
    }


def _replacement(edit: ReplaceText) -> dict[str, Any]:
    return {
        "file_path": edit.path,
        "instruction": "Replace the quoted text.",
        "old_string": edit.old,
        "new_string": edit.new,
        "allow_multiple": edit.everywhere or None,
    }


def _search(search: Search) -> dict[str, Any]:
    return {
        "pattern": search.pattern,
        "dir_path": unless_here(search.path),
        "include_pattern": one_glob(search),
        "case_sensitive": not search.ignore_case or None,
        "names_only": search.mode == "files_with_matches" or None,
        "before": search.before or None,
        "after": search.after or None,
    }


def _command(run: RunCommand) -> dict[str, Any]:
    return {
        "command": run.line,
        "description": run.label or None,
        "dir_path": run.folder,
        "is_background": in_background(run),
    }


SPELLINGS = (
    Spelling("read_file", ReadFile, _read),
    Spelling("replace", ReplaceText, _replacement),
    Spelling("write_file", WriteFile, lambda a: {"file_path": a.path, "content": a.text}),
    Spelling("list_directory", ListTree, lambda a: {"dir_path": a.path}),
    Spelling("glob", FindFiles, lambda a: {"pattern": a.pattern, "dir_path": unless_here(a.path)}),
    Spelling("grep_search", Search, _search),
    Spelling("run_shell_command", RunCommand, _command),
    Spelling(
        "write_todos",
        ReplaceTodos,
        lambda a: {"todos": [{"description": item["content"], "status": item["status"]} for item in a.items]},
    ),
    Spelling("enter_plan_mode", EnterPlanMode, lambda _: {}),
    Spelling("web_fetch", FetchPage, lambda a: {"prompt": a.url}),
    Spelling("google_web_search", SearchWeb, lambda a: {"query": a.query.text}),
    Spelling("ask_user", AskUser, lambda a: questions(a, "multiSelect", type="choice")),
    Spelling(
        "invoke_agent",
        Delegate,
        lambda a: {"agent_name": a.assignment.agent or "generalist", "prompt": a.assignment.prompt},
    ),
    Spelling("activate_skill", LoadSkill, lambda a: {"name": a.name}),
)
