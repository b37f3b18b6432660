"""The topic of the work, the to-do list, plan mode, the web, questions, subagents and skills."""

import json
import re
from collections.abc import Sequence
from html import escape
from typing import Literal

from pydantic import Field

from toolkind.actions.base import DoNothing
from toolkind.actions.plan_mode import ApprovedPlan, ExitPlanMode, PlanFile
from toolkind.actions.services import AskUser, Delegate, Report, SearchWeb
from toolkind.actions.skill import LoadedSkill, LoadSkill
from toolkind.actions.todos import ReplaceTodos
from toolkind.actions.web.fetch import Excerpt, Fetched, FetchPage, FetchPages
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.gemini.answers import MAX_BYTES, untrusted
from toolkind.namespaces.shared import services as shared
from toolkind.services import Assignment, Choice, Option, Query, Question
from toolkind.text.tags import escape_tags
from toolkind.tools.schema import Expected, Hidden, Parameters
from toolkind.tools.tool import Names, ToolClass, declare
from toolkind.workspace.todos import Todo

_MAX_URLS = 20
_GENERAL_AGENT = "generalist"
# Brackets belong to a URL only in pairs, and punctuation at its end belongs to the sentence.
_URL_PIECE = r"""[^\s<>"`()\[\],;]|[,;](?!https?://)|\([^\s<>"`()]*\)|\[[^\s<>"`\[\]]*\]"""
_URL = re.compile(rf"https?://(?:{_URL_PIECE})+(?<![.,;:!?'*])", re.IGNORECASE)


@declare(
    "update_topic",
    ToolKind.OTHER,
    "Tell the user which part of the work you are on. It changes nothing.",
    read_only=True,
)
class UpdateTopic(ToolClass):
    title: str | None = Field(None, description="Only when a new part of the work begins.")
    summary: str | None = None
    strategic_intent: str = Field(description="What you will do next, in a sentence.")

    def action(self) -> DoNothing:
        return DoNothing()

    def render(self, *_: object) -> str:
        intent = f"Strategic Intent: {self.strategic_intent}"
        if not self.title:
            return intent
        summary = f"\nTopic summary: {self.summary}" if self.summary else ""
        return f'Current topic: "{self.title}"{summary}\n\n{intent}'


class Item(Parameters):
    description: str = Field(min_length=1)
    status: Literal["pending", "in_progress", "completed", "cancelled", "blocked"]


def _spell_todos(todos: ReplaceTodos) -> dict[str, object]:
    return {"todos": [{"description": item["content"], "status": item["status"]} for item in todos.items]}


@declare("write_todos", ToolKind.PLAN, shared.KEEPING_TODOS, on_request=True, spells={ReplaceTodos: _spell_todos})
class WriteTodos(ToolClass):
    todos: list[Item]

    def action(self) -> ReplaceTodos:
        if sum(item.status == "in_progress" for item in self.todos) > 1:
            raise Failure("bad_arguments", "Only one item may be in_progress, so the list was not changed.")
        return ReplaceTodos([{"content": item.description, "status": item.status} for item in self.todos])

    def render(self, todos: Sequence[Todo], _: Names) -> str:
        if not todos:
            return "Successfully cleared the todo list."
        rows = [f"{number}. [{todo.status}] {todo.content}" for number, todo in enumerate(todos, 1)]
        return "\n".join(["Successfully updated the todo list. The current list is now:", *rows])


@declare("enter_plan_mode", ToolKind.ENTER_PLAN, shared.ENTERING_PLAN)
class EnterPlan(shared.EntersPlan, ToolClass):
    reason: str | None = None

    def render(self, file: PlanFile, names: Names) -> str:
        return "Switching to Plan mode.\n" + super().render(file, names)


@declare(
    "exit_plan_mode",
    ToolKind.EXIT_PLAN,
    "In plan mode, ask the user to approve the plan file and end plan mode. Write the file first.",
)
class ExitPlan(ToolClass):
    plan_filename: Expected[str] = Field("", description="The name of the plan file that you were given.")

    def action(self) -> ExitPlanMode:
        return ExitPlanMode()

    def render(self, approved: ApprovedPlan | None, names: Names) -> str:
        text = shared.render_plan_exit(self, approved, names)
        return f"Plan approved. {text}" if approved else text


