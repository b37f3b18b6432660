"""Codex and Claude Code as clients of `toolkind mcp`."""

import json
from pathlib import Path

import pytest
from support import lay_out, patch

REPOSITORY = Path(__file__).parents[2]
GROKS_WRITE = "write", {"file_path": "new.txt", "content": "from grok"}
BEFORE, AFTER = b"one\r\ntwo\r\n", b"uno\r\ntwo\r\n"
CODEX_RUN = "exec", "--skip-git-repo-check", "--ephemeral", "--json", "go"
CLAUDE_RUN = "-p", "go", "--output-format", "json", "--no-session-persistence"


@pytest.mark.parametrize(("mode", "content"), [("workspace", AFTER), ("ask", BEFORE)])
def test_codex_edits_unless_a_person_must_agree(codex, model, root, home, mode, content):
    lay_out(root, {"app.py": BEFORE})
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[mcp_servers.kit]\ncommand = "toolkind"\nargs = ["mcp", "-n", "codex", "--mode", "{mode}"]\n')
        config.write('required = true\ndefault_tools_approval_mode = "approve"\n')
    model.script = [
        ("mcp__kit__apply_patch", {"input": patch("*** Update File: app.py", "@@", f"-{old}", "+uno")})
        for old in ("absent", "one")
    ]
    codex(*CODEX_RUN)
    assert "Error: " in json.dumps(model.requests[1]["input"][-1]["output"])
    assert (root / "app.py").read_bytes() == content


@pytest.mark.parametrize(("mode", "content"), [("workspace", AFTER), ("ask", BEFORE)])
def test_claude_code_edits_unless_a_person_must_agree(claude, model, root, mode, content):
    lay_out(root, {"app.py": BEFORE})
    servers = {"mcpServers": {"kit": {"type": "stdio", "command": "toolkind", "args": ["mcp", "--mode", mode]}}}
    model.script = [
        ("mcp__kit__Edit", {"file_path": "app.py", "old_string": old, "new_string": "uno"}) for old in ("absent", "one")
    ]
    claude(*CLAUDE_RUN, "--tools", "", "--mcp-config", json.dumps(servers), "--allowedTools", "mcp__kit")
    assert '"is_error": true' in json.dumps(model.requests[1])
    assert (root / "app.py").read_bytes() == content


def test_claude_code_gets_all_of_long_instructions(claude, model, root):
    rules = [f"Rule {number} holds." for number in range(400)]
    lay_out(root, {"app.py": BEFORE, ".cursorrules": "\n".join(rules)})
    servers = {"mcpServers": {"kit": {"type": "stdio", "command": "toolkind", "args": ["mcp"]}}}
    model.script = [("mcp__kit__Read", {"file_path": "app.py"})]
    claude(*CLAUDE_RUN, "--tools", "", "--mcp-config", json.dumps(servers), "--allowedTools", "mcp__kit")
    before, after = (json.dumps(request) for request in model.requests[:2])
    assert rules[0] in before and rules[-1] not in before
    assert [rule for rule in rules if rule not in after] == []


def test_codex_installs_the_plugin_and_hands_a_task_to_grok(codex, model, root, home):
    codex("plugin", "marketplace", "add", REPOSITORY)
    codex("plugin", "add", "grok@toolkind")
    with (home / ".codex/config.toml").open("a") as config:
        config.write('[plugins."grok@toolkind".mcp_servers.grok]\ndefault_tools_approval_mode = "approve"\n')
    model.script = [("mcp__grok__grok_run", {"prompt": "go"}), GROKS_WRITE]
    codex(*CODEX_RUN)
    assert "grok-x-search" in json.dumps(model.requests[0])
    assert (root / "new.txt").read_text() == "from grok"


def test_claude_code_installs_the_plugin_and_hands_a_task_to_grok(claude, model, root):
    claude("plugin", "validate", REPOSITORY)
    claude("plugin", "marketplace", "add", REPOSITORY)
    claude("plugin", "install", "grok@toolkind")
    model.script = [("mcp__plugin_grok_grok__grok_run", {"prompt": "go"}), GROKS_WRITE]
    claude(*CLAUDE_RUN, "--allowedTools", "mcp__plugin_grok_grok")
    assert "grok-x-search" in json.dumps(model.requests[0])
    assert (root / "new.txt").read_text() == "from grok"
