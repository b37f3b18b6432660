"""Codex's hooks and profiles, with what comes of them. `real_programs/test_codex_guards.py` holds Codex to them."""

import json
import shlex

TREE = dict.fromkeys(("a.txt", "a.key", "s/b.key", ".env", "s/prod.env", "docs/a.md", "docs/drafts/b.md"), "TEXT\n")
ALL_READABLE = '[permissions.p.filesystem]\n":root" = "read"\n'


def profile(entries, *, head='extends = ":workspace"\n', more="", roots=":workspace_roots"):
    lines = "".join(f'"{path}" = "{access}"\n' for path, access in entries.items())
    return f'default_permissions = "p"\n[permissions.p]\n{head}{more}[permissions.p.filesystem."{roots}"]\n{lines}'


PROFILES = {
    "built in, read-only": ('default_permissions = ":read-only"\n', {"cat a.txt": True, "touch n.txt": False}),
    "built in, workspace": ('default_permissions = ":workspace"\n', {"cat a.txt": True, "touch n.txt": True}),
    "patterns are anchored": (
        profile({"*.key": "deny", "**/*.env": "none"}),
        {"cat a.key": False, "cat s/b.key": True, "cat .env": False, "cat s/prod.env": False, "touch n.txt": True},
    ),
    "the narrower path wins": (
        profile({"docs": "read", "docs/drafts": "write"}, roots=":project_roots"),
        {"cat docs/a.md": True, "touch docs/n.md": False, "touch docs/drafts/n.md": True, "cp a.txt docs": False},
    ),
    "an exception in a denied folder": (
        profile({"docs": "deny", "docs/drafts": "write"}),
        {"cat docs/a.md": False, "cat docs/drafts/b.md": True, "touch docs/drafts/n.md": True},
    ),
    "nothing is writable without extends": (
        profile({"docs": "write"}, head="", more=ALL_READABLE),
        {"cat a.txt": True, "touch n.txt": False, "touch docs/n.md": True},
    ),
    "the whole workspace is read": (profile({".": "read"}), {"cat a.txt": True, "touch n.txt": False}),
    "one profile extends another": (
        profile({"docs": "read"}, head='extends = "q"\n')
        + '[permissions.q]\nextends = ":workspace"\n[permissions.q.filesystem.":workspace_roots"]\n"a.key" = "deny"\n',
        {"cat a.key": False, "touch docs/n.md": False, "touch n.txt": True},
    ),
}
"""Each has a `config.toml`, and says which command lines succeed under it."""


def answer(**fields):
    return f"cat >/dev/null; echo {shlex.quote(json.dumps(fields))}"


def specific(event="PreToolUse", **fields):
    return answer(hookSpecificOutput={"hookEventName": event, **fields})


REFUSE = "cat >/dev/null; echo REASON >&2; exit 2"
COMMAND = "exec_command", {"cmd": "cat a.txt; touch made.txt"}
FAILING = "exec_command", {"cmd": "cat a.txt; touch made.txt; exit 3"}
PATCH = "apply_patch", "*** Begin Patch\n*** Add File: made.txt\n+x\n*** End Patch\n"
_SEES_PATCH = """! grep -q '"tool_name": *"apply_patch".*Add File: made.txt' || { echo REASON >&2; exit 2; }"""
_REWRITE = specific(permissionDecision="allow", updatedInput={"command": "echo OTHER"})
_DENY = specific(permissionDecision="deny", permissionDecisionReason="REASON")

HOOKS = {
    "exit 2": ("PreToolUse", "Bash", {"command": REFUSE}, COMMAND, False, "REASON"),
    "deny": ("PreToolUse", "^Ba.h$", {"command": _DENY}, COMMAND, False, "REASON"),
    "block": ("PreToolUse", "", {"command": answer(decision="block", reason="REASON")}, COMMAND, False, "REASON"),
    "another tool": ("PreToolUse", "apply_patch", {"command": REFUSE}, COMMAND, True, "TEXT"),
    "if is ignored": ("PreToolUse", "Bash", {"command": REFUSE, "if": "Bash(git *)"}, COMMAND, False, "REASON"),
    "async": ("PreToolUse", "Bash", {"command": REFUSE, "async": True}, COMMAND, True, "TEXT"),
    "rewrite": ("PreToolUse", "Bash", {"command": _REWRITE}, COMMAND, False, "OTHER"),
    "Write sees a patch": ("PreToolUse", "Write", {"command": _SEES_PATCH}, PATCH, False, "REASON"),
    "exit 2 afterwards": ("PostToolUse", "Bash", {"command": REFUSE}, COMMAND, True, "REASON"),
    "after a failure": ("PostToolUse", "Bash", {"command": REFUSE}, FAILING, True, "REASON"),
}
"""Each has an event, a matcher, an entry, a call, whether `made.txt` is made, and the one word that the model gets."""


def hooks_file(name):
    event, matcher, entry, *_ = HOOKS[name]
    return json.dumps({"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", **entry}]}]}})


def words_in(text):
    return [word for word in ("REASON", "TEXT", "OTHER") if word in text]
