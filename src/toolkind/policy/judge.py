"""From a call's effects to what speaks for and against it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from toolkind.aliases import ALIASES, claude_names
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call
from toolkind.policy.judgement import Judgement, Question, ruled
from toolkind.policy.matching import EDIT, READ, Subject, host_of
from toolkind.policy.rulebook import Rulebook, strictest
from toolkind.project.settings.model import READ_TOOL, Rule
from toolkind.workspace.paths import Place

if TYPE_CHECKING:
    from toolkind.policy.sources import Sources
    from toolkind.workspace.workspace import Workspace

_EDITING = {ToolKind.EDIT, ToolKind.WRITE, ToolKind.DELETE, ToolKind.MOVE}
_WITHIN_SESSION = {
    *(ToolKind.PLAN, ToolKind.GOAL_UPDATE, ToolKind.SKILL),
    *(ToolKind.BACKGROUND_TASK_ACTION, ToolKind.WAIT_TASKS_ACTION, ToolKind.KILL_TASK_ACTION),
}
_ARGUMENTS = ("subagent_type", "skill", "name", "pattern", "query")


@lru_cache(maxsize=256)
def names_of(tool: str, kind: ToolKind) -> frozenset[str]:
    """All that a rule or a hook may call a tool: its own name, Claude's, and OpenCode's for an MCP tool."""
    names = {tool, *claude_names(tool)}
    if tool.startswith("mcp__"):
        names.add(tool.removeprefix("mcp__").replace("__", "_", 1))
    elif len(names) == 1 and tool not in ALIASES and kind is not ToolKind.OTHER:
        names.update([alias.name for alias in ALIASES.values() if alias.kind is kind][:1])
    return frozenset(names | {READ_TOOL} if "Read" in names else names)


class Judge:
    def __init__(self, workspace: Workspace, sources: Sources, only: list[Rule]) -> None:
        self.workspace = workspace
        self.sources = sources
        self._only = Rulebook([(only, True)], sources.folders)

    def forbids(self, tool: str, kind: ToolKind) -> bool:
        if not self.sources.rules.rules:
            return False
        names = names_of(tool, kind)
        if names & {"Write", "NotebookEdit"}:
            names |= EDIT
        return self.sources.rules.denies_all(names | {"Bash"} if kind is ToolKind.MONITOR else names)

    def readable(self, path: str) -> bool:
        rule = self.sources.rules.ruling(Subject(READ, path, incidental=True))
        return rule is None or rule.decision != "deny" or self.workspace.in_scratch(path)

    def hides_files(self) -> bool:
        rules = self.sources.rules
        return bool(rules.rules and rules.restriction(READ, lambda rule: rule.decision == "deny"))

    def path_ruling(self, subject: Subject, spellings: Iterable[str], is_folder: bool | None = None) -> Rule | None:
        """A restriction holds if it covers any spelling of a path, and a grant only if it covers all."""
        rules, paths = self.sources.rules, list(dict.fromkeys(spellings))
        if not rules.rules:
            return None
        as_file = strictest([rules.ruling(subject.at(path)) for path in paths])
        if is_folder is False:
            return as_file
        as_folder = strictest([rules.ruling(subject.at(path.rstrip("/") + "/")) for path in paths])
        if as_folder is not as_file and (is_folder or self.sources.folders.type_of(paths[-1]) == "folder"):
            return as_folder
        return as_file

    def forbidden(self, place: Place) -> str | None:
        """Why a place may not even be opened."""
        if place.access == "enter" or self.workspace.in_scratch(place.real):
            return None
        writes = place.access == "write"
        subject = Subject(EDIT if writes else READ, incidental=not writes)
        rule = self.path_ruling(subject, (place.path, place.real), False if writes else None)
        return ruled(rule, self._doing(place)) if rule and rule.decision == "deny" else None

    def unquotable(self, places: Sequence[Place]) -> list[str]:
        """The files to be changed whose reading asks. A failed edit must not quote them, since nobody was asked."""
        written = (place for place in places if place.access == "write")
        reading = Subject(READ, incidental=True)
        rulings = ((place, self.path_ruling(reading, (place.path, place.real), False)) for place in written)
        return [place.real for place, rule in rulings if rule and rule.decision != "allow"]

    def _doing(self, place: Place) -> str:
        return f"{'changing' if place.access == 'write' else 'reading'} {self.workspace.paths.name(place.path)}"

    def judge(self, call: Call) -> Judgement:
        judgement, effects = Judgement(), call.effects
        allowed = bool(self.sources.rules.rules or self._only.rules) and self._by_rules(call, judgement)
        for place in call.places:
            if place.access == "write" and not self.workspace.in_scratch(place.real):
                self._change(call, place, judgement, allowed)
        if effects.commands:
            from toolkind.policy.commands import CommandJudge

            for command in effects.commands:
                CommandJudge(self, command, self.subject(call), judgement).judge()
        if effects.url and not allowed and self.sources.mode != "full-access":
            host = host_of(effects.url)
            judgement.needs.append(Question(f"no rule allows fetching from {host}", f"fetch {host}"))
        if effects.opaque:
            self._opaque(call, judgement, allowed)
        if effects.consent:
            judgement.cautions.append(Question(effects.consent, None))
        return judgement

    def subject(self, call: Call) -> Subject:
        """The call as a whole."""
        names = names_of(call.tool, call.kind)
        if call.effects.commands:
            names |= {"Bash"}
        elif "Edit" in names and call.places and all(place.access == "read" for place in call.places):
            names = READ | {READ_TOOL, call.tool}  # an editor tool that only shows a file
        if not (self.sources.rules.tests_arguments or self._only.tests_arguments or self.sources.hooks):
            return Subject(names, url=call.effects.url)
        from toolkind.policy.payloads import claude_input

        fields = {**call.fields, **claude_input(call)}
        argument = next((str(fields[key]) for key in _ARGUMENTS if key in fields), None)
        return Subject(names, url=call.effects.url, argument=argument, fields=fields)

    def _by_rules(self, call: Call, judgement: Judgement) -> bool:
        """Judge the call as a whole and what it reads, and say whether a rule allows it."""
        subject = self.subject(call)
        reads = [place for place in call.places if place.access == "read" and not self.workspace.in_scratch(place.real)]
        for place in reads:
            self._read(call, place, subject, judgement)
        writes = any(place.access == "write" for place in call.places)
        if call.effects.commands or subject.names & READ or (writes and subject.names & {"Edit", "Write"}):
            return False  # each command and each file is judged by itself
        what = f"fetching {subject.url}" if subject.url else f"this use of {call.tool}"
        key = f"fetch {host_of(subject.url)}" if subject.url else f"tool {call.tool} {subject.argument or ''}".strip()
        self._keep_to_scope(subject, call.places, what, judgement)
        subjects = [subject._replace(argument=name) for name in call.effects.names] or [subject]
        rule = strictest(filter(None, map(self.sources.rules.ruling, subjects)))
        return judgement.note(rule, what, key) and not subject.names & {"Bash"}

    def _read(self, call: Call, place: Place, whole: Subject, judgement: Judgement) -> None:
        is_read_tool = bool(whole.names & READ)
        subject = Subject(whole.names, fields=whole.fields) if is_read_tool else Subject(READ, incidental=True)
        what, spellings = self._doing(place), (place.path, place.real)
        if is_read_tool:
            self._keep_to_scope(subject, [place], what, judgement)
        rule = self.path_ruling(subject, spellings)
        if rule and (is_read_tool or rule.decision != "allow"):
            judgement.note(rule, what, f"read {place.real}")
        elif call.kind is ToolKind.SEARCH and self.sources.rules.restriction(READ, _asks_for_paths):
            from toolkind.policy.reach import search_reach

            if reached := search_reach(self, place.real):
                judgement.cautions.append(Question(reached, f"search {place.real}"))

    def _change(self, call: Call, place: Place, judgement: Judgement, allowed: bool) -> None:
        what, spellings = self._doing(place), (place.path, place.real)
        judgement.changes.append(what)
        if self.sources.rules.rules or self._only.rules:
            subject = self._editing(call, place)
            self._keep_to_scope(subject, [place], what, judgement)
            allowed |= judgement.note(self.path_ruling(subject, spellings, False), what, f"edit {place.real}")
        self.protect(spellings, f"edit {place.real}", judgement)
        if not allowed and self.sources.mode == "ask":
            judgement.needs.append(Question(f"mode ask needs approval for {what}", "edits"))

    def _editing(self, call: Call, place: Place) -> Subject:
        whole = self.subject(call)
        if not whole.names & {"Edit", "Write", "NotebookEdit"}:
            return Subject(EDIT)
        is_new = any(change.path == place.real and change.old is None for change in call.effects.changes)
        names = whole.names | {"Write"} if is_new else whole.names - {"Write"} if "Edit" in whole.names else whole.names
        return Subject(names | EDIT, fields=whole.fields)

    def protect(self, spellings: Sequence[str], key: str, judgement: Judgement) -> None:
        if self.sources.mode != "full-access":
            for path in dict.fromkeys(spellings):
                if self.sources.protected.covers(path):
                    judgement.cautions.append(Question(f"{self.workspace.paths.name(path)} is a protected path", key))
                    return

    def _keep_to_scope(self, subject: Subject, places: Sequence[Place], what: str, judgement: Judgement) -> None:
        """Hold a tool to the scope that the session's tool list gives it, such as `Bash(git diff:*)`."""
        if self._only.rules and (scope := self.scope_of(subject.names)):
            subjects = [subject.at(place.real) for place in places] or [subject]
            if not all(map(self._only.ruling, subjects)):
                judgement.denials.append(f"{what} is outside this session's scope: {scope}")

    def scope_of(self, names: frozenset[str]) -> str:
        return ", ".join(dict.fromkeys(rule.text for rule in self._only.rules if names.intersection(rule.tools)))

    def in_scope(self, subject: Subject) -> Rule | None:
        return self._only.ruling(subject)

    def _opaque(self, call: Call, judgement: Judgement, allowed: bool) -> None:
        """A host's tool: its kind is all that is known."""
        kind, mode = call.kind, self.sources.mode
        if kind in _WITHIN_SESSION or (call.read_only and kind is not ToolKind.WEB_FETCH):
            return
        if kind is ToolKind.TASK:  # it has tools of its own, which only the host can hold to a mode
            judgement.changes += [] if allowed else ["starting a subagent that no rule allows"]
            return
        if not call.read_only:
            judgement.changes.append(f"running {call.tool}")
        if not allowed and mode != "full-access" and not (mode == "workspace" and kind in _EDITING):
            judgement.needs.append(Question(f"no rule allows the tool {call.tool}", f"tool {call.tool}"))


def _asks_for_paths(rule: Rule) -> bool:
    return rule.decision == "ask" and rule.syntax is not None
