"""One session's permissions.

Every vendor's settings are translated into one model: rules, hooks and a mode. Rules speak Claude's tool names, where
`Read` stands for every read of a file and `Edit` for every change, so that one rule holds in every namespace.

The pipeline consults the policy three times for a call:

1. `guard` sees the paths that the action names, before any is opened, and refuses those that are denied or ignored.
2. `hooks.before` shows the prepared call to the user's hooks, which may deny, ask, allow or rewrite it.
3. `decide` has a `Judge` take the call's effects apart into subjects, such as a file or a program, and look up the rule
   for each. `decision.decide` then weighs these findings, the hooks' verdict and the mode in a fixed order.

Three invariants hold throughout:

- A restriction is read as widely as its author can have meant it, and a grant no wider than its vendor reads it.
- Restrictions load from every file, also later in the session. Grants, hooks and a looser mode need a trusted file,
  and are fixed before the first call, so a model cannot write itself new ones.
- What may have been a restriction and cannot be read makes calls ask. What cannot be honoured is reported.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from toolkind.actions.context import FolderRestrictions, Visible
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call, HookResult, HookTable, Mode, Permissions, Verdict
from toolkind.policy.decision import decide
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.judge import Judge, describe_access
from toolkind.policy.rulebook import Rulebook, is_about
from toolkind.policy.settings.model import MODES, NETWORK, PermissionRule
from toolkind.policy.subjects import CHANGING, EDIT, READ, READING, Subject, names_of
from toolkind.project.ignore import IgnoreFiles
from toolkind.shell import Use
from toolkind.workspace.glob import TooMany
from toolkind.workspace.paths import Place
from toolkind.workspace.workspace import Workspace

if TYPE_CHECKING:
    from toolkind.commands.sandbox.denied import ReadDenials
    from toolkind.policy.explain import PolicyExplanation
    from toolkind.policy.hooks.runner import Hooks

_NO_WAY_ROUND = "Do not try to reach it another way. Go on without it, or tell the user that you need it."


class Policy:
    def __init__(
        self,
        workspace: Workspace,
        *,
        mode: Mode | None,
        trust_project: bool,
        ignore_files: IgnoreFiles,
        permissions: Permissions | None,
        hooks: HookTable | None,
        planning: Callable[[], bool],
        plan_path: Callable[[], str],
        only: Sequence[str],
        never: Sequence[str],
        state: Mapping[str, Any] | None,
    ) -> None:
        if mode is not None:
            _checked(mode)
        self._workspace = workspace
        self._ignore_files = ignore_files
        self._planning = planning
        self._plan_path = plan_path
        self._granted: frozenset[str] = frozenset(state.get("grants", ()) if state else ())
        self._saved = state.get("settings") if state else None
        hosts, scope = [], []
        if permissions or hooks or never or only:
            from toolkind.policy.settings.host import host_settings, scope_rules

            hosts, scope = host_settings(permissions, hooks, never, workspace), scope_rules(only, workspace.root)
        self._load = partial(EffectiveSettings, workspace, mode, trust_project, hosts, scope, self._saved)
        self._loaded: EffectiveSettings | None = None
        self._denials: tuple[Rulebook, ReadDenials] | None = None
        self._lock = threading.RLock()

    @property
    def _settings(self) -> EffectiveSettings:
        """The settings are read at first use, which comes before the model's first call can write."""
        if self._loaded is None:
            with self._lock:
                self._loaded = self._loaded or self._load()
        return self._loaded

    @cached_property
    def hooks(self) -> Hooks | None:
        """The hooks in force. Most sessions have none, and then load nothing for them."""
        if not self._settings.hooks:
            return None
        from toolkind.policy.hooks.runner import Hooks

        return Hooks(self._settings, self._planning)

    @property
    def mode(self) -> Mode:
        return self._settings.mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self._settings.set_mode(_checked(mode))

    @property
    def never_asks(self) -> str | None:
        """The file that turns every question into a refusal, if one does."""
        return self._settings.never_asks

    def host_ruling(self, host: str, port: int) -> PermissionRule | None:
        """Find the rule that decides a command's connection. A rule for the whole fetch tool does not count."""
        address = f"[{host}]" if ":" in host else host
        subject = Subject(frozenset([NETWORK, "WebFetch"]), url=f"https://{address}:{port}/")
        self._settings.refresh()
        return self._settings.rules.ruling(subject, lambda rule: rule.syntax == "domain")

    def allows_reading(self, path: str) -> bool:
        """Whether an allow rule singles out this file, which a rule for every file or a whole folder does not."""
        subject = Subject(READ, path)
        rule = self._settings.rules.ruling(subject, lambda rule: rule.pattern.rpartition("/")[2].strip("*") != "")
        return rule is not None and not rule.restricts

    def withheld_variables(self) -> list[str]:
        """List the variables that the settings keep from commands."""
        return [name for file in self._settings.files for name in file.withheld_variables]

    def forbids(self, tool: str, kind: ToolKind) -> bool:
        """Whether every call of a tool would be denied, so that it need not be offered."""
        if not self._settings.rules.all:
            return False
        names = names_of(tool, kind)
        if names & {"Write", "NotebookEdit"}:
            names |= EDIT
        return self._settings.rules.denies_all(names | {"Bash"} if kind is ToolKind.MONITOR else names)

    def guard(self, places: Sequence[Place]) -> list[str]:
        """Raise a `Failure` if a place may not even be opened. Return the files that the call must not quote."""
        settings = self._settings
        settings.refresh()
        for place in places:
            if reason := (settings.rules.all and self._denial_by_rule(place)) or self._denial_by_ignore_file(place):
                raise Failure("denied", f"This call is denied: {reason}.", _NO_WAY_ROUND)
        return self._unquotable(places) if settings.rules.all else []

    def _denial_by_rule(self, place: Place) -> str | None:
        if place.access == "enter" or self._workspace.in_scratch(place.real):
            return None
        rules, paths = self._settings.rules, (place.path, place.real)
        rule = rules.on_file(Subject(EDIT), *paths) if place.access == "write" else rules.on_path(READING, *paths)
        return rule.about(describe_access(place, self._settings)) if rule and rule.decision == "deny" else None

    def _denial_by_ignore_file(self, place: Place) -> str | None:
        if place.access != "read":
            return None
        end = "/" if self._settings.folders.is_folder(place.real) else ""
        spellings = dict.fromkeys((place.real.rstrip("/") + end, place.path.rstrip("/") + end))
        self._ignore_files.look_above(place.real + end)
        ignored = self._ignore_files.test()
        file = next(filter(None, map(ignored, spellings)), None) if ignored else None
        return f"{file} hides {place.given}" if file else None

    def _unquotable(self, places: Sequence[Place]) -> list[str]:
        """List the files to be changed whose reading is restricted. A failed edit must not quote them."""
        written = (place for place in places if place.access == "write")
        rulings = {place.real: self._settings.rules.on_file(READING, place.path, place.real) for place in written}
        return [path for path, rule in rulings.items() if rule and rule.restricts]

    def readable(self, path: str) -> bool:
        """Whether the rules let a path be read. Ignore files play no part. A folder's path ends in `/`."""
        rule = self._settings.rules.ruling(READING.at(path))
        return rule is None or rule.decision != "deny" or self._workspace.in_scratch(path)

    def read_test(self) -> Visible | None:
        """Return `readable`, or None when the rules deny no reading."""
        rules = self._settings.rules
        return self.readable if rules.all and rules.restriction(READ, lambda rule: rule.decision == "deny") else None

    def visibility(self, unquotable: Collection[str] = ()) -> Visible | None:
        """Return the test of which files a call may show, or None if it may show all."""
        ignored, readable = self._ignore_files.test(), self.read_test()
        if ignored is None and not unquotable:
            return readable

        def is_visible(path: str) -> bool:
            is_hidden = path in unquotable or (ignored and ignored(path))
            return not is_hidden and (readable is None or readable(path))

        return is_visible

    def read_denials(self) -> ReadDenials | None:
        """Describe what a sandbox must hide, or return None when the rules deny no reading."""
        from toolkind.commands.sandbox.denied import ReadDenials

        rules, folders = self._settings.rules, self._settings.folders
        if self.read_test() is None:
            return None
        if self._denials is None or self._denials[0] is not rules:
            denying = [rule for rule in rules.all if rule.decision == "deny" and is_about(rule, READ)]
            starts = [folders.absolute(_literal_start(rule)) for rule in denying]
            self._denials = rules, ReadDenials(self.readable, folders.resolve(starts))
        return self._denials[1]

    def write_limits(self) -> dict[str, bool]:
        """Say whether commands may write at each resolved path that the vendors' sandbox settings name."""
        rules, folders = self._settings.rules, self._settings.folders
        named = [rule for rule in rules.all if rule.is_sandbox_path and rule.tools == ("Edit",)]
        if not any(rule.decision == "deny" for rule in named):
            return {}
        limits = {}
        for path in folders.resolve([*folders.roots, *map(_literal_start, named)]):
            rule = rules.ruling(CHANGING.at(f"{path}/anything"))
            limits[path] = not (rule and rule.decision == "deny" and rule.is_sandbox_path)
        return limits

    def guarded_paths(self) -> list[str]:
        """List the settings and hooks that commands may neither change nor make."""
        return [*self._settings.sources.candidates, *self._settings.protected.guarded()]

    def folder_restrictions(self, folder: str) -> FolderRestrictions:
        """List what is restricted below a resolved folder, for a program that opens files itself and cannot ask."""
        self._ignore_files.look_below(folder)
        rules, ignored, paths = self._settings.rules, self._ignore_files.test(), []
        if ignored or rules.restriction(READ) or rules.restriction(EDIT):
            try:
                paths = [f"{folder}/", *self._settings.folders.below(folder, Use(folder, "write", reach="all"))]
            except TooMany:
                raise Failure("denied", f"{folder} holds too much to be checked against the rules on files.") from None
        hidden = [path for path in paths if rules.restricts(READING.at(path)) or (ignored and ignored(path))]
        read_only = [path for path in paths if rules.restricts(CHANGING.at(path))] + self._settings.protected.files()
        return FolderRestrictions(self.mode == "full-access", tuple(hidden), tuple(read_only))

    def decide(self, call: Call, hooks: HookResult) -> Verdict:
        findings = Judge(self._settings, call).findings()
        plan = self._plan_path() if findings.changes and self._planning() else None
        return decide(findings, self._settings, plan, hooks.verdict, self._granted)

    def grant(self, call: Call) -> None:
        """Allow calls like this one for the rest of the session."""
        keys = Judge(self._settings, call).findings().keys()
        with self._lock:
            self._granted |= keys

    def explain(
        self, tools: Collection[str], sandbox: Callable[[], str | None], whole_network: bool
    ) -> PolicyExplanation:
        """List the rules and hooks. The names of the session's `tools` tell a rule for a host's tool from a typo."""
        from toolkind.policy.explain import explain

        self._settings.refresh()
        return explain(self._settings, tools, sandbox, whole_network)

    def state(self) -> dict[str, Any]:
        return {"grants": sorted(self._granted), "settings": self._loaded.state() if self._loaded else self._saved}


def _literal_start(rule: PermissionRule) -> str:
    """Return the path that a rule's pattern names, up to the last folder before a wildcard."""
    pattern = rule.pattern.lstrip("/") if rule.syntax == "gitignore" else rule.pattern
    literal = re.sub(r"[^/]*[*?\[{\\].*", "", pattern, flags=re.DOTALL)
    return f"{rule.anchor}/{literal}" if rule.anchor else literal


def _checked(mode: Mode) -> Mode:
    if mode not in MODES:
        raise ValueError(f"Unknown mode {mode!r}. Choose one of: {', '.join(MODES)}.")
    return mode
