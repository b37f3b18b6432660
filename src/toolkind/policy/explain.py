"""The rules and hooks as a person would want them listed, and what is amiss with them."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from toolkind.aliases import ALIASES
from toolkind.errors import Problem
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.rulebook import is_about
from toolkind.policy.settings.model import MODES, Decision, Mode, PermissionRule, Settings

_UNTRUSTED = "the project is not trusted"
_TOO_LATE = "it was added after the session began"
_LATE_GRANTS = "Allow rules and hooks that were added after the session began are left out. A new session loads them."


class RuleEntry(NamedTuple):
    decision: Decision
    text: str
    source: str
    line: int | None
    in_force: bool
    note: str
    """Why it is not in force."""


class HookEntry(NamedTuple):
    event: str
    matcher: str
    command: str
    source: str
    line: int | None
    in_force: bool
    note: str


class PolicyExplanation(NamedTuple):
    mode: Mode
    mode_source: str
    rules: list[RuleEntry]
    hooks: list[HookEntry]
    problems: list[Problem]


def explain(settings: EffectiveSettings, tools: Collection[str]) -> PolicyExplanation:
    names = frozenset([*ALIASES, *tools, *(name for each in ALIASES.values() for name in each.tools + each.companions)])
    rules: dict[tuple[str, str, str], RuleEntry] = {}
    hooks: dict[tuple[str, ...], HookEntry] = {}
    problems: list[Problem] = []
    rivals = [rule for file in settings.first if file.program != "opencode" for rule in file.rules]
    denials = {(tool, *_extent(rule)): rule for rule in rivals[::-1] if rule.decision == "deny" for tool in rule.tools}
    for file in (*settings.first, *settings.later):
        barred = _UNTRUSTED if not file.trusted else _TOO_LATE if file in settings.later else ""
        problems += file.problems if file.trusted else [*file.problems, *_left_out(file, settings)]
        for rule in file.rules:
            # OpenCode's keys include tools of plugins, and its reader knows its order.
            fault = _fault(rule, names, denials) if rule.tools and file.program != "opencode" else ""
            if fault:
                problems.append(rule.origin.problem(f"The rule {rule.text} can never match: {fault}."))
            note = fault or ("" if rule.restricts else barred if rule.tools else "it grants nothing")
            entry = RuleEntry(rule.decision, rule.text, *rule.origin, not note, note)
            rules.setdefault(entry[:3], entry)
        for hook in file.hooks:
            note = barred or ("disableAllHooks is set" if hook not in settings.hooks else "")
            note = note or ("it is not a command" if hook.run is None else "")
            listed = HookEntry(hook.event, hook.matcher or "*", hook.name, *hook.origin, not note, note)
            hooks.setdefault(listed[:4], listed)
    entries: list[RuleEntry | HookEntry] = [*rules.values(), *hooks.values()]
    problems += [Problem(entry.source, _LATE_GRANTS) for entry in entries if entry.note == _TOO_LATE]
    return PolicyExplanation(
        settings.mode, settings.mode_source, [*rules.values()], [*hooks.values()], [*dict.fromkeys(problems)]
    )


def _extent(rule: PermissionRule) -> tuple[object, ...]:
    return (rule.pattern, rule.anchor, rule.words) if rule.syntax else ()


def _fault(rule: PermissionRule, names: frozenset[str], denials: Mapping[tuple[object, ...], PermissionRule]) -> str:
    tool = rule.tools[0]
    if not is_about(rule, names) and not tool.startswith("mcp__"):
        return f"no tool is called {tool}"
    denial = denials.get((tool,)) or denials.get((tool, *_extent(rule)))
    if denial and rule.decision != "deny" and set(rule.tools) <= set(denial.tools):
        return f"the deny rule {denial.text} in {denial.origin} comes first"
    return ""


def _left_out(file: Settings, settings: EffectiveSettings) -> Iterator[Problem]:
    grants = len({rule.text for rule in file.rules if rule.decision == "allow"})
    looser = [mode for mode in file.modes.values() if mode and MODES.index(mode) > MODES.index(settings.mode)]
    counts = {"allow rule": grants, "hook": len(file.hooks)}
    parts = [f"{count} {noun}{'s' if count > 1 else ''}" for noun, count in counts.items() if count]
    parts += [f"the mode {mode}" for mode in looser]
    if parts:
        yield Problem(file.source, f"Left out, since {_UNTRUSTED}: {', '.join(parts)}. See trust_project.")
