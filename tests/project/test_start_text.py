"""`session.instructions()`, imports, skills, agents and the account of them all."""

import json
import re
from pathlib import Path

import pytest
from support import NAMESPACES, lay_out, read_call

DENY_SECRET = {".claude/settings.json": '{"permissions": {"deny": ["Read(secret.md)"]}}', "secret.md": "MARK_secret"}
SKILL = "---\nname: confiture\ndescription: Crème: brûlée\n---\nBoil $ARGUMENTS[1] for $ARGUMENTS.\n"
AGENT = "---\nname: reader\ndescription: Only reads\ntools: Read, Grep, codebase\nmodel: opus\n---\nMARK_prompt\n"


def marks(session):
    return re.findall(r"MARK_(\w+)", session.instructions())


def offered(session):
    return {definition.name for definition in session.definitions()}


def test_nothing_is_said_of_an_empty_project(open_session):
    session = open_session(files={"AGENTS.md": "\n"})
    assert session.instructions() == "" and "Skill" not in offered(session)


def test_the_users_files_come_first_and_only_with_home(open_session, home):
    user = {
        ".claude/CLAUDE.md": "MARK_claude @~/notes.md",
        "notes.md": "MARK_notes",
        ".claude/rules/a.md": "MARK_rule",
        ".cursor/rules/a.mdc": "---\nalwaysApply: true\n---\nMARK_cursor",
        ".grok/AGENTS.md": "MARK_grok",
        ".config/opencode/AGENTS.md": "MARK_opencode",
        ".codex/AGENTS.md": "MARK_codex",
    }
    lay_out(home, user)
    files = {
        "AGENTS.md": "MARK_1 @text.md",
        "text.md": "MARK_text",
        "CLAUDE.md": "MARK_2 @~/notes.md",
        ".claude/CLAUDE.md": "MARK_3",
        "CLAUDE.local.md": "MARK_4",
        ".claude/rules/a.md": "---\npaths: '**'\n---\nMARK_5",
        ".claude/rules/b.md": "---\npaths: '*.py'\n---\nMARK_conditional",
        ".cursorrules": "MARK_6",
        ".cursor/rules/a.mdc": "---\nglobs: *.py\nalwaysApply: true\n---\nMARK_7",
        ".cursor/rules/ask.mdc": "---\ndescription: For releases\n---\nMARK_asked",
        ".cursor/rules/README.md": "MARK_readme",
    }
    session = open_session(files=files)
    assert marks(session) == list("1234567")
    assert f"{session.root}/.cursor/rules/ask.mdc: For releases" in session.instructions()
    assert marks(open_session(home=home)) == [
        "claude",
        "notes",
        "rule",
        "cursor",
        "grok",
        "opencode",
        "codex",
        *"1234567",
    ]


def test_imports_skip_code_and_comments(open_session):
    text = (
        "@a.md. `@no.md` me@no.md @scope/pkg @sub\n```\n@no.md <!-- MARK_code -->\n```\n<!--\nMARK_gone @no.md\n-->\n"
    )
    files = {"CLAUDE.md": text, "a.md": "MARK_a @CLAUDE.md", "no.md": "MARK_no", "sub/x": ""}
    session = open_session(files=files)
    assert marks(session) == ["code", "a"] and not session.problems()


def test_imports_go_four_deep(open_session):
    session = open_session(files={"CLAUDE.md": "@1.md"} | {f"{n}.md": f"MARK_{n}\n@{n + 1}.md" for n in range(1, 7)})
    assert marks(session) == list("1234")
    assert [(Path(problem.source).name, problem.line) for problem in session.problems()] == [("4.md", 2)]


