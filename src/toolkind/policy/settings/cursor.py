"""Cursor's `hooks.json`, and the permissions of its command-line agent."""

import re

from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.hooks import hooks_table, read_hooks
from toolkind.policy.settings.model import DECISIONS


def read_hooks_file(file: SettingsFile) -> None:
    file.check_syntax("before(Shell|Read|MCP)|ToolUse|subagentStart")
    read_hooks(file, hooks_table(file), "cursor")


def read_permissions(file: SettingsFile) -> None:
    file.check_syntax("deny")
    file.table("permissions")
    for decision in DECISIONS:
        key, restricts = f"permissions.{decision}", decision != "allow"
        for entry in file.strings(key, restricts=restricts):
            text = _in_claudes_syntax(entry, restricts, file.folders.root)
            file.rules += file.parse_rule(text, decision, file.origin(key, entry), entry)


def _in_claudes_syntax(entry: str, restricts: bool, root: str) -> str:
    found = re.fullmatch(r"(\w+)\s*(?:\((.*)\))?", entry.strip(), re.DOTALL)
    if found is None:
        return entry
    tool, specifier = found[1].lower(), (found[2] or "*").strip()
    match tool:
        case "shell" if not specifier.strip("*"):
            return "Bash"
        case "shell":
            # A colon ends the program's name. Further on it is part of a word, as in `npm run db:reset`.
            command = re.sub(r"^([^ :]+):", r"\1 ", specifier).strip()
            is_prefix = restricts or command == specifier
            return f"Bash({command} *)" if is_prefix and not command.endswith("*") else f"Bash({command})"
        case "read" | "write":
            name = "Read" if tool == "read" else "Edit"
            if specifier.startswith("/"):
                return f"{name}(/{specifier})"
            # Cursor's globs start at the workspace. A restriction holds at any depth all the same.
            if restricts or specifier.startswith("~"):
                return f"{name}({specifier})"
            return f"{name}(/{root}/{specifier})"
        case "webfetch" if specifier != "*":
            return f"WebFetch(domain:{specifier.removeprefix('domain:')})"
        case "mcp":
            server, name = [*re.split(r"\s*[:,]\s*", specifier, maxsplit=1), "*"][:2]
            return f"mcp__{server}__{name}"
    return entry
