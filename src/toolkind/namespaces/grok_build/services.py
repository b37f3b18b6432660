"""The to-do list, plan mode, the web, questions and subagents."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from toolkind.actions.plan_mode import ExitPlanMode
from toolkind.actions.services import Delegate, Report, SearchWeb
from toolkind.actions.todos import MergeTodos, ReplaceTodos
from toolkind.actions.web.fetch import Excerpt, Fetched, FetchPage
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import services as shared
from toolkind.services import Assignment, Query
from toolkind.tools.schema import Hidden, Nullable, Parameters
from toolkind.tools.tool import Names, ToolClass, declare
from toolkind.workspace.todos import Todo

_FETCH_SECONDS = 60
_MAX_PAGE_MIB = 10


class Item(Parameters):
    id: str = Field(coerce_numbers_to_str=True)
    content: Nullable[str] = None
    status: Nullable[Literal["pending", "in_progress", "completed", "cancelled"]] = None


@declare(
    "todo_write",
    ToolKind.PLAN,
    "Track your steps. Items merge by id; {merge}=false replaces the list.",
    spells={ReplaceTodos: lambda _: {"merge": False}},
)
class TodoWrite(ToolClass):
    merge: bool = True
    todos: list[Item]

    def action(self) -> MergeTodos:
        items = [{"id": item.id, "content": item.content or None, "status": item.status} for item in self.todos]
        return MergeTodos(items, drop_others=not self.merge)

    def render(self, todos: Sequence[Todo], _: Names) -> str:
        rows = [f"- [{todo.status}] {todo.id}: {todo.content}\n" for todo in todos]
        return "".join(rows) or "No tasks currently tracked."


@declare("enter_plan_mode", ToolKind.ENTER_PLAN, shared.ENTERING_PLAN)
class EnterPlan(shared.EntersPlan, ToolClass):
    pass


@declare("exit_plan_mode", ToolKind.EXIT_PLAN, "Ask the user to approve the plan file and end plan mode.")
class ExitPlan(ToolClass):
    def action(self) -> ExitPlanMode:
        return ExitPlanMode()

    render = shared.render_plan_exit


@declare(
    "web_fetch",
    ToolKind.WEB_FETCH,
    f"Fetch a public URL as Markdown, over https, within {_MAX_PAGE_MIB} MiB and {_FETCH_SECONDS} s.",
)
class WebFetch(ToolClass):
    url: str

    def action(self) -> FetchPage:
        return FetchPage(self.url, _FETCH_SECONDS, _MAX_PAGE_MIB << 20, budget=100_000)

    def render(self, fetched: Fetched, names: Names) -> str:
        return shared.page_text(fetched, names, _cut_note)


def _cut_note(cut: Excerpt, names: Names) -> str:
    read_on = names.fill(" Read on with {read}.")
    return (
        f"[{names['web_fetch']} content truncated: showing first {len(cut.text.encode())} of "
        f"{len(cut.page.text.encode())} bytes. Full content saved to: {cut.saved}.{read_on}]"
    )


@declare("web_search", ToolKind.WEB_SEARCH, "Search the web.")
class WebSearch(ToolClass):
    query: str
    allowed_domains: Nullable[list[str]] = None

    def action(self) -> SearchWeb:
        return SearchWeb(Query(self.query, self.allowed_domains or ()))

    render = shared.render_titled_hits


class PreviewedOption(shared.OptionFields):
    preview: Nullable[str] = None


class QuestionFields(Parameters):
    question: str
    options: list[PreviewedOption]
    multi_select: Nullable[bool] = None


@declare(
    "ask_user_question", ToolKind.ASK_USER, "Ask the user to choose among options. A free-text choice is always added."
)
class Ask(shared.AsksUser, ToolClass):
    questions: list[QuestionFields]


@declare("spawn_subagent", ToolKind.TASK, shared.DELEGATING)
class Spawn(ToolClass):
    prompt: str
    description: shared.Label = ""
    isolation: Nullable[Literal["none", "worktree"]] = None
    resume_from: Nullable[str] = Field(None, description="The id of an earlier subagent, to continue with it.")
    cwd: Nullable[str] = Field(None, description="A folder in the workspace. Not with a worktree.")
    model: Nullable[str] = None
    background: Hidden[bool] = False
    subagent_type: Hidden[str | None] = None  # Older versions of Grok have it.

    def action(self) -> Delegate:
        assignment = Assignment(
            self.prompt,
            self.description,
            agent=shared.named_agent(self.subagent_type),
            model=self.model,
            isolation=None if self.isolation == "none" else self.isolation,
            cwd=self.cwd,
            id=self.resume_from or "",
        )
        return Delegate(assignment, self.background)

    def render(self, report: Report, names: Names) -> str:
        hint = f'To continue with this subagent, pass {names["resume_from"]}="{report.id}".'
        return f"{report.text}\n\n<subagent_result>\nsubagent_id: {report.id}\n{hint}\n</subagent_result>"


CONCISE_TOOLS = (TodoWrite.tool, EnterPlan.tool, ExitPlan.tool, WebFetch.tool, WebSearch.tool, Ask.tool)
TOOLS = (*CONCISE_TOOLS, Spawn.tool)
