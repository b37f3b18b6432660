"""Lists the rules and hooks for a person, with the problems in them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from toolkind.aliases import KNOWN_TOOLS
from toolkind.errors import Problem
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.rulebook import is_about
from toolkind.policy.settings.model import MODES, NETWORK, OUTSIDE, TOOL_ITSELF, Decision, Mode, PermissionRule

SandboxName = Callable[[], str | None]
"""Names the sandbox in use. That takes a self-test, so it is called only where the settings care."""

_NO_MASKS = (None, "backend", "landlock")
"""The sandboxes that cannot close a path inside the workspace."""
_SPECIAL_NAMES = (OUTSIDE, NETWORK, *TOOL_ITSELF.values())


class RuleEntry(NamedTuple):
    """One permission rule as its user wrote it, and where."""

    decision: Decision
    """What it decides for the calls that it matches."""
    text: str
    """The rule as it was written."""
    source: str
    """The file or option that it comes from."""
    line: int | None
    """Its line in that file, if that is known."""
    in_force: bool
    """Whether the rule has any effect."""
    note: str
    """Why it is not in force, or what limits it."""


class HookEntry(NamedTuple):
    """One hook as its user wrote it, and where."""

    event: str
    """Its vendor's name for the event."""
    matcher: str
    """The pattern that chooses the tools."""
    command: str
    """What it runs."""
    source: str
    """The file or option that it comes from."""
    line: int | None
    """Its line in that file, if that is known."""
    in_force: bool
    """Whether the hook runs."""
    note: str
    """Why it is not in force."""


class PolicyExplanation(NamedTuple):
    """The mode, rules and hooks of a session, and what is wrong with its settings."""

    mode: Mode
    """The mode in force."""
    mode_source: str
    """The file or option that sets the mode."""
    rules: list[RuleEntry]
    """The permission rules, in force or not."""
    hooks: list[HookEntry]
    """The hooks, in force or not."""
    problems: list[Problem]
    """The parts of the settings that were left out, or look mistaken."""


def explain(
    settings: EffectiveSettings, tools: Collection[str], sandbox: SandboxName, whole_network: bool
) -> PolicyExplanation:
    problems = [problem for file in settings.files for problem in file.problems]
    rules = _rule_entries(settings, tools, problems)
    hooks: dict[tuple[str, ...], HookEntry] = {}
    for file in settings.files:
        for hook in file.hooks:
            note = settings.why_no_hooks(file) or ("it cannot run here" if hook.run is None else "")
            event = hook.vendor_event or hook.event
            entry = HookEntry(event, hook.matcher or "*", hook.name, *hook.origin, not note, note)
            hooks.setdefault(entry[:4], entry)
    problems += _left_out(settings, [*rules, *hooks.values()])
    problems += [*_unenforced(settings, sandbox, whole_network), *settings.sources.unread()]
    return PolicyExplanation(settings.mode, settings.mode_source, rules, [*hooks.values()], [*dict.fromkeys(problems)])


def _rule_entries(settings: EffectiveSettings, tools: Collection[str], problems: list[Problem]) -> list[RuleEntry]:
    names = KNOWN_TOOLS.union(tools, _SPECIAL_NAMES)
    plain = [rule for file in settings.initial if file.program != "opencode" for rule in file.rules if not rule.chain]
    denials = {
        (tool, *_pattern_key(rule)): rule for rule in plain[::-1] if rule.decision == "deny" for tool in rule.tools
    }
    entries: dict[tuple[str, str, str], RuleEntry] = {}
    for file in settings.files:
        barred = settings.why_no_grants(file)
        for rule in file.rules:
            # OpenCode's and Gemini's rules may name the tools of plugins, and have an order of their own.
            is_checked = rule.tools and not rule.chain and file.program not in ("opencode", "gemini")
            note = _why_unused(rule, names, denials) if is_checked else ""
            if note:
                problems.append(rule.origin.problem(f"The rule {rule.text} can never match: {note}."))
            if not (note or rule.restricts or rule.chain):
                note = barred if rule.tools else "it grants nothing"
            entry = RuleEntry(rule.decision, rule.text, *rule.origin, not note, note)
            if rule.chain and not rule.restricts:
                entry = entry._replace(note="it only makes an exception")
            entries.setdefault(entry[:3], entry)
    return list(entries.values())


def _pattern_key(rule: PermissionRule) -> tuple[object, ...]:
    return (rule.pattern, rule.anchor, rule.words) if rule.syntax else ()


def _why_unused(
    rule: PermissionRule, names: frozenset[str], denials: Mapping[tuple[object, ...], PermissionRule]
) -> str:
    tool = rule.tools[0]
    if not is_about(rule, names) and not tool.startswith("mcp__"):
        return f"no tool is called {tool}"
    denial = denials.get((tool,)) or denials.get((tool, *_pattern_key(rule)))
    if denial and rule.decision != "deny" and set(rule.tools) <= set(denial.tools):
        return f"the deny rule {denial.text} in {denial.origin} comes first"
    return ""


def _left_out(settings: EffectiveSettings, entries: Sequence[RuleEntry | HookEntry]) -> Iterator[Problem]:
    """Sum up each file's grants, hooks and modes that do not count. Hooks that a user switched off are no problem."""
    for file in settings.files:
        why_no_grants, why_no_hooks = settings.why_no_grants(file), settings.why_no_hooks(file)
        own = [entry for entry in entries if entry.source == file.source and not entry.in_force]
        counts = Counter((each.note, "hook" if isinstance(each, HookEntry) else "allow rule") for each in own)
        parts: dict[str, list[str]] = {}
        for (reason, noun), count in counts.items():
            if reason in (why_no_grants, why_no_hooks) and not reason.endswith("switches them off"):
                parts.setdefault(reason, []).append(f"{count} {noun}s" if count > 1 else f"1 {noun}")
        if file.env and not file.trusted and (file.hooks or settings.hooks):
            parts.setdefault(why_no_grants, []).append("`env`")
        for mode in file.modes.values():
            if mode and not file.trusted and MODES.index(mode) > MODES.index(settings.mode):
                parts.setdefault(why_no_grants, []).append(f"the mode {mode}")
        for reason, left_out in parts.items():
            advice = " See trust_project." if file.layer == "project" and not file.trusted else ""
            yield Problem(file.source, f"Left out, since {reason}: {', '.join(left_out)}.{advice}")


def _unenforced(settings: EffectiveSettings, sandbox: SandboxName, whole_network: bool) -> Iterator[Problem]:
    """Report the restrictions that the host's choices, or this machine, do not keep."""
    for file in settings.files:
        if (key := file.switches.get("no full access")) and settings.mode == "full-access":
            yield Problem(file.source, f"`{key}` forbids the mode full-access, which the host has chosen.")
        if (key := file.switches.get("needs a sandbox")) and not sandbox():
            yield Problem(file.source, f"`{key}` asks for a sandbox, and none confines commands here.")
        for rule in file.rules:
            if rule.is_sandbox_path and (rule.decision, rule.tools) == ("deny", ("Edit",)):
                # Only a path that exists can be mounted read-only, which a pattern does not.
                exists = settings.folders.type_of(rule.anchor + rule.pattern.removesuffix("/**"))
                if not exists or sandbox() in _NO_MASKS:
                    yield rule.origin.problem(f"`{rule.text}` binds the file tools and command lines, but not scripts.")
            is_host_denial = rule.tools == (NETWORK,) and rule.restricts
            if is_host_denial and (whole_network or sandbox() in (None, "backend")):
                yield rule.origin.problem(f"`{rule.text}` does not hold, since commands have the whole network.")
