"""A session's tools for Pydantic AI."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic_ai import ApprovalRequired, BinaryContent, ModelResponse, RunContext, ToolDefinition, ToolReturn
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import from_json

from toolkind.approval import Pending
from toolkind.concurrency import in_thread
from toolkind.integrations.common import Caller, details, question_of
from toolkind.order import Overlap, overlap_of
from toolkind.providers.base import get, text_of
from toolkind.providers.stops import Stop
from toolkind.request import Request
from toolkind.session import Session
from toolkind.tools.result import Result


class SessionToolset(AbstractToolset[Any]):
    """A toolset that offers what the `session` offers at each step, so it follows `session.switch`.

    `id` names it in Pydantic AI's messages and in durable execution.
    """

    def __init__(self, session: Session, *, id: str = "toolkind") -> None:
        self._session = session
        self._id = id
        self._caller = Caller(session)
        self._overlaps: dict[str, Overlap] = {}

    @property
    def id(self) -> str:
        return self._id

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        parts = [part for message in ctx.messages[-2:] for part in message.parts]
        _forgive_unknown_tools(parts, ctx)
        if denied := [get(part, "tool_call_id") for part in parts if get(part, "outcome") == "denied"]:
            await in_thread(lambda: self._caller.end_rejected(lambda _, call_id: call_id in denied))
        definitions = self._session.definitions()
        self._overlaps = {name: overlap_of(tool) for tool, name, *_ in definitions}
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name,
                    description=description,
                    parameters_json_schema=schema,
                    strict=False,
                    sequential=self._overlaps[name] is None,
                ),
                max_retries=ctx.max_retries,
                args_validator=_AsSent(),
            )
            for _, name, description, schema in definitions
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> ToolReturn:
        reply = next(message for message in reversed(ctx.messages) if isinstance(message, ModelResponse))
        calls = self._caller.reply((ctx.run_id, ctx.run_step), len(reply.tool_calls))
        call_id = str(ctx.tool_call_id)
        with calls.order.place(call_id, self._overlaps.get(name)):
            decode = partial(self._caller.request, name, tool_args, call_id, calls)
            result = await in_thread(lambda: self._call(decode(), reply, ctx))
        if result.is_error:
            raise ToolFailed(result.text)  # ModelRetry would end the run at the second missed edit.
        media = [BinaryContent(item.data, media_type=item.mime_type) for item in result.media]
        return ToolReturn([text_of(result), *media] if media else text_of(result), metadata=details(result))

    def _call(self, request: Request, reply: ModelResponse, ctx: RunContext[Any]) -> Result:
        is_last = get(reply.parts[-1], "tool_call_id") == request.call_id
        if refusal := _stop_of(reply).refusal(is_last=is_last):
            request.refuse_with(*refusal)
        # The token is noted on the model's reply, because the history is what every host carries to the next run.
        key = f"toolkind/token/{request.call_id}"
        token = get(ctx.tool_call_metadata, "token") or get(reply.metadata, key)
        if ctx.tool_call_approved and token:
            return self._caller.run_approved(request, token)
        outcome = self._caller.pipeline.run(request)
        if isinstance(outcome, Pending):
            reply.metadata = {**(reply.metadata or {}), key: outcome.token}
            self._caller.pause(request)
            raise ApprovalRequired(dict(question_of(outcome)))
        return outcome


def _stop_of(reply: ModelResponse) -> Stop:
    """Pydantic AI has no word for some vendors' reasons, and takes others for a plain stop."""
    own = Stop.of(reply.finish_reason)
    return Stop.of(get(reply.provider_details, "finish_reason")) if own.finished else own


def _forgive_unknown_tools(parts: Sequence[object], ctx: RunContext[Any]) -> None:
    """Pydantic AI tells the model of a slip in a tool's name, but would end the run at the second one."""
    for part in parts:
        if get(part, "retry", "cause") == "unknown_tool":
            ctx.retries.pop(get(part, "tool_name"), None)


class _AsSent:
    """Leaves the arguments to the session, which repairs what a validator would refuse."""

    def validate_python(self, input: Any, **_: Any) -> Any:
        return input

    def validate_json(self, input: str | bytes | bytearray, **_: Any) -> Any:
        try:
            return from_json(input)
        except ValueError:
            return input
