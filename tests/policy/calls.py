"""One request in each namespace's spelling, and settings files."""

import json

from support import edit_call, read_call, write_call

SETTINGS = ".claude/settings.json"


def settings(**permissions):
    return {SETTINGS: json.dumps({"permissions": permissions}, indent=1)}


def shell_call(namespace, line):
    match namespace:
        case "codex":
            return "exec_command", {"cmd": line}
        case "claude":
            return "Bash", {"command": line}
        case "opencode":
            return "bash", {"command": line}
    tool = "run_terminal_cmd" if namespace == "grok_build_concise" else "run_terminal_command"
    return tool, {"command": line, "description": "a test"}


def search_call(namespace, pattern, path="."):
    tool = {"codex": "grep_files", "claude": "Grep", "grok_build_hashline": "hashline_grep"}.get(namespace, "grep")
    return tool, {"pattern": pattern, "path": path}


def list_call(namespace, root):
    if namespace in ("claude", "opencode"):
        return "Glob" if namespace == "claude" else "glob", {"pattern": "**/*"}
    return "list_dir", {"dir_path" if namespace == "codex" else "target_directory": str(root)}


def call_of(session, request):
    """`Read PATH`, `Write PATH`, `Edit PATH` (of the line `old`), `Fetch URL`, `mcp__...`, or a command line."""
    namespace, (verb, _, rest) = session.namespace, request.partition(" ")
    path = f"{session.root}/{rest}" if namespace == "codex" and not rest.startswith("/") else rest
    match verb:
        case "Read":
            return read_call(namespace, path)
        case "Write":
            return write_call(namespace, rest, "new\n")
        case "Edit":
            return edit_call(session, rest, "old", "new")
        case "Fetch":
            tool = {"claude": "WebFetch", "opencode": "webfetch"}.get(namespace, "web_fetch")
            return tool, {"url": rest, "prompt": "anything"}
    return (request, {}) if request.startswith("mcp__") else shell_call(namespace, request)


def pending(session, request):
    prepared = session.prepare(*call_of(session, request))
    is_policy = "denied" in prepared.reason or "outside the workspace" in prepared.reason or prepared.kind != "other"
    assert prepared.decision != "deny" or is_policy or request.startswith("mcp__"), prepared.reason
    return prepared


def decisions(session, *requests):
    return [pending(session, request).decision for request in requests]