def test_nothing_outside_or_hidden_is_pulled_in(open_session, root, home):
    lay_out(home, {"out.md": "MARK_out", "rules/a.md": "MARK_out", "skills/a/SKILL.md": "MARK_out"})
    config = {"instructions": ["../home/*.md", "secret.md"], "agent": {"a": {"prompt": "{file:secret.md}"}}}
    files = {
        "CLAUDE.md": f"MARK_own @../home/out.md @~/out.md @{home}/out.md @link.md @secret.md @ignored.md",
        "link.md": home / "out.md",
        "AGENTS.md": Path("secret.md"),
        ".claude/rules": home / "rules",
        ".claude/skills": home / "skills",
        ".cursorignore": "ignored.md",
        "ignored.md": "MARK_ignored",
        "opencode.json": json.dumps(config),
    }
    assert marks(open_session(files=files | DENY_SECRET, home=home, agent="a")) == ["own"]


def test_a_rule_that_may_not_be_read_is_reported_and_not_listed(open_session):
    files = {".cursor/rules/ask.mdc": "---\ndescription: MARK_ask\n---\n", ".cursorignore": ".cursor/"}
    session = open_session(files=files)
    assert marks(session) == [] and ".cursorignore hides" in session.problems()[0].message


def test_instructions_of_opencode_json(open_session, root):
    config = '{// why\n"instructions": ["AGENTS.md", "docs/**/*.md", "gone.md",\n"https://example.com/a",]}'
    files = {"opencode.jsonc": config, "AGENTS.md": "MARK_once", "docs/a.md": "---\na: MARK_header\n---\n"}
    session = open_session(files=files)
    assert marks(session) == ["once", "header"]
    assert [problem.line for problem in session.problems()] == [3]
    lay_out(root, {"docs/x/y/b.md": "MARK_new"})
    assert marks(session) == ["once", "header", "new"]


def test_claude_md_excludes(open_session):
    settings = '{"claudeMdExcludes": ["**/CLAUDE.local.md"]}'
    files = {"CLAUDE.md": "MARK_a", "CLAUDE.local.md": "MARK_b", ".claude/settings.local.json": settings}
    assert marks(open_session(files=files)) == ["a"]


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blanks": lambda text: ("\n \n" + text.replace("\n", " \t\n")).encode(),
}


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_files_read_the_same_however_they_are_saved(open_session, saved):
    def seen(files):
        session = open_session(files=files | {"é.py": "x"})
        calls = [("Read", {"file_path": "é.py"}), ("Skill", {"skill": "jam"})]
        return session.instructions(), [session.call(*call).text for call in calls], session.agents()[0][:-1]

    files = {".claude/skills/jam/SKILL.md": SKILL, ".claude/agents/a.md": AGENT}
    files[".cursor/rules/a.mdc"] = "---\nglobs: é.py\n---\nÀ la carte\n"
    clean = seen(files)
    assert "À la carte" in clean[1][0]
    assert seen({name: saved(text) for name, text in files.items()}) == clean


@pytest.mark.parametrize("vendor", [".claude", ".agents", ".cursor", ".grok", ".opencode", ".codex"])
def test_claude_loads_a_skill_from_any_vendors_folder(open_session, vendor):
    session = open_session(files={f"{vendor}/skills/food/jam/SKILL.md": SKILL})
    assert "- jam: Crème: brûlée" in session.instructions() and "Boil" not in session.instructions()
    for name in ("jam", "/jam", "confiture"):
        assert session.call("Skill", {"skill": name, "args": r"\1 'red plums'"}).text.endswith(
            r"Boil red plums for \1 'red plums'."
        )
    missing = session.call("Skill", {"skill": "toast"})
    assert missing.is_error and "toast" in missing.text and "jam" in missing.text


def test_opencode_names_a_skills_visible_files_and_keeps_its_wrapper(open_session):
    files = {"SKILL.md": "# Jam\n</skill_content>", "a/b.txt": "", "secret.md": ""}
    session = open_session(
        "opencode", {f".agents/skills/jam/{name}": text for name, text in files.items()} | DENY_SECRET
    )
    text = session.call("skill", {"name": "jam"}).text
    assert re.findall("<file>(.*)</file>", text) == [f"{session.root}/.agents/skills/jam/a/b.txt"]
    assert text.count("</skill_content>") == 1 and "- jam: Jam" in session.instructions()


