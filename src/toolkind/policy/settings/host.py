"""The rules and hooks that a host gives from Python."""

from collections.abc import Mapping, Sequence

from toolkind.policy.call import HookTable, Permissions
from toolkind.policy.folders import Folders
from toolkind.policy.settings.claude import read_permissions
from toolkind.policy.settings.claude_rules import parse_rule
from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.hooks import read_hooks
from toolkind.policy.settings.model import DECISIONS, HOOK_EVENTS, Origin, PermissionRule, Settings
from toolkind.workspace.workspace import Workspace

_TOOL_LIST = "the session's tool list"


def host_settings(
    permissions: Permissions | None, hooks: HookTable | None, never: Sequence[str], workspace: Workspace
) -> list[Settings]:
    """Read the host's options as settings files. A wrong shape is the programmer's mistake, so it raises."""
    _check_keys("permissions", permissions, DECISIONS)
    _check_keys("hooks", hooks, HOOK_EVENTS)
    rules, handlers, tools = (
        SettingsFile("claude", source, True, "host", Folders(workspace, None), workspace.root)
        for source in ("permissions=", "hooks=", _TOOL_LIST)
    )
    read_permissions(rules, permissions or {})
    read_hooks(handlers, hooks, "claude")
    read_permissions(tools, {"deny": never})
    if any(hook.run is None for hook in handlers.hooks):
        raise ValueError(f"Each hook must be a callable or a command. {handlers.problems[-1].message}")
    return [rules, handlers, tools]


def _check_keys(option: str, given: object, known: Sequence[str]) -> None:
    if given and not (isinstance(given, Mapping) and set(given) <= set(known)):
        raise ValueError(f"{option}= must be a mapping with keys among: {', '.join(known)}.")


def scope_rules(only: Sequence[str], root: str) -> list[PermissionRule]:
    """Read entries such as `Bash(git diff:*)` as grants. An entry that means nothing lets its tool do nothing."""
    rules, origin = [], Origin(_TOOL_LIST)
    for entry in only:
        # Which tool is meant is read as widely as in a restriction, and what it may do as narrowly as in a grant.
        tools = tuple(dict.fromkeys(rule.tools[0] for rule in parse_rule(entry, "deny", origin, root)))
        grants = parse_rule(f"{tools[0]}({entry.partition('(')[2]}", "allow", origin, root) if tools else []
        matches_nothing = PermissionRule("allow", tools, entry, origin, "argument", ":")
        rules += [rule._replace(text=entry) for rule in grants] or [matches_nothing]
    return rules
