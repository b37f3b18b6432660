"""Settings files, rules and command lines of any content must give a decision quickly, and never an exception.

Run it with `python fuzz/permission_rules.py -max_total_time=300 -timeout=10 -len_control=0 -max_len=160`.
"""

import sys
import tempfile

import atheris

with atheris.instrument_imports(include=["toolkind.policy", "toolkind.policy.settings", "toolkind.shell"]):
    from toolkind import Session
    from toolkind.backend.local.backend import LocalBackend
    from toolkind.policy.settings.files import read
    from toolkind.policy.settings.model import Settings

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
    ("claude", '{"permissions": {"deny": [%s], "defaultMode": %s}}'),
    ("claude", '{"hooks": {"PreToolUse": [{"matcher": %s, "hooks": [%s]}]}}'),
    ("opencode", '{"permission": {"read": %s}, "tools": %s}'),
    ("codex", "sandbox_mode = %s\n%s"),
    ("codex-rules", "prefix_rule(pattern=[%s], match=[%s])"),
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
    format_, template = data.PickValueInList(FILES)
    read(template % (text(data), text(data)), format_, Settings("any", "file", True), ROOT.name)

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


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
