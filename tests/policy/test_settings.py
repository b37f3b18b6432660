"""Each program's settings keep their meaning, and trust decides what loads."""

import json

import pytest
from policy.calls import SETTINGS, decisions, pending, search_call, settings
from support import NAMESPACES, lay_out

from toolkind import Session, host_tool

FILES = {"a.txt": "old\n", "docs/b.md": "old\n", ".env": "old\n", ".env.example": "old\n"}


def opencode(permission):
    return {"opencode.json": json.dumps({"permission": permission})}


def messages(session):
    return "\n".join(map(str, session.problems()))


def test_an_untrusted_project_restricts_but_grants_nothing(open_session, root):
    hook = {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}
    permissions = {"allow": ["Bash(make:*)"], "deny": ["Read(.env)"], "defaultMode": "bypassPermissions"}
    files = {SETTINGS: json.dumps({"permissions": permissions, "hooks": hook})}
    session = open_session("claude", FILES | files, mode="ask")
    assert decisions(session, "make", "Read .env", "Read a.txt") == ["ask", "deny", "allow"]
    assert not (root / "ran").exists()
    assert "not trusted: 1 allow rule, 1 hook, the mode full-access" in messages(session)
    assert decisions(open_session(), "Write .git/x") == ["ask"]
    assert decisions(open_session(trust_project=True), "Write .git/x") == ["allow"]
    assert (root / "ran").exists()


def test_a_stricter_mode_needs_no_trust_and_the_hosts_mode_wins(open_session):
    assert decisions(open_session("claude", FILES | settings(defaultMode="plan")), "Edit a.txt") == ["deny"]
    assert decisions(open_session(mode="workspace"), "Edit a.txt") == ["allow"]


def test_later_changes_add_restrictions_but_lift_none_and_grant_nothing(open_session, root):
    session = open_session("claude", FILES | settings(deny=["Read(.env)"]), mode="ask", trust_project=True)
    assert decisions(session, "Read a.txt") == ["allow"]
    lay_out(root, settings(allow=["Bash"], deny=["Read(a.txt)"]))
    assert decisions(session, "Read a.txt", "Read .env", "make") == ["deny", "deny", "ask"]


def test_a_restored_session_goes_on_with_the_settings_that_it_began_with(open_session, root):
    def file(hook, **permissions):
        return {SETTINGS: json.dumps({"permissions": permissions, "hooks": {"PreToolUse": [{"hooks": [hook]}]}})}

    guard = {"command": "exit 2", "if": "Bash(ls *)"}
    files = FILES | file(guard, allow=["Bash(make)"], deny=["Read(.env)"], defaultMode="default")
    first = open_session("claude", files | {".codex/rules/a.rules": "prefix_rule(['cc'])"}, trust_project=True)
    assert decisions(first, "make") == ["allow"]
    lay_out(root, file("touch ran", allow=["Bash"], deny=["Read(a.txt)"], defaultMode="bypassPermissions"))
    state = first.state()
    for _ in range(2):
        later = open_session(state=json.loads(json.dumps(state)), trust_project=True)
        assert decisions(later, "make", "cc", "npm i", "ls", "Read .env", "Read a.txt") == [
            *("allow", "allow", "ask"),
            *("deny", "deny", "deny"),
        ]
        state = later.state()
    assert not (root / "ran").exists() and "added after the session began" in messages(later)
    assert decisions(open_session(state=state), "make", "Read .env") == ["ask", "deny"]
    assert decisions(open_session(trust_project=True), "npm i") == ["allow"]


def test_the_home_folder_is_read_only_when_given_and_is_trusted(open_session, root, monkeypatch):
    home = root.parent / "home"
    lay_out(home, settings(allow=["Bash(make)"], deny=["Read(a.txt)", "Read(~/.ssh/**)"]))
    monkeypatch.setenv("HOME", str(home))
    requests = ("make", "Read a.txt", "cat ~/.ssh/id")
    assert decisions(open_session("claude", FILES, mode="ask"), *requests) == ["ask", "allow", "ask"]
    assert decisions(open_session(mode="ask", home=home), *requests) == ["allow", "deny", "deny"]


DENY = '{"permissions": {"deny": ["Read(.env)"]}}'


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + DENY.encode(),
        DENY.encode("utf-16"),
        '// why\r\n{"permissions": {"deny": ["Read(.env)",],},}\r\n',
        '{"permissions": {"deny": ["Read(.env)"], "deny": ["Bash(make)"]}}',
        '{"Permissions": {"Deny": "read(./.env)"}}',
        '{"deny": ["Read (.env"]}',
        '{"permission": {"denied": ["Reed(.env)"]}}',
    ],
)
def test_a_deny_holds_as_people_write_it(open_session, text):
    assert decisions(open_session("claude", FILES | {SETTINGS: text}), "Read .env", "Read a.txt") == ["deny", "allow"]


