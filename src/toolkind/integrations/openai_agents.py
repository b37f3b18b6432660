"""A session's tools for the OpenAI Agents SDK."""

import asyncio
from collections.abc import AsyncIterator, MutableMapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from agents import CustomTool, FunctionTool, Tool, ToolOutputImage, ToolOutputText
from agents.run_context import RunContextWrapper
from agents.tool_context import ToolContext

from toolkind.approval import Pending, Unanswered
from toolkind.concurrency import in_thread
from toolkind.integrations.common import ApprovalRequest, lost_question, question_of
from toolkind.providers.base import data_url, text_of
from toolkind.providers.turns import may_overlap
from toolkind.session import Session
from toolkind.tools.result import Result


def tools(
    session: Session, questions: MutableMapping[str, ApprovalRequest] | None = None, *, freeform: bool = False
) -> list[Tool]:
    """The tools that the session offers now.

    The SDK's interruptions have no room for a diff or a token, so these go into `questions`, by call id. To resume in
    another process, save it with the run's state. `freeform` offers a patch as bare text, on the Responses API only.
    """
    calls = _Calls(session, {} if questions is None else questions)
    formats = {tool["name"]: tool.get("format") for tool in session.tools("openai_responses")} if freeform else {}
    made: list[Tool] = []
    for tool, name, description, schema in session.definitions():
        invoke = partial(calls.invoke, name, may_overlap(tool))
        pauses = partial(calls.needs_approval, name, may_overlap(tool))
        if grammar := formats.get(name):
            made.append(CustomTool(name, description, invoke, grammar, needs_approval=pauses))
        else:
            made.append(FunctionTool(name, description, schema, invoke, False, needs_approval=pauses))
    return made


class _Calls:
    """The SDK first asks whether a call must pause, and then invokes it."""

    def __init__(self, session: Session, questions: MutableMapping[str, ApprovalRequest]) -> None:
        self._session = session
        self._questions = questions
        self._answered: dict[str, Pending] = {}
        self._under_way: dict[asyncio.Event, tuple[object, bool]] = {}

    async def needs_approval(
        self, name: str, overlaps: bool, context: RunContextWrapper[Any], arguments: object, call_id: str
    ) -> bool:
        async with self._turn(context, overlaps):
            pending = await self._session.aprepare(name, arguments)
            if pending.decision != "ask":
                return False
            if answered := await in_thread(pending.consult):
                self._answered[call_id] = answered
                return False
        self._questions.setdefault(call_id, question_of(pending))  # asked twice, a yes is still to what was shown
        return True

    async def invoke(self, name: str, overlaps: bool, context: ToolContext[Any], arguments: str) -> Any:
        async with self._turn(context, overlaps):
            result = await self._run(name, context, arguments)
        pictures = [ToolOutputImage(image_url=data_url(media)) for media in result.media]
        return [ToolOutputText(text=text_of(result)), *pictures] if pictures else text_of(result)

    async def _run(self, name: str, context: ToolContext[Any], arguments: str) -> Result:
        call_id = context.tool_call_id
        if answered := self._answered.pop(call_id, None):
            result = await answered.arun()
            if result.code != "stale":  # else an earlier call of the reply changed the file, and this one asks anew
                return result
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

    @asynccontextmanager
    async def _turn(self, context: RunContextWrapper[Any], overlaps: bool) -> AsyncIterator[None]:
        """The SDK starts all the calls of a reply at once, in order. Each waits for the earlier ones of its run."""
        run, ended = context.usage, asyncio.Event()  # the one object that all contexts of a run share
        earlier = self._under_way.copy()
        self._under_way[ended] = run, overlaps
        try:
            for other_ended, (other_run, other_overlaps) in earlier.items():
                if other_run is run and not (overlaps and other_overlaps):
                    await other_ended.wait()
            yield
        finally:
            del self._under_way[ended]
            ended.set()