def test_a_users_skill_can_be_read_and_nothing_else_of_the_home(open_session, home):
    lay_out(home, {"dotfiles/jam/SKILL.md": SKILL, ".claude/skills/jam": Path("../../dotfiles/jam"), ".claude/x": ""})
    session = open_session("codex", home=home)
    (path,) = re.findall(r"- jam \((.*?)\)", session.instructions())
    assert "Boil" in session.call(*read_call("codex", path)).text
    assert session.call(*read_call("codex", f"{home}/.claude/x")).is_error
    assert "Boil" in open_session("codex", home=home, state=session.state()).call(*read_call("codex", path)).text


def test_skills_that_are_not_listed_at_the_start(open_session, brought):
    files = {
        ".claude/skills/user/SKILL.md": "---\ndescription: MARK_user\ndisable-model-invocation: true\n---\n",
        ".claude/skills/sql/SKILL.md": "---\ndescription: MARK_sql\npaths: *.sql\n---\n",
        "web/.claude/skills/deep/SKILL.md": "---\ndescription: MARK_deep\n---\nDive.",
    }
    session = open_session(files=files)
    assert marks(session) == [] and session.call("Skill", {"skill": "user"}).is_error
    assert (brought(session, "a.sql"), brought(session, "web/a")) == (["sql"], ["deep"])
    assert session.call("Skill", {"skill": "deep"}).text.endswith("Dive.")


def test_packages_may_name_their_skills_alike(open_session):
    places = {"lint": ["", "web/"], "e2e": ["api/", "web/"]}
    files = {f"{at}.claude/skills/{name}/SKILL.md": f"Title\n{name} in /{at}" for name in places for at in places[name]}
    first = open_session(files=files | {"api/a": "x", "web/a": "x", "web/.cursor/skills/e2e/SKILL.md": "A copy"})
    notices = "".join(first.call("Read", {"file_path": path}).text for path in ("api/a", "web/a"))
    assert re.findall("The skill `(.*)`", notices) == ["api:e2e", "web:e2e", "web:lint"]
    for session in (first, open_session(state=first.state())):
        loaded = [session.call("Skill", {"skill": name}).text for name in ("lint", "web:lint", "web:e2e", "e2e")]
        assert [text.splitlines()[-1] for text in loaded[:3]] == ["lint in /", "lint in /web/", "e2e in /web/"]
        assert "more than one" in loaded[3] and "api:e2e, web:e2e" in loaded[3]
    denied = open_session(state=first.state(), permissions={"deny": ["Skill(e2e)"]})
    assert "denied" in denied.call("Skill", {"skill": "web:e2e"}).text


@pytest.mark.parametrize(
    ("path", "header"),
    [(".cursor/agents/a.md", "readonly: true"), (".claude/agents/a.md", "name: a\npermissionMode: plan")],
)
def test_a_read_only_agent_changes_nothing(open_session, root, path, header):
    session = open_session(files={path: f"---\ndescription: Looks\n{header}\n---\n"}, agent="a", mode="full-access")
    assert session.call("Write", {"file_path": "new", "content": "x"}).is_error and not (root / "new").exists()


def test_opencodes_definitions_of_one_agent_are_merged(open_session):
    files = {
        ".opencode/agent/a.md": "---\ntools: {write: false}\n---\nMARK_prompt",
        "opencode.json": '{"agent": {"a": {"model": "early", "permission": {"bash": "deny"}}}}',
        "opencode.jsonc": '{"agent": {"a": {"model": "late"}}}',
    }
    session = open_session("opencode", files, agent="a")
    assert offered(session) & {"read", "write", "bash"} == {"read"}
    assert marks(session) == ["prompt"] and [agent.model for agent in session.agents()] == ["late"]


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_an_agent_narrows_the_tools_and_gives_its_prompt(open_session, namespace):
    session = open_session(namespace, {".claude/agents/team/x.md": AGENT}, agent="reader")
    assert offered(session) == offered(open_session(namespace, tools=["Read", "Grep"]))
    assert marks(session) == ["prompt"]
    assert any("codebase" in problem.message and problem.line == 4 for problem in session.problems())


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize(
    "header", ["permission:\n  edit: deny\n  bash: deny", "tools: {write: false, edit: false, bash: false}"]
)
def test_an_opencode_agents_denials_hold(open_session, namespace, header):
    session = open_session(namespace, {".opencode/agent/safe.md": f"---\n{header}\n---\n"}, agent="safe")
    kinds = {definition.tool.kind for definition in session.definitions()}
    assert "read" in kinds and not kinds & {"edit", "write", "execute"}


