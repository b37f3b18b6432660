"""How these tools spell each action, for a history that was made with other tools."""

from typing import Any

from toolkind.actions.patch import ApplyPatch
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
    milliseconds,
    one_glob,
    questions,
    task,
    unless_here,
)
from toolkind.patch.writer import patch_text
from toolkind.tools.tool import Spelling


def _todos(todos: ReplaceTodos) -> dict[str, Any]:
    return {
        "todos": [
            {"content": item["content"], "status": item["status"], "priority": item.get("priority") or "medium"}
            for item in todos.items
        ]
    }


SPELLINGS = (
    Spelling("read", ReadFile, lambda a: {"filePath": a.path, "offset": first_line(a), "limit": a.limit}),
    Spelling(
        "edit",
        ReplaceText,
        lambda a: {"filePath": a.path, "oldString": a.old, "newString": a.new, "replaceAll": a.everywhere or None},
    ),
    Spelling("write", WriteFile, lambda a: {"filePath": a.path, "content": a.text}),
    Spelling("apply_patch", ApplyPatch, lambda a: {"patchText": patch_text(a.sections)}),
    Spelling("glob", FindFiles, lambda a: {"pattern": a.pattern, "path": unless_here(a.path)}),
    Spelling("grep", Search, lambda a: {"pattern": a.pattern, "path": unless_here(a.path), "include": one_glob(a)}),
    Spelling("bash", RunCommand, lambda a: {"command": a.line, "workdir": a.folder, "timeout": milliseconds(a)}),
    Spelling("todowrite", ReplaceTodos, _todos),
    Spelling("webfetch", FetchPage, lambda a: {"url": a.url}),
    Spelling("websearch", SearchWeb, lambda a: {"query": a.query.text}),
    Spelling("question", AskUser, lambda a: questions(a, "multiple")),
    Spelling("task", Delegate, lambda a: {**task(a), "subagent_type": a.assignment.agent or "general"}),
    Spelling("skill", LoadSkill, lambda a: {"name": a.name}),
)
