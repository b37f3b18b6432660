"""A session's tools for Pydantic AI."""

from typing import Any

from pydantic_ai import ApprovalRequired, BinaryContent, ModelResponse, RunContext, ToolDefinition, ToolReturn
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import from_json

from toolkind.approval import Unanswered
from toolkind.integrations.common import details, question_of
from toolkind.providers.base import text_of
from toolkind.providers.turns import may_overlap
from toolkind.session import Session
from toolkind.tools.result import Result


class SessionToolset(AbstractToolset[Any]):
    """Offers what the session offers at each step, so it follows `session.switch`."""

    def __init__(self, session: Session, *, id: str = "toolkind") -> None:
        self._session = session
        self._id = id

    @property
    def id(self) -> str:
        return self._id

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name,
                    description=description,
                    parameters_json_schema=schema,
                    strict=False,
                    sequential=not may_overlap(tool),
                ),
                max_retries=ctx.max_retries,
                args_validator=_AsSent(),
            )
            for tool, name, description, schema in self._session.definitions()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> ToolReturn:
        result = await self._run(name, tool_args, ctx)
        if result.is_error:
            raise ToolFailed(result.text)  # ModelRetry would end the run at the second missed edit
        media = [BinaryContent(item.data, media_type=item.mime_type) for item in result.media]
        return ToolReturn([text_of(result), *media] if media else text_of(result), metadata=details(result))

    async def _run(self, name: str, arguments: object, ctx: RunContext[Any]) -> Result:
        # The token is noted on the model's reply, because the history is what every host carries to the next run.
        reply = next(message for message in reversed(ctx.messages) if isinstance(message, ModelResponse))
        notes, key = reply.metadata or {}, f"toolkind/token/{ctx.tool_call_id}"
        token = (ctx.tool_call_metadata or {}).get("token") or notes.get(key)
        if ctx.tool_call_approved and token:
            pending = await self._session.aprepare(name, arguments)
            return await pending.arun(token)
        result = await self._session.acall(name, arguments)
        if isinstance(result, Unanswered):
            reply.metadata = {**(reply.metadata or {}), key: result.pending.token}
            raise ApprovalRequired(dict(question_of(result.pending)))
        return result


class _AsSent:
    """Leaves the arguments to the session, which repairs what a validator would refuse."""

    def validate_python(self, input: Any, **_: Any) -> Any:
        return input

    def validate_json(self, input: str | bytes | bytearray, **_: Any) -> Any:
        try:
            return from_json(input)
        except ValueError:
            return input
