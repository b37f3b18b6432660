"""A session's tools for the OpenAI Agents SDK."""

import asyncio
from collections.abc import MutableMapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from agents import CustomTool, FunctionTool, Tool, ToolOutputFileContent, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext

from toolkind.actions.base import Media
from toolkind.approval import Pending, Unanswered
from toolkind.concurrency import in_thread
from toolkind.integrations.common import Question, lost_question, question_of
from toolkind.session import Session
from toolkind.tools.result import Result


def tools(
    session: Session, questions: MutableMapping[str, Question] | None = None, *, freeform: bool = False
) -> list[Tool]:
    """The tools that the session offers now.

    The SDK's interruptions have no room for a diff or a token, so these go into `questions`, by call id. To resume in
    another process, save it with the run's state. `freeform` offers a patch as bare text, on the Responses API only.
    """
    calls = _Calls(session, {} if questions is None else questions)
    formats = {tool["name"]: tool.get("format") for tool in session.tools("openai_responses")} if freeform else {}
    made: list[Tool] = []
    for tool, name, description, schema in session.definitions():
        invoke = partial(calls.invoke, name, tool.is_read_only)
        pauses = partial(calls.needs_approval, name, tool.is_read_only)
        if grammar := formats.get(name):
            made.append(CustomTool(name, description, invoke, grammar, needs_approval=pauses))
        else:
            made.append(FunctionTool(name, description, schema, invoke, False, needs_approval=pauses))
    return made


class _Calls:
    """The SDK first asks whether a call must pause, and then invokes it."""

    def __init__(self, session: Session, questions: MutableMapping[str, Question]) -> None:
        self._session = session
        self._questions = questions
        self._answered: dict[str, Pending] = {}
        self._queues: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()

    async def needs_approval(self, name: str, read_only: bool, _: object, arguments: object, call_id: str) -> bool:
        async with self._turn(read_only):
            pending = await self._session.aprepare(name, arguments)
            if pending.decision != "ask":
                return False
            if answered := await in_thread(pending.consult):
                self._answered[call_id] = answered
                return False
        self._questions.setdefault(call_id, question_of(pending))  # asked twice, a yes is still to what was shown
        return True

    async def invoke(self, name: str, read_only: bool, context: ToolContext[Any], arguments: str) -> Any:
        async with self._turn(read_only):
            result = await self._run(name, context, arguments)
        return [ToolOutputText(text=result.text), *map(_part, result.media)] if result.media else result.text

    async def _run(self, name: str, context: ToolContext[Any], arguments: str) -> Result:
        call_id = context.tool_call_id
        if answered := self._answered.pop(call_id, None):
            return await answered.arun()
        question = self._questions.pop(call_id, None)
        approved = context.is_tool_approved(name, call_id)
        if question and approved:
            pending = await self._session.aprepare(name, arguments)
            return await pending.arun(question["token"])
        result = await self._session.acall(name, arguments)
        if not isinstance(result, Unanswered):
            return result
        if context.is_tool_approved(name, f"not {call_id}"):  # only `always_approve` covers a call never made
            return await result.pending.arun(result.pending.token)
        return lost_question()

    def _turn(self, read_only: bool) -> asyncio.Lock:
        """The SDK starts all the calls of a reply at once. Those that change things queue, and so keep their order."""
        return asyncio.Lock() if read_only else self._queues.setdefault(asyncio.get_running_loop(), asyncio.Lock())


def _part(media: Media) -> ToolOutputImage | ToolOutputFileContent:
    url = f"data:{media.mime_type};base64,{media.base64}"
    if media.mime_type.startswith("image/"):
        return ToolOutputImage(image_url=url)
    return ToolOutputFileContent(file_data=url, filename="document.pdf")