@pytest.mark.parametrize("rule", ["Bsah(git push:*)", "Shell(git push:*)", "BASH", "Bassh", "Exec_Command"])
def test_a_deny_holds_with_a_slip_or_another_name_for_its_tool(open_session, rule):
    session = open_session("codex", FILES | settings(deny=[rule]))
    assert decisions(session, "git push", "Read a.txt") == ["deny", "allow"]
    assert session.prepare("Bash", {"command": "git push"}).decision == "deny"
    assert decisions(open_session("codex", settings(allow=[rule]), mode="ask", trust_project=True), "make") == ["ask"]


def test_a_deny_holds_for_a_hosts_tool_in_any_letter_case(open_session):
    def deploy() -> str:
        """Ship it."""
        return "shipped"

    session = open_session(extra_tools=[host_tool(deploy)], mode="full-access", permissions={"deny": ["Deploy"]})
    assert session.call("deploy", {}).code == "denied"


@pytest.mark.parametrize("decision", ["deny", "ask"])
@pytest.mark.parametrize("named", ["folder", "header"])
def test_a_rule_on_a_skill_holds_for_both_its_names(open_session, named, decision):
    files = {".claude/skills/folder/SKILL.md": "---\nname: header\ndescription: Ships.\n---\nShip it."}
    session = open_session("claude", files, permissions={decision: [f"Skill({named})"], "allow": ["Skill"]})
    assert [session.prepare("Skill", {"skill": name}).decision for name in ("folder", "header")] == [decision] * 2


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_tool_that_is_denied_whole_is_not_offered(open_session, namespace):
    def kinds(files):
        return {each.tool.kind.value for each in open_session(namespace, files).definitions()}

    assert {"execute", "edit"} <= kinds(opencode({"bash": {"*": "deny", "git *": "allow"}, "edit": {"a": "deny"}}))
    left = kinds(opencode({"edit": "deny"}) | settings(deny=["Bash"]))
    assert "read" in left and not left & {"execute", "monitor", "edit", "write"}


def test_a_deny_holds_whatever_its_blanks_and_unicode_form(open_session):
    session = open_session("claude", settings(deny=["Bash(git\xa0 push:*)", "Edit(caf\xe9/**)"], defaultMode="plna"))
    assert decisions(session, "git push", "Write cafe\u0301/x", "Write x") == ["deny", "deny", "ask"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["[id]", "[[...slug]]", "a[", "[z-a]", "#x", "a(b)"])
def test_a_deny_holds_for_a_name_that_looks_like_a_pattern(open_session, name):
    session = open_session(permissions={"deny": [f"Edit(app/{name}/**)"]})
    assert decisions(session, f"Write app/{name}/x", "Write app/other/x") == ["deny", "allow"]


@pytest.mark.parametrize("path", ["a\0b", "\ud800", "*a" * 30])
def test_a_deny_that_cannot_be_matched_asks(open_session, path):
    session = open_session("claude", settings(deny=[f"Edit({path})"]))
    assert decisions(session, "Write " + "a" * 200) == ["ask"]


def test_a_broken_file_widens_nothing(open_session):
    session = open_session("claude", FILES | {SETTINGS: DENY[:-2]})
    assert decisions(session, "Read .env", "Read a.txt", "Edit a.txt", "ls") == ["deny", "ask", "ask", "ask"]
    assert "settings.json:1" in messages(session)


def test_mistaken_rules_are_reported(open_session, root):
    allow = ["Edit:*", "Write(docs/**)", "Bash(make)", "Bsah"]
    deny = ["Bash:*", f"Read({root}/a.txt)"]
    session = open_session(
        "claude", FILES | settings(allow=allow, deny=deny, defaultMode="allowEdits"), mode="ask", trust_project=True
    )
    assert decisions(session, "Edit docs/b.md", "ls") == ["ask", "deny"]
    for part in (
        "Edit:*",
        "Write Edit(docs/**)",
        "Bash(make) can never",
        "called Bsah",
        "likely a mistake",
        "allowEdits",
    ):
        assert part in messages(session)


