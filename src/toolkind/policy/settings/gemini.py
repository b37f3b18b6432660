"""Gemini CLI's `settings.json` and its policy files."""

import re
from collections.abc import Iterator
from typing import Any

from toolkind.aliases import RENAMED_TOOLS
from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.hooks import read_hooks
from toolkind.policy.settings.model import GEMINI_TOOLS, TOOL_ITSELF, Decision, Mode, Origin, PermissionRule
from toolkind.project.json_file import listed

_FORMER_NAMES = RENAMED_TOOLS | {
    "ShellTool": "run_shell_command",
    "ReadFileTool": "read_file",
    "WriteFileTool": "write_file",
    "EditTool": "replace",
    "GrepTool": "grep_search",
    "GlobTool": "glob",
    "LSTool": "list_directory",
    "WebFetchTool": "web_fetch",
    "WebSearchTool": "google_web_search",
}
_LISTS: dict[str, Decision] = {
    "tools.exclude": "deny",
    "excludeTools": "deny",
    "tools.confirmationRequired": "ask",
    "tools.allowed": "allow",
}
_MODES: dict[str, Mode] = {"plan": "read-only", "default": "ask", "auto_edit": "workspace"}
_UNHONOURED = (
    *("mcp.allowed", "mcp.excluded", "admin", "policyPaths", "adminPolicyPaths"),
    "context.fileFiltering.customIgnoreFilePaths",
)
_DECISIONS: dict[str, Decision] = {"allow": "allow", "ask_user": "ask", "deny": "deny"}
_POLICY_KEYS = {"toolName", "mcpName", "commandPrefix", "commandRegex", "argsPattern", "decision", "priority"}


def read_settings(file: SettingsFile) -> None:
    file.check_syntax(r'"(core|exclude|confirmationRequired|BeforeTool|AfterTool|defaultApprovalMode|disableYolo)')
    file.table("tools")
    for key, decision in _LISTS.items():
        for entry in file.strings(key, restricts=decision != "allow"):
            file.rules += _entry_rules(file, key, entry, decision)
    for key in ("tools.core", "coreTools"):
        if file.get(key) is not None:
            exceptions = [rule for entry in file.strings(key) for rule in _entry_rules(file, key, entry, "allow")]
            tools = tuple(dict.fromkeys(tool for name in GEMINI_TOOLS for tool in _tools_of(name)))
            chain = f"{key} in {file.source}"
            file.rules += [rule._replace(chain=chain, rank=1) for rule in exceptions]
            file.rules.append(PermissionRule("deny", tools, key, file.origin(key), chain=chain))
    for name in file.strings(key := "skills.disabled"):
        file.rules += file.parse_rule(f"Skill({name})", "deny", file.origin(key), f"{key}: {name}")
    if mode := file.get(key := "general.defaultApprovalMode"):
        file.modes[key] = _MODES.get(str(mode), "ask")
    file.switch("security.disableYoloMode", "no full access")
    file.switch("tools.sandbox", "needs a sandbox")
    file.withheld_variables += file.strings("security.environmentVariableRedaction.blocked")
    read_hooks(file, file.get("hooks"), "gemini")
    if isinstance(are_on := file.get("hooksConfig.enabled"), bool):
        file.hooks_off = not are_on
    file.report_keys(*_UNHONOURED)


def _tools_of(name: str) -> tuple[str, ...]:
    """Gemini's rules are about a tool, and not about every read or change that a command makes."""
    name = _FORMER_NAMES.get(name, name)
    if name == "list_directory":
        return (name, "list_dir")
    if tool := GEMINI_TOOLS.get(name):
        return (TOOL_ITSELF.get(tool, tool),)
    return (name,) if "*" in name else (name, f"mcp__*__{name}")  # A server's tool may go by its own name alone.