@declare(
    "web_fetch",
    ToolKind.WEB_FETCH,
    "Fetch each public URL in {prompt}, and get the pages themselves as Markdown. No model reads them for you. Text "
    f"past {MAX_BYTES >> 10} KB in all, and any PDF or image, is saved to a file. A redirect to another host is "
    "reported, not followed.",
    spells={FetchPage: lambda page: {"prompt": page.url}},
)
class WebFetch(ToolClass):
    prompt: Expected[str] = Field("", description=f"Text with 1 to {_MAX_URLS} URLs, each with http:// or https://.")
    url: Hidden[str] = ""  # Grok has a tool of this name, which takes one URL.

    def action(self) -> FetchPages:
        urls = [self.url] if self.url else list(dict.fromkeys(_URL.findall(self.prompt)))
        if not 1 <= len(urls) <= _MAX_URLS:
            problem = f"The prompt holds {len(urls)} URLs."
            raise Failure("bad_arguments", problem, f"Give 1 to {_MAX_URLS}, each with http:// or https://.")
        budget = MAX_BYTES // len(urls)
        return FetchPages([FetchPage(url, seconds=30, max_bytes=10 << 20, budget=budget) for url in urls])

    def render(self, pages: Sequence[Fetched | Failure], names: Names) -> str:
        parts = []
        for asked, page in zip(self.action().pages, pages, strict=True):
            text = f"Error: {page.problem}" if isinstance(page, Failure) else shared.page_text(page, names, _cut_note)
            parts.append(f"URL: {asked.url}\n{text}" if len(pages) > 1 else text)
        return untrusted("\n\n".join(parts))


def _cut_note(cut: Excerpt, _: Names) -> str:
    return f"... [The page is cut here. For all of it see: {cut.saved}]"


@declare("google_web_search", ToolKind.WEB_SEARCH, shared.SEARCHING)
class WebSearch(ToolClass):
    query: str

    def action(self) -> SearchWeb:
        return SearchWeb(Query(self.query))

    def render(self, found: shared.Hits, _: Names) -> str:
        return f'Web search results for "{self.query}":\n\n{untrusted(shared.hits_text(found))}'


class QuestionFields(Parameters):
    question: str
    header: shared.Header = ""
    type: Expected[Literal["choice", "text", "yesno"]] = "choice"
    options: list[shared.OptionFields] | None = Field(None, description="For a choice.")
    multi_select: bool = Field(False, alias="multiSelect")
    placeholder: str | None = Field(None, description="An example of an answer in words.")

    def as_question(self) -> Question:
        options = [Option(option.label, option.description) for option in self.options or ()]
        if self.type == "yesno":
            options = [Option("Yes", ""), Option("No", "")]
        text = f"{self.question} ({self.placeholder})" if self.placeholder else self.question
        return Question(text, options, self.multi_select, self.header)


@declare("ask_user", ToolKind.ASK_USER, shared.ASKING)
class Ask(ToolClass):
    questions: list[QuestionFields] = Field(min_length=1, max_length=4)

    def action(self) -> AskUser:
        return AskUser([fields.as_question() for fields in self.questions])

    def render(self, choices: Sequence[Choice] | None, _: Names) -> str:
        if choices is None:
            return shared.NO_ANSWERS
        answers = {index: ", ".join(filter(None, [*labels, note])) for index, (labels, note) in enumerate(choices)}
        return json.dumps({"answers": answers}, ensure_ascii=False, separators=(",", ":"))


@declare(
    "invoke_agent",
    ToolKind.TASK,
    shared.DELEGATING,
    spells={Delegate: lambda task: {"agent_name": task.assignment.agent or _GENERAL_AGENT}},
)
class InvokeAgent(ToolClass):
    agent_name: Expected[str] = Field(_GENERAL_AGENT, description=f"`{_GENERAL_AGENT}`, or one you were told of.")
    prompt: str

    def action(self) -> Delegate:
        return Delegate(Assignment(self.prompt, "", shared.named_agent(self.agent_name, _GENERAL_AGENT)))

    def render(self, report: Report, _: Names) -> str:
        return f"Subagent '{self.agent_name}' finished.\nTermination Reason: GOAL\nResult:\n{report.text}"


@declare("activate_skill", ToolKind.SKILL, shared.LOADING_SKILL)
class ActivateSkill(ToolClass):
    name: shared.SkillName

    def action(self) -> LoadSkill:
        return LoadSkill(self.name, max_files=200)

    def render(self, skill: LoadedSkill, _: Names) -> str:
        files = [f"      {path.removeprefix(skill.folder + '/')}" for path in skill.files]
        resources = "\n".join([f"    {skill.folder}/", *files])
        return (
            f'<activated_skill name="{escape(skill.name)}">\n'
            f"  <instructions>\n    {escape_tags(skill.body.strip(), 'activated_skill')}\n  </instructions>\n\n"
            f"  <available_resources>\n{escape_tags(resources, 'activated_skill')}\n  </available_resources>\n"
            "</activated_skill>"
        )


_PLANNING = (UpdateTopic.tool, WriteTodos.tool, EnterPlan.tool, ExitPlan.tool)
TOOLS = (*_PLANNING, WebFetch.tool, WebSearch.tool, Ask.tool, InvokeAgent.tool, ActivateSkill.tool)
