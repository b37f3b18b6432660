"""The web, questions to the user, and subagents."""

from dataclasses import replace
from html import escape

from pydantic import Field

from toolkind.actions.services import Delegate, Report, SearchWeb
from toolkind.actions.web.fetch import Excerpt, FetchPage, Form
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import services as shared
from toolkind.services import Assignment, Query
from toolkind.text.tags import escape_tags
from toolkind.tools.schema import Count, Expected, Parameters
from toolkind.tools.tool import AnyTool, Names, Tool

_DEFAULT_SECONDS = 30
_MAX_SECONDS = 120
_MAX_MIB = 5
_SHOWN_KB = 50
_SHOWN_LINES = 2000
_GENERAL_AGENT = "general"


class FetchParameters(Parameters):
    url: str
    format: Form = "markdown"
    timeout: float | None = Field(None, ge=0, description=f"Seconds: {_DEFAULT_SECONDS}, at most {_MAX_SECONDS}.")


def _fetch_action(arguments: FetchParameters) -> FetchPage:
    seconds = min(arguments.timeout or _DEFAULT_SECONDS, _MAX_SECONDS)
    return FetchPage(
        arguments.url, seconds, _MAX_MIB << 20, _SHOWN_KB << 10, _SHOWN_LINES, arguments.format, upgrade=False
    )


def _cut_note(cut: Excerpt, names: Names) -> str:
    left_out = len(cut.page.text.encode()) - len(cut.text.encode())
    read_on = names.fill("\nRead on with {read}.")
    return f"...{left_out} bytes truncated...\n\nFull output saved to: {cut.saved}{read_on}"


WEB_FETCH = Tool(
    "webfetch",
    ToolKind.WEB_FETCH,
    f"Fetch a public http or https URL of at most {_MAX_MIB} MiB. HTML comes in the chosen {{format}}. Text past "
    f"{_SHOWN_KB} KB or {_SHOWN_LINES} lines, and any PDF or image, is saved to a file. A redirect to another host "
    "is reported, not followed.",
    FetchParameters,
    _fetch_action,
    lambda _, fetched, names: shared.page_text(fetched, names, _cut_note),
    needs="web",
)


class SearchParameters(Parameters):
    query: str
    limit: Count | None = Field(None, alias="numResults", ge=1)


WEB_SEARCH = Tool(
    "websearch",
    ToolKind.WEB_SEARCH,
    shared.SEARCHING,
    SearchParameters,
    lambda arguments: SearchWeb(Query(arguments.query, limit=arguments.limit)),
    lambda _, found, __: shared.hits_text(found),
    needs="web_search",
)


class QuestionFields(Parameters):
    question: str
    header: Expected[str] = Field("", description="A title of a word or two.")
    options: list[shared.OptionFields]
    multi_select: bool | None = Field(None, alias="multiple")


class AskParameters(Parameters):
    questions: list[QuestionFields]


QUESTION = shared.ask_tool("question", AskParameters)


class TaskParameters(Parameters):
    description: Expected[str] = Field("", description="A label of a few words.")
    prompt: str
    subagent_type: Expected[str] = Field(_GENERAL_AGENT, description=f"`{_GENERAL_AGENT}`, or one you were told of.")
    task_id: str = Field("", description="The id of an earlier task, to continue with its subagent.")


def _task_action(arguments: TaskParameters) -> Delegate:
    agent = shared.named_agent(arguments.subagent_type, _GENERAL_AGENT)
    return Delegate(Assignment(arguments.prompt, arguments.description, agent, id=arguments.task_id))


def _render_report(_: TaskParameters, report: Report, __: Names) -> str:
    text = escape_tags(report.text, "task_result")
    return f'<task id="{escape(report.id)}" state="completed">\n<task_result>\n{text}\n</task_result>\n</task>'


TASK = replace(
    shared.subagent_tool("task", TaskParameters, _task_action, _render_report),
    spells={Delegate: lambda task: {"subagent_type": task.assignment.agent or _GENERAL_AGENT}},
)

TOOLS: tuple[AnyTool, ...] = (WEB_FETCH, WEB_SEARCH, QUESTION, TASK)
