"""Takes a script apart into the calls that it made, and puts calls together as a script."""

import json
from collections.abc import Sequence

from toolkind.kinds import ToolKind
from toolkind.providers.parts import ToolCall
from toolkind.records import CallRecord, ScriptCall
from toolkind.tools.toolbox import Toolbox
from toolkind.translation.decoding import Decoder, OldCall
from toolkind.translation.rewriter import NewCall
from toolkind.translation.rounds import PastCall


def calls_in(script: OldCall, decoder: Decoder) -> list[OldCall]:
    """The calls that have the script's effects, or none if they are unknown."""
    inner = script.record.inner if script.record else ()
    if len(inner) > 1:
        # The script's one result could not tell which of several calls had failed.
        inner = () if script.has_failed else tuple(call for call in inner if not call.record.failed)
    calls = []
    for name, arguments, record in inner:
        calls.append(decoder.decode_call(PastCall(ToolCall(name, arguments), script.past.result), script.id))
        calls[-1].record = record
    return calls


def script_of(calls: Sequence[NewCall], toolbox: Toolbox, *, shows_picture: bool) -> NewCall:
    """One script that makes these calls of inner tools, and prints what each gives."""
    names = {tool.shown_name: name for name, tool in toolbox.script_tools.items()}
    lines, inner = [], []
    for tool, fields, record in calls:
        arguments = {tool.shown(name): value for name, value in fields.items()}
        given = json.dumps(next(iter(fields.values())) if tool.freeform else arguments, ensure_ascii=False)
        show = "image" if shows_picture and tool.kind is ToolKind.READ and len(calls) == 1 else "text"
        lines.append(f"{show}(await tools.{names[tool.shown_name]}({given}));")
        inner.append(ScriptCall(tool.shown_name, json.dumps(arguments), record or CallRecord("", "")))
    runner = next(tool for tool in toolbox.offered if tool.runs_scripts and tool.freeform)
    return NewCall(runner, runner.decode("\n".join(lines)).fields, CallRecord("", "", inner=tuple(inner)))
