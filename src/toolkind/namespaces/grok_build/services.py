"""The web, questions to the user, and subagents."""

from typing import Literal

from pydantic import Field

from toolkind.actions.services import Delegate, Report, SearchWeb
from toolkind.actions.web.fetch import Excerpt, FetchPage
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import services as shared
from toolkind.services import Assignment, Query
from toolkind.tools.schema import Expected, Hidden, Nullable, Parameters
from toolkind.tools.tool import AnyTool, Names, Tool

_SECONDS = 60
_MAX_MIB = 10
_SHOWN_BYTES = 100_000


class FetchParameters(Parameters):
    url: str


def _cut_note(cut: Excerpt, names: Names) -> str:
    read_on = names.fill(" Read on with {read}.")
    return (
        f"[{names['web_fetch']} content truncated: showing first {len(cut.text.encode())} of "
        f"{len(cut.page.text.encode())} bytes. Full content saved to: {cut.saved}.{read_on}]"
    )


WEB_FETCH = Tool(
    "web_fetch",
    ToolKind.WEB_FETCH,
    f"Fetch a public URL as Markdown, over https, within {_MAX_MIB} MiB and {_SECONDS} s.",
    FetchParameters,
    lambda arguments: FetchPage(arguments.url, _SECONDS, _MAX_MIB << 20, _SHOWN_BYTES),
    lambda _, fetched, names: shared.page_text(fetched, names, _cut_note),
    needs="web",
)


class SearchParameters(Parameters):
    query: str
    allowed_domains: Nullable[list[str]] = None


WEB_SEARCH = Tool(
    "web_search",
    ToolKind.WEB_SEARCH,
    "Search the web.",
    SearchParameters,
    lambda arguments: SearchWeb(Query(arguments.query, arguments.allowed_domains or ())),
    lambda arguments, found, _: shared.titled_hits_text(arguments.query, found),
    needs="web_search",
)


class PreviewedOption(shared.OptionFields):
    preview: Nullable[str] = None


class QuestionFields(Parameters):
    question: str
    options: list[PreviewedOption]
    multi_select: Nullable[bool] = None


class AskParameters(Parameters):
    questions: list[QuestionFields]


_ASKING = "Ask the user to choose among options. A free-text choice is always added."
ASK_USER_QUESTION = shared.ask_tool("ask_user_question", AskParameters, _ASKING)


class SpawnParameters(Parameters):
    prompt: str
    description: Expected[str] = Field("", description="A label of a few words.")
    isolation: Nullable[Literal["none", "worktree"]] = None
    resume_from: Nullable[str] = Field(None, description="The id of an earlier subagent, to continue with it.")
    cwd: Nullable[str] = Field(None, description="A folder in the workspace. Not with a worktree.")
    model: Nullable[str] = None
    background: Hidden[bool] = False
    subagent_type: Hidden[str | None] = None  # Older versions of Grok have it.


def _spawn_action(arguments: SpawnParameters) -> Delegate:
    assignment = Assignment(
        arguments.prompt,
        arguments.description,
        agent=shared.named_agent(arguments.subagent_type),
        model=arguments.model,
        isolation=None if arguments.isolation == "none" else arguments.isolation,
        cwd=arguments.cwd,
        id=arguments.resume_from or "",
    )
    return Delegate(assignment, arguments.background)


def _render_report(_: SpawnParameters, report: Report, names: Names) -> str:
    hint = f'To continue with this subagent, pass {names["resume_from"]}="{report.id}".'
    return f"{report.text}\n\n<subagent_result>\nsubagent_id: {report.id}\n{hint}\n</subagent_result>"


SPAWN_SUBAGENT = shared.subagent_tool("spawn_subagent", SpawnParameters, _spawn_action, _render_report)

CONCISE_TOOLS: tuple[AnyTool, ...] = (WEB_FETCH, WEB_SEARCH, ASK_USER_QUESTION)
TOOLS = (*CONCISE_TOOLS, SPAWN_SUBAGENT)
