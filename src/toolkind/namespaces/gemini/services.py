"""The web, questions to the user, and subagents."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import Field

from toolkind.actions.services import AskUser, Delegate, Report, SearchWeb
from toolkind.actions.web.fetch import Excerpt, Fetched, FetchPage, FetchPages
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.gemini.answers import MAX_BYTES, untrusted
from toolkind.namespaces.shared import services as shared
from toolkind.services import Assignment, Choice, Option, Query, Question
from toolkind.tools.schema import Expected, Hidden, Parameters
from toolkind.tools.tool import AnyTool, Names, Tool

_SECONDS = 30
_MAX_MIB = 10
_MAX_URLS = 20
_GENERAL_AGENT = "generalist"
# Brackets belong to a URL only in pairs, and punctuation at its end belongs to the sentence.
_URL_PIECE = r"""[^\s<>"`()\[\],;]|[,;](?!https?://)|\([^\s<>"`()]*\)|\[[^\s<>"`\[\]]*\]"""
_URL = re.compile(rf"https?://(?:{_URL_PIECE})+(?<![.,;:!?'*])", re.IGNORECASE)


class FetchParameters(Parameters):
    prompt: Expected[str] = Field("", description=f"Text with 1 to {_MAX_URLS} URLs, each with http:// or https://.")
    url: Hidden[str] = ""  # Grok has a tool of this name, which takes one URL.


def _urls(arguments: FetchParameters) -> list[str]:
    return [arguments.url] if arguments.url else list(dict.fromkeys(_URL.findall(arguments.prompt)))


def _fetch_action(arguments: FetchParameters) -> FetchPages:
    urls = _urls(arguments)
    if not 1 <= len(urls) <= _MAX_URLS:
        problem = f"The prompt holds {len(urls)} URLs."
        raise Failure("bad_arguments", problem, f"Give 1 to {_MAX_URLS}, each with http:// or https://.")
    return FetchPages([FetchPage(url, _SECONDS, _MAX_MIB << 20, MAX_BYTES // len(urls)) for url in urls])


def _render_pages(arguments: FetchParameters, pages: Sequence[Fetched | Failure], names: Names) -> str:
    def truncated(cut: Excerpt, _: Names) -> str:
        return f"... [The page is cut here. For all of it see: {cut.saved}]"

    parts = []
    for url, page in zip(_urls(arguments), pages, strict=True):
        text = f"Error: {page.problem}" if isinstance(page, Failure) else shared.page_text(page, names, truncated)
        parts.append(f"URL: {url}\n{text}" if len(pages) > 1 else text)
    return untrusted("\n\n".join(parts))


WEB_FETCH = Tool(
    "web_fetch",
    ToolKind.WEB_FETCH,
    "Fetch each public URL in {prompt}, and get the pages themselves as Markdown. No model reads them for you. Text "
    f"past {MAX_BYTES >> 10} KB in all, and any PDF or image, is saved to a file. A redirect to another host is "
    "reported, not followed.",
    FetchParameters,
    _fetch_action,
    _render_pages,
    needs="web",
    spells={FetchPage: lambda page: {"prompt": page.url}},
)


class SearchParameters(Parameters):
    query: str


GOOGLE_WEB_SEARCH = Tool(
    "google_web_search",
    ToolKind.WEB_SEARCH,
    shared.SEARCHING,
    SearchParameters,
    lambda arguments: SearchWeb(Query(arguments.query)),
    lambda arguments, found, _: f'Web search results for "{arguments.query}":\n\n{untrusted(shared.hits_text(found))}',
    needs="web_search",
)


class QuestionFields(Parameters):
    question: str
    header: Expected[str] = Field("", description="A title of a word or two.")
    type: Expected[Literal["choice", "text", "yesno"]] = "choice"
    options: list[shared.OptionFields] | None = Field(None, description="For a choice.")
    multi_select: bool = Field(False, alias="multiSelect")
    placeholder: str | None = Field(None, description="An example of an answer in words.")


class AskParameters(Parameters):
    questions: list[QuestionFields] = Field(min_length=1, max_length=4)


def _question(fields: QuestionFields) -> Question:
    options = [Option(option.label, option.description) for option in fields.options or ()]
    if fields.type == "yesno":
        options = [Option("Yes", ""), Option("No", "")]
    text = f"{fields.question} ({fields.placeholder})" if fields.placeholder else fields.question
    return Question(text, options, fields.multi_select, fields.header)


def _render_answers(_: AskParameters, choices: Sequence[Choice] | None, __: Names) -> str:
    if choices is None:
        return shared.NO_ANSWERS
    answers = {index: ", ".join(filter(None, [*labels, note])) for index, (labels, note) in enumerate(choices)}
    return json.dumps({"answers": answers}, ensure_ascii=False, separators=(",", ":"))


ASK_USER = Tool(
    "ask_user",
    ToolKind.ASK_USER,
    shared.ASKING,
    AskParameters,
    lambda arguments: AskUser([_question(fields) for fields in arguments.questions]),
    _render_answers,
    needs="ask_user",
)


class AgentParameters(Parameters):
    agent_name: Expected[str] = Field(_GENERAL_AGENT, description=f"`{_GENERAL_AGENT}`, or one you were told of.")
    prompt: str


def _agent_action(arguments: AgentParameters) -> Delegate:
    return Delegate(Assignment(arguments.prompt, "", shared.named_agent(arguments.agent_name, _GENERAL_AGENT)))


def _render_report(arguments: AgentParameters, report: Report, _: Names) -> str:
    return f"Subagent '{arguments.agent_name}' finished.\nTermination Reason: GOAL\nResult:\n{report.text}"


INVOKE_AGENT = replace(
    shared.subagent_tool("invoke_agent", AgentParameters, _agent_action, _render_report),
    spells={Delegate: lambda task: {"agent_name": task.assignment.agent or _GENERAL_AGENT}},
)

TOOLS: tuple[AnyTool, ...] = (WEB_FETCH, GOOGLE_WEB_SEARCH, ASK_USER, INVOKE_AGENT)