def test_in_opencode_the_last_match_wins(open_session):
    permission = {
        "bash": {"*": "deny", "git *": "allow", "git push *": "ask"},
        "read": {"*.env*": "deny", "*.env.example": "allow"},
        "edit": {"*": "deny", "docs/*": "allow"},
    }
    requests = (
        "ls",
        "cd docs && git commit",
        "git push",
        "Read .env",
        "Read .env.example",
        "Edit a.txt",
        "Edit docs/b.md",
    )
    session = open_session("codex", FILES | opencode(permission), mode="ask", trust_project=True)
    assert decisions(session, *requests) == ["deny", "allow", "ask", "deny", "allow", "deny", "allow"]
    untrusted = open_session("codex", mode="ask")
    assert decisions(untrusted, *requests) == ["deny", "ask", "ask", "deny", "allow", "deny", "ask"]


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_opencode_rules_come_after_its_default_for_env_files(open_session, namespace):
    session = open_session(namespace, FILES | {"a.env.local": "old\n"} | opencode({"webfetch": "deny"}))
    requests = ("Read .env", "Read a.env.local", "Read .env.example", "Read a.txt")
    assert decisions(session, *requests) == ["ask", "ask", "allow", "allow"]
    assert session.prepare(*search_call(namespace, "old")).decision == "allow"
    assert decisions(open_session(namespace, opencode({"read": "allow"})), "Read .env") == ["allow"]


def test_an_opencode_catch_all_cancels_what_is_above_it(open_session):
    session = open_session("claude", FILES | opencode({"edit": "deny", "*": "ask"}))
    assert decisions(session, "Edit a.txt", "Read a.txt") == ["ask", "ask"]
    assert "can never decide" in messages(session)


def test_an_opencode_catch_all_is_about_tools_and_not_what_they_come_across(open_session):
    session = open_session("claude", FILES | opencode({"*": "deny", "bash": {"cat *": "allow"}}), trust_project=True)
    assert decisions(session, "cat a.txt", "Read a.txt", "Edit a.txt") == ["allow", "deny", "deny"]


def test_an_untrusted_project_cannot_cancel_the_users_opencode_rule(open_session, root):
    lay_out(root.parent, {"home/.config/opencode/opencode.jsonc": '{"permission": {"edit": "deny",},} // mine'})
    options = {"home": root.parent / "home"}
    assert decisions(open_session("claude", FILES | opencode({"edit": "allow"}), **options), "Edit a.txt") == ["deny"]
    assert decisions(open_session(trust_project=True, **options), "Edit a.txt") == ["allow"]


def test_between_programs_the_strictest_wins(open_session):
    files = (
        FILES
        | opencode("allow")
        | settings(ask=["Edit"])
        | {".codex/rules/a.rules": "prefix_rule(['make'], 'forbidden')"}
    )
    assert decisions(open_session("claude", files, trust_project=True), "Edit a.txt", "make") == ["ask", "deny"]


def test_codex_rules(open_session):
    rules = """
prefix_rule(pattern=["npm", ["test", "ci"]], match=["npm ci"])
prefix_rule(pattern=["npm", "ci", "-f"], decision="prompt")
prefix_rule(pattern=["rm", "-rf"], decision="forbidden", justification="Use trash.")
prefix_rule(pattern=["make"], match=["cmake"])
print("hello")
"""
    session = open_session("opencode", {".codex/rules/a.rules": rules}, mode="ask", trust_project=True)
    requests = ("npm test -v", "npm ci -f", "npm run", "rm -rf x", "rm -fr x", "make", "ls")
    assert decisions(session, *requests) == ["allow", "ask", "ask", "deny", "deny", "ask", "allow"]
    assert "a.rules:4" in pending(session, "rm -rf x").reason and "Use trash." in pending(session, "rm -rf x").reason
    assert "a.rules:5" in messages(session) and "a.rules:6" in messages(session)


def test_a_codex_restriction_that_is_not_literal_makes_commands_ask(open_session):
    rules = "for name in ['ls']:\n  prefix_rule(pattern=[name], decision='forbidden')"
    assert decisions(open_session("claude", FILES | {".codex/rules/a.rules": rules}), "ls", "Read a.txt") == [
        "ask",
        "allow",
    ]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ('sandbox_mode = "read-only"', ["deny", "deny"]),
        ('# mine\rsandbox_mode = "read-only"\r', ["deny", "deny"]),
        ('approval_policy = "untrusted"', ["ask", "ask"]),
        ('approval_policy = "never"', ["allow", "deny"]),
        ('profile = "x"\n[profiles.x]\nsandbox_mode = "danger-full-access"', ["allow", "allow"]),
        ('sandbox_mode = "readonly"', ["ask", "ask"]),
        ('sandbox_mode = "read-only"\n[broken', ["deny", "deny"]),
    ],
)
def test_codex_modes(open_session, config, expected):
    session = open_session("claude", FILES | {".codex/config.toml": config}, trust_project=True)
    assert decisions(session, "Edit a.txt", "Write .git/x") == expected


def test_a_mistake_in_the_hosts_own_rules_raises(open_session):
    with pytest.raises(ValueError, match="allow, ask, deny"):
        open_session(permissions={"denied": ["Bash"]})


def test_settings_load_in_a_folder_whose_name_starts_with_a_star(root):
    lay_out(root / "*draft", FILES | settings(deny=["Read(a.txt)"]))
    with Session(root / "*draft") as session:
        assert decisions(session, "Read a.txt") == ["deny"]
