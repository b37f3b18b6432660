"""Chooses the hooks for a call of any namespace, and weighs their answers.

Most sessions have no hooks, so this package's other modules are imported only when a hook is tried.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

from toolkind.actions.base import Effects
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call, HookRemarks, HookResult, Verdict
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.rulebook import Chain, Rulebook
from toolkind.policy.settings.model import Hook
from toolkind.policy.subjects import subject_of

if TYPE_CHECKING:
    from toolkind.commands.command import Command
    from toolkind.policy.hooks.answers import HookAnswer
    from toolkind.policy.hooks.dialects import ClaudeDialect, HookInput
    from toolkind.policy.hooks.payloads import HookView
    from toolkind.policy.hooks.process import HookProcesses

_CLAUDE_MODES = {"read-only": "plan", "ask": "default", "workspace": "acceptEdits", "full-access": "bypassPermissions"}


class _Match(NamedTuple):
    hook: Hook
    dialect: ClaudeDialect
    shown: HookInput

    def says(self, verb: str, detail: str = "") -> str:
        said = f"the hook `{self.hook.name[:80]}` in {self.hook.origin} {verb}"
        return f"{said}: {detail}" if detail else said


class Hooks:
    def __init__(self, settings: EffectiveSettings, planning: Callable[[], bool]) -> None:
        self._settings = settings
        self._workspace = settings.workspace
        self._planning = planning
        self._session_id = str(uuid4())
        distinct: dict[object, Hook] = {}
        for hook in settings.hooks:  # A hook that two files both list runs once.
            runs = hook.run if isinstance(hook.run, str) else id(hook.run)
            identity = hook._replace(run=None, origin=hook.origin._replace(source="", line=None), condition=())
            distinct.setdefault((identity, runs, *(rule.text for rule in hook.condition)), hook)
        self._before = [hook for hook in distinct.values() if hook.event == "PreToolUse"]
        self._on_request = [hook for hook in distinct.values() if hook.event == "PermissionRequest"]
        self._after = [hook for hook in distinct.values() if hook.event.startswith("Post") and hook.run]

    @cached_property
    def _processes(self) -> HookProcesses:
        from toolkind.policy.hooks.process import HookProcesses

        return HookProcesses(self._workspace)

    def watch_before(self) -> bool:
        """Whether there is any PreToolUse hook. Without one, a call is prepared only once."""
        return bool(self._before)

    def before(self, call: Call, may_rewrite: bool = True) -> HookResult:
        """Run the PreToolUse hooks. The strictest answer wins."""
        views = self._views(call)
        asks, notes, rewrite = [], [], None
        allows: dict[int, str] = {}
        for match in self._matching(self._before, call, views):
            if match.hook.run is None:
                if match.hook.guards:
                    asks.append(match.says("would guard this call, but cannot run here"))
                continue
            answer = self._run(match, call)
            if answer.failure:
                return _denial(match.says("failed, so it cannot vouch for this call", answer.failure))
            if answer.decision == "deny":
                return _denial(match.says("refused it", answer.reason))
            if answer.decision == "ask":
                asks.append(match.says("asks", answer.reason))
            elif answer.decision == "allow" and match.dialect.allow_grants:
                allows |= dict.fromkeys(map(id, match.shown.views), match.says("allows it", answer.reason))
            notes.append(answer.context)
            if may_rewrite and answer.input not in (None, match.shown.input):
                if len(match.shown.views) < len(views):
                    return _denial(match.says("would rewrite a part of this call", "send each part by itself"))
                rewrite = match.dialect.rewrite(match.shown, dict(answer.input or {}))
        verdict = Verdict("ask", asks[0]) if asks else _if_all_allowed(views, allows)
        return HookResult(verdict, rewrite, tuple(dict.fromkeys(filter(None, notes))))

    def answer(self, call: Call) -> Verdict | None:
        """Run the PermissionRequest hooks. If one fails, or would change the call or the rules, the person is asked."""
        if not self._on_request:
            return None
        views, in_doubt = self._views(call), False
        allows: dict[int, str] = {}
        for match in self._matching(self._on_request, call, views):
            if match.hook.run is None:
                in_doubt = True
                continue
            answer = self._run(match, call)
            if answer.decision == "deny":
                return Verdict("deny", match.says("refused it", answer.reason))
            would_change = answer.changes_permissions or answer.input not in (None, match.shown.input)
            if answer.failure or answer.decision == "ask" or would_change:
                in_doubt = True
            elif answer.decision == "allow":
                allows |= dict.fromkeys(map(id, match.shown.views), match.says("allows it", answer.reason))
        return None if in_doubt else _if_all_allowed(views, allows)

    def may_replace(self, call: Call) -> bool:
        """Whether a hook has yet to see this call's result, and might keep it from the model."""
        waited_for = [hook for hook in self._after if not hook.background and hook.event == "PostToolUse"]
        return bool(waited_for) and any(self._matching(waited_for, call, self._views(call)))

    def after(self, call: Call, outcome: object, text: str, failed: bool, seconds: float) -> HookRemarks:
        """Run the hooks that follow a call. Each sees the result as the hooks before it left it."""
        if not self._after:
            return HookRemarks()
        from toolkind.policy.hooks.payloads import task_views

        notes, replacement = [], None
        for match in self._matching(self._after, call, self._views(call) + task_views(call, outcome)):
            hook, dialect, shown = match
            is_for_failures = hook.event == "PostToolUseFailure"
            is_due = (is_for_failures or dialect.sees_failure(hook, call)) if failed else not is_for_failures
            if not is_due:
                continue
            fields = dialect.outcome(hook, shown, outcome, text)
            answer = self._run(match, call, **fields, duration_ms=round(seconds * 1000))
            notes.append(answer.context)
            if answer.decision == "deny" and not dialect.objection_replaces_output:
                notes.append(f"A hook objects: {answer.reason}")
            if (new := _replacement(match, answer, fields, text)) is not None:
                outcome, text, replacement = None, new, new
        if replacement is not None:
            self._forget_shown(call)
        return HookRemarks(list(dict.fromkeys(filter(None, notes))), replacement)

    def check_events(self, command: Command, text: str) -> str:
        """Return a monitor's events as the hooks leave them. They reach the model outside any call."""
        call = Call("Bash", ToolKind.EXECUTE, False, {}, None, (), Effects(commands=(command,)))
        replacement = self.after(call, None, text, failed=False, seconds=0).replacement
        return text if replacement is None else replacement

    def _forget_shown(self, call: Call) -> None:
        """A hook replaced the result, so the model has not seen these files and must not overwrite them."""
        folders = self._settings.folders
        reads = [(use.path, each.cwd) for each in call.effects.commands for use in each.analysis.uses if not use.writes]
        paths = [folders.absolute(path, cwd) for path, cwd in reads if "\0" not in path]
        for path in (*(place.real for place in call.effects.shown), *folders.resolve(paths)):
            self._workspace.seen.forget(path)

    def _views(self, call: Call) -> list[HookView]:
        from toolkind.policy.hooks.payloads import views

        return views(call, self._workspace.encoding)

    def _matching(self, hooks: Sequence[Hook], call: Call, views: Sequence[HookView]) -> Iterator[_Match]:
        from toolkind.policy.hooks.dialects import DIALECTS

        for hook in hooks:
            dialect = DIALECTS[hook.vendor](self._workspace)
            for shown in dialect.inputs(hook, call, views):
                if dialect.matches(hook.matcher, shown.names) and self._meets_condition(hook, call, shown.views[0]):
                    yield _Match(hook, dialect, shown)

    def _meets_condition(self, hook: Hook, call: Call, view: HookView) -> bool:
        if not hook.condition or (view.tool == "Bash" and view.command is None):
            return True
        names = frozenset([view.tool, "Edit"] if view.change else [view.tool])
        subject = subject_of(call, with_arguments=True)._replace(names=names, path=view.path, url=view.input.get("url"))
        subjects = [subject]
        if command := view.command:
            if not command.analysis.understood:
                return True
            subjects += [subject._replace(program=each, line=command.line) for each in command.analysis.every_program()]
        return any(map(Rulebook([Chain(hook.condition)], self._settings.folders).ruling, subjects))

    def _run(self, match: _Match, call: Call, **more: Any) -> HookAnswer:
        hook, dialect, shown = match
        root, command = self._workspace.root, shown.views[0].command
        common = {
            "session_id": self._session_id,
            "transcript_path": "",
            "cwd": command.cwd if command else root,
            "permission_mode": "plan" if self._planning() else _CLAUDE_MODES[self._settings.mode],
            "hook_event_name": hook.vendor_event or hook.event,
            "tool_use_id": call.id,
        }
        variables = dict(self._settings.hook_variables if hook.vendor == "claude" else hook.env)
        variables |= dict.fromkeys(dialect.folder_variables, hook.project or root)
        return self._processes.run(hook, dialect.payload(hook, shown, common) | more, variables)


def _replacement(match: _Match, answer: HookAnswer, fields: dict[str, Any], text: str) -> str | None:
    """Find what the model is to get in the place of `text`, if anything."""
    from toolkind.policy.hooks.answers import WITHHELD, output_text
    from toolkind.policy.hooks.payloads import MAX_OUTPUT_CHARS

    if answer.decision == "deny" and match.dialect.objection_replaces_output:
        return answer.reason or "A hook withheld this result."
    if answer.output is None:
        return WITHHELD if answer.failure and match.hook.fails_closed else None
    # A hook that hands back all that it was shown has found nothing to hide.
    is_unchanged = answer.output == fields.get("tool_response") and len(text) <= MAX_OUTPUT_CHARS
    return None if is_unchanged else output_text(answer.output)


def _denial(reason: str) -> HookResult:
    return HookResult(Verdict("deny", reason))


def _if_all_allowed(views: Sequence[HookView], allows: dict[int, str]) -> Verdict | None:
    """An allow counts only if each part of the call got one."""
    return Verdict("allow", allows[id(views[0])]) if len(allows) == len(views) else None
