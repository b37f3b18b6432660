"""Judges a call's effects, and collects the findings that speak for and against it."""

from collections.abc import Sequence

from toolkind.kinds import ToolKind
from toolkind.policy.call import Call
from toolkind.policy.decision import PolicyFindings, ReasonToAsk
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.rulebook import strictest
from toolkind.policy.settings.model import TOOL_ITSELF, PermissionRule
from toolkind.policy.subjects import EDIT, READ, READING, Subject, subject_of
from toolkind.shell import Use
from toolkind.workspace.paths import Place

_EDITING = {ToolKind.EDIT, ToolKind.WRITE, ToolKind.DELETE, ToolKind.MOVE}
_WITHIN_SESSION = {
    *(ToolKind.PLAN, ToolKind.GOAL_UPDATE, ToolKind.SKILL),
    *(ToolKind.BACKGROUND_TASK_ACTION, ToolKind.WAIT_TASKS_ACTION, ToolKind.KILL_TASK_ACTION),
}


def describe_access(place: Place, settings: EffectiveSettings) -> str:
    return f"{'changing' if place.access == 'write' else 'reading'} {settings.folders.name(place.path)}"


def _asks_by_pattern(rule: PermissionRule) -> bool:
    return rule.decision == "ask" and rule.syntax is not None


class Judge:
    """Judges one call: its tool, and each file, command and address that it uses."""

    def __init__(self, settings: EffectiveSettings, call: Call) -> None:
        self._settings = settings
        self._call = call
        self._has_rules = bool(settings.rules.all or settings.scope.all)
        self._call_subject = subject_of(call, settings.rules.tests_arguments or settings.scope.tests_arguments)
        self._findings = PolicyFindings()

    def findings(self) -> PolicyFindings:
        settings, effects, findings = self._settings, self._call.effects, self._findings
        is_ruled = self._has_rules and self._judge_tool()
        for place in self._call.places:
            if place.access == "write" and not settings.workspace.in_scratch(place.real):
                self._judge_change(place, is_ruled)
            elif place.access == "read" and self._has_rules and not settings.workspace.in_scratch(place.real):
                self._judge_read(place)
        for command in effects.commands:
            from toolkind.policy.command_judge import CommandJudge

            CommandJudge(settings, command, self._call_subject, findings).judge()
        for url in effects.urls:
            self._judge_fetch(self._call_subject._replace(url=url))
        if effects.opaque:
            self._judge_host_tool(is_ruled)
        findings.consent = effects.consent
        return findings

    def _judge_tool(self) -> bool:
        """Judge the call as a whole, and say whether a rule decides it."""
        call, whole = self._call, self._call_subject
        writes = any(place.access == "write" for place in call.places)
        is_by_file = whole.names & READ or (writes and whole.names & {"Edit", "Write"})
        if call.effects.commands or call.effects.urls or is_by_file:
            return False  # Each command, address and file is judged by itself.
        what, key = f"this use of {call.tool}", f"tool {call.tool} {whole.argument or ''}".strip()
        self._check_scope(whole, call.places, what)
        subjects = [whole._replace(argument=name) for name in call.effects.names] or [whole]
        rule = strictest(filter(None, map(self._settings.rules.ruling, subjects)))
        return self._findings.add(rule, what, key) and "Bash" not in whole.names

    def _judge_fetch(self, subject: Subject) -> None:
        what, key = f"fetching {subject.url}", f"fetch {subject.host}"
        self._check_scope(subject, (), what)
        if not self._findings.add(self._settings.rules.ruling(subject), what, key):
            self._findings.unpermitted.append(ReasonToAsk(f"no rule allows fetching from {subject.host}", key))

    def _judge_read(self, place: Place) -> None:
        rules, what = self._settings.rules, describe_access(place, self._settings)
        if is_read_tool := bool(self._call_subject.names & READ):
            subject = Subject(self._call_subject.names, fields=self._call_subject.fields)
            self._check_scope(subject, [place], what)
        else:
            subject = READING
        rule = rules.on_path(subject, place.path, place.real)
        if rule and (is_read_tool or rule.restricts):
            self._findings.add(rule, what, f"read {place.real}")
        elif self._call.kind is ToolKind.SEARCH and rules.restriction(READ, _asks_by_pattern):
            found = rules.reached(place.real, Use(place.real, "read", reach="all"), hides_denied=True)
            if found:
                self._findings.asks.append(ReasonToAsk(found.reason, f"search {place.real}"))

    def _judge_change(self, place: Place, is_ruled: bool) -> None:
        settings, findings = self._settings, self._findings
        what, key = describe_access(place, settings), f"edit {place.real}"
        findings.changes.append(what)
        if self._has_rules:
            subject = self._change_subject(place)
            self._check_scope(subject, [place], what)
            is_ruled |= findings.add(settings.rules.on_file(subject, place.path, place.real), what, key)
        if reason := settings.protected.objection(place.path, place.real):
            findings.hazards.append(ReasonToAsk(reason, key))
        if not is_ruled and settings.mode == "ask":
            findings.unpermitted.append(ReasonToAsk(f"mode ask needs approval for {what}", "edits"))

    def _change_subject(self, place: Place) -> Subject:
        """Every change counts as an `Edit`. A patch counts as a `Write` too only where it makes a file."""
        names = self._call_subject.names
        if not names & {"Edit", "Write", "NotebookEdit"}:
            return Subject(EDIT)
        if any(change.path == place.real and change.old is None for change in self._call.effects.changes):
            names |= {"Write", TOOL_ITSELF["Write"]}
        elif "Edit" in names:
            names = names - {"Write"} | {TOOL_ITSELF["Edit"]}
        return Subject(names | EDIT, fields=self._call_subject.fields)

    def _check_scope(self, subject: Subject, places: Sequence[Place], what: str) -> None:
        scope = self._settings.scope
        if entries := scope.naming(subject.names):
            subjects = [subject.at(place.real) for place in places] or [subject]
            if not all(map(scope.ruling, subjects)):
                self._findings.denials.append(f"{what} is outside this session's scope: {entries}")

    def _judge_host_tool(self, is_ruled: bool) -> None:
        """Judge a host's tool by its kind, which is all that is known of it."""
        call, findings = self._call, self._findings
        if call.kind in _WITHIN_SESSION or (call.read_only and call.kind is not ToolKind.WEB_FETCH):
            return
        if call.kind is ToolKind.TASK:  # A subagent has tools of its own, which only the host can restrict.
            if not is_ruled:
                findings.changes.append("starting a subagent that no rule allows")
            return
        if not call.read_only:
            findings.changes.append(f"running {call.tool}")
        if not is_ruled and not (self._settings.mode == "workspace" and call.kind in _EDITING):
            findings.unpermitted.append(ReasonToAsk(f"no rule allows the tool {call.tool}", f"tool {call.tool}"))
