"""Finds out what the old calls meant: the tool of each, its action, and the record of what it did."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from toolkind.errors import Failure
from toolkind.kinds import Namespace
from toolkind.namespaces import surface
from toolkind.providers.base import Builtin
from toolkind.providers.parts import ToolCall
from toolkind.providers.registry import with_unique_ids
from toolkind.records import CallMemory, CallRecord, key_of
from toolkind.tools.tool import AnyTool, HostTool
from toolkind.tools.toolbox import Toolbox
from toolkind.translation.rounds import PastCall, Round

# A built-in form wins over a namesake, unless the history shows a second name of that tool's namespace.
_BUILTIN_VOTES = 1.5


@dataclass
class OldCall:
    """A call with what is known of it. The tool is None if none takes its arguments, and the action if it refuses."""

    past: PastCall
    id: str
    tool: AnyTool | None = None
    fields: dict[str, Any] | None = None
    action: Any = None
    record: CallRecord | None = None

    @property
    def has_failed(self) -> bool:
        """Whether it failed or never ran. Not every host marks a failure, so the record counts too."""
        return self.past.result is None or self.past.result.is_error or bool(self.record and self.record.failed)


class Decoder:
    """Namespaces share names such as `grep`. The arguments choose among them, and then the history's other names."""

    def __init__(self, toolbox: Toolbox, builtins: Sequence[Builtin], rounds: Sequence[Round]) -> None:
        self._toolbox = toolbox
        self._builtins = {form.name: form for form in builtins}
        self._named: dict[str, list[AnyTool]] = defaultdict(list)
        self._votes: Counter[AnyTool] = Counter()
        used = {past.call.name for round in rounds for past in round.calls}
        for tools in [toolbox.all, *(surface(namespace).tools for namespace in Namespace)]:
            votes = len(used & {tool.shown_name for tool in tools})
            for tool in tools:
                self._votes[tool] = max(self._votes[tool], votes)
                if tool not in self._named[tool.shown_name]:
                    self._named[tool.shown_name].append(tool)

    def decode(self, round: Round) -> list[OldCall]:
        calls = with_unique_ids([past.call for past in round.calls])
        return [self.decode_call(past, call.id) for past, call in zip(round.calls, calls, strict=True)]

    def decode_call(self, past: PastCall, call_id: str) -> OldCall:
        old = OldCall(past, call_id)
        fits = []
        for tool, arguments in self._candidates(past.call):
            with suppress(Failure):
                decoded = tool.decode(arguments)
                votes = self._votes.get(tool, _BUILTIN_VOTES)
                fits.append(((decoded.ignored, len(decoded.repairs), -votes), tool, decoded))
        if fits:
            _, old.tool, decoded = min(fits, key=lambda fit: fit[0])
            old.fields = decoded.fields
            with suppress(Failure):
                old.action = old.tool.action(decoded.arguments)
        return old

    def _candidates(self, call: ToolCall) -> Iterator[tuple[AnyTool, object]]:
        if call.refusal:  # It belongs to a group of the host's own tools.
            return
        named = self._named.get(call.name, [])
        if named and isinstance(named[0], HostTool):
            yield named[0], call.arguments
            return
        yield from ((tool, call.arguments) for tool in named)
        with suppress(Failure):
            if (form := self._builtins.get(call.name)) and form.fits(call.arguments):
                yield form.choose(call.arguments)
            elif not named:
                yield self._toolbox.find(call.name, call.arguments), call.arguments


def attach_records(calls: Iterable[OldCall], memory: CallMemory) -> None:
    """Give each answered call its record. The id and the arguments together come first, then the arguments alone."""
    keyed = [(old, key_of(old.fields)) for old in calls if old.fields is not None and old.past.result]
    executed = memory.executed.records()
    records_by_id = _grouped(((r.call_id, r.key), r) for r in [*executed, *memory.translated.records()])
    for key, group in _grouped(((old.id, key), old) for old, key in keyed).items():
        _pair(group, records_by_id.get(key, []))
    taken = {id(old.record) for old, _ in keyed}
    records_by_key = _grouped((record.key, record) for record in executed if id(record) not in taken)
    for key, group in _grouped((key, old) for old, key in keyed if old.record is None).items():
        _pair(group, records_by_key.get(key, []))


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> Mapping[Any, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _pair(calls: list[OldCall], records: list[CallRecord]) -> None:
    """Pair equal calls with their records in order. If the numbers differ, only records that all agree are sure."""
    if len(calls) != len(records):  # A call that was refused before it ran has no record.
        calls = [old for old in calls if not old.has_failed]
        records = [record for record in records if not record.failed]
    if len(calls) == len(records) or (len(calls) < len(records) and len(set(map(_effects, records))) == 1):
        for old, record in zip(calls, records, strict=False):
            old.record = record


def _effects(record: CallRecord) -> object:
    changes = tuple((change.path, change.before, change.after) for change in record.changes)
    return record.directory, record.read_folder, record.inner, record.runs_on, changes
