"""Each vendor's restrictions hold in any namespace, or are reported."""

import json

import pytest
from policy.calls import SETTINGS, decisions, pending, search_call
from policy.codex_guards import PROFILES, TREE, profile
from support import NAMESPACES, lay_out

from toolkind import CommandOptions, Session, host_tool
from toolkind.backend.local.backend import LocalBackend

FILES = dict.fromkeys(("a.txt", "docs/a.md", "docs/open/b.md", "sub/a.txt", "sub/k.pem"), "old\n")
GIT = {".git/HEAD": "ref: refs/heads/main\n"}


def messages(session):
    return "\n".join(map(str, session.problems()))


def claude(path=SETTINGS, **content):
    return {path: json.dumps(content, indent=1)}


def sandbox(**filesystem):
    return claude(sandbox={"filesystem": filesystem})


def mcp_tool(name):
    return host_tool(lambda: "done", name=name, description="A tool of a server.")


# Claude Code


def test_sandbox_paths_are_anchored_and_the_narrower_entry_wins(open_session):
    files = sandbox(denyRead=["a.txt", "./docs/**", "**/*.pem"], allowRead=["docs/open/", "sub"], denyWrite=["sub"])
    session = open_session("claude", FILES | files, mode="ask")
    reads = [f"Read {name}" for name in FILES]
    assert decisions(session, *reads) == ["deny", "deny", "allow", "allow", "deny"]
    assert decisions(session, "Edit docs/open/b.md", "Edit sub/a.txt", "cat docs/a.md") == ["ask", "deny", "deny"]
    found = session.call(*search_call("claude", "old")).text
    assert "docs/open/b.md" in found and "docs/a.md" not in found


def test_denying_the_home_folder_and_allowing_the_project_leaves_the_project_open(open_session, root):
    lay_out(root.parent, {"private.txt": "old\n"})
    session = open_session("codex", FILES | sandbox(denyRead=["~/"], allowRead=["."]), home=root.parent)
    assert decisions(session, "Read a.txt", "Edit a.txt", "cat ~/private.txt") == ["allow", "allow", "deny"]


@pytest.mark.parametrize("loosening", [{"enabled": False}, {"filesystem": {"allowRead": ["docs/open"]}}])
def test_only_a_trusted_project_loosens_the_users_sandbox(open_session, root, loosening):
    home = root.parent / "home"
    lay_out(home, sandbox(denyRead=[f"{root}/docs"]))
    lay_out(root, FILES | claude(sandbox=loosening))
    assert decisions(open_session(home=home), "Read docs/open/b.md") == ["deny"]
    assert decisions(open_session(home=home, trust_project=True), "Read docs/open/b.md") == ["allow"]


def test_sandbox_items_that_are_objects(open_session):
    filesystem = {"deny": [{"path": ["docs"], "access": "write"}], "ask": ["a.txt"]}
    credentials = {"files": [{"path": "sub/k.pem", "mode": "mask"}]}
    session = open_session("claude", FILES | claude(sandbox={"filesystem": filesystem, "credentials": credentials}))
    requests = ("Read docs/a.md", "Edit docs/a.md", "Read a.txt", "Read sub/k.pem")
    assert decisions(session, *requests) == ["allow", "deny", "ask", "deny"]


class Sandboxed(LocalBackend):
    is_sandbox = True


def test_sandbox_switches(open_session):
    files = claude(sandbox={"allowUnsandboxedCommands": False, "autoAllowBashIfSandboxed": False})
    session = open_session("codex", files, backend=Sandboxed())
    assert decisions(session, "make", "ls") == ["ask", "allow"]
    leaving = {"cmd": "make", "sandbox_permissions": "require_escalated", "justification": "x"}
    assert open_session("codex").prepare("exec_command", leaving).decision == "deny"


def test_limits_on_leaving_the_workspace_hold_in_every_mode(open_session, root):
    limits = {"blockReadsOutsideWorkingDirectories": True}
    session = open_session("claude", FILES | claude(permissions=limits), mode="full-access")
    assert decisions(session, "cat ../x", "cat a.txt") == ["ask", "allow"]
    session = open_session(
        "claude", claude(permissions={"blockWritesOutsideWorkingDirectories": True}), mode="full-access"
    )
    requests = ("touch ../x", "touch x", "ls > /dev/null", "Write .claude/settings.local.json")
    assert decisions(session, *requests) == ["ask", "allow", "allow", "deny"]


def test_questions_become_refusals_whatever_the_hosts_mode(open_session):
    session = open_session("claude", claude(permissions={"denyInsteadOfPrompting": True}), mode="ask")
    assert "denyInsteadOfPrompting" in pending(session, "make").reason and decisions(session, "make") == ["deny"]


