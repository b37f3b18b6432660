"""Finds out what the old calls meant: the tool of each, its action, and the record of what it did."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from toolkind.errors import Failure
from toolkind.kinds import Namespace
from toolkind.namespaces import surface
from toolkind.providers.base import Builtin
from toolkind.providers.parts import ToolCall
from toolkind.records import CallMemory, CallRecord, key_of
from toolkind.tools.tool import AnyTool, HostTool
from toolkind.tools.toolbox import Toolbox
from toolkind.translation.rounds import OldCall

# A built-in form wins over a namesake, unless the history shows a second name of that tool's namespace.
_BUILTIN_VOTES = 1.5


class Decoder:
    """Namespaces share names such as `grep`. The arguments choose among them, and then the history's other names."""

    def __init__(self, toolbox: Toolbox, builtins: Sequence[Builtin], calls: Sequence[OldCall]) -> None:
        self._toolbox = toolbox
        self._builtins = {form.name: form for form in builtins}
        self._named: dict[str, list[AnyTool]] = defaultdict(list)
        self._votes: Counter[AnyTool] = Counter()
        used = {old.call.name for old in calls}
        for tools in [toolbox.all, *(surface(namespace).tools for namespace in Namespace)]:
            votes = len(used & {tool.shown_name for tool in tools})
            for tool in tools:
                self._votes[tool] = max(self._votes[tool], votes)
                if tool not in self._named[tool.shown_name]:
                    self._named[tool.shown_name].append(tool)

    def decode(self, old: OldCall) -> OldCall:
        """Fill in the call's tool, fields and action, as far as they can be known."""
        fits = []
        for tool, arguments in self._candidates(old.call):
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
                yield form.meaning(call.arguments)
            elif not named:
                yield self._toolbox.find(call.name, call.arguments), call.arguments


def attach_records(calls: Sequence[OldCall], memory: CallMemory) -> None:
    """Give each answered call its record. The id and the arguments together come first, then the arguments alone."""
    answered = [old for old in calls if old.tool and old.result]
    executed = memory.executed.records()
    _pair_equals(answered, [*executed, *memory.translated.records()], by_id=True)
    taken = {id(old.record) for old in answered}
    unpaired = [old for old in answered if old.record is None]
    _pair_equals(unpaired, [record for record in executed if id(record) not in taken], by_id=False)


def _pair_equals(calls: Sequence[OldCall], records: Sequence[CallRecord], *, by_id: bool) -> None:
    equal_calls, equal_records = defaultdict(list), defaultdict(list)
    for old in calls:
        equal_calls[key_of(old.fields), old.call.id if by_id else None].append(old)
    for record in records:
        equal_records[record.key, record.call_id if by_id else None].append(record)
    for key, group in equal_calls.items():
        _pair(group, equal_records[key])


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
