"""Translates a whole history: reads it, rewrites its calls, and writes it for the new provider."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count

from toolkind.errors import Failure
from toolkind.providers.base import Api, Json
from toolkind.providers.content import text_of
from toolkind.providers.parts import Prose, ToolCall
from toolkind.providers.registry import provider_for, with_unique_ids
from toolkind.records import CallRecord, key_of
from toolkind.text.encoding import displayable
from toolkind.tools.repair import unwrapped
from toolkind.tools.result import Result
from toolkind.tools.schema import without_dashes
from toolkind.tools.toolbox import Toolbox
from toolkind.translation.decoding import Decoder, attach_records
from toolkind.translation.rewriter import Rewriter
from toolkind.translation.rounds import Conversation, OldCall, Round
from toolkind.translation.speller import NewCall

_OPENING = "(The conversation begins.)"
_PICTURE_ONLY = Prose("(My reply was the file that follows.)")
_NOT_RUN = Result("Error: This call was not run. Make it again if it is needed.", "failed")
_SEE_FIRST = Result("Done. The result of an earlier call in this reply covers this one too.")


def translate(toolbox: Toolbox, history: Iterable[object], source: str, target: str) -> list[Json]:
    old_api, new_api = provider_for(source), provider_for(target)
    conversation = Conversation(history, old_api, new_api)
    opening, *rounds = conversation.rounds
    for round in rounds:  # The calls then have the ids under which `respond` recorded them.
        for old, call in zip(round.calls, with_unique_ids([old.call for old in round.calls]), strict=True):
            old.call = call
    old_calls = [old for round in rounds for old in round.calls]
    decoder = Decoder(toolbox, old_api.builtins(), old_calls)
    attach_records([decoder.decode(old) for old in old_calls], toolbox.context.memory)

    items = [{"role": "system", "content": text} for text in conversation.system]
    if opening.content or rounds:
        items += new_api.answer([], opening.content or [_OPENING])
    if rounds and rounds[-1].texts:  # Anthropic refuses a history that ends in white space of the model's.
        last = rounds[-1].texts[-1]
        rounds[-1].texts[-1] = last._replace(text=last.text.rstrip())
    writer = _RoundWriter(toolbox, Rewriter(toolbox, decoder), new_api)
    return items + [item for round in rounds for item in writer.write(round)]


class _RoundWriter:
    """Writes the rounds for the new provider, and records the new calls so that they can be translated in turn."""

    def __init__(self, toolbox: Toolbox, rewriter: Rewriter, target: Api) -> None:
        self._offered = toolbox.offered
        self._log = toolbox.context.memory.translated
        self._recorded = {(record.call_id, record.key) for record in self._log.records()}
        self._rewriter = rewriter
        self._target = target
        self._numbers = count()

    def write(self, round: Round) -> list[Json]:
        calls: list[ToolCall] = []
        results: list[Result] = []
        for old in round.calls:
            rewritten = [self._write_call(call, old) for call in self._rewriter.rewrite(old)]
            calls += rewritten or [self._write_unchanged(old)]
            results += [self._with_error_mark(old.result or _NOT_RUN), *(_SEE_FIRST for _ in rewritten[1:])]
        items = self._target.write_reply(round.texts if round.texts or calls else [_PICTURE_ONLY], calls)
        if calls or round.content:
            # The calls are read back, so that they are answered just as `respond` would answer them.
            sent = [part for item in items for _, part in self._target.read_item(item) if isinstance(part, ToolCall)]
            items += self._target.answer(list(zip(sent, results, strict=True)), round.content)
        return items

    def _with_error_mark(self, result: Result) -> Result:
        if result.is_error and not self._target.has_error_flag and not result.text.startswith("Error"):
            return replace(result, text=f"Error: {text_of(result)}")
        return result

    def _write_call(self, call: NewCall, old: OldCall) -> ToolCall:
        tool, fields, record = call
        call_id = self._new_id(old, key_of(fields), record)
        if self._target.takes_text(tool):
            return ToolCall(tool.shown_name, next(iter(fields.values())), call_id)
        arguments = {self._parameter_name(tool.shown(name)): value for name, value in fields.items()}
        return ToolCall(tool.shown_name, _copied(arguments), call_id)

    def _parameter_name(self, parameter: str) -> str:
        pattern = self._target.dialect.parameter_name
        is_shown_as_it_is = not pattern or re.fullmatch(pattern, parameter)
        return parameter if is_shown_as_it_is else without_dashes(parameter)

    def _write_unchanged(self, old: OldCall) -> ToolCall:
        """Keep the call's name and arguments, mended only as far as every API requires."""
        name, arguments = old.call.name, old.call.arguments
        call_id = self._new_id(old, key_of(old.fields), old.record)
        with suppress(Failure):
            for tool in self._offered:
                if tool.shown_name == name and self._target.takes_text(tool):
                    return ToolCall(name, next(iter(tool.decode(arguments).fields.values())), call_id)
        try:
            fields = unwrapped(arguments, {})
        except Failure:
            fields = {"input": arguments}
        return ToolCall(re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unknown", _copied(dict(fields)), call_id)

    def _new_id(self, old: OldCall, key: str, record: CallRecord | None) -> str:
        """Make an id, and keep the record under it. Nine letters or digits suit every API."""
        # The digest keeps apart the records of different conversations, whose calls have the same numbers.
        digest = key_of({"id": old.call.id, "key": key})
        call_id = f"{digest[:4]}{next(self._numbers):05x}"
        if record and (call_id, key) not in self._recorded:
            self._log.add(record._replace(call_id=call_id, key=key))
        return call_id


def _copied(fields: Json) -> Json:
    """A copy that shares nothing with the old history, and holds only what JSON can."""
    copy: Json = json.loads(displayable(json.dumps(fields, ensure_ascii=False, default=str)))
    return copy
