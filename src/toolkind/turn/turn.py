"""What a host holds while the calls of one reply run."""

from __future__ import annotations

import os
import time
from typing import Any

from toolkind.approval import Pending
from toolkind.concurrency import UNWIND_SECONDS, Cancelled, CancelScope, in_thread, on_cancel
from toolkind.providers.registry import provider_for
from toolkind.services import Answer
from toolkind.tools.result import Result
from toolkind.turn import saved
from toolkind.turn.runner import StepRunner

_POLL_SECONDS = 0.002


class Turn:
    """The calls of one reply of the model. `Session.turn` and `Session.resume` make it. Any thread may use it."""

    def __init__(self, runner: StepRunner) -> None:
        self._runner = runner
        self._data = runner.turn
        self._steps = runner.turn.steps
        self._api = provider_for(runner.turn.provider)
        self._scope: CancelScope | None = None
        """It is set while the turn runs."""
        self._is_stopped = False

    def __repr__(self) -> str:
        return f"<Turn: {len(self.results)} of {len(self._steps)} calls done>"

    @property
    def done(self) -> bool:
        """Whether every call has its result, so that `messages` can be sent."""
        return all(step.result for step in self._steps)

    @property
    def results(self) -> dict[str, Result]:
        """The results so far by call id, in the reply's order."""
        return {step.call.id: result for step in self._steps if (result := step.result)}

    @property
    def pending(self) -> list[Pending]:
        """The questions that wait for `answer`, each with its `call_id`."""
        return [self._runner.question(step) for step in self._steps if step.is_asking]

    @property
    def model_finished(self) -> bool:
        """Whether the model has had its last word. If it has not and made no call, `stop_reason` says why."""
        return self._data.reply.finished and not self._steps

    @property
    def stop_reason(self) -> str | None:
        """The provider's reason for the end of the reply, in lower case, if it gave one."""
        return self._data.reply.stop_reason

    @property
    def joined_reply(self) -> list[Any]:
        """The message that a list of Gemini chunks adds up to, for the history. It is empty for any other reply."""
        return list(self._data.reply.messages)

    def run(self) -> None:
        """Run calls until the turn is done, or until a question has nobody to answer it.

        What must end a run is raised, such as `BackendLost`. The turn is then done, and the exception has its
        `messages` as `tool_results`.
        """
        with self._runner.lock:
            if self._scope:
                raise RuntimeError("This turn is running already.")
            if self._is_stopped:
                return
            self._scope = scope = CancelScope()
        try:
            with on_cancel(scope.cancel):
                scope.run(self._runner.run)
        except BaseException as error:
            if not (isinstance(error, Cancelled) and self._is_stopped):
                self._end_with(error, cause=error)
                raise
        finally:
            with self._runner.lock:
                self._scope = None
            if self._is_stopped:
                self._runner.seal(Cancelled())
                self._runner.announce_sealed()

    async def arun(self) -> None:
        """Do what `run` does, in a worker thread. Cancelling it stops the turn, and the error has `tool_results`."""
        from asyncio import CancelledError

        try:
            await in_thread(self.run)
        except CancelledError as error:
            self._end_with(error, cause=Cancelled())
            if self._scope is None:
                self._runner.announce_sealed()
            raise

    def answer(self, call_id: str, answer: bool | Answer) -> None:
        """Answer the question of the call with this `call_id`. The `answer` takes effect at the next `run`."""
        if not isinstance(answer, bool | Answer):
            raise TypeError(f"An answer is True, False or an Answer, not a {type(answer).__name__}.")
        with self._runner.lock:
            asking = {step.call.id: step for step in self._steps if step.is_asking}
            if call_id not in asking:
                raise ValueError(f"No question waits for call {call_id!r}. These do: {', '.join(asking) or 'none'}.")
            asking[call_id].answer = answer if isinstance(answer, Answer) else Answer(answer)

    def stop(self) -> None:
        """End the calls under way and their commands, and run no more. The turn is done when this returns.

        A listener or handler of this turn cannot wait for that, so there it is done when `run` returns.
        """
        with self._runner.lock:
            self._is_stopped = True
            scope = self._scope
        if scope is None:
            self._runner.seal(Cancelled())
            self._runner.announce_sealed()
            return
        scope.cancel()
        if scope.encloses_caller():
            return
        # This waits for the results and not for `run`, whose listeners may need the caller's event loop.
        deadline = time.monotonic() + UNWIND_SECONDS
        while any(step.is_running and not step.result for step in self._steps) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        self._runner.seal(Cancelled())

    def messages(self) -> list[Any]:
        """What to append to the history after the reply, once the turn is done. It is empty if there was no call."""
        answers = [(step.call, result) for step in self._steps if (result := step.result)]
        if len(answers) < len(self._steps):
            raise RuntimeError("This turn is not done. Answer its questions and run it, or stop it.")
        return self._api.answer(answers) if answers else []

    def state(self) -> dict[str, Any]:
        """Plain JSON for `Session.resume`. It holds the calls, their results so far, and the open questions."""
        with self._runner.lock:
            self._data.id = self._data.id or os.urandom(16).hex()
        return saved.dump(self._data)

    def _end_with(self, error: BaseException, cause: BaseException) -> None:
        """The history must tell of the calls that ran, so the error that ends the turn carries its messages."""
        self._is_stopped = True
        self._runner.seal(cause)
        vars(error)["tool_results"] = self.messages()
