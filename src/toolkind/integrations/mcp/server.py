"""A session as an MCP server, with approval by elicitation."""

import asyncio
from functools import partial
from typing import Any
from uuid import uuid4

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolkind import __version__
from toolkind.approval import Pending
from toolkind.concurrency import unwound
from toolkind.errors import BackendLost
from toolkind.integrations.common import Caller, Reword, details
from toolkind.integrations.mcp.running import RunningCall
from toolkind.services import Answer
from toolkind.session import Session
from toolkind.tools.result import Result

_QUESTION = "approval"
_SECONDS_TO_ANSWER = 24 * 3600
_MAX_WAITING = 200

# Claude Code keeps only the first 2 KB of a server's instructions.
_KEPT_BYTES = 2000
_REST_FOLLOWS = (
    "If these instructions are cut short, the first tool result has the rest. Make a read-only call before any change."
)
_THE_REST = "These are the rest of this server's instructions, in case they were cut short:"


def create_server(
    session: Session, name: str = "toolkind", *, instructions: str | None = None, reword: Reword | None = None
) -> Server[Any]:
    """Make a server for any of the SDK's transports. Every client that it serves shares the `session`.

    `name` and `instructions` are what a client is told. `reword` is given each call's tool name and result, and gives
    the result to send.
    """
    instructions, unsent = _split_instructions(instructions or "")
    server: Server[Any] = Server(
        name,
        version=__version__,
        instructions=instructions or None,
        on_list_tools=partial(_list_tools, session),
        on_call_tool=_CallHandler(session, reword, unsent).handle,
    )
    # A question's id travels through the client. It is sealed, so it counts only with its own call.
    security = RequestStateSecurity.ephemeral(ttl=_SECONDS_TO_ANSWER)
    server.middleware.append(RequestStateBoundary(security, default_audience=name))
    return server


async def serve_stdio(server: Server[Any]) -> None:
    """Run the `server` until the client closes standard input."""
    try:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    except* BrokenPipeError:
        pass  # The client left without waiting for an answer.


def _split_instructions(text: str) -> tuple[str, list[str]]:
    """Give the instructions to announce, and what the first result must repeat of them."""
    if len(text.encode()) <= _KEPT_BYTES:
        return text, []
    text = f"{_REST_FOLLOWS}\n\n{text}"
    kept = text.encode()[:_KEPT_BYTES].decode(errors="ignore").rpartition("\n")[0]
    return text, [f"{_THE_REST}\n{text[len(kept) :]}"]


async def _list_tools(session: Session, *_: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in session.tools()])


class _CallHandler:
    """The newer revisions ask by ending the request, which the client sends again. The older ones ask within it."""

    def __init__(self, session: Session, reword: Reword | None, unsent: list[str]) -> None:
        self._caller = Caller(session)
        self._reword = reword
        self._unsent = unsent
        self._waiting: dict[str, tuple[RunningCall, asyncio.TimerHandle]] = {}

    async def handle(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        call = self._start_or_resume(context, params)
        reporting = asyncio.create_task(call.report_progress(context.session))
        try:
            while pending := await call.questions.get():
                if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    return self._set_aside(call, _form(pending))
                call.answer(await _elicit(context, _form(pending)))
            result = call.task.result()
        except BackendLost as error:  # The SDK hides the text of any other exception.
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error
        except BaseException:
            call.cancel()
            await unwound(call.task)
            raise
        finally:
            reporting.cancel()
        reply = _reply(self._reword(params.name, result) if self._reword else result)
        if self._unsent:
            reply.content.append(types.TextContent(text=self._unsent.pop()))
        return reply

    def _start_or_resume(self, context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> RunningCall:
        if not params.request_state:
            return RunningCall(self._caller.pipeline, params, can_ask=_shows_forms(context))
        if params.request_state not in self._waiting:
            raise MCPError(types.INVALID_PARAMS, "This question has been answered already, or has expired.")
        call, expiry = self._waiting.pop(params.request_state)
        expiry.cancel()
        call.answer(_answer_of((params.input_responses or {}).get(_QUESTION)))
        return call

    def _set_aside(self, call: RunningCall, form: types.ElicitRequestFormParams) -> types.InputRequiredResult:
        """Keep the call until the client answers. It holds a thread, and a client may never come back."""
        state = uuid4().hex
        self._waiting[state] = call, asyncio.get_running_loop().call_later(_SECONDS_TO_ANSWER, self._expire, state)
        if len(self._waiting) > _MAX_WAITING:
            self._expire(next(iter(self._waiting)))
        requests: types.InputRequests = {_QUESTION: types.ElicitRequest(params=form)}
        return types.InputRequiredResult(input_requests=requests, request_state=state)

    def _expire(self, state: str) -> None:
        call, expiry = self._waiting.pop(state)
        expiry.cancel()
        call.cancel()


async def _elicit(context: ServerRequestContext[Any], form: types.ElicitRequestFormParams) -> Answer | None:
    try:
        return _answer_of(await context.session.elicit_form(form.message, form.requested_schema, context.request_id))
    except MCPError:
        return None


def _shows_forms(context: ServerRequestContext[Any]) -> bool:
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)  # Naming no mode means forms.


def _form(pending: Pending) -> types.ElicitRequestFormParams:
    message = f"Allow {pending.tool}? {pending.reason}\n\n{pending.preview}"
    return types.ElicitRequestFormParams(message=message, requested_schema={"type": "object", "properties": {}})


def _answer_of(response: object) -> Answer:
    return Answer(isinstance(response, types.ElicitResult) and response.action == "accept")


def _reply(result: Result) -> types.CallToolResult:
    """There is no `structuredContent`, because hosts show the model that in place of the text."""
    pictures = [types.ImageContent(data=media.base64, mime_type=media.mime_type) for media in result.media]
    content: list[types.ContentBlock] = [types.TextContent(text=result.text), *pictures]
    return types.CallToolResult(content=content, is_error=result.is_error, _meta=details(result) or None)
