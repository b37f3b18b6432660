"""A session's tools for LangChain and LangGraph."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolRuntime
from langgraph.types import interrupt
from pydantic import PrivateAttr

from toolkind.approval import Pending
from toolkind.concurrency import in_thread
from toolkind.integrations.common import ApprovalRequest, Caller, ReplyCalls, details, question_of
from toolkind.order import CallOrder, Overlap, overlap_of
from toolkind.providers.base import get, text_of
from toolkind.providers.stops import Refusal, Stop
from toolkind.request import Request
from toolkind.session import Session
from toolkind.tools.result import Result

# Each of LangChain's models passes on its vendor's reason under its vendor's key.
_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


def tools(session: Session) -> list[BaseTool]:
    """Give the tools that the `session` offers now.

    A call that asks interrupts the graph with an `ApprovalRequest`. Resume with its token to approve, or with False or
    `{"refuse": message}`. True approves too, but only in the process that asked.
    """
    definitions = session.definitions()
    caller, overlaps = Caller(session), {name: overlap_of(tool) for tool, name, *_ in definitions}
    return [
        _SessionTool(
            caller=caller,
            overlaps=overlaps,
            name=name,
            description=description,
            args_schema=schema,
            response_format="content_and_artifact",
            handle_tool_error=True,
        )
        for _, name, description, schema in definitions
    ]


def _stop_of(message: AIMessage) -> Stop:
    metadata = message.response_metadata
    reasons = [get(metadata, "incomplete_details", "reason"), *map(metadata.get, _REASON_KEYS)]
    reason = next(filter(None, reasons), None)
    # LangChain adds up the chunks of a stream, so a reason that two of them give comes out doubled.
    if isinstance(reason, str) and reason == reason[: len(reason) // 2] * 2:
        reason = reason[: len(reason) // 2]
    return Stop.of(reason)


class _SessionTool(BaseTool):
    caller: Caller
    overlaps: Mapping[str, Overlap]
    _asked: dict[tuple[str, str], ApprovalRequest] = PrivateAttr(default_factory=dict)

    @property
    def func(self) -> Callable[..., object]:
        """LangGraph looks at this signature for the arguments to inject."""
        return self._run

    async def _arun(self, /, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        return await in_thread(lambda: self._run(**arguments))

    def _run(
        self,
        /,
        toolkind_runtime: ToolRuntime = None,  # type: ignore[assignment]  # As a union, it would show in traces.
        **arguments: Any,
    ) -> tuple[Any, dict[str, Any]]:
        calls, refusal = self._find_reply(toolkind_runtime)
        call_id, result = get(toolkind_runtime, "tool_call_id"), None
        calls.order.arrive(call_id, self.overlaps[self.name])
        try:
            request = self.caller.request(self.name, arguments, call_id, calls)
            if refusal:
                request.refuse_with(*refusal)
            result = self._call(request, arguments)
        finally:
            calls.order.leave(call_id, will_return=result is None)
        if result.is_error:
            raise ToolException(result.text)
        text = text_of(result)
        pictures = [{"type": "image", "base64": media.base64, "mime_type": media.mime_type} for media in result.media]
        return [{"type": "text", "text": text}, *pictures] if pictures else text, details(result)

    def _find_reply(self, runtime: ToolRuntime | None) -> tuple[ReplyCalls, Refusal | None]:
        """Give the calls of the reply that made this call, and why the call must not run, if so.

        LangGraph starts all the calls of a reply at once. The graph's messages tell which of them come first.
        """
        state, call_id = get(runtime, "state"), get(runtime, "tool_call_id")
        answered = set()
        for message in reversed(state if isinstance(state, list) else get(state, "messages") or ()):
            if isinstance(message, ToolMessage):
                answered.add(message.tool_call_id)
            elif isinstance(message, AIMessage) and call_id in [call["id"] for call in message.tool_calls]:
                ours = [call for call in message.tool_calls if call["name"] in self.overlaps]
                ours = [call for call in ours if call["id"] not in answered]
                waiting = [(str(call["id"]), self.overlaps[call["name"]]) for call in ours]
                key = message.id, get(runtime, "config", "configurable", "thread_id")
                is_last = call_id == message.tool_calls[-1]["id"] and not message.invalid_tool_calls
                return self.caller.reply(key, len(waiting), *waiting), _stop_of(message).refusal(is_last=is_last)
        return ReplyCalls(None, CallOrder()), None

    def _call(self, request: Request, arguments: dict[str, Any]) -> Result:
        """LangGraph runs this again from the top when it resumes, and `interrupt` then gives the answer."""
        step = ensure_config()["metadata"].get("langgraph_checkpoint_ns")
        if step is None:  # Outside a graph nothing can pause.
            return self.caller.pipeline.call(request)
        key = step, repr(arguments)
        was_asked_here = key in self._asked
        if not was_asked_here:
            outcome = self.caller.pipeline.run(request)
            if not isinstance(outcome, Pending):
                return outcome
            self._asked[key] = question_of(outcome)
        try:
            answer = interrupt(self._asked[key])
        except GraphInterrupt:
            self.caller.pause(request)
            raise
        question = self._asked.pop(key)
        if answer is True:
            return self.caller.run_approved(request, question["token"]) if was_asked_here else self.caller.lost(request)
        if isinstance(answer, str):
            return self.caller.run_approved(request, answer)
        return self.caller.refused(request, answer.get("refuse", "") if isinstance(answer, dict) else "")
