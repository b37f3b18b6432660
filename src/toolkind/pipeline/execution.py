"""Runs a call whose changes are committed, and finishes the text that the model gets."""

import json
import time
from dataclasses import replace

from toolkind.actions.host import HandlerCrash
from toolkind.actions.read import FolderListing
from toolkind.actions.run_script import Progress
from toolkind.budget import Budget, shortened
from toolkind.commands.command import CommandResult
from toolkind.concurrency import Cancelled, check_cancelled
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.rule_wrappers import as_reminders
from toolkind.pipeline.preparation import Prepared, named_paths
from toolkind.policy.call import Call
from toolkind.records import MAX_INNER_CALLS, CallRecord, ScriptCall, key_of
from toolkind.request import Request
from toolkind.text.encoding import displayable
from toolkind.tools.result import Result
from toolkind.workspace.call_changes import CallChanges

_UNCHECKED = "The call was made, but was stopped before the user's hooks had checked its result, which is withheld."
_PLAIN_RECORD = CallRecord()
"""The record of a call whose arguments say all that there is to know."""


def execute(request: Request, prepared: Prepared, changes: CallChanges) -> Result:
    """Execute the call. What its programs and the hooks after it change counts among its changes."""
    call, hooks = prepared.call, request.policy.hooks
    hooks_may_write = hooks and call.effects.changes and hooks.may_replace(call)
    if not (hooks_may_write or _runs_a_writer(call)):
        return _run(request, prepared)
    try:
        with changes.observe():
            result = _run(request, prepared)
            request.notes += changes.adopt_hook_changes()
    finally:
        if request.result_so_far:
            request.result_so_far._defer_changes(changes.changes)
    # Other tools, such as the bridge's, may answer in JSON that a further line would spoil.
    if call.effects.commands and not call.effects.changes:
        request.notes.append(changes.loss_note(named_paths(call.effects)))
    return result


def _runs_a_writer(call: Call) -> bool:
    """Whether the call runs a command, a host's tool or a subagent that may change the workspace."""
    if call.effects.opaque:
        return call.kind is ToolKind.TASK or any(place.access != "read" for place in call.places)
    return call.effects.awaits_writer or not all(command.analysis.read_only for command in call.effects.commands)


def _run(request: Request, prepared: Prepared) -> Result:
    call, plan, _ = prepared
    effects, hooks = call.effects, request.policy.hooks
    outcome, started = None, time.monotonic()
    try:
        outcome = plan.run()
        result = request.rendered(outcome, "command_failed" if effects.commands else "failed")
    except (Failure, OSError) as error:
        result = request.failed(error)
    except HandlerCrash as crash:
        result = request.crashed(crash.error)
    except Cancelled as stop:
        result = request.interrupted(stop)
    result.outcome, result.changes = outcome, list(effects.changes)
    result.exit_code = _exit_code(outcome)
    remember(request, result)
    request.result_so_far = _replaced(result, _UNCHECKED) if hooks and hooks.may_replace(call) else result
    if effects.commands or effects.opaque:  # It may have made a secret and printed it.
        request.context.secrets.refresh(" ".join(command.line for command in effects.commands))
    check_cancelled()
    if request.tool.runs_scripts:  # Hooks have seen each of the script's calls.
        if isinstance(outcome, Progress):
            result._defer_changes(outcome.changes)
        return result

    seconds = time.monotonic() - started
    remarks, replacement = hooks.after(call, outcome, result.text, result.is_error, seconds) if hooks else ([], None)
    if replacement is not None:
        result = _replaced(result, replacement)
    request.result_so_far = result
    request.notes += [*plan.notes, *(request.hook_result.notes if request.hook_result else ()), *remarks]
    if effects.shown and not result.is_error:
        request.shown_files = effects.shown
        for place in effects.shown if effects.commands else ():
            request.workspace.note_output(place.real, result.text)
        request.wait_for_earlier()  # A rule follows the first read of the reply that brings it.
        if rules := [rule for place in effects.shown for rule in request.context.project.on_read(place)]:
            wrap = request.toolbox.surface.wrap_rules or as_reminders
            request.notes.append(wrap(rules))
    return result


def _exit_code(outcome: object) -> int | None:
    """Find the exit code in the outcome of a command, or of the last among several commands or tasks."""
    if isinstance(outcome, dict):
        outcome = list(outcome.values())
    if isinstance(outcome, list) and outcome:
        outcome = outcome[-1]
    return outcome.exit_code if isinstance(outcome, CommandResult) else None


def _replaced(result: Result, text: str) -> Result:
    """Return the result with nothing left of it that any interface could pass on to a model."""
    text = displayable(text)
    return replace(result, text=text, reason=text if result.is_error else "", media=(), outcome=None)


def remember(request: Request, result: Result) -> Result:
    """Keep what `translate` will need, before a hook's changes join those of the call."""
    outcome = result.outcome
    carries = getattr(request.action, "carry", "nothing") != "nothing"
    directory = request.context.commands.directory() if carries else None
    has_ended = getattr(outcome, "status", None) in ("completed", "failed")
    inner = tuple(request.inner_calls) if has_ended and len(request.inner_calls) <= MAX_INNER_CALLS else ()
    runs_on = isinstance(outcome, CommandResult) and outcome.status is None
    facts = result.is_error, tuple(result.changes), directory, isinstance(outcome, FolderListing), inner, runs_on
    record = _PLAIN_RECORD
    if any(facts):
        record = CallRecord(request.call_id, key_of(request.sent_fields), *facts)
        request.context.memory.executed.add(record)
    if request.parent and len(request.parent.inner_calls) <= MAX_INNER_CALLS:
        request.parent.inner_calls.append(ScriptCall(request.name, json.dumps(request.sent_fields), record))
    return result


def finish_text(request: Request, result: Result) -> None:
    """Mask the secrets, fit the text to the budget, and add the notes. Every result passes through here."""
    mask = request.context.secrets.mask
    result.text = mask(result.text)
    result.reason = result.reason and mask(result.reason)
    notes = mask(displayable("\n\n".join(filter(None, request.notes)))) if request.notes else ""
    if request.budget:
        _fit(request, request.budget, result, len(f"\n\n{notes}") if notes else 0)
    if request.parent:
        request.notes_for_model = notes
    elif notes:
        result.text = f"{result.text}\n\n{notes}" if result.text else notes
    if request.continuation:
        result.text = f"{request.continuation.preface}\n{result.text}"
    if result.code == "not_content":  # The warning counts once the model gets it, and not in a preview.
        request.workspace.seen.note_warning(request.action)


def _fit(request: Request, budget: Budget, result: Result, note_chars: int) -> None:
    """Cut the result's own text to what the budget leaves beside its notes."""
    wanted = len(result.text) + note_chars
    if wanted > budget.reserve:
        request.wait_for_earlier()
    granted = budget.spend(wanted)
    if granted < wanted and len(result.text) > budget.reserve:
        result.text = shortened(result.text, granted - note_chars, request.workspace)
        for place in request.shown_files:  # The model has not seen these after all.
            request.workspace.seen.forget(place.real)
