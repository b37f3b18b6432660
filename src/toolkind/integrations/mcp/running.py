"""One call of an MCP client. It runs apart from the client's request, which may end to carry a question."""

import asyncio
import time
from contextlib import suppress

from mcp import types
from mcp.server.session import ServerSession

from toolkind.approval import Pending
from toolkind.concurrency import await_on, in_thread
from toolkind.events import CallOutput, Event
from toolkind.pipeline.pipeline import Pipeline
from toolkind.services import Answer
from toolkind.text.truncate import without_controls
from toolkind.tools.result import Result

_PROGRESS_SECONDS = 0.5
_MAX_PROGRESS_CHARS = 200


class RunningCall:
    def __init__(self, pipeline: Pipeline, call: types.CallToolRequestParams, *, can_ask: bool) -> None:
        self.questions = asyncio.Queue[Pending | None]()
        """The call's questions arrive here one at a time, and then None when it has ended."""
        self._answers = asyncio.Queue[Answer | None]()
        self._asking = asyncio.Lock()
        self._loop = asyncio.get_running_loop()
        self._output = ""
        self._began = time.monotonic()
        self.task = asyncio.create_task(in_thread(lambda: self._run(pipeline, call, can_ask)))
        self.task.add_done_callback(lambda _: self.questions.put_nowait(None))

    def answer(self, answer: Answer | None) -> None:
        """Answer the open question. None means that the client could not ask after all."""
        self._answers.put_nowait(answer)

    def cancel(self) -> None:
        self.task.cancel()
        self.answer(None)  # A command in the background may be the one that asks.

    async def report_progress(self, client: ServerSession) -> None:
        """Keep telling the client how long the call has run, and the last line that it printed."""
        with suppress(Exception):  # The client may have gone, and the call will find that out for itself.
            while True:
                await asyncio.sleep(_PROGRESS_SECONDS)
                line = "".join(self._output.rstrip().splitlines()[-1:])
                await client.report_progress(time.monotonic() - self._began, None, without_controls(line) or None)

    def _run(self, pipeline: Pipeline, call: types.CallToolRequestParams, can_ask: bool) -> Result:
        request = pipeline.request(call.name, call.arguments)
        request.raises_crashes, request.can_pause = False, can_ask
        request.listeners = [*request.listeners, self._hear]
        if can_ask:
            request.ask_client = lambda pending: await_on(self._loop, self._ask(pending))
        return pipeline.call(request)

    async def _ask(self, pending: Pending) -> Answer | None:
        async with self._asking:
            if self.task.done():  # A command in the background has outlived its call.
                return None
            self.questions.put_nowait(pending)
            return await self._answers.get()

    def _hear(self, event: Event) -> None:
        if isinstance(event, CallOutput):
            self._output = (self._output + event.text)[-_MAX_PROGRESS_CHARS:]
