"""Settings files, rules and command lines of any content must give a decision quickly, and never an exception.

Run it with `python fuzz/permission_rules.py -max_total_time=300 -timeout=10 -len_control=0 -max_len=160`.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["toolkind.policy", "toolkind.policy.settings", "toolkind.shell"]):
    from toolkind import Session
    from toolkind.backend.local.backend import LocalBackend

ROOT = tempfile.TemporaryDirectory()
PIECES = [
    *("Read(", "Edit(", "Bash(", "WebFetch(domain:", "Agent(", "mcp__", ":*", "**", "../", "~/", "//", "[!", "[[:a:]]"),
    *(
        "cat ",
        "cd ",
        "rm -r ",
        "git ",
        "sed ",
        "find ",
        "-exec ",
        "xargs ",
        "bash -c ",
        "env ",
        "grep -r ",
        "cp ",
        "-name ",
    ),
    *("<<E\n", "\nE\n", "<<<", "$(", "${", "for a in ", ";do ", ";done", "&&", "a=", "$a", *"()'\"`\\/*?[]{},;|<>- \n"),
]
FILES = [
    (".claude/settings.json", '{"permissions": {"deny": [%s], "defaultMode": %s}}'),
    (".claude/settings.json", '{"hooks": {"PreToolUse": [{"matcher": %s, "hooks": [%s]}]}}'),
    (".claude/settings.json", '{"sandbox": {"filesystem": {"denyRead": ["%s"], "allowRead": ["%s"]}}}'),
    ("opencode.json", '{"permission": {"read": %s}, "tools": %s}'),
    ("opencode.json", '{"permissions": [{"action": "%s", "resource": "%s", "effect": "deny"}],}'),
    (".codex/config.toml", "sandbox_mode = %s\n%s"),
    (".codex/config.toml", "default_permissions = 'p'\n[permissions.p.filesystem]\n'%s' = 'deny'\n'%s' = 'write'"),
    (".codex/rules/a.rules", "prefix_rule(pattern=[%s], match=[%s])"),
    (".cursor/cli.json", '{"permissions": {"deny": ["Shell(%s)", "Read(%s)"]}}'),
    (".gemini/settings.json", '{"tools": {"core": ["%s"], "exclude": ["run_shell_command(%s)"]}}'),
    (".gemini/policies/a.toml", "[[rule]]\ndecision = 'deny'\ntoolName = '%s'\ncommandPrefix = '%s'"),
    (".aiexclude", "%s\n!%s"),
]


class NoWalks(LocalBackend):
    """A line such as `grep -r x /` would spend the fuzzer's time on listing this machine."""

    def search(self, encoding):
        return None

    def list_folder(self, path):
        return []


def text(data: atheris.FuzzedDataProvider) -> str:
    def piece() -> str:
        at = data.ConsumeIntInRange(0, len(PIECES) + 15)
        return PIECES[at] if at < len(PIECES) else data.ConsumeUnicode(data.ConsumeIntInRange(1, 6))

    return "".join(piece() for _ in range(data.ConsumeIntInRange(0, 16)))


def check(raw: bytes) -> None:
    data = atheris.FuzzedDataProvider(raw)
    name, template = data.PickValueInList(FILES)
    file = Path(ROOT.name, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes((template % (text(data), text(data))).encode(errors="replace"))

    decision = data.PickValueInList(["allow", "ask", "deny"])
    rule = data.PickValueInList(["%s", "Read(%s)", "Edit(%s)", "Bash(%s)"]) % text(data)
    permissions = {decision: [rule]}
    permissions["deny"] = [*permissions.get("deny", ()), "Read(secret)"]
    with Session(ROOT.name, backend=NoWalks(), mode="ask", permissions=permissions) as session:
        session.problems()
        session.prepare("Bash", {"command": text(data)})  # nothing is run
        session.prepare("WebFetch", {"url": "https://a.test/", "prompt": "x"})
        session.prepare("Write", {"file_path": text(data), "content": ""})
        assert session.prepare("Write", {"file_path": "secret", "content": ""}).decision == "deny"
    file.unlink()


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
