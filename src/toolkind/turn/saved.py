"""A turn as JSON. Later releases must open every earlier version, and fixtures/turn-1.json pins this one."""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import Json, ModelReply, ToolCall
from toolkind.request import Continuation
from toolkind.services import Answer
from toolkind.tools.result import Result
from toolkind.turn.step import Step, TurnData

VERSION = 1


def dump(turn: TurnData) -> Json:
    return {
        "version": VERSION,
        "id": turn.id,
        "provider": turn.provider,
        "builtin": turn.builtin,
        "stop_reason": turn.reply.stop_reason,
        "finished": turn.reply.finished,
        "calls": [{"call": step.call.state(), **_dump_progress(step)} for step in turn.steps],
    }


def load(state: Mapping[str, Any]) -> TurnData:
    if not isinstance(state, Mapping) or "calls" not in state:
        raise ValueError("This is not the state of a turn. Pass the value that turn.state() gave.")
    if (version := state.get("version")) != VERSION:
        raise ValueError(f"This turn has format version {version!r}, and this toolkind reads {VERSION}.")
    try:
        steps = [_load_step(saved) for saved in state["calls"]]
        reply = ModelReply([step.call for step in steps], state["stop_reason"], state["finished"])
        return TurnData(state["provider"], state["builtin"], reply, steps, state["id"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"The state of this turn is damaged: {error!r}.") from None


def _dump_progress(step: Step) -> Json:
    if result := step.result:
        media = [[item.mime_type, item.base64] for item in result.media]
        fields = {"text": result.text, "code": result.code, "exit_code": result.exit_code, "diff": result.short_diff}
        return {"result": fields | {"media": media}}
    question: Json = {"token": step.token}
    if step.continuation:
        question["continuation"] = step.continuation._asdict()
    if step.is_asking:
        return question
    if step.is_running:
        return {"running": True}
    if step.answer is not None:
        return question | {"answer": step.answer._asdict()}
    return {}


def _load_step(saved: Mapping[str, Any]) -> Step:
    step = Step(ToolCall.from_state(saved["call"]), is_running="running" in saved, saved_token=saved.get("token"))
    if "continuation" in saved:
        step.saved_continuation = Continuation(**saved["continuation"])
    if "answer" in saved:
        step.answer = Answer(**saved["answer"])
    if "result" in saved:
        fields = saved["result"]
        media = [Media(mime_type, b64decode(data)) for mime_type, data in fields["media"]]
        step.fixed_result = Result(fields["text"], fields["code"], media, exit_code=fields["exit_code"])
        step.fixed_result.diff = fields["diff"]
    return step
