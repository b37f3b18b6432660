"""The to-do list, as one tool or as a family of four, plan mode, the web, questions, subagents and skills."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from toolkind.actions.plan_mode import ExitPlanMode
from toolkind.actions.services import Delegate, Report, SearchWeb
from toolkind.actions.skill import LoadedSkill, LoadSkill
from toolkind.actions.todos import LinkedTodo, MergeTodos, ReadTodos, ReplaceTodos, UpdateTodo
from toolkind.actions.web.fetch import Excerpt, Fetched, FetchPage
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import services as shared
from toolkind.services import Assignment, Query
from toolkind.text.tags import escape_tags
from toolkind.tools.schema import Expected, Hidden, Parameters
from toolkind.tools.tool import Names, ToolClass, declare
from toolkind.workspace.todos import Todo

_FETCH_SECONDS = 60
_MAX_PAGE_MIB = 10
_SHOWN_PAGE_KB = 50

Status = Literal["pending", "in_progress", "completed"]
TaskId = Annotated[str, Field(coerce_numbers_to_str=True)]
ActiveForm = Annotated[
    str | None, Field(alias="activeForm", description='Shown while in progress, such as "Running the tests".')
]


class Item(Parameters):
    content: str = Field(min_length=1)
    status: Status
    active_form: Expected[ActiveForm] = None


@declare("TodoWrite", ToolKind.PLAN, shared.KEEPING_TODOS)
class TodoWrite(ToolClass):
    todos: list[Item]

    def action(self) -> ReplaceTodos:
        return ReplaceTodos([item.model_dump() for item in self.todos])

    def render(self, *_: object) -> str:
        return "The to-do list is updated. Keep it current as you go on."


@declare(
    "TaskCreate",
    ToolKind.PLAN,
    "Add a pending task to the to-do list, and get its id. Use the list for work of three steps or more.",
    replaces=("TodoWrite",),
)
class TaskCreate(ToolClass):
    content: str = Field(alias="subject", min_length=1)
    description: Expected[str] = ""
    active_form: ActiveForm = None
    metadata: dict[str, Any] | None = None

    def action(self) -> MergeTodos:
        return MergeTodos([{"id": None, **self.model_dump()}])

    def render(self, todos: Sequence[Todo], _: Names) -> str:
        return f"Task #{todos[-1].id} created successfully: {self.content}"


@declare(
    "TaskGet",
    ToolKind.PLAN,
    "Show one task of the to-do list: its status, its description, and what it blocks or waits for.",
    read_only=True,
    replaces=("TodoWrite",),
)
class TaskGet(ToolClass):
    task_id: TaskId = Field(alias="taskId")

    def action(self) -> ReadTodos:
        return ReadTodos(self.task_id)

    def render(self, found: Sequence[LinkedTodo], _: Names) -> str:
        ((todo, waits_for, blocks),) = found
        links = {"Blocked by": waits_for, "Blocks": blocks}
        lines = [f"Task #{todo.id}: {todo.content}", f"Status: {todo.status}", f"Description: {todo.description}"]
        lines += [f"{label}: {_numbers(ids)}" for label, ids in links.items() if ids]
        return "\n".join(lines)


@declare(
    "TaskList",
    ToolKind.PLAN,
    "List all tasks of the to-do list, each with its id, status, owner and the open tasks that block it.",
    read_only=True,
    replaces=("TodoWrite",),
)
class TaskList(ToolClass):
    def action(self) -> ReadTodos:
        return ReadTodos()

    def render(self, found: Sequence[LinkedTodo], _: Names) -> str:
        lines = []
        for todo, waits_for, _blocks in found:
            owner = f" ({todo.owner})" if todo.owner else ""
            blockers = f" [blocked by {_numbers(waits_for)}]" if waits_for else ""
            lines.append(f"#{todo.id} [{todo.status}] {todo.content}{owner}{blockers}")
        return "\n".join(lines) or "No tasks found"


def _numbers(ids: Sequence[str]) -> str:
    return ", ".join(f"#{key}" for key in ids)


@declare(
    "TaskUpdate",
    ToolKind.PLAN,
    "Change the given fields of one task of the to-do list. Set its {status} to in_progress when you start it, to "
    "completed once it is really done, or to deleted to remove it.",
    replaces=("TodoWrite",),
)
class TaskUpdate(ToolClass):
    task_id: TaskId = Field(alias="taskId")
    content: str | None = Field(None, alias="subject", min_length=1)
    description: str | None = None
    active_form: ActiveForm = None
    status: Literal[Status, "deleted"] | None = None
    blocks: list[TaskId] | None = Field(None, alias="addBlocks", description="Tasks that must wait for this one.")
    blocked_by: list[TaskId] | None = Field(None, alias="addBlockedBy", description="Tasks that must come first.")
    owner: str | None = None
    metadata: dict[str, Any] | None = Field(None, description="Merged into the old. Null removes a key.")

    def action(self) -> UpdateTodo:
        return UpdateTodo(
            self.task_id,
            self.model_dump(include={"content", "description", "active_form", "status", "owner"}),
            self.metadata or {},
            self.blocks or (),
            self.blocked_by or (),
            remove=self.status == "deleted",
        )

    def render(self, todo: Todo, _: Names) -> str:
        if self.status == "deleted":
            return f"Deleted task #{todo.id}"
        changed = ", ".join(self.model_dump(by_alias=True, exclude_none=True, exclude={"task_id"}))
        return f"Updated task #{todo.id} {changed}" if changed else f"Task #{todo.id} is unchanged: no field was given"


@declare(
    "EnterPlanMode",
    ToolKind.ENTER_PLAN,
    "Enter plan mode before a large or unclear change, to agree on the approach first. In it you can read and search, "
    "but change only the plan file, until the user approves. Ask for that with {exit_plan}. "
    "Not for small fixes or research.",
)
class EnterPlan(shared.EntersPlan, ToolClass):
    pass


@declare(
    "ExitPlanMode",
    ToolKind.EXIT_PLAN,
    "In plan mode, show the user the plan file and ask for approval to carry it out. Write the file first. "
    "If the user refuses, plan mode stays on: revise the plan and ask again.",
)
class ExitPlan(ToolClass):
    plan: Hidden[str] = ""  # Older models send the plan itself.

    def action(self) -> ExitPlanMode:
        return ExitPlanMode(self.plan)

    render = shared.render_plan_exit


@declare(
    "WebFetch",
    ToolKind.WEB_FETCH,
    f"Fetch a public URL and get the page itself, as Markdown, {_SHOWN_PAGE_KB} KB at a time. No model reads it for "
    f"you, so answer {{prompt}} yourself. http becomes https. Limits: {_MAX_PAGE_MIB} MiB, {_FETCH_SECONDS} seconds. "
    "A PDF or image is saved to a file. A redirect to another host is reported, not followed.",
    spells={FetchPage: lambda _: {"prompt": "Show the page."}},
)
class WebFetch(ToolClass):
    url: str
    prompt: Expected[str] = Field("", description="What you are looking for. It does not change the result.")
    offset: int | None = Field(None, ge=0, description="Characters to skip, to read on in a long page.")

    def action(self) -> FetchPage:
        return FetchPage(self.url, _FETCH_SECONDS, _MAX_PAGE_MIB << 20, _SHOWN_PAGE_KB << 10, offset=self.offset or 0)

    def render(self, fetched: Fetched, names: Names) -> str:
        return shared.page_text(fetched, names, self._cut_note)

    def _cut_note(self, cut: Excerpt, names: Names) -> str:
        start = self.offset or 0
        end = start + len(cut.text)
        return (
            f"[Showing characters {start}-{end} of {len(cut.page.text)}. Use {names['offset']}={end} to continue. "
            f"Full content saved to: {cut.saved}]"
        )


@declare("WebSearch", ToolKind.WEB_SEARCH, shared.SEARCHING + " Name the sources that you use.")
class WebSearch(ToolClass):
    query: str = Field(min_length=2)
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None

    def action(self) -> SearchWeb:
        return SearchWeb(Query(self.query, self.allowed_domains or (), self.blocked_domains or ()))

    render = shared.render_titled_hits


class PreviewedOption(shared.OptionFields):
    preview: str | None = Field(None, description="Text to show beside it, such as code.")


class QuestionFields(Parameters):
    question: str
    header: shared.Header = ""
    options: list[PreviewedOption] = Field(min_length=2, max_length=4)
    multi_select: Expected[bool] = Field(False, alias="multiSelect")


@declare("AskUserQuestion", ToolKind.ASK_USER, shared.ASKING)
class Ask(shared.AsksUser, ToolClass):
    questions: list[QuestionFields] = Field(min_length=1, max_length=4)


@declare("Agent", ToolKind.TASK, shared.DELEGATING)
class Agent(ToolClass):
    description: shared.Label = ""
    prompt: str
    subagent_type: str | None = Field(None, description="An agent you were told of. Leave out for the general one.")
    model: Literal["sonnet", "opus", "haiku", "fable"] | None = None
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    isolation: Literal["worktree", "remote"] | None = None
    run_in_background: Hidden[bool] = False

    def action(self) -> Delegate:
        agent = shared.named_agent(self.subagent_type)
        assignment = Assignment(self.prompt, self.description, agent, self.model, self.effort, self.isolation)
        return Delegate(assignment, self.run_in_background)

    def render(self, report: Report, _: Names) -> str:
        return report.text or "(The subagent ended without a message.)"


@declare(
    "Skill",
    ToolKind.SKILL,
    "Load a skill: instructions for one kind of task. When the task fits a listed skill, or the user names one as "
    "`/name`, load it before you start, then follow it. Load each only once, and do not guess names.",
)
class Skill(ToolClass):
    skill: shared.SkillName
    args: str | None = Field(None, description="Arguments for the skill, if it takes any.")

    def action(self) -> LoadSkill:
        return LoadSkill(self.skill, self.args or "")

    def render(self, skill: LoadedSkill, _: Names) -> str:
        heading = f"Launching skill: {skill.name}\n\nBase directory for this skill: {skill.folder}"
        return escape_tags(f"{heading}\n\n{skill.body}")


_PLANNING = (TodoWrite.tool, TaskCreate.tool, TaskGet.tool, TaskList.tool, TaskUpdate.tool)
TOOLS = (*_PLANNING, EnterPlan.tool, ExitPlan.tool, WebFetch.tool, WebSearch.tool, Ask.tool, Agent.tool, Skill.tool)
