"""What the namespaces share for the to-do list, plan mode, the web, questions, subagents and skills."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field

from toolkind.actions.plan_mode import ApprovedPlan, EnterPlanMode, PlanFile
from toolkind.actions.services import AskUser
from toolkind.actions.web.fetch import Excerpt, Fetched, SavedFile
from toolkind.services import Choice, Hit, Option, Question
from toolkind.tools.schema import Expected, Parameters
from toolkind.tools.tool import Names

KEEPING_TODOS = (
    "Keep a to-do list for work of three steps or more. Each call replaces the whole list. Have one item in_progress "
    "at a time, and mark it completed as soon as it is really done."
)
ENTERING_PLAN = "Before a large or unclear change, go read-only and write a plan for approval."
SEARCHING = "Search the web, for what is newer than your knowledge or outside the project."
ASKING = (
    "Ask the user to choose among options, when the choice is theirs to make. Put the one that you recommend first. "
    'The user can always answer in other words, so add no "Other".'
)
DELEGATING = (
    "Hand a self-contained task to a subagent, and wait for its last message. It does not see this conversation, so "
    "put all that it needs into {prompt}, and say what it should report. The user does not see that report."
)
LOADING_SKILL = (
    "Load a skill: instructions for one kind of task, with the paths of its files. When the task fits a listed "
    "skill, load it before you start, then follow it."
)
NO_ANSWERS = "The user gave no answers. Go on by your own judgement."

Header = Annotated[Expected[str], Field(description="A title of a word or two.")]
Label = Annotated[Expected[str], Field(description="A label of a few words.")]
SkillName = Annotated[str, Field(description="The skill's name, as listed.")]
Hits = Sequence[Hit] | str


class EntersPlan:
    """The methods of a tool that enters plan mode."""

    def action(self) -> EnterPlanMode:
        return EnterPlanMode()

    def render(self, file: PlanFile, names: Names) -> str:
        steps = [
            "Study the code with tools and commands that only read.",
            "Settle open choices with {ask_user}.",
            "Put your plan into the plan file with {write}.",
            "Call {exit_plan} to ask for the user's approval.",
        ]
        possible = filter(None, map(names.fill, steps))
        lines = [
            "Plan mode is on: you can change nothing but the plan file, by any tool or command.",
            f"Plan file: {file.path} ({'it holds an earlier plan' if file.has_plan else 'empty'})",
        ]
        return "\n".join(lines + [f"{number}. {step}" for number, step in enumerate(possible, 1)])


def render_plan_exit(_: object, approved: ApprovedPlan | None, __: Names) -> str:
    if approved is None:
        return "Plan mode was not on, so there is no plan to approve. Carry on."
    if not approved.plan:
        return "The user agreed to leave plan mode, though there was no plan. You may now make changes."
    saved = f"\n\nYour plan has been saved at: {approved.path}" if approved.path else ""
    return f"The user approved your plan. You may now carry it out.{saved}\n\n## Plan:\n{approved.plan}"


def page_text(fetched: Fetched, names: Names, cut_note: Callable[[Excerpt, Names], str]) -> str:
    """Give the body alone, with the namespace's own note if it was cut."""
    if isinstance(fetched, SavedFile):
        hint = "" if fetched.media_type.startswith("video/") else names.fill("\nOpen it with {read}.")
        return f"Saved {fetched.url} ({fetched.media_type}, {fetched.size} bytes) to: {fetched.path}{hint}"
    if fetched.saved:
        return f"{fetched.text}\n\n{cut_note(fetched, names)}"
    return fetched.text or f"(HTTP {fetched.page.status}, with no text)"


def hits_text(found: Hits) -> str:
    if not found:
        return "No results found."
    if isinstance(found, str):
        return found
    entries = [f"{number}. [{hit.title}]({hit.url})\n{hit.snippet}" for number, hit in enumerate(found, 1)]
    return "\n\n".join(map(str.strip, entries))


def render_titled_hits(arguments: Any, found: Hits, _: Names) -> str:
    return f'Web search results for: "{arguments.query}"\n\n{hits_text(found)}'


class OptionFields(Parameters):
    label: str
    description: Expected[str] = ""


class AsksUser:
    """The methods of a tool whose `questions` have a `question`, `options`, `multi_select` and perhaps a `header`."""

    def action(self: Any) -> AskUser:
        questions = []
        for given in self.model_dump(exclude_none=True)["questions"]:
            options = [Option(**option) for option in given["options"]]
            multiple = given.get("multi_select", False)
            questions.append(Question(given["question"], options, multiple, given.get("header", "")))
        return AskUser(questions)

    def render(self: Any, choices: Sequence[Choice] | None, _: Names) -> str:
        if choices is None:
            return NO_ANSWERS
        answers = []
        for given, (labels, note) in zip(self.questions, choices, strict=True):
            answer = f'"{given.question}"="{", ".join(labels) or "Unanswered"}"'
            answers.append(f"{answer} user notes: {note}" if note else answer)
        return f"User has answered your questions: {', '.join(answers)}. Go on with these answers in mind."


def named_agent(subagent_type: str | None, general: str = "general-purpose") -> str | None:
    """The agent's name, or None if the general agent is meant."""
    return None if subagent_type in (general, "") else subagent_type
