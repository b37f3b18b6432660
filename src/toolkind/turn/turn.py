"""What a host holds while the calls of one reply run."""

import os
import threading
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from toolkind.approval import Pending
from toolkind.backend.local.backend import LocalBackend
from toolkind.budget import Budget
from toolkind.concurrency import UNWIND_SECONDS, Cancelled, CancelScope, in_thread, on_cancel
from toolkind.pipeline.pipeline import Pipeline
from toolkind.providers.base import ModelReply, ToolCall
from toolkind.providers.registry import provider_for
from toolkind.services import Answer
from toolkind.tools.result import Result
from toolkind.turn.runner import run_steps
from toolkind.turn.step import Step, TurnSetup

VERSION = 1
"""The format of `Turn.state`. Later releases must open every earlier one, and fixtures/turn-1.json pins this."""

_POLL_SECONDS = 0.002


class Turn:
    """The calls of one reply of the model. `Session.turn` and `Session.resume` make it. Any thread may use it."""

    def __init__(self, setup: TurnSetup, reply: ModelReply) -> None:
        self._setup = setup
        self._reply = reply
        self._api = provider_for(setup.provider)
        budget = Budget(setup.pipeline.budget, len(reply.calls))
        self._steps = [Step(call, setup, budget) for call in reply.calls]
        self._lock = threading.Lock()
        self._scope: CancelScope | None = None
        """The scope of the run that is under way, if any."""
        self._is_stopped = False
        self._unannounced: list[Step] = []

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
        return [step.question() for step in self._steps if step.is_asking]

    @property
    def model_finished(self) -> bool:
        """Whether the model has had its last word. If it has not and made no call, `stop_reason` says why."""
        return self._reply.finished and not self._steps

    @property
    def stop_reason(self) -> str | None:
        """The provider's reason for the end of the reply, in lower case, if it gave one."""
        return self._reply.stop_reason

    @property
    def joined_reply(self) -> list[Any]:
        """The message that a list of Gemini chunks adds up to, for the history. It is empty for any other reply."""
        return list(self._reply.messages)

    def run(self) -> None:
        """Run calls until the turn is done, or until a question has nobody to answer it.

        What must end a run is raised, such as `BackendLost`. The turn is then done, and the exception has its
        `messages` as `tool_results`.
        """
        with self._lock:
            if self._scope:
                raise RuntimeError("This turn is running already.")
            if self._is_stopped:
                return
            self._scope = scope = CancelScope()
        waiting = [step for step in self._steps if not step.result]
        is_local = isinstance(self._setup.pipeline.toolbox.context.workspace.backend, LocalBackend)
        try:
            with on_cancel(scope.cancel):
                scope.run(partial(run_steps, waiting, is_local=is_local))
        except BaseException as error:
            if not (isinstance(error, Cancelled) and self._is_stopped):
                self._end_with(error, cause=error)
                raise
        finally:
            with self._lock:
                self._scope = None
            if self._is_stopped:
                self._seal(Cancelled())

    async def arun(self) -> None:
        """Do what `run` does, in a worker thread. Cancelling it stops the turn, and the error has `tool_results`."""
        from asyncio import CancelledError

        try:
            await in_thread(self.run)
        except CancelledError as error:
            self._end_with(error, cause=Cancelled())
            raise

    def answer(self, call_id: str, answer: bool | Answer) -> None:
        """Answer the question of the call with this `call_id`. The `answer` takes effect at the next `run`."""
        if not isinstance(answer, bool | Answer):
            raise TypeError(f"An answer is True, False or an Answer, not a {type(answer).__name__}.")
        with self._lock:
            asking = {step.call.id: step for step in self._steps if step.is_asking}
            if call_id not in asking:
                raise ValueError(f"No question waits for call {call_id!r}. These do: {', '.join(asking) or 'none'}.")
            asking[call_id].answer = answer if isinstance(answer, Answer) else Answer(answer)

    def stop(self) -> None:
        """End the calls under way and their commands, and run no more. The turn is done when this returns.

        A listener or handler of this turn cannot wait for that, so there it is done when `run` returns.
        """
        with self._lock:
            self._is_stopped = True
            scope = self._scope
        if scope:
            scope.cancel()
            if scope.encloses_caller():
                return
            # This waits for the results and not for `run`, whose listeners may need the caller's event loop.
            deadline = time.monotonic() + UNWIND_SECONDS
            while any(step.is_running and not step.result for step in self._steps) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        self._seal(Cancelled())

    def messages(self) -> list[Any]:
        """What to append to the history after the reply, once the turn is done. It is empty if there was no call."""
        answers = [(step.call, result) for step in self._steps if (result := step.result)]
        if len(answers) < len(self._steps):
            raise RuntimeError("This turn is not done. Answer its questions and run it, or stop it.")
        return self._api.answer(answers) if answers else []

    def state(self) -> dict[str, Any]:
        """Plain JSON for `Session.resume`. It holds the calls, their results so far, and the open questions."""
        with self._lock:
            self._setup.id = self._setup.id or os.urandom(16).hex()
        return {
            "version": VERSION,
            "id": self._setup.id,
            "provider": self._setup.provider,
            "builtin": self._setup.builtin,
            "stop_reason": self._reply.stop_reason,
            "finished": self._reply.finished,
            "calls": [{"call": step.call.state(), **step.state()} for step in self._steps],
        }

    def _end_with(self, error: BaseException, cause: BaseException) -> None:
        """The history must tell of the calls that ran, so the error that ends the turn carries its messages."""
        self._seal(cause)
        vars(error)["tool_results"] = self.messages()

    def _seal(self, cause: BaseException) -> None:
        """Give a result to every call that lacks one. The listeners hear of those once no run is under way."""
        with self._lock:
            self._is_stopped = True
            for step in self._steps:
                if not step.result:
                    step.seal(cause)
                    self._unannounced.append(step)
            if self._scope:
                return
            sealed, self._unannounced = self._unannounced, []
        for step in sealed:
            step.announce()


def resumed(state: Mapping[str, Any], pipeline: Pipeline) -> Turn:
    """Give the turn that saved this state."""
    if not isinstance(state, Mapping) or "calls" not in state:
        raise ValueError("This is not the state of a turn. Pass the value that turn.state() gave.")
    if (version := state.get("version")) != VERSION:
        raise ValueError(f"This turn has format version {version!r}, and this toolkind reads {VERSION}.")
    try:
        calls = [ToolCall.from_state(saved["call"]) for saved in state["calls"]]
        setup = TurnSetup(pipeline, state["provider"], state["builtin"], id=state["id"])
        turn = Turn(setup, ModelReply(calls, state["stop_reason"], state["finished"]))
        for step, saved in zip(turn._steps, state["calls"], strict=True):
            step.restore(saved)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"The state of this turn is damaged: {error!r}.") from None
    return turn
