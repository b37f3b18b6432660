"""A session as an MCP server, with approval by elicitation."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolkind import __version__
from toolkind.approval import Pending
from toolkind.concurrency import Cancelled, in_thread
from toolkind.errors import BackendLost
from toolkind.events import CallOutput, Event
from toolkind.integrations.common import Caller, Reword, details
from toolkind.request import Request
from toolkind.session import Session
from toolkind.text.truncate import without_controls
from toolkind.tools.result import Result

_QUESTION = "approval"
_SECONDS_TO_ANSWER = 24 * 3600
_PROGRESS_SECONDS = 0.5
_MAX_PROGRESS_CHARS = 200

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
        on_call_tool=partial(_call_tool, Caller(session), reword, unsent),
    )
    # The token travels through the client. Sealed, it comes back only with the call that it was given for.
    security = RequestStateSecurity.ephemeral(ttl=_SECONDS_TO_ANSWER)
    server.middleware.append(RequestStateBoundary(security, default_audience=name))
    return server


async def serve_stdio(server: Server[Any]) -> None:
    """Run the `server` until the client closes standard input."""
    try:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    except* BrokenPipeError:
        pass  # it left without waiting for an answer


def _split_instructions(text: str) -> tuple[str, list[str]]:
    """Give the instructions to announce, and what the first result must repeat of them."""
    if len(text.encode()) <= _KEPT_BYTES:
        return text, []
    text = f"{_REST_FOLLOWS}\n\n{text}"
    kept = text.encode()[:_KEPT_BYTES].decode(errors="ignore").rpartition("\n")[0]
    return text, [f"{_THE_REST}\n{text[len(kept) :]}"]


class _Progress:
    """Tells the client how long a call has run and the last line that it printed, if the client asked for progress."""

    def __init__(self, context: ServerRequestContext[Any]) -> None:
        self._context = context
        self._output = ""

    def hear(self, event: Event) -> None:
        if isinstance(event, CallOutput):
            self._output = (self._output + event.text)[-_MAX_PROGRESS_CHARS:]

    async def report(self) -> None:
        began = time.monotonic()
        with suppress(Exception):  # The client may have gone, and the call will find that out for itself.
            while True:
                await asyncio.sleep(_PROGRESS_SECONDS)
                line = "".join(self._output.rstrip().splitlines()[-1:])
                await self._context.session.report_progress(
                    time.monotonic() - began, None, without_controls(line) or None
                )


async def _list_tools(session: Session, *_: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in session.tools()])


async def _call_tool(
    caller: Caller,
    reword: Reword | None,
    unsent: list[str],
    context: ServerRequestContext[Any],
    call: types.CallToolRequestParams,
) -> types.CallToolResult | types.InputRequiredResult:
    progress = _Progress(context)
    reporting = asyncio.create_task(progress.report())
    try:
        result = await _run(caller, context, call, progress)
    except BackendLost as error:  # The SDK hides the text of any other exception.
        raise MCPError(types.INTERNAL_ERROR, str(error)) from error
    finally:
        reporting.cancel()
    if isinstance(result, types.InputRequiredResult):
        return result
    reply = _reply(reword(call.name, result) if reword else result)
    if unsent:
        reply.content.append(types.TextContent(text=unsent.pop()))
    return reply


async def _run(
    caller: Caller, context: ServerRequestContext[Any], call: types.CallToolRequestParams, progress: _Progress
) -> Result | types.InputRequiredResult:
    """The newer revisions ask by ending the call, which the client makes again. The older ones ask within it."""
    token, _, call_id = (call.request_state or "").partition(" ")

    def finish(request: Request, token: str, answer: object) -> Result:
        return caller.run_approved(request, token) if _is_yes(answer) else caller.refused(request)

    def start() -> Result | Pending:
        request = caller.request(call.name, call.arguments, call_id)
        request.raises_crashes, request.can_pause = False, _shows_forms(context)
        request.listeners = [*request.listeners, progress.hear]
        if token:
            return finish(request, token, (call.input_responses or {}).get(_QUESTION))
        return caller.pipeline.run(request) if request.can_pause else caller.pipeline.call(request)

    pending = await in_thread(start)
    if not isinstance(pending, Pending):
        return pending
    request, form = pending._request, _form(pending)
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        caller.pause(request)
        requests: types.InputRequests = {_QUESTION: types.ElicitRequest(params=form)}
        return types.InputRequiredResult(input_requests=requests, request_state=f"{pending.token} {pending.call_id}")
    try:
        answer = await context.session.elicit_form(form.message, form.requested_schema, context.request_id)
    except MCPError:  # The client could not ask after all.
        return caller.pipeline.end(request, request.unanswered(pending.reason, pending.remedies))
    except asyncio.CancelledError:
        caller.pipeline.end(request, request.interrupted(Cancelled()))
        raise
    return await in_thread(partial(finish, request, pending.token, answer))


def _shows_forms(context: ServerRequestContext[Any]) -> bool:
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)  # naming no mode means forms


def _form(pending: Pending) -> types.ElicitRequestFormParams:
    message = f"Allow {pending.tool}? {pending.reason}\n\n{pending.preview}"
    return types.ElicitRequestFormParams(message=message, requested_schema={"type": "object", "properties": {}})


def _is_yes(answer: object) -> bool:
    return isinstance(answer, types.ElicitResult) and answer.action == "accept"


def _reply(result: Result) -> types.CallToolResult:
    """There is no `structuredContent`, because hosts show the model that in place of the text."""
    pictures = [types.ImageContent(data=media.base64, mime_type=media.mime_type) for media in result.media]
    content: list[types.ContentBlock] = [types.TextContent(text=result.text), *pictures]
    return types.CallToolResult(content=content, is_error=result.is_error, _meta=details(result) or None)
