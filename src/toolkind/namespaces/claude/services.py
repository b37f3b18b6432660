"""The web, questions to the user, and subagents."""

from typing import Literal

from pydantic import Field

from toolkind.actions.services import Delegate, Report, SearchWeb
from toolkind.actions.web.fetch import Excerpt, Fetched, FetchPage
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import services as shared
from toolkind.services import Assignment, Query
from toolkind.tools.schema import Expected, Hidden, Parameters
from toolkind.tools.tool import AnyTool, Names, Tool

_SECONDS = 60
_MAX_MIB = 10
_SHOWN_KB = 50


class FetchParameters(Parameters):
    url: str
    prompt: Expected[str] = Field("", description="What you are looking for. It does not change the result.")
    offset: int | None = Field(None, ge=0, description="Characters to skip, to read on in a long page.")


def _fetch_action(arguments: FetchParameters) -> FetchPage:
    return FetchPage(arguments.url, _SECONDS, _MAX_MIB << 20, _SHOWN_KB << 10, offset=arguments.offset or 0)


def _render_page(arguments: FetchParameters, fetched: Fetched, names: Names) -> str:
    def truncated(cut: Excerpt, _: Names) -> str:
        start = arguments.offset or 0
        end = start + len(cut.text)
        return (
            f"[Showing characters {start}-{end} of {len(cut.page.text)}. Use {names['offset']}={end} to continue. "
            f"Full content saved to: {cut.saved}]"
        )

    return shared.page_text(fetched, names, truncated)


WEB_FETCH = Tool(
    "WebFetch",
    ToolKind.WEB_FETCH,
    f"Fetch a public URL and get the page itself, as Markdown, {_SHOWN_KB} KB at a time. No model reads it for you, "
    f"so answer {{prompt}} yourself. http becomes https. Limits: {_MAX_MIB} MiB, {_SECONDS} seconds. A PDF or image "
    "is saved to a file. A redirect to another host is reported, not followed.",
    FetchParameters,
    _fetch_action,
    _render_page,
    needs="web",
    spells={FetchPage: lambda _: {"prompt": "Show the page."}},
)


class SearchParameters(Parameters):
    query: str = Field(min_length=2)
    allowed_domains: list[str] | None = None
    blocked_domains: list[str] | None = None


def _search_action(arguments: SearchParameters) -> SearchWeb:
    return SearchWeb(Query(arguments.query, arguments.allowed_domains or (), arguments.blocked_domains or ()))


WEB_SEARCH = Tool(
    "WebSearch",
    ToolKind.WEB_SEARCH,
    "Search the web, for what is newer than your knowledge or outside the project. Name the sources that you use.",
    SearchParameters,
    _search_action,
    lambda arguments, found, _: shared.titled_hits_text(arguments.query, found),
    needs="web_search",
)


class PreviewedOption(shared.OptionFields):
    preview: str | None = Field(None, description="Text to show beside it, such as code.")


class QuestionFields(Parameters):
    question: str
    header: Expected[str] = Field("", description="A title of a word or two.")
    options: list[PreviewedOption] = Field(min_length=2, max_length=4)
    multi_select: Expected[bool] = Field(False, alias="multiSelect")


class AskParameters(Parameters):
    questions: list[QuestionFields] = Field(min_length=1, max_length=4)


ASK_USER_QUESTION = shared.ask_tool("AskUserQuestion", AskParameters)


class AgentParameters(Parameters):
    description: Expected[str] = Field("", description="A label of a few words.")
    prompt: str
    subagent_type: str | None = Field(None, description="An agent you were told of. Leave out for the general one.")
    model: Literal["sonnet", "opus", "haiku", "fable"] | None = None
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    isolation: Literal["worktree", "remote"] | None = None
    run_in_background: Hidden[bool] = False


def _agent_action(arguments: AgentParameters) -> Delegate:
    agent = shared.named_agent(arguments.subagent_type)
    assignment = Assignment(
        arguments.prompt, arguments.description, agent, arguments.model, arguments.effort, arguments.isolation
    )
    return Delegate(assignment, arguments.run_in_background)


def _render_report(_: AgentParameters, report: Report, __: Names) -> str:
    return report.text or "(The subagent ended without a message.)"


AGENT = shared.subagent_tool("Agent", AgentParameters, _agent_action, _render_report)

TOOLS: tuple[AnyTool, ...] = (WEB_FETCH, WEB_SEARCH, ASK_USER_QUESTION, AGENT)
