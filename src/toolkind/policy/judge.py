"""From a call's effects to what speaks for and against it."""

from collections.abc import Sequence

from toolkind.kinds import ToolKind
from toolkind.policy.call import Call
from toolkind.policy.decision import PolicyFindings, ReasonToAsk
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.rulebook import strictest
from toolkind.policy.subjects import EDIT, READ, Subject, subject_of
from toolkind.workspace.paths import Place
from toolkind.workspace.workspace import Workspace

_EDITING = {ToolKind.EDIT, ToolKind.WRITE, ToolKind.DELETE, ToolKind.MOVE}
_WITHIN_SESSION = {
    *(ToolKind.PLAN, ToolKind.GOAL_UPDATE, ToolKind.SKILL),
    *(ToolKind.BACKGROUND_TASK_ACTION, ToolKind.WAIT_TASKS_ACTION, ToolKind.KILL_TASK_ACTION),
}


def doing(place: Place, workspace: Workspace) -> str:
    return f"{'changing' if place.access == 'write' else 'reading'} {workspace.paths.name(place.path)}"


class Judge:
    def __init__(self, sources: EffectiveSettings, call: Call) -> None:
        self._sources = sources
        self._call = call
        self._has_rules = bool(sources.rules.all or sources.scope.all)
        self._whole = subject_of(call, sources.rules.tests_arguments or sources.scope.tests_arguments)
        self._grounds = PolicyFindings()

    def grounds(self) -> PolicyFindings:
        sources, effects, grounds = self._sources, self._call.effects, self._grounds
        is_ruled = self._has_rules and self._tool()
        for place in self._call.places:
            if place.access == "write" and not sources.workspace.in_scratch(place.real):
                self._change(place, is_ruled)
            elif place.access == "read" and self._has_rules and not sources.workspace.in_scratch(place.real):
                self._read(place)
        for command in effects.commands:
            from toolkind.policy.commands import CommandJudge

            CommandJudge(sources, command, self._whole, grounds).judge()
        if effects.url and not is_ruled:
            host = self._whole.host
            grounds.needs.append(ReasonToAsk(f"no rule allows fetching from {host}", f"fetch {host}"))
        if effects.opaque:
            self._hosts_tool(is_ruled)
        grounds.consent = effects.consent
        return grounds

    def _tool(self) -> bool:
        """Judge the call as a whole, and say whether a rule decides it."""
        call, whole = self._call, self._whole
        writes = any(place.access == "write" for place in call.places)
        if call.effects.commands or whole.names & READ or (writes and whole.names & {"Edit", "Write"}):
            return False  # each command and each file is judged by itself
        what = f"fetching {whole.url}" if whole.url else f"this use of {call.tool}"
        key = f"fetch {whole.host}" if whole.url else f"tool {call.tool} {whole.argument or ''}".strip()
        self._keep_to_scope(whole, call.places, what)
        subjects = [whole._replace(argument=name) for name in call.effects.names] or [whole]
        rule = strictest(filter(None, map(self._sources.rules.ruling, subjects)))
        return self._grounds.add(rule, what, key) and "Bash" not in whole.names

    def _read(self, place: Place) -> None:
        rules, what = self._sources.rules, doing(place, self._sources.workspace)
        if is_read_tool := bool(self._whole.names & READ):
            subject = Subject(self._whole.names, fields=self._whole.fields)
            self._keep_to_scope(subject, [place], what)
        else:
            subject = Subject(READ, incidental=True)
        rule = rules.on_path(subject, place.path, place.real)
        if rule and (is_read_tool or rule.restricts):
            self._grounds.add(rule, what, f"read {place.real}")
        elif self._call.kind is ToolKind.SEARCH and rules.restriction(READ, lambda r: r.decision == "ask" and r.syntax):
            from toolkind.policy.recursive_access import reached
            from toolkind.shell import Use

            if found := reached(self._sources, place.real, Use(place.real, "read", reach="all"), hides_denied=True):
                self._grounds.asks.append(ReasonToAsk(found.reason, f"search {place.real}"))

    def _change(self, place: Place, is_ruled: bool) -> None:
        sources, grounds = self._sources, self._grounds
        what, key = doing(place, sources.workspace), f"edit {place.real}"
        grounds.changes.append(what)
        if self._has_rules:
            subject = self._editing(place)
            self._keep_to_scope(subject, [place], what)
            is_ruled |= grounds.add(sources.rules.on_file(subject, place), what, key)
        if reason := sources.protected.objection(place.path, place.real):
            grounds.hazards.append(ReasonToAsk(reason, key))
        if not is_ruled and sources.mode == "ask":
            grounds.needs.append(ReasonToAsk(f"mode ask needs approval for {what}", "edits"))

    def _editing(self, place: Place) -> Subject:
        """Every change counts as an `Edit`. A patch counts as a `Write` too only where it makes a file."""
        names = self._whole.names
        if not names & {"Edit", "Write", "NotebookEdit"}:
            return Subject(EDIT)
        if any(change.path == place.real and change.old is None for change in self._call.effects.changes):
            names |= {"Write"}
        elif "Edit" in names:
            names -= {"Write"}
        return Subject(names | EDIT, fields=self._whole.fields)

    def _keep_to_scope(self, subject: Subject, places: Sequence[Place], what: str) -> None:
        scope = self._sources.scope
        if entries := scope.naming(subject.names):
            subjects = [subject.at(place.real) for place in places] or [subject]
            if not all(map(scope.ruling, subjects)):
                self._grounds.denials.append(f"{what} is outside this session's scope: {entries}")

    def _hosts_tool(self, is_ruled: bool) -> None:
        """Its kind is all that is known."""
        call, grounds = self._call, self._grounds
        if call.kind in _WITHIN_SESSION or (call.read_only and call.kind is not ToolKind.WEB_FETCH):
            return
        if call.kind is ToolKind.TASK:  # it has tools of its own, which only the host can hold to a mode
            if not is_ruled:
                grounds.changes.append("starting a subagent that no rule allows")
            return
        if not call.read_only:
            grounds.changes.append(f"running {call.tool}")
        if not is_ruled and not (self._sources.mode == "workspace" and call.kind in _EDITING):
            grounds.needs.append(ReasonToAsk(f"no rule allows the tool {call.tool}", f"tool {call.tool}"))
