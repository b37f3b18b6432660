"""Translates a whole history: reads it, rewrites its calls, and writes it for the new provider."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from toolkind.backend.files import Change
from toolkind.errors import Failure
from toolkind.providers.base import Json
from toolkind.providers.content import text_of
from toolkind.providers.parts import Prose, ToolCall
from toolkind.providers.registry import provider_for
from toolkind.records import CallRecord, key_of
from toolkind.session_parts import SessionParts
from toolkind.text.encoding import displayable
from toolkind.text.env_files import is_env_file
from toolkind.tools.repair import unwrapped
from toolkind.tools.result import Result
from toolkind.tools.schema import without_dashes
from toolkind.translation.decoding import Decoder, OldCall, attach_records
from toolkind.translation.rewriter import NewCall, Rewriter
from toolkind.translation.rounds import Conversation, Round
from toolkind.translation.scripts import calls_in, script_of
from toolkind.translation.speller import Speller
from toolkind.workspace.paths import Place

_OPENING = "(The conversation begins.)"
_PICTURE_ONLY = Prose("(My reply was the file that follows.)")
_NOT_RUN = Result("Error: This call was not run. Make it again if it is needed.", "failed")
_SEE_FIRST = Result("Done. The result of an earlier call in this reply covers this one too.")


class Translator:
    """Makes one translation."""

    def __init__(self, parts: SessionParts, target: str) -> None:
        self._toolbox, self._context, self._policy, self._memory = parts
        self._target = provider_for(target)
        speller = Speller([*self._toolbox.offered, *self._toolbox.inner], self._context.workspace.root)
        self._rewriter = Rewriter(speller, self._context, self._may_quote)
        self._numbers = count()
        self._new_records: list[CallRecord] = []

    def translate(self, history: Iterable[object], provider: str) -> list[Json]:
        source = provider_for(provider)
        conversation = Conversation(history, source, self._target)
        opening, *rounds = conversation.rounds
        decoder = Decoder(self._toolbox, source.builtins(), rounds)
        calls = [decoder.decode(round) for round in rounds]
        attach_records((old for each in calls for old in each), self._memory)

        items = [{"role": "system", "content": text} for text in conversation.system]
        if opening.content or rounds:
            items += self._target.answer([], opening.content or [_OPENING])
        if rounds and rounds[-1].texts:  # Anthropic refuses a history that ends in white space of the model's.
            last = rounds[-1].texts[-1]
            rounds[-1].texts[-1] = last._replace(text=last.text.rstrip())
        for round, old_calls in zip(rounds, calls, strict=True):
            items += self._write_round(round, old_calls, decoder)

        known = {(record.call_id, record.key) for record in self._memory.translated.records()}
        for record in self._new_records:
            if (record.call_id, record.key) not in known:
                self._memory.translated.add(record)
        return items

    def _may_quote(self, change: Change) -> bool:
        """A rewritten edit shows lines around the change, which the model may never have been allowed to see."""
        holds_secret = any(map(self._context.secrets.is_in, (change.old, change.new)))
        if holds_secret or is_env_file(posixpath.basename(change.path)):
            return False
        try:
            unquotable = self._policy.guard([Place(change.name, change.path, change.path, "write")])
        except Failure:
            return False
        is_visible = self._policy.visibility(unquotable)
        return is_visible is None or is_visible(change.path)

    def _write_round(self, round: Round, old_calls: Sequence[OldCall], decoder: Decoder) -> list[Json]:
        calls: list[ToolCall] = []
        results: list[Result] = []
        for old in old_calls:
            rewritten = [self._write_call(call, old) for call in self._rewritten(old, decoder)]
            new_calls = rewritten or [self._write_unchanged(old)]
            calls += new_calls
            results += [self._with_error_mark(old.past.result or _NOT_RUN), *(_SEE_FIRST for _ in new_calls[1:])]
        items = self._target.write_reply(round.texts if round.texts or calls else [_PICTURE_ONLY], calls)
        if calls or round.content:
            # The calls are read back, so that they are answered just as `respond` would answer them.
            sent = [part for item in items for _, part in self._target.read_item(item) if isinstance(part, ToolCall)]
            items += self._target.answer(list(zip(sent, results, strict=True)), round.content)
        return items

    def _rewritten(self, old: OldCall, decoder: Decoder) -> list[NewCall]:
        is_foreign_script = old.tool and old.tool.runs_scripts and old.tool not in self._toolbox.offered
        parts = [self._rewriter.rewrite(call) for call in (calls_in(old, decoder) if is_foreign_script else [old])]
        calls = [call for part in parts for call in part] if all(parts) else []
        if calls and all(call.tool in self._toolbox.inner for call in calls):
            return [script_of(calls, self._toolbox, shows_picture=bool(old.past.result and old.past.result.media))]
        return calls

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
        name, arguments = old.past.call.name, old.past.call.arguments
        call_id = self._new_id(old, key_of(old.fields or {}), old.record)
        with suppress(Failure):
            for tool in self._toolbox.offered:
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
        digest = key_of({"id": old.id, "key": key})
        call_id = f"{digest[:4]}{next(self._numbers):05x}"
        if record:
            self._new_records.append(record._replace(call_id=call_id, key=key))
        return call_id


def _copied(fields: Json) -> Json:
    """A copy that shares nothing with the old history, and holds only what JSON can."""
    copy: Json = json.loads(displayable(json.dumps(fields, ensure_ascii=False, default=str)))
    return copy