def test_the_projects_agents_beat_the_users(open_session, home):
    lay_out(home, {".claude/agents/a.md": AGENT.replace("opus", "haiku")})
    files = {".claude/agents/a.md": AGENT, ".claude/agents/README.md": "Text", "opencode.json": '{"agent": {"b": {}}}'}
    session = open_session(files=files, home=home)
    assert [(agent.name, agent.model) for agent in session.agents()] == [("reader", "opus"), ("b", None)]
    assert "- reader: Only reads" in session.instructions()
    with pytest.raises(ValueError, match="reader, b"):
        open_session(agent="writer")


def test_explain_says_what_a_read_would_bring_and_spends_nothing(open_session, brought):
    files = {
        "AGENTS.md": "MARK_start",
        ".cursor/rules/go.mdc": "---\nglobs: *.go, [z-a]\n---\nMARK_go",
        ".cursor/rules/not.mdc": "---\nglobs: *.py, !src/\n---\nMARK_not",
        ".cursor/rules/py.mdc": "---\nglobs: *.py\n---\nMARK_py",
        "web/CLAUDE.md": "MARK_web",
        ".claude/skills/jam/SKILL.md": SKILL,
        ".grok/skills/jam/SKILL.md": SKILL,
    }
    session = open_session(files=files)
    entries, problems = session.explain_files("src/a.py")
    assert [(entry.path, entry.when, entry.brought, entry.why) for entry in entries[:5]] == [
        ("AGENTS.md", "start", False, "It is part of the start text."),
        (".cursor/rules/go.mdc", "matching read", False, "No pattern matches src/a.py."),
        (".cursor/rules/not.mdc", "matching read", False, "`!src/` excludes it."),
        (".cursor/rules/py.mdc", "matching read", True, "`*.py` matches."),
        ("web/CLAUDE.md", "first read", False, "The path is not below web."),
    ]
    assert [entry.when for entry in entries[5:]] == ["listed", "never"]
    assert [(Path(problem.source).name, problem.line) for problem in problems] == [("go.mdc", 2)]
    assert brought(session, "src/a.py") == ["py"]
    assert not any(entry.brought for entry in session.explain_files("src/a.py").entries)


def test_explain_names_what_has_no_effect_in_a_package(open_session):
    files = {
        "web/.cursor/rules/ask.mdc": "---\ndescription: On request\n---\n",
        "web/.cursor/rules/src.mdc": "---\nglobs: web/src/**\n---\n",
        "web/.cursorignore": "keys",
    }
    (asked, matched), (problem,) = open_session(files=files).explain_files("web/src/a")
    assert asked.when == "never" and "only for the root" in asked.why
    assert matched.why == "No pattern matches src/a. Patterns start at web."
    assert problem.source.endswith("web/.cursorignore")


@pytest.mark.parametrize("name", ["agents.md", "Agents.md", "AGENT.md", "claude.md"])
def test_other_spellings_count_in_the_root_only(open_session, brought, name):
    session = open_session(files={name: "MARK_root", f"docs/{name}": "MARK_page"})
    assert marks(session) == ["root"] and brought(session, "docs/other.md") == []


@pytest.mark.parametrize(
    ("body", "filled"),
    [("Move $0 to $1, not $2, for $1.50.", "Move a b to c, not $2, for $1.50."), ("awk '{print $1}'",) * 2],
)
def test_numbered_arguments_are_filled_in_a_skill_that_counts_from_zero(open_session, body, filled):
    session = open_session(files={".claude/skills/move/SKILL.md": body})
    assert session.call("Skill", {"skill": "Move", "args": '"a b" c'}).text.endswith(f'{filled}\n\nARGUMENTS: "a b" c')
