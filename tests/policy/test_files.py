"""Modes, denied files and approval, through the file tools."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from policy.calls import call_of, decisions, list_call, pending, search_call, settings
from support import NAMESPACES, lay_out, patch, snapshot

from toolkind import Answer, Services, Session, host_tool

FILES = {"a.txt": "old\n", "b.txt": "old\n", "keys/prod.txt": "old\nhunter2\n"}
ANYTHING = {"allow": ["Bash", "Edit"]}


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("read-only", ["allow", "deny", "allow", "deny", "ask"]),
        ("ask", ["allow", "ask", "allow", "ask", "ask"]),
        ("full-access", ["allow"] * 5),
    ],
)
def test_modes(open_session, mode, expected):
    session = open_session("claude", FILES, mode=mode)
    assert decisions(session, "Read a.txt", "Edit a.txt", "ls", "make", "Fetch https://a.test") == expected


def test_an_unknown_mode_is_the_hosts_mistake(root):
    with pytest.raises(ValueError, match="read-only"):
        Session(root, mode="readonly")


def test_no_rule_lifts_read_only(open_session):
    session = open_session("claude", FILES, mode="read-only", permissions={**ANYTHING, "ask": ["Edit(b.txt)"]})
    assert decisions(session, "Edit a.txt", "Edit b.txt", "make") == ["deny"] * 3


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_plan_mode_holds_in_every_mode_but_for_the_plan_file(open_session, namespace):
    session = open_session(namespace, FILES, mode="full-access", permissions=ANYTHING)
    session.planning = True
    assert decisions(session, "Edit a.txt", "echo x > a.txt", "make", "cat a.txt") == ["deny", "deny", "deny", "allow"]
    assert session.plan_path in pending(session, "Edit a.txt").reason
    assert not session.call(*call_of(session, f"Write {session.plan_path}")).is_error
    session.planning = False
    assert decisions(session, "Edit a.txt") == ["allow"]


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize(
    "hider", [settings(deny=["Read(prod.txt)"]), settings(deny=["Read(keys/**)"]), {".cursorignore": "keys/"}]
)
def test_a_hidden_file_is_missing_from_searches_listings_and_hints(open_session, root, namespace, hider):
    session = open_session(namespace, FILES | hider)
    for call in (search_call(namespace, "old"), list_call(namespace, root)):
        text = session.call(*call).text
        assert "a.txt" in text and "prod.txt" not in text
    assert "keys/prod" not in session.call(*call_of(session, "Read prod.tx")).text
    assert session.call(*call_of(session, "Read keys/prod.txt")).code == "denied"


def test_cursorignore_leaves_the_shell_alone(open_session):
    assert decisions(open_session("claude", FILES | {".cursorignore": "keys/"}), "cat keys/prod.txt") == ["allow"]


def test_a_search_that_would_reach_a_file_under_an_ask_rule_asks(open_session):
    session = open_session("claude", FILES | {"src/m.py": ""}, permissions={"ask": ["Read(prod.txt)"]})
    assert [session.prepare(*search_call("claude", "x", path)).decision for path in (".", "src")] == ["ask", "allow"]


def test_a_failed_edit_does_not_quote_a_file_under_an_ask_rule(open_session):
    near_miss = {"file_path": "keys/prod.txt", "old_string": "hunter33", "new_string": "x"}
    assert "hunter2" in open_session("claude", FILES).call("Edit", near_miss).text
    assert "hunter2" not in open_session(permissions={"ask": ["Read(prod.txt)"]}).call("Edit", near_miss).text


def test_a_rule_covers_each_file_of_a_patch_and_names_its_place(open_session, root):
    session = open_session("codex", FILES | settings(deny=["Bash(make)", "Edit(keys/**)"]))
    before = snapshot(root)
    for section in (["*** Delete File: keys/prod.txt"], ["*** Update File: b.txt", "*** Move to: keys/b.txt"]):
        result = session.call("apply_patch", patch("*** Update File: a.txt", "@@", "-old", "+new", *section))
        assert result.code == "denied" and "Edit(keys/**) in .claude/settings.json:5" in result.text
    assert snapshot(root) == before


def test_no_spelling_and_no_tool_gets_round_a_deny_rule(root):
    links = {"file": Path("keys/prod.txt"), "door": Path("keys"), "src/up": Path(".."), "../side": root}
    lay_out(root, FILES | links | {"vault": Path("keys")})
    before = snapshot(root)
    rules = [
        "Read(keys/**)",
        "Read(/keys/prod.txt)",
        "Read(prod.txt)",
        f"Read(/{root}/keys)",
        "Read(vault/**)",
        "Read(file)",
    ]

    @examples(max_examples=250)
    @given(
        st.sampled_from(rules),
        st.sampled_from(NAMESPACES),
        st.sampled_from(["", f"{root}/", f"{root.parent}/side/", "../work/"]),
        st.lists(st.sampled_from(["./", "src/../", "src/up/", ".//", "door/../"]), max_size=3),
        st.sampled_from(["keys/prod.txt", "file", "door/prod.txt", "keys/../file"]),
        st.sampled_from(
            ["Read {}", "Edit {}", "Write {}", "cat {}", "echo x >> {}", "cp {} x", "sed -i d {}", "search", "move"]
        ),
    )
    def check(rule, namespace, start, steps, end, request):
        path = start + "".join(steps) + end
        with Session(
            root, namespace, mode="full-access", permissions={"deny": [rule]}, approve=lambda _: True
        ) as session:
            special = {
                "search": search_call(namespace, "hunter", path),
                "move": ("apply_patch", patch(f"*** Update File: {path}", "*** Move to: x", "@@", "-old", "+new")),
            }
            result = session.call(*special.get(request) or call_of(session, request.format(path)))
        assert result.code == "denied" and "hunter2" not in result.text
        assert snapshot(root) == before

    check()


def test_a_yes_for_the_session_covers_like_calls_and_survives_saved_state(open_session):
    asked = []
    session = open_session(
        "claude", FILES, mode="ask", approve=lambda p: asked.append(p) or Answer(True, remember=True)
    )
    for request in ("Edit a.txt", "Edit b.txt", "touch x", "touch x"):
        assert not session.call(*call_of(session, request)).is_error
    assert [each.tool for each in asked] == ["Edit", "Bash"]
    restored = open_session(mode="ask", state=json.loads(json.dumps(session.state())))
    requests = ("Write c.txt", "touch x", "touch y", "Write .git/config")
    assert decisions(restored, *requests) == ["allow", "allow", "ask", "ask"]


def test_settings_and_hook_scripts_are_protected_under_any_name(open_session):
    hooks = {
        "hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": 'sh "$CLAUDE_PROJECT_DIR"/guard.sh'}]}]}
    }
    files = {"real.json": json.dumps(hooks), ".claude/settings.json": Path("../real.json"), "guard.sh": "old\n"}
    session = open_session("claude", files | {"g": Path(".git")}, trust_project=True)
    requests = ("echo > real.json", "Edit guard.sh", "Write g/config", "Write sub/.GIT/x", "Write .gitignore")
    assert decisions(session, *requests) == ["ask", "ask", "ask", "ask", "allow"]


def test_rules_name_subagents_and_a_read_only_session_needs_one(open_session):
    services = Services(subagent=lambda assignment: "done")
    permissions = {"allow": ["Agent(Explore)"], "deny": ["Task(deployer)"]}

    def decided(mode):
        session = open_session("opencode", mode=mode, permissions=permissions, services=services)
        jobs = [{"prompt": "x", "description": "x", "subagent_type": name} for name in ("Explore", "deployer", "other")]
        return [session.prepare("task", job).decision for job in jobs]

    assert decided("workspace") == ["allow", "deny", "allow"]
    assert decided("read-only") == ["allow", "deny", "deny"]


def test_a_hosts_tool_goes_by_its_kind_and_its_paths(open_session):
    def tool(name, **options):
        return host_tool(touch, name=name, **options)

    def touch(path: str):
        """Does nothing."""

    tools = [tool("look", kind="read", reads=["path"]), tool("tidy", kind="edit", writes=["path"]), tool("unknown")]
    session = open_session("claude", FILES, extra_tools=tools, permissions={"deny": ["Read(keys/**)"]})
    for path, expected in (("a.txt", ["allow", "allow", "ask"]), ("keys/prod.txt", ["deny", "deny", "ask"])):
        assert [session.prepare(each.name, {"path": path}).decision for each in tools] == expected