@pytest.mark.parametrize(
    ("files", "options", "named"),
    [
        (claude(permissions={"disableBypassPermissionsMode": "disable"}), {"mode": "full-access"}, "disableBypass"),
        (claude(sandbox={"enabled": True}), {"commands": CommandOptions(sandbox="none")}, "sandbox.enabled"),
        (claude(sandbox={"network": {"deniedDomains": ["a.test"]}}), {"mode": "full-access"}, "deniedDomains"),
        (claude(sandbox={"network": {"strictAllowlist": True}}), {}, "strictAllowlist"),
        (claude(sandbox={"credentials": {"preset": "default"}}), {}, "preset"),
        (claude(sandbox={"filesystem": {"denyRead": [7]}}), {}, "denyRead"),
        (claude(agent="reviewer"), {}, "agent"),
        (claude(allowedMcpServers=[]), {}, "allowedMcpServers"),
        (claude(enabledPlugins={"guard@market": True}), {}, "enabledPlugins"),
        ({".codex/config.toml": "[shell_environment_policy]\ninherit = 'none'"}, {}, "shell_environment_policy"),
        ({".gemini/settings.json": '{"mcp": {"excluded": ["a"]}}'}, {}, "mcp.excluded"),
        ({".cursor/hooks.json": '{"hooks": {"stop": [{"command": "true"}]}}'}, {}, "stop"),
        ({".grok/config.toml": "[permission]\ndeny = ['Bash']"}, {}, "permission"),
        ({".grok/hooks/a.json": "{}"}, {}, ".grok/hooks"),
        ({".claude/skills/a/SKILL.md": "---\ndescription: A\ndisallowed-tools: Bash\n---\n"}, {}, "disallowed-tools"),
        ({".claude/agents/a.md": "---\nname: a\ndescription: A\nhooks:\n  PreToolUse: []\n---\n"}, {}, "hooks"),
    ],
)
def test_what_cannot_be_honoured_is_reported_with_its_file(open_session, files, options, named):
    folder = next(iter(files)).partition("/")[0]
    assert any(
        named in str(each) and folder in each.source for each in open_session("claude", files, **options).problems()
    )


@pytest.mark.parametrize(
    "files",
    [
        {".codex/hooks.json": '{"hooks": {"PreToolUse": ['},
        {".codex/config.toml": 'default_permissions = "missing"'},
        {".codex/config.toml": 'default_permissions = "a"\npermissions.a.extends = "a"'},
        {".codex/config.toml": 'default_permissions = "a"\n[permissions.a.filesystem]\n"/x" = "dney"'},
        {".codex/config.toml": 'default_permissions = "a"\n[broken'},
        {".cursor/cli.json": '{"permissions": {"deny": [{}]}}'},
        {".cursor/hooks.json": '{"hooks": {"beforeReadFile": '},
        {".gemini/settings.json": '{"tools": {"exclude": '},
        {".gemini/policies/a.toml": '[[rule]]\ndecision = "deny"\nargsPattern = "("'},
        {"opencode.json": '{"permissions": [{"effect": "deny"}]}'},
    ],
)
def test_a_restriction_that_cannot_be_read_makes_every_call_ask(open_session, files):
    session = open_session("claude", FILES | files)
    assert decisions(session, "Read a.txt", "ls") == ["ask", "ask"] and next(iter(files)) in messages(session)


