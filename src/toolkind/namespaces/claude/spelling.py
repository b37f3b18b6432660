"""How these tools spell each action, for a history that was made with other tools."""

from typing import Any

from toolkind.actions.follow_task import StopTask
from toolkind.actions.plan_mode import EnterPlanMode, ExitPlanMode
from toolkind.actions.read import ReadFile
from toolkind.actions.replace import ReplaceText
from toolkind.actions.run_command import RunCommand
from toolkind.actions.search.find import FindFiles
from toolkind.actions.search.grep import Search
from toolkind.actions.services import AskUser, Delegate, SearchWeb
from toolkind.actions.skill import LoadSkill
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


def _command(run: RunCommand) -> dict[str, Any]:
    return {
        "command": run.line,
        "timeout": milliseconds(run),
        "description": run.label or None,
        "run_in_background": in_background(run),
        "dangerouslyDisableSandbox": run.leaves_sandbox or None,
    }


def _todos(todos: ReplaceTodos) -> dict[str, Any]:
    return {
        "todos": [
            {
                "content": item["content"],
                "status": item["status"],
                "activeForm": item.get("active_form") or item["content"],
            }
            for item in todos.items
        ]
    }


SPELLINGS = (
    Spelling(
        "Read", ReadFile, lambda a: {"file_path": a.path, "offset": first_line(a), "limit": a.limit, "pages": a.pages}
    ),
    Spelling(
        "Edit",
        ReplaceText,
        lambda a: {"file_path": a.path, "old_string": a.old, "new_string": a.new, "replace_all": a.everywhere or None},
    ),
    Spelling("Write", WriteFile, lambda a: {"file_path": a.path, "content": a.text}),
    Spelling("Glob", FindFiles, lambda a: {"pattern": a.pattern, "path": a.path}),
    Spelling("Grep", Search, lambda a: {**ripgrep_options(a), "output_mode": a.mode}),
    Spelling("Bash", RunCommand, _command),
    Spelling("TaskStop", StopTask, lambda a: {"task_id": a.id}),
    Spelling("TodoWrite", ReplaceTodos, _todos),
    Spelling("EnterPlanMode", EnterPlanMode, lambda _: {}),
    Spelling("ExitPlanMode", ExitPlanMode, lambda _: {}),
    Spelling("WebFetch", FetchPage, lambda a: {"url": a.url, "prompt": "Show the page."}),
    Spelling("WebSearch", SearchWeb, lambda a: {"query": a.query.text}),
    Spelling("AskUserQuestion", AskUser, lambda a: questions(a, "multiSelect")),
    Spelling("Agent", Delegate, lambda a: {**task(a), "subagent_type": a.assignment.agent}),
    Spelling("Skill", LoadSkill, lambda a: {"skill": a.name, "args": a.arguments or None}),
)
