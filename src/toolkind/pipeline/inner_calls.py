"""The calls that a script makes. Each is a request of its own, which the pipeline runs like any other."""

import json
from collections.abc import Callable
from contextlib import suppress

from toolkind.codemode.calls import InnerReply
from toolkind.commands.command import CommandResult
from toolkind.concurrency import Cancelled
from toolkind.errors import ErrorCode
from toolkind.kinds import ToolKind
from toolkind.order import overlap_of
from toolkind.request import Request
from toolkind.tools.result import Result
from toolkind.tools.tool import Reply

RunInner = Callable[[Request], Result | None]
"""Runs a request. It gives None if the call has a question that a person can answer later."""

_NOT_FROM_THE_SERVER: tuple[ErrorCode, ...] = ("denied", "not_approved", "bad_arguments", "cancelled")


class InnerRequest:
    def __init__(self, request: Request, run: RunInner) -> None:
        self._tool = tool = request.tool
        self._request = request
        self._run = run
        is_command = tool.kind in (ToolKind.EXECUTE, ToolKind.BACKGROUND_TASK_ACTION) and tool.in_script is not None
        self.may_overlap = not request.writes and (is_command or overlap_of(tool) is not None)

    @property
    def is_asking(self) -> bool:
        request = self._request
        return bool(request.shown_token and not request.approved_token and not request.refusal)

    def run(self) -> InnerReply:
        try:
            result = self._run(self._request)
        except Cancelled:
            result = self._request.result  # The pipeline has worded the stop, with the output so far.
            assert result
        if result is None:
            return InnerReply(problem="It needs approval.", is_unanswered=True)
        notes, outcome = self._request.notes_for_model, result.outcome
        changes = None if self._tool.is_read_only else lambda: result.changes
        is_from_server = self._tool.name.startswith("mcp__") and result.code not in _NOT_FROM_THE_SERVER
        if result.is_error and not is_from_server:
            return InnerReply(problem=result.reason or result.text, notes=notes, changes=changes)
        if self._tool.in_script:
            value = self._tool.in_script.value(outcome, Reply(result.text, media=result.media))
        else:
            value = _as_mcp_result(result) if is_from_server or result.media else _as_host_value(result)
        shown_files = [place.real for place in self._request.shown_files]
        task = outcome.id if isinstance(outcome, CommandResult) and outcome.status is None else None
        return InnerReply(value, None, notes, result.text, shown_files, task, changes=changes)


def _as_host_value(result: Result) -> object:
    """The value comes from the text, since that is what hooks have checked and secrets are masked in."""
    if result.outcome is not None and not isinstance(result.outcome, str):
        with suppress(ValueError):
            return json.loads(result.text, parse_constant=lambda _: None)
    return result.text


def _as_mcp_result(result: Result) -> object:
    content = [{"type": "text", "text": result.text}] if result.text else []
    content += [{"type": "image", "data": media.base64, "mimeType": media.mime_type} for media in result.media]
    return {"content": content, "isError": result.is_error}