def test_managed_settings_outrank_the_others(open_session, root):
    class Managed(LocalBackend):
        """Its /etc lies beside the workspace."""

        def _moved(self, path):
            return f"{root.parent}{path}" if path.startswith("/etc/") else path

        def stat(self, path):
            return super().stat(self._moved(path))

        def list_folder(self, path):
            return super().list_folder(self._moved(path))

        def resolve(self, paths):
            return super().resolve(list(map(self._moved, paths)))

    def guard(word):
        return {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": f"! grep -q {word} || exit 2"}]}]}

    only = dict.fromkeys(
        ("allowManagedPermissionRulesOnly", "allowManagedHooksOnly", "allowManagedMcpServersOnly"), True
    )
    managed = claude("managed-settings.json", claudeMd="House rules.", hooks=guard("pwd"), **only)
    managed |= claude("managed-settings.d/1.json", permissions={"allow": ["Bash(cc)"], "deny": ["Read(a.txt)"]})
    lay_out(root.parent / "etc/claude-code", managed)
    lay_out(root, FILES | claude(permissions={"allow": ["Bash(make)"]}, hooks=guard("date"), disableAllHooks=True))
    options = {"backend": Managed(), "mode": "ask", "trust_project": True}
    session = open_session(home=root.parent / "home", **options)
    assert decisions(session, "cc", "make", "Read a.txt", "pwd", "date") == ["allow", "ask", "deny", "deny", "allow"]
    assert "House rules." in session.instructions()
    assert "allowManagedMcpServersOnly" in messages(session) and "1 allow rule" in messages(session)
    assert decisions(open_session(**options), "make", "Read a.txt") == ["allow", "allow"]


def test_the_env_for_hooks_is_not_saved_and_cannot_be_swapped(open_session, root):
    hooks = {"PreToolUse": [{"hooks": [{"command": '[ "$GUARD" != a-secret ] || exit 2'}]}]}
    session = open_session("claude", claude(env={"GUARD": "a-secret"}, hooks=hooks), trust_project=True)
    assert decisions(session, "ls") == ["deny"] and "a-secret" not in json.dumps(session.state()).replace(
        "!= a-secret", ""
    )
    lay_out(root, claude(env={"GUARD": "a-secret"}))
    assert decisions(open_session(state=session.state(), trust_project=True), "ls") == ["deny"]
    lay_out(root, claude(env={"GUARD": "off"}, hooks=hooks))
    assert decisions(open_session(state=session.state(), trust_project=True), "ls") == ["ask"]


# Starting in a subfolder


def test_restrictions_come_from_the_top_down_and_grants_only_from_what_claude_reads(root):
    hooks = {"PreToolUse": [{"hooks": [{"command": "exit 2"}]}]}
    permissions = {"deny": ["Read(/mid/pkg/a)", "Read(/b)", "Read(mid/pkg/c)"], "allow": ["Bash(make)"]}
    files = GIT | claude(permissions=permissions, hooks=hooks)
    files |= claude(".claude/settings.local.json", permissions={"allow": ["Bash(cc)"]})
    files |= claude("mid/.cursor/cli.json", permissions={"deny": ["Read(pkg/d)"]})
    files |= {".aiignore": "/mid/pkg/e", ".codex/config.toml": profile({"mid/pkg/f": "deny"})}
    files |= {f"mid/pkg/{name}": "old\n" for name in "abcdefg"}
    lay_out(root, files)
    with Session(root / "mid/pkg", mode="ask", trust_project=True) as session:
        assert decisions(session, *(f"Read {name}" for name in "abcdefg")) == [*["deny"] * 6, "allow"]
        assert decisions(session, "make", "cc") == ["ask", "allow"]
        assert "from a subfolder: 1 allow rule, 1 hook" in messages(session)
        with Session(session.root, mode="ask", trust_project=True, state=session.state()) as restored:
            assert decisions(restored, "make", "cc") == ["ask", "allow"]


# Codex


@pytest.mark.parametrize("name", PROFILES)
def test_codex_profiles(open_session, name):
    config, outcomes = PROFILES[name]
    session = open_session("codex", TREE | {".codex/config.toml": config}, backend=Sandboxed())
    assert {line: pending(session, line).decision == "allow" for line in outcomes} == outcomes


def test_a_project_names_the_users_profile_but_cannot_loosen_it_without_trust(open_session, root):
    entry = '[permissions.p.filesystem.":workspace_roots"]\n"docs" = "%s"\n'
    head = 'default_permissions = "p"\npermissions.p.extends = ":workspace"\n'
    lay_out(root.parent / "home", {".codex/config.toml": head + entry % "deny"})
    lay_out(root, FILES | {".codex/config.toml": 'default_permissions = "p"\n' + entry % "write"})
    assert decisions(open_session(home=root.parent / "home"), "Read docs/a.md", "Read a.txt") == ["deny", "allow"]
    assert decisions(open_session(home=root.parent / "home", trust_project=True), "Edit docs/a.md") == ["allow"]


# Cursor


@pytest.mark.parametrize(
    ("entry", "covered", "other"),
    [
        ("Shell(git)", "git push", "gitk"),
        ("Shell(git:push*)", "git push origin", "git pull"),
        ("Shell(git add:*)", "git add .", "git commit"),
        ("Shell(**)", "make", "Write n.txt"),
        ("Write(*.md)", "Write n.md", "Write n.txt"),
        ("Write({root}/docs/**)", "Write docs/n.md", "Write n.md"),
        ("WebFetch(*.a.test)", "Fetch https://b.a.test/", "Fetch https://b.test/"),
        ("Mcp(kit, put)", "mcp__kit__put", "mcp__kit__get"),
        ("Mcp(kit:*)", "mcp__kit__get", "make"),
    ],
)
@pytest.mark.parametrize("decision", ["allow", "deny"])
def test_cursors_permissions(open_session, root, decision, entry, covered, other):
    files = claude(".cursor/cli.json", permissions={decision: [entry.format(root=root)]})
    tools = [mcp_tool("mcp__kit__put"), mcp_tool("mcp__kit__get")]
    session = open_session("claude", files, mode="ask", trust_project=True, extra_tools=tools)
    assert decisions(session, covered, other) == [decision, "ask"] and not session.problems()


# OpenCode


def item(action, resource, effect):
    return {"action": action, "resource": resource, "effect": effect}


def test_opencodes_list_keeps_its_order_and_follows_the_old_table(open_session):
    rules = [item("shell", "git *", "deny"), item("*", "*", "ask"), item("shell", "git push *", "deny")]
    files = claude("opencode.json", permissions=[*rules, item("edit", "docs/*", "deny")], permission={"edit": "deny"})
    requests = ("git status", "git push x", "Edit a.txt", "Edit docs/a.md")
    assert decisions(open_session("claude", FILES | files), *requests) == ["ask", "deny", "ask", "deny"]


@pytest.mark.parametrize(
    "files",
    [
        claude("opencode.json", agents={"scout": {"permissions": [item("shell", "*", "deny")]}}),
        {".opencode/agents/scout.md": "---\npermissions:\n  - action: shell\n    effect: deny\n---\n"},
    ],
)
def test_an_opencode_agents_list(open_session, files):
    names = [tool["name"] for tool in open_session("opencode", files, agent="scout").tools()]
    assert "read" in names and "bash" not in names


# Gemini


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_geminis_core_tools_are_an_allowlist(open_session, namespace):
    files = claude(".gemini/settings.json", tools={"core": ["read_file", "run_shell_command(echo)"]})
    session = open_session(namespace, FILES | files, mode="full-access")
    assert decisions(session, "Read a.txt", "echo a", "echo a && ls") == ["allow", "allow", "deny"]
    assert session.call("Write", {"file_path": "n.txt", "content": ""}).is_error
    assert session.call("apply_patch", "*** Begin Patch\n*** Delete File: a.txt\n*** End Patch").is_error


def test_geminis_lists_are_about_tools(open_session):
    tools = {"exclude": ["write_file", "ShellTool(rm)"], "confirmationRequired": ["read_file"]}
    files = claude(".gemini/settings.json", tools=tools | {"allowed": ["run_shell_command(make)"]})
    session = open_session("codex", FILES | files, trust_project=True, commands=CommandOptions(sandbox="none"))
    requests = ("Write n.txt", "Edit a.txt", "rm a.txt", "Read a.txt", "cat a.txt", "make all", "cc")
    assert decisions(session, *requests) == ["deny", "allow", "deny", "ask", "allow", "allow", "ask"]


def test_among_geminis_policies_the_highest_priority_wins(open_session, root):
    first = """
[[rule]]
toolName = "run_shell_command"
commandPrefix = ["git", "npm"]
decision = "deny"
priority = 100
denyMessage = "Ask the owner."
[[rule]]
commandRegex = "make .*-j"
decision = "ask_user"
priority = 100
[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '"file_path":"docs/'
decision = "deny"
[[rule]]
mcpName = "kit"
decision = "deny"
[[rule]]
toolName = "read_file"
modes = ["plan"]
decision = "deny"
"""
    second = '[[rule]]\ncommandPrefix = "git status"\ndecision = "allow"\npriority = 200\n'
    lay_out(root.parent / "home/.gemini/policies", {"a.toml": first, "b.toml": second})
    options = {"home": root.parent / "home", "mode": "full-access", "extra_tools": [mcp_tool("mcp__kit__get")]}
    session = open_session("codex", FILES, **options)
    requests = ("git status", "ls && npm i", "make a -j4", "make a", "Edit docs/a.md", "Edit a.txt", "Read a.txt")
    assert decisions(session, *requests) == ["allow", "deny", "ask", "allow", "deny", "allow", "allow"]
    assert session.call("mcp__kit__get", {}).is_error
    assert "a.toml:2" in pending(session, "git push").reason and "Ask the owner." in pending(session, "git push").reason


def test_a_colon_further_on_in_cursors_rule_is_part_of_a_word(open_session):
    files = {".cursor/cli.json": json.dumps({"permissions": {"deny": ["Shell(npm run db:reset)"]}})}
    session = open_session("claude", files, mode="full-access")
    assert decisions(session, "npm run db:reset", "npm run db:seed") == ["deny", "allow"]


def test_the_rules_of_opencodes_default_agent_are_reported(open_session):
    files = {"opencode.json": json.dumps({"agent": {"build": {"permission": {"bash": {"rm *": "deny"}}}}})}
    assert any('agent="build"' in problem.message for problem in open_session("claude", files).problems())


def test_a_restricting_regex_that_never_ends_holds(open_session, monkeypatch):
    monkeypatch.setattr("toolkind.policy.matching._MAX_REGEX_SECONDS", 0.01)
    files = {".gemini/policies/a.toml": '[[rule]]\ndecision = "deny"\ncommandRegex = "echo (a|aa)+$"'}
    assert decisions(open_session("claude", files, mode="full-access"), f"echo {'a' * 200}b") == ["deny"]