def _entry_rules(file: SettingsFile, key: str, entry: str, decision: Decision) -> list[PermissionRule]:
    """Read a tool's name, or `run_shell_command(PREFIX)`."""
    name, _, prefix = entry.strip().removesuffix(")").partition("(")
    tools, origin, text = _tools_of(name.strip()), file.origin(key, entry), f"{key}: {entry}"
    if prefix and tools == ("Bash",):
        return file.parse_rule(f"Bash({prefix.strip()} *)", decision, origin, text)
    return [] if prefix and decision == "allow" else [PermissionRule(decision, tools, text, origin)]


def read_policy(file: SettingsFile) -> None:
    """The rule with the highest priority decides, among those of all policy files."""
    if not file.check_syntax("deny|ask_user"):
        return
    if file.layer == "project":
        file.report("Gemini CLI reads no policies from a workspace. Their restrictions hold here all the same.")
    headers = [number for number, line in enumerate(file.text.split("\n"), 1) if re.match(r"\s*\[\[rule\]\]", line)]
    for at, table in enumerate(listed(file.get("rule"))):
        origin = Origin(file.source, headers[at] if at < len(headers) else None)
        try:
            file.rules += list(_policy_rules(file, table, origin))
        except (ValueError, TypeError, re.error, RecursionError, OverflowError) as error:
            is_grant = isinstance(table, dict) and table.get("decision") == "allow"
            file.unreadable(f"This rule is not understood: {error}.", origin.line, restricts=not is_grant)
    file.report_keys("safety_checker")


def _policy_rules(file: SettingsFile, table: Any, origin: Origin) -> Iterator[PermissionRule]:
    decision = _DECISIONS.get(str(table.get("decision")).lower()) if isinstance(table, dict) else None
    if decision is None:
        raise ValueError("it needs a `decision` of allow, deny or ask_user")
    modes = listed(table.get("modes"))
    conditions = sorted(table.keys() - _POLICY_KEYS - {"denyMessage", "deny_message", "name"})
    always_applies = not conditions or (conditions == ["modes"] and "default" in modes)
    if modes == ["plan"] or (decision == "allow" and not always_applies):
        file.report(f"This rule is left out, since it depends on `{conditions[0]}`.", origin.line)
        return
    if conditions and decision != "allow":
        file.report(f"This rule holds here whatever `{conditions[0]}` says.", origin.line)
    names = [str(name) for name in listed(table.get("toolName"))] or ["*"]
    if server := table.get("mcpName"):
        tools = tuple(f"mcp__{server}__{name}" for name in names)
    else:
        tools = tuple(tool for name in names for tool in _tools_of(name))
    remark = str(table.get("denyMessage") or table.get("deny_message") or "")
    rank = float(table.get("priority", 0))
    rule = PermissionRule(decision, tools, ", ".join(names), origin, remark=remark, chain="gemini policy", rank=rank)
    for narrowed in _narrowed(file, rule, table):
        if decision == "allow" and narrowed.syntax in (None, "command"):  # In the chain, it is only an exception.
            yield narrowed._replace(chain="")
        yield narrowed


def _narrowed(file: SettingsFile, rule: PermissionRule, table: dict[str, Any]) -> Iterator[PermissionRule]:
    if prefixes := listed(table.get("commandPrefix")):
        for prefix in prefixes:
            for each in file.parse_rule(f"Bash({str(prefix).strip()} *)", rule.decision, rule.origin):
                text = f"commandPrefix: {prefix}"
                yield rule._replace(tools=each.tools, text=text, syntax=each.syntax, pattern=each.pattern)
    elif regex := table.get("commandRegex"):
        pattern = re.compile(regex).pattern
        yield rule._replace(tools=("Bash",), text=f"commandRegex: {regex}", syntax="command regex", pattern=pattern)
    elif regex := table.get("argsPattern"):
        pattern = re.compile(regex).pattern
        yield rule._replace(text=f"{rule.text} with argsPattern: {regex}", syntax="arguments regex", pattern=pattern)
    else:
        yield rule
