"""One session's permissions."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toolkind.actions.context import Fence, Visible
from toolkind.errors import Failure, Problem
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call, HookTable, Mode, Opinion, Permissions, Verdict
from toolkind.policy.host import host_settings, scope_rules
from toolkind.project.settings.model import MODES

if TYPE_CHECKING:
    from toolkind.policy.explain import Explanation
    from toolkind.policy.hooks import Hooks
    from toolkind.policy.judge import Judge
    from toolkind.policy.judgement import Judgement
    from toolkind.workspace.paths import Place
    from toolkind.workspace.workspace import Workspace

_NO_WAY_ROUND = "Do not try to reach it another way. Go on without it, or tell the user that you need it."


class Policy:
    def __init__(
        self,
        workspace: Workspace,
        *,
        mode: Mode | None,
        trust_project: bool,
        ignored: Callable[[], Callable[[str], bool] | None],
        permissions: Permissions | None = None,
        hooks: HookTable | None = None,
        planning: Callable[[], bool] = bool,
        plan_path: Callable[[], str] = str,
        only: Sequence[str] = (),
        never: Sequence[str] = (),
        state: Mapping[str, Any] | None = None,
    ) -> None:
        if mode is not None and mode not in MODES:
            raise ValueError(f"Unknown mode {mode!r}. Choose one of: {', '.join(MODES)}.")
        self._workspace = workspace
        self._given_mode = mode
        self._trust_project = trust_project
        self._ignored = ignored
        self._planning = planning
        self._plan_path = plan_path
        self._hosts = host_settings(permissions, hooks, never, workspace.root)
        self._only = scope_rules(only, workspace.root)
        self._granted: frozenset[str] = frozenset((state or {}).get("grants", ()))
        self._saved_settings = (state or {}).get("settings")
        self._loaded: Judge | None = None
        self._lock = threading.RLock()
        self._call = threading.local()

    @cached_property
    def hooks(self) -> Hooks:
        from toolkind.policy.hooks import Hooks

        return Hooks(self._workspace, self._judge, self._planning)

    def _judge(self) -> Judge:
        """The settings are read at first use, which comes before the model's first call can write."""
        if self._loaded is None:
            from toolkind.policy.judge import Judge
            from toolkind.policy.sources import Sources

            with self._lock:
                if self._loaded is None:
                    workspace, saved = self._workspace, self._saved_settings
                    sources = Sources(workspace, self._given_mode, self._trust_project, self._hosts, saved)
                    self._loaded = Judge(workspace, sources, self._only)
        return self._loaded

    @property
    def mode(self) -> Mode:
        return self._judge().sources.mode

    def forbids(self, tool: str, kind: ToolKind) -> bool:
        """Whether every call of a tool would be denied, so that it need not be offered."""
        return self._judge().forbids(tool, kind)

    def guard(self, places: Sequence[Place]) -> None:
        """Raise a `Failure` with code `denied` if a place may not even be opened."""
        judge = self._judge()
        judge.sources.refresh()
        self._call.unquotable = judge.unquotable(places) if judge.sources.rules.rules else ()
        for place in places:
            reason = judge.forbidden(place) if judge.sources.rules.rules else None
            if reason is None and place.access == "read" and self._is_ignored(place):
                reason = f".cursorignore hides {place.given}"
            if reason:
                raise Failure("denied", f"This call is denied: {reason}.", _NO_WAY_ROUND)

    def _is_ignored(self, place: Place) -> bool:
        ignored = self._ignored()
        if ignored is None:
            return False
        end = "/" * (self._judge().sources.folders.type_of(place.real) == "folder")
        return ignored(place.path + end) or ignored(place.real + end)

    def readable(self, path: str) -> bool:
        """By the rules alone, without `.cursorignore`. A folder's path ends in `/`."""
        return self._judge().readable(path)

    def read_test(self) -> Visible | None:
        """`readable`, or None when the rules deny no reading."""
        return self.readable if self._judge().hides_files() else None

    def visibility(self) -> Visible | None:
        """The test for the call that this thread has just guarded."""
        ignored, readable = self._ignored(), self.read_test()
        unquotable = getattr(self._call, "unquotable", ())
        if ignored is None and not unquotable:
            return readable
        return lambda path: not (path in unquotable or (ignored and ignored(path))) and (not readable or readable(path))

    def protected_files(self) -> list[str]:
        """The settings and hooks that exist, resolved, for a sandbox to make read-only."""
        return self._judge().sources.protected.files()

    def fence(self, folder: str) -> Fence:
        """What is restricted below a resolved folder, for a program that opens files itself and has nobody to ask."""
        from toolkind.policy.reach import restricted_below

        hidden, read_only = restricted_below(self._judge(), folder, self._ignored())
        return Fence(self.mode == "full-access", hidden, (*read_only, *self.protected_files()))

    def decide(self, call: Call, opinion: Opinion) -> Verdict:
        sources = self._judge().sources
        verdict = self._weigh(call).verdict(opinion.verdict, self._granted, f"mode {sources.mode} allows it")
        if verdict.decision == "ask" and sources.never_asks and not call.effects.consent:
            return Verdict("deny", f"{verdict.reason}; and {sources.never_asks} says never to ask")
        return verdict

    def _weigh(self, call: Call) -> Judgement:
        judge = self._judge()
        judgement, is_planning = judge.judge(call), self._planning()
        if not is_planning and judge.sources.mode != "read-only":
            return judgement
        # Read-only is a ceiling: no rule, hook or person lifts it for one call.
        if judgement.changes and is_planning:
            plan = f"Only the plan file {self._plan_path()} may be written until the user accepts the plan."
            judgement.denials.append(f"plan mode forbids {judgement.changes[0]}. {plan}")
        elif judgement.changes:
            judgement.denials.append(
                f"mode read-only, set by {judge.sources.mode_source}, forbids {judgement.changes[0]}"
            )
        return judgement

    def grant(self, call: Call) -> None:
        """Allow calls like this one for the rest of the session."""
        keys = self._weigh(call).keys()
        with self._lock:
            self._granted |= keys

    def explain(self, tools: Collection[str] = ()) -> Explanation:
        """`tools` are the names of the session's tools, by which a rule for a host's tool is told from a slip."""
        from toolkind.policy.explain import explain

        self._judge().sources.refresh()
        return explain(self._judge().sources, tools)

    def problems(self, tools: Collection[str] = ()) -> list[Problem]:
        return self.explain(tools).problems

    def state(self) -> dict[str, Any]:
        settings = self._loaded.sources.state() if self._loaded else self._saved_settings
        return {"grants": sorted(self._granted), "settings": settings}
