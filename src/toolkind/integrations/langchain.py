"""A session's tools for LangChain and LangGraph."""

from typing import Any

from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.types import interrupt
from pydantic import PrivateAttr

from toolkind.approval import Unanswered
from toolkind.concurrency import in_thread
from toolkind.integrations.common import Question, details, lost_question, question_of, refusal
from toolkind.session import Session
from toolkind.tools.result import Result


def tools(session: Session) -> list[BaseTool]:
    """The tools that the session offers now.

    A call that asks interrupts the graph with a `Question`. Resume with its token to approve, or with False or
    `{"refuse": message}`. True approves too, but only in the process that asked.
    """
    return [
        _SessionTool(
            session=session,
            name=name,
            description=description,
            args_schema=schema,
            response_format="content_and_artifact",
            handle_tool_error=True,
        )
        for _, name, description, schema in session.definitions()
    ]


class _SessionTool(BaseTool):
    session: Session
    _asked: dict[tuple[str, str], Question] = PrivateAttr(default_factory=dict)

    async def _arun(self, /, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        return await in_thread(lambda: self._run(**arguments))

    def _run(self, /, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        result = self._call(arguments)
        if result.is_error:
            raise ToolException(result.text)
        media = [
            {"type": "image" if item.mime_type.startswith("image/") else "file"}
            | {"base64": item.base64, "mime_type": item.mime_type}
            for item in result.media
        ]
        return [{"type": "text", "text": result.text}, *media] if media else result.text, details(result)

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
