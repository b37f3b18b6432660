"""A session's tools for LangChain and LangGraph."""

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.prebuilt import ToolRuntime
from langgraph.types import interrupt
from pydantic import PrivateAttr

from toolkind.approval import Unanswered
from toolkind.concurrency import in_thread
from toolkind.integrations.common import ApprovalRequest, details, lost_question, question_of, refusal
from toolkind.integrations.reply_order import ReplyOrder
from toolkind.providers.base import get, text_of
from toolkind.providers.turns import may_overlap
from toolkind.session import Session
from toolkind.tools.result import Result

_MAX_REPLIES = 1000


def tools(session: Session) -> list[BaseTool]:
    """The tools that the session offers now.

    A call that asks interrupts the graph with a `ApprovalRequest`. Resume with its token to approve, or with False or
    `{"refuse": message}`. True approves too, but only in the process that asked.
    """
    definitions = session.definitions()
    replies = _Replies({name: may_overlap(tool) for tool, name, *_ in definitions})
    return [
        _SessionTool(
            session=session,
            replies=replies,
            name=name,
            description=description,
            args_schema=schema,
            response_format="content_and_artifact",
            handle_tool_error=True,
        )
        for _, name, description, schema in definitions
    ]


class _Replies:
    """LangGraph starts all the calls of a reply at once. The graph's messages tell which of them come first."""

    def __init__(self, overlaps: Mapping[str, bool]) -> None:
        self._overlaps = overlaps
        self._order_of = lru_cache(_MAX_REPLIES)(lambda _key: ReplyOrder())
        self._lock = threading.Lock()

    def turn(self, name: str, runtime: ToolRuntime | None) -> AbstractContextManager[None]:
        state, call_id = get(runtime, "state"), get(runtime, "tool_call_id")
        answered = set()
        for message in reversed(state if isinstance(state, list) else get(state, "messages") or ()):
            if isinstance(message, ToolMessage):
                answered.add(message.tool_call_id)
            elif isinstance(message, AIMessage) and call_id in (ids := [call["id"] for call in message.tool_calls]):
                before = message.tool_calls[: ids.index(call_id)]
                waiting = [call for call in before if call["id"] not in answered]
                earlier = [str(call["id"]) for call in waiting if self._conflict(name, call["name"])]
                with self._lock:
                    order = self._order_of((message.id, *ids))
                return order.turn(call_id, earlier)
        return nullcontext()

    def _conflict(self, name: str, other: str) -> bool:
        return other in self._overlaps and not (self._overlaps[name] and self._overlaps[other])


class _SessionTool(BaseTool):
    session: Session
    replies: _Replies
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
        toolkind_runtime: ToolRuntime = None,  # type: ignore[assignment]  # as a union, it would show in traces
        **arguments: Any,
    ) -> tuple[Any, dict[str, Any]]:
        with self.replies.turn(self.name, toolkind_runtime):
            result = self._call(arguments)
        if result.is_error:
            raise ToolException(result.text)
        text = text_of(result)
        pictures = [{"type": "image", "base64": media.base64, "mime_type": media.mime_type} for media in result.media]
        return [{"type": "text", "text": text}, *pictures] if pictures else text, details(result)

    def _call(self, arguments: dict[str, Any]) -> Result:
        """LangGraph runs this again from the top when it resumes, and `interrupt` then gives the answer."""
        step = ensure_config()["metadata"].get("langgraph_checkpoint_ns")
        if step is None:  # outside a graph nothing can pause
            return self.session.call(self.name, arguments)
        key = step, repr(arguments)
        if question := self._asked.get(key):
            answer = interrupt(question)
            del self._asked[key]
            return self._answered(arguments, question["token"] if answer is True else answer)
        result = self.session.call(self.name, arguments)
        if not isinstance(result, Unanswered):
            return result
        self._asked[key] = question_of(result.pending)
        answer = interrupt(self._asked[key])  # it returns only if another process asked
        del self._asked[key]
        return lost_question() if answer is True else self._answered(arguments, answer)

    def _answered(self, arguments: dict[str, Any], answer: object) -> Result:
        if isinstance(answer, str):
            return self.session.prepare(self.name, arguments).run(answer)
        return refusal(answer.get("refuse", "") if isinstance(answer, dict) else "")
