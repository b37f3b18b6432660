"""What the namespaces share for questions, subagents, search hits and fetched pages."""

from collections.abc import Callable, Sequence
from typing import Any

from toolkind.actions.services import AskUser, Delegate
from toolkind.actions.web.fetch import Excerpt, Fetched, SavedFile
from toolkind.kinds import ToolKind
from toolkind.services import Choice, Hit, Option, Question
from toolkind.tools.schema import Expected, Parameters
from toolkind.tools.tool import AnyTool, Names, Tool

ASKING = (
    "Ask the user to choose among options, when the choice is theirs to make. Put the one that you recommend first. "
    'The user can always answer in other words, so add no "Other".'
)
_DELEGATING = (
    "Hand a self-contained task to a subagent, and wait for its last message. It does not see this conversation, so "
    "put all that it needs into {prompt}, and say what it should report. The user does not see that report."
)
SEARCHING = "Search the web, for what is newer than your knowledge or outside the project."
NO_ANSWERS = "The user gave no answers. Go on by your own judgement."


class OptionFields(Parameters):
    label: str
    description: Expected[str] = ""


def named_agent(subagent_type: str | None, general: str = "general-purpose") -> str | None:
    """The agent's name, or None if the general agent is meant."""
    return None if subagent_type in (general, "") else subagent_type


def subagent_tool(
    name: str, parameters: type[Parameters], action: Callable[[Any], Delegate], render: Callable[..., str]
) -> AnyTool:
    return Tool(name, ToolKind.TASK, _DELEGATING, parameters, action, render, needs="subagent")


def ask_tool(name: str, parameters: type[Parameters], description: str = ASKING) -> AnyTool:
    """Make a tool whose `questions` each have a `question`, `options`, `multi_select` and perhaps a `header`."""
    return Tool(name, ToolKind.ASK_USER, description, parameters, _ask_action, _render_answers, needs="ask_user")


def _ask_action(arguments: Any) -> AskUser:
    questions = []
    for given in arguments.model_dump(exclude_none=True)["questions"]:
        options = [Option(**option) for option in given["options"]]
        multiple, header = given.get("multi_select", False), given.get("header", "")
        questions.append(Question(given["question"], options, multiple, header))
    return AskUser(questions)


def _render_answers(arguments: Any, choices: Sequence[Choice] | None, _: Names) -> str:
    if choices is None:
        return NO_ANSWERS
    answers = []
    for given, (labels, note) in zip(arguments.questions, choices, strict=True):
        answer = f'"{given.question}"="{", ".join(labels) or "Unanswered"}"'
        answers.append(f"{answer} user notes: {note}" if note else answer)
    return f"User has answered your questions: {', '.join(answers)}. Go on with these answers in mind."


def hits_text(found: Sequence[Hit] | str) -> str:
    if not isinstance(found, str):
        found = "\n\n".join(f"{n}. [{hit.title}]({hit.url})\n{hit.snippet}".strip() for n, hit in enumerate(found, 1))
    return found or "No results found."


def titled_hits_text(query: str, found: Sequence[Hit] | str) -> str:
    return f'Web search results for: "{query}"\n\n{hits_text(found)}'


def page_text(fetched: Fetched, names: Names, cut_note: Callable[[Excerpt, Names], str]) -> str:
    """Give the body alone, with the namespace's own note if it was cut."""
    if isinstance(fetched, SavedFile):
        hint = "" if fetched.media_type.startswith("video/") else names.fill("\nOpen it with {read}.")
        return f"Saved {fetched.url} ({fetched.media_type}, {fetched.size} bytes) to: {fetched.path}{hint}"
    if fetched.saved:
        return f"{fetched.text}\n\n{cut_note(fetched, names)}"
    return fetched.text or f"(HTTP {fetched.page.status}, with no text)"
