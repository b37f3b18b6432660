"""Chooses the hooks for a call of any namespace, and weighs their answers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from uuid import uuid4

from toolkind.actions.base import Effects
from toolkind.commands.command import Command
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call, HookResult, Verdict
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.hooks.answers import WITHHELD, HookAnswer, output_text
from toolkind.policy.hooks.dialects import HookRun, runs_of
from toolkind.policy.hooks.payloads import MAX_OUTPUT_CHARS, Fields, HookView, task_views, views_of
from toolkind.policy.hooks.process import HookProcesses
from toolkind.policy.rulebook import Chain, Rulebook
from toolkind.policy.settings.model import Hook, Origin
from toolkind.policy.subjects import subject_of

_CLAUDE_MODES = {"read-only": "plan", "ask": "default", "workspace": "acceptEdits", "full-access": "bypassPermissions"}


class Hooks:
    """A session's hooks. The strictest answer wins, and an allow counts only if each part of the call gets one."""

    def __init__(self, settings: EffectiveSettings, planning: Callable[[], bool]) -> None:
        self._settings = settings
        self._workspace = settings.workspace
        self._planning = planning
        self._session_id = str(uuid4())
        self._processes = HookProcesses(settings.workspace)
        distinct: dict[object, Hook] = {}
        for hook in settings.hooks:  # A hook that two files both list runs once, so its origin does not count.
            runs = hook.run if isinstance(hook.run, str) else id(hook.run)
            identity = hook._replace(run=None, origin=Origin(""), condition=())
            distinct.setdefault((identity, runs, *(rule.text for rule in hook.condition)), hook)
        self._before = [hook for hook in distinct.values() if hook.event == "PreToolUse"]
        self._on_request = [hook for hook in distinct.values() if hook.event == "PermissionRequest"]
        self._after = [hook for hook in distinct.values() if hook.event.startswith("Post") and hook.run]

    def watch_before(self) -> bool:
        """Whether there is any PreToolUse hook. Without one, a call is prepared only once."""
        return bool(self._before)

    def before(self, call: Call, may_rewrite: bool = True) -> HookResult:
        """Run the PreToolUse hooks. Only Claude's can spare the call a question."""
        views = views_of(call, self._workspace.encoding)
        asks, notes, rewrite = [], [], None
        allows: dict[int, str] = {}
        for run in self._runs(self._before, call, views):
            if run.hook.run is None:
                if run.hook.guards:
                    asks.append(run.says("would guard this call, but cannot run here"))
                continue
            answer = self._answer_of(run)
            if answer.failure:
                return _denial(run.says("failed, so it cannot vouch for this call", answer.failure))
            if answer.decision == "deny":
                return _denial(run.says("refused it", answer.reason))
            if answer.decision == "ask":
                asks.append(run.says("asks", answer.reason))
            elif answer.decision == "allow" and run.hook.vendor == "claude":
                allows[id(run.view)] = run.says("allows it", answer.reason)
            notes.append(answer.context)
            if may_rewrite and answer.input not in (None, run.input):
                if len(run.views) < len(views):
                    return _denial(run.says("would rewrite a part of this call", "send each part by itself"))
                rewrite = run.rewrite(dict(answer.input or {}))
        verdict = Verdict("ask", asks[0]) if asks else _if_all_allowed(views, allows)
        return HookResult(verdict, rewrite, tuple(dict.fromkeys(filter(None, notes))))

    def answer(self, call: Call) -> Verdict | None:
        """Run the PermissionRequest hooks. If one fails, or would change the call or the rules, the person is asked."""
        if not self._on_request:
            return None
        views, in_doubt = views_of(call, self._workspace.encoding), False
        allows: dict[int, str] = {}
        for run in self._runs(self._on_request, call, views):
            answer = HookAnswer("ask") if run.hook.run is None else self._answer_of(run)
            if answer.decision == "deny":
                return Verdict("deny", run.says("refused it", answer.reason))
            would_change = answer.changes_permissions or answer.input not in (None, run.input)
            if answer.failure or answer.decision == "ask" or would_change:
                in_doubt = True
            elif answer.decision == "allow":
                allows |= dict.fromkeys(map(id, run.views), run.says("allows it", answer.reason))
        return None if in_doubt else _if_all_allowed(views, allows)

    def may_replace(self, call: Call) -> bool:
        """Whether a hook has yet to see this call's result, and might keep it from the model."""
        waited_for = [hook for hook in self._after if not hook.background and hook.event == "PostToolUse"]
        return bool(waited_for) and any(self._runs(waited_for, call, views_of(call, self._workspace.encoding)))

    def after(
        self, call: Call, outcome: object, text: str, failed: bool, seconds: float
    ) -> tuple[list[str], str | None]:
        """Run the hooks that follow a call. Each sees the result as the hooks before it left it.

        Return the notes for the model, and the text that it gets in the place of the whole result, if there is one.
        """
        if not self._after:
            return [], None
        notes, replacement = [], None
        for run in self._runs(self._after, call, views_of(call, self._workspace.encoding) + task_views(call, outcome)):
            is_for_failures = run.hook.event == "PostToolUseFailure"
            is_due = (is_for_failures or run.sees_failure()) if failed else not is_for_failures
            if not is_due:
                continue
            fields = run.outcome(outcome, text)
            answer = self._answer_of(run, **fields, duration_ms=round(seconds * 1000))
            notes.append(answer.context)
            if answer.decision == "deny" and not run.objection_replaces_output:
                notes.append(f"A hook objects: {answer.reason}")
            if (new := _replacement(run, answer, fields, text)) is not None:
                outcome, text, replacement = None, new, new
        if replacement is not None:
            self._forget_shown(call)
        return list(dict.fromkeys(filter(None, notes))), replacement

    def check_events(self, command: Command, text: str) -> str:
        """Return a monitor's events as the hooks leave them. They reach the model outside any call."""
        call = Call("Bash", ToolKind.EXECUTE, False, {}, None, (), Effects(commands=(command,)))
        _, replacement = self.after(call, None, text, failed=False, seconds=0)
        return text if replacement is None else replacement

    def _forget_shown(self, call: Call) -> None:
        """A hook replaced the result, so the model has not seen these files and must not overwrite them."""
        folders = self._settings.folders
        reads = [(use.path, each.cwd) for each in call.effects.commands for use in each.analysis.uses if not use.writes]
        paths = [folders.absolute(path, cwd) for path, cwd in reads if "\0" not in path]
        for path in (*(place.real for place in call.effects.shown), *folders.resolve(paths)):
            self._workspace.seen.forget(path)

    def _runs(self, hooks: Sequence[Hook], call: Call, views: Sequence[HookView]) -> Iterator[HookRun]:
        for hook in hooks:
            yield from filter(self._meets_condition, runs_of(hook, call, views, self._workspace))

    def _meets_condition(self, run: HookRun) -> bool:
        """Whether a call matches the hook's `if`. So does a command whose programs are not known."""
        hook, call, view = run.hook, run.call, run.view
        if not hook.condition or (view.tool == "Bash" and view.command is None):
            return True
        names = frozenset([view.tool, "Edit"] if view.change else [view.tool])
        subject = subject_of(call, with_arguments=True)._replace(names=names, path=view.path, url=view.input.get("url"))
        subjects = [subject]
        if command := view.command:
            if not command.analysis.understood:
                return True
            subjects += [subject._replace(program=each, line=command.line) for each in command.analysis.every_program()]
        return any(map(Rulebook([Chain(list(hook.condition))], self._settings.folders).ruling, subjects))

    def _answer_of(self, run: HookRun, **more: Any) -> HookAnswer:
        hook, root = run.hook, self._workspace.root
        common = {
            "session_id": self._session_id,
            "transcript_path": "",
            "cwd": run.view.command.cwd if run.view.command else root,
            "permission_mode": "plan" if self._planning() else _CLAUDE_MODES[self._settings.mode],
            "hook_event_name": hook.vendor_event or hook.event,
            "tool_use_id": run.call.id,
        }
        variables = dict(self._settings.hook_variables if hook.vendor == "claude" else hook.env)
        variables |= dict.fromkeys(run.folder_variables, hook.project or root)
        return self._processes.run(hook, common | run.payload(self._session_id) | more, variables)


def _replacement(run: HookRun, answer: HookAnswer, fields: Fields, text: str) -> str | None:
    """Find what the model is to get in the place of `text`, if anything."""
    if answer.decision == "deny" and run.objection_replaces_output:
        return answer.reason or "A hook withheld this result."
    if answer.output is None:
        return WITHHELD if answer.failure and run.hook.fails_closed else None
    # A hook that hands back all that it was shown has found nothing to hide.
    is_unchanged = answer.output == fields.get("tool_response") and len(text) <= MAX_OUTPUT_CHARS
    return None if is_unchanged else output_text(answer.output)


def _denial(reason: str) -> HookResult:
    return HookResult(Verdict("deny", reason))


def _if_all_allowed(views: Sequence[HookView], allows: dict[int, str]) -> Verdict | None:
    return Verdict("allow", allows[id(views[0])]) if len(allows) == len(views) else None
