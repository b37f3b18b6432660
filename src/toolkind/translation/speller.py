"""Turns an action into a call of one of the current tools.

Most tools differ only in the names of their parameters, and argument repair knows those. So each action has one usual
spelling, which is tried on the tools of the right kind, and a tool's `spells` adds only what is its own. The new
call is then decoded, and counts only if it does what was wanted. A spelling need not know what its tool lacks.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from toolkind.actions.edit import ReplaceText, WriteFile
from toolkind.actions.follow_task import StopTask
from toolkind.actions.patch import ApplyPatch
from toolkind.actions.plan_mode import EnterPlanMode, ExitPlanMode
from toolkind.actions.read import ReadFile
from toolkind.actions.run_command import RunCommand
from toolkind.actions.search.find import FindFiles
from toolkind.actions.search.grep import Search
from toolkind.actions.search.list_tree import ListTree
from toolkind.actions.services import AskUser, Delegate, SearchWeb
from toolkind.actions.skill import LoadSkill
from toolkind.actions.todos import ReplaceTodos
from toolkind.actions.web.fetch import FetchPage
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.patch.writer import patch_text
from toolkind.providers.base import Json, present
from toolkind.records import CallRecord
from toolkind.services import Question
from toolkind.tools.tool import AnyTool, HostTool
from toolkind.translation.equivalents import essential, from_folder, fulfils

_KINDS: dict[type, tuple[ToolKind, ...]] = {
    ReadFile: (ToolKind.READ,),
    ReplaceText: (ToolKind.EDIT,),
    ApplyPatch: (ToolKind.EDIT,),
    WriteFile: (ToolKind.WRITE,),
    Search: (ToolKind.SEARCH,),
    FindFiles: (ToolKind.LIST,),
    ListTree: (ToolKind.LIST_DIR, ToolKind.LIST),
    RunCommand: (ToolKind.EXECUTE, ToolKind.MONITOR),
    StopTask: (ToolKind.KILL_TASK_ACTION,),
    ReplaceTodos: (ToolKind.PLAN,),
    EnterPlanMode: (ToolKind.ENTER_PLAN,),
    ExitPlanMode: (ToolKind.EXIT_PLAN,),
    FetchPage: (ToolKind.WEB_FETCH,),
    SearchWeb: (ToolKind.WEB_SEARCH,),
    AskUser: (ToolKind.ASK_USER,),
    Delegate: (ToolKind.TASK,),
    LoadSkill: (ToolKind.SKILL,),
}


class NewCall(NamedTuple):
    tool: AnyTool
    fields: Json
    """The arguments under the tool's own parameter names."""
    record: CallRecord | None = None


def all_or_none(steps: Sequence[Sequence[NewCall]]) -> list[NewCall]:
    """Give the calls of all the steps, or none if a step has none."""
    return [call for step in steps for call in step] if all(steps) else []


class Speller:
    """Knows the tools that a model is offered, and spells actions for them."""

    def __init__(self, tools: Sequence[AnyTool], root: str) -> None:
        self.schemas = {tool: tool.schema() for tool in tools}
        self._tools = [tool for tool in tools if not isinstance(tool, HostTool)]
        self._root = root

    def first(self, actions: Iterable[Any], record: CallRecord | None = None) -> list[NewCall]:
        """Give the call for the first of the actions that a tool can do, as a list of one or none."""
        for action in actions:
            for tool in self._tools:
                if (fields := self._fields(tool, action)) is not None:
                    return [NewCall(tool, fields, record)]
        return []

    def _fields(self, tool: AnyTool, action: Any) -> Json | None:
        """Give the arguments with which the tool does the action, or None if it cannot."""
        own = tool.spells.get(type(action))
        if not (own or tool.kind in _KINDS.get(type(action), ())):
            return None
        # An absolute path means the same wherever the new shell may be.
        wanted = from_folder(self._root, action) if tool.from_shell else action
        with suppress(Failure):
            fields = self._offered_fields(tool, {**_usual(wanted), **(own(wanted) if own else {})})
            got = essential(tool.action(tool.decode(fields).arguments), fields)
            # Only a tool's own spelling may stand for one type of action by another.
            is_right = fulfils(got, wanted) if type(got) is type(wanted) else own is not None
            if is_right:
                return fields
        return None

    def _offered_fields(self, tool: AnyTool, arguments: Mapping[str, Any]) -> Json:
        offered = self.schemas[tool]["properties"]
        fields = tool.decode({name: value for name, value in arguments.items() if value is not None}).fields
        return {name: value for name, value in fields.items() if tool.shown(name) in offered}


def _usual(action: Any) -> Json:
    match action:
        case ReadFile(path, first, limit):
            return present(path=path, offset=first != 1 and first, limit=limit, pages=action.pages)
        case ReplaceText(path, old, new, everywhere):
            return {"path": path, "old_string": old, "new_string": new, **present(replace_all=everywhere)}
        case WriteFile(path, text):
            return {"path": path, "content": text}
        case ApplyPatch(sections):
            return {"patch": patch_text(sections)}
        case FindFiles(pattern, path):
            return present(pattern=pattern, path=path != "." and path)
        case ListTree(path, depth):
            return present(path=path, depth=depth)
        case Search(pattern, path, mode):
            globs, file_type = action.filters.globs, action.filters.file_type
            files = present(path=path != "." and path, glob=" ".join(globs), type=file_type)
            options = present(i=action.ignore_case, B=action.before, A=action.after, multiline=action.multiline)
            return {"pattern": pattern, **files, "output_mode": mode, **options}
        case RunCommand(line, folder, wait):
            timing = present(timeout=round((wait or 0) * 1000), background=wait == 0)
            return {"command": line, **present(workdir=folder, description=action.label), **timing}
        case StopTask(task_id):
            return {"task_id": task_id}
        case ReplaceTodos(items):
            return {"todos": [_todo(number, item) for number, item in enumerate(items, 1)]}
        case FetchPage(url):
            return {"url": url}
        case SearchWeb(query):
            domains = present(allowed_domains=query.allowed_domains, blocked_domains=query.blocked_domains)
            return {"query": query.text, **domains}
        case AskUser(questions):
            return {"questions": list(map(_question, questions))}
        case Delegate(task):
            label = task.description or "Delegate a task"
            return present(description=label, prompt=task.prompt, subagent_type=task.agent)
        case LoadSkill(name, arguments):
            return present(skill=name, args=arguments)
    return {}


def _todo(number: int, item: Mapping[str, Any]) -> Json:
    defaults = {"id": str(number), "priority": "medium", "active_form": item["content"]}
    optional = {key: item.get(key) or value for key, value in defaults.items()}
    return {"content": item["content"], "status": item["status"], **optional}


def _question(question: Question) -> Json:
    options = [{"label": option.label, "description": option.description} for option in question.options]
    return {
        "question": question.text,
        "header": question.header,
        "type": "choice" if options else "text",
        "options": options,
        "multi_select": question.multiple,
    }
