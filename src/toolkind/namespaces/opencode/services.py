"""The to-do list, the web, questions, subagents and skills."""

import json
from collections.abc import Sequence
from html import escape

from pydantic import Field

from toolkind.actions.services import Delegate, Report, SearchWeb
from toolkind.actions.skill import LoadedSkill, LoadSkill
from toolkind.actions.todos import ReplaceTodos
from toolkind.actions.web.fetch import Excerpt, Fetched, FetchPage, Form
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import services as shared
from toolkind.services import Assignment, Query
from toolkind.text.tags import escape_tags
from toolkind.tools.schema import Count, Expected, Parameters
from toolkind.tools.tool import Names, ToolClass, declare
from toolkind.workspace.todos import Todo

_DEFAULT_SECONDS = 30
_MAX_SECONDS = 120
_MAX_MIB = 5
_SHOWN_KB = 50
_SHOWN_LINES = 2000
_GENERAL_AGENT = "general"
_MAX_SKILL_FILES = 10


class Item(Parameters):
    content: str
    status: str = Field(description="pending, in_progress, completed or cancelled.")
    priority: Expected[str] = Field("medium", description="high, medium or low.")


@declare("todowrite", ToolKind.PLAN, shared.KEEPING_TODOS)
class TodoWrite(ToolClass):
    todos: list[Item]

    def action(self) -> ReplaceTodos:
        return ReplaceTodos([item.model_dump() for item in self.todos])

    def render(self, todos: Sequence[Todo], _: Names) -> str:
        items = [{"content": todo.content, "status": todo.status, "priority": todo.priority} for todo in todos]
        return json.dumps(items, indent=2, ensure_ascii=False)


@declare(
    "webfetch",
    ToolKind.WEB_FETCH,
    f"Fetch a public http or https URL of at most {_MAX_MIB} MiB. HTML comes in the chosen {{format}}. Text past "
    f"{_SHOWN_KB} KB or {_SHOWN_LINES} lines, and any PDF or image, is saved to a file. A redirect to another host "
    "is reported, not followed.",
)
class WebFetch(ToolClass):
    url: str
    format: Form = "markdown"
    timeout: float | None = Field(None, ge=0, description=f"Seconds: {_DEFAULT_SECONDS}, at most {_MAX_SECONDS}.")

    def action(self) -> FetchPage:
        seconds = min(self.timeout or _DEFAULT_SECONDS, _MAX_SECONDS)
        return FetchPage(
            self.url,
            seconds,
            _MAX_MIB << 20,
            _SHOWN_KB << 10,
            _SHOWN_LINES,
            self.format,
            upgrade=False,
        )

    def render(self, fetched: Fetched, names: Names) -> str:
        return shared.page_text(fetched, names, _cut_note)


def _cut_note(cut: Excerpt, names: Names) -> str:
    left_out = len(cut.page.text.encode()) - len(cut.text.encode())
    read_on = names.fill("\nRead on with {read}.")
    return f"...{left_out} bytes truncated...\n\nFull output saved to: {cut.saved}{read_on}"


@declare("websearch", ToolKind.WEB_SEARCH, shared.SEARCHING)
class WebSearch(ToolClass):
    query: str
    limit: Count | None = Field(None, alias="numResults", ge=1)

    def action(self) -> SearchWeb:
        return SearchWeb(Query(self.query, limit=self.limit))

    def render(self, found: shared.Hits, _: Names) -> str:
        return shared.hits_text(found)


class QuestionFields(Parameters):
    question: str
    header: shared.Header = ""
    options: list[shared.OptionFields]
    multi_select: bool | None = Field(None, alias="multiple")


@declare("question", ToolKind.ASK_USER, shared.ASKING)
class Ask(shared.AsksUser, ToolClass):
    questions: list[QuestionFields]


@declare(
    "task",
    ToolKind.TASK,
    shared.DELEGATING,
    spells={Delegate: lambda task: {"subagent_type": task.assignment.agent or _GENERAL_AGENT}},
)
class Task(ToolClass):
    description: shared.Label = ""
    prompt: str
    subagent_type: Expected[str] = Field(_GENERAL_AGENT, description=f"`{_GENERAL_AGENT}`, or one you were told of.")
    task_id: str = Field("", description="The id of an earlier task, to continue with its subagent.")

    def action(self) -> Delegate:
        agent = shared.named_agent(self.subagent_type, _GENERAL_AGENT)
        return Delegate(Assignment(self.prompt, self.description, agent, id=self.task_id))

    def render(self, report: Report, _: Names) -> str:
        text = escape_tags(report.text, "task_result")
        return f'<task id="{escape(report.id)}" state="completed">\n<task_result>\n{text}\n</task_result>\n</task>'


@declare("skill", ToolKind.SKILL, shared.LOADING_SKILL)
class Skill(ToolClass):
    name: shared.SkillName

    def action(self) -> LoadSkill:
        return LoadSkill(self.name, max_files=_MAX_SKILL_FILES)

    def render(self, skill: LoadedSkill, _: Names) -> str:
        tags = "skill_content", "skill_files"
        text = f"# Skill: {skill.name}\n\n{skill.body}\n\nBase directory for this skill: {skill.folder}"
        files = "".join(f"<file>{escape_tags(path, *tags)}</file>\n" for path in skill.files)
        return (
            f'<skill_content name="{escape(skill.name)}">\n{escape_tags(text, *tags)}\n'
            "Paths in the skill are relative to that directory.\n"
            f"At most {_MAX_SKILL_FILES} of its files are listed below.\n\n"
            f"<skill_files>\n{files}</skill_files>\n</skill_content>"
        )


TOOLS = (TodoWrite.tool, WebFetch.tool, WebSearch.tool, Ask.tool, Task.tool, Skill.tool)
