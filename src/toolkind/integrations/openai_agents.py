"""A session's tools for the OpenAI Agents SDK."""

from collections.abc import MutableMapping
from functools import partial
from typing import Any

from agents import CustomTool, FunctionTool, RunConfig, Tool, ToolErrorFormatterArgs, ToolOutputImage, ToolOutputText
from agents.run_context import RunContextWrapper
from agents.tool_context import ToolContext

from toolkind.approval import Pending
from toolkind.budget import Budget
from toolkind.concurrency import in_thread
from toolkind.errors import Failure
from toolkind.integrations.common import ApprovalRequest, Caller, ReplyCalls, question_of
from toolkind.order import Overlap, overlap_of
from toolkind.providers.base import data_url, get, text_of
from toolkind.providers.stops import CUT_OFF
from toolkind.request import Request
from toolkind.session import Session
from toolkind.tools.result import Result


def tools(
    session: Session, questions: MutableMapping[str, ApprovalRequest] | None = None, *, freeform: bool = False
) -> list[Tool]:
    """Give the tools that the `session` offers now.

    The SDK's interruptions have no room for a diff or a token, so these go into `questions`, by call id. To resume in
    another process, save it with the run's state. `freeform` offers a patch as bare text, on the Responses API only.
    """
    calls = _Calls(session, {} if questions is None else questions)
    formats = {tool["name"]: tool.get("format") for tool in session.tools("openai_responses")} if freeform else {}
    made: list[Tool] = []
    for tool, name, description, schema in session.definitions():
        invoke = partial(calls.invoke, name, overlap_of(tool))
        pauses = partial(calls.needs_approval, name, overlap_of(tool))
        if grammar := formats.get(name):
            made.append(CustomTool(name, description, invoke, grammar, needs_approval=pauses))
        else:
            made.append(FunctionTool(name, description, schema, invoke, False, needs_approval=pauses))
    if first := next((tool for tool in made if isinstance(tool, FunctionTool)), None):
        first.is_enabled = calls.is_enabled
    return made


def run_config(session: Session, **options: Any) -> RunConfig:
    """Give a `RunConfig` with these `options`, under which a slip in the name of a `session`'s tool ends no run.

    The SDK never shows such a call to a tool, so this is the only place where the model can be told of it.
    """
    caller, hosts_formatter = Caller(session), options.pop("tool_error_formatter", None)

    def unknown(name: str, call_id: str) -> str:
        request = caller.request(name, None, call_id)
        offered = ", ".join(definition.name for definition in session.definitions())
        request.refuse(
            Failure("unknown_tool", f"There is no tool named {name[:80]!r} here. Among the tools are: {offered}.")
        )
        return caller.pipeline.call(request).text

    def word(error: ToolErrorFormatterArgs[Any]) -> Any:
        if error.kind == "tool_not_found":
            return in_thread(partial(unknown, error.tool_name, error.call_id))
        return hosts_formatter(error) if hosts_formatter else None

    return RunConfig(**options, tool_not_found_behavior="return_error_to_model", tool_error_formatter=word)


class _Calls:
    """The SDK first asks whether a call must pause, and then invokes it."""

    def __init__(self, session: Session, questions: MutableMapping[str, ApprovalRequest]) -> None:
        self._caller = Caller(session)
        self._questions = questions
        self._answered: dict[str, Request] = {}

    async def is_enabled(self, context: RunContextWrapper[Any], _agent: object) -> bool:
        """The SDK asks this before each step, which is the one chance to learn of the calls that a person refused."""
        if self._questions:
            await in_thread(lambda: self._caller.end_rejected(lambda *call: context.is_tool_approved(*call) is False))
        return True

    async def needs_approval(
        self, name: str, overlap: Overlap, context: RunContextWrapper[Any], arguments: object, call_id: str
    ) -> bool:
        # The SDK starts all the calls of a reply at once, in order, but does not show the reply.
        # So a call that arrives while no other is under way is taken to begin a new one.
        reply = self._reply(context)
        if reply.order and reply.budget:
            reply.budget.add_call()
        else:
            reply.budget = Budget(self._caller.pipeline.budget)
        with reply.order.place(call_id, overlap):
            return await in_thread(lambda: self._must_pause(self._caller.request(name, arguments, call_id, reply)))

    async def invoke(self, name: str, overlap: Overlap, context: ToolContext[Any], arguments: str) -> Any:
        reply = self._reply(context)
        with reply.order.place(context.tool_call_id, overlap):
            result = await in_thread(lambda: self._run(name, context, arguments, reply))
        pictures = [ToolOutputImage(image_url=data_url(media)) for media in result.media]
        return [ToolOutputText(text=text_of(result)), *pictures] if pictures else text_of(result)

    def _must_pause(self, request: Request) -> bool:
        pending = self._caller.pipeline.prepare(request)
        must_pause = pending.decision == "ask" and not self._caller.pipeline.ask(pending)
        if must_pause:  # If it asks twice, a yes is still to what was shown first.
            self._questions.setdefault(request.call_id, question_of(pending))
        elif pending.decision == "ask":
            self._answered[request.call_id] = request
        if request.started_at:
            self._caller.pause(request)
        return must_pause

    def _run(self, name: str, context: ToolContext[Any], arguments: str, reply: ReplyCalls) -> Result:
        call_id = context.tool_call_id
        request = self._caller.request(name, arguments, call_id, reply)
        if answered := self._answered.pop(call_id, None):
            # If an earlier call of the reply has changed the file since, this one asks anew.
            request.approved_token, request.refusal = answered.approved_token, answered.refusal
        if get(context, "tool_call", "status") == "incomplete":
            request.refuse_with(*CUT_OFF)
        question = self._questions.pop(call_id, None)
        if question and context.is_tool_approved(name, call_id):
            return self._caller.run_approved(request, question["token"])
        outcome = self._caller.pipeline.run(request)
        if not isinstance(outcome, Pending):
            return outcome
        if context.is_tool_approved(name, f"not {call_id}"):  # Only `always_approve` covers a call never made.
            return self._caller.run_approved(request, outcome.token)
        return self._caller.lost(request)

    def _reply(self, context: RunContextWrapper[Any]) -> ReplyCalls:
        return self._caller.reply(id(context.usage), 1)  # This is the one object that all contexts of a run share.
