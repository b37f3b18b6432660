"""Other editors' instruction and ignore files, and a session that starts in a subfolder."""

import json
import re
import time
from pathlib import Path

import pytest
from support import lay_out

from toolkind import Session


def marks(text):
    return re.findall(r"MARK_(\w+)", text)


def headed(header, mark="body"):
    return f"---\n{header}\n---\nMARK_{mark}\n"


@pytest.mark.parametrize(
    ("path", "text", "at_start", "on_read"),
    [
        (".github/instructions/a/b.instructions.md", headed('applyTo: "**"'), ["body"], []),
        (".github/instructions/b.instructions.md", headed("applyTo: *.ts, src/**"), [], ["body"]),
        (".github/instructions/b.instructions.md", headed("description: MARK_listed"), ["listed"], []),
        (".github/instructions/b.instructions.md", "MARK_body", [], []),
        (".github/instructions/README.md", headed('applyTo: "**"'), [], []),
        (".clinerules/a.txt", "MARK_body", ["body"], []),
        (".clinerules/a.md", headed("paths:\n  - src/**"), [], ["body"]),
        (".clinerules/a.md", headed("paths: []\ndescription: MARK_listed"), [], []),
        (".clinerules/workflows/deep/a.md", "MARK_body", [], []),
        (".devin/rules/a.md", headed("trigger: always_on"), ["body"], []),
        (".windsurf/rules/a.md", headed("globs: *.py"), [], []),
        (".kiro/steering/a.md", "MARK_body", ["body"], []),
        (".kiro/steering/a.md", headed("inclusion: fileMatch\nfileMatchPattern: ['*.py']"), [], ["body"]),
        (".kiro/steering/a.md", headed("inclusion: auto\ndescription: MARK_listed"), ["listed"], []),
        (".kiro/steering/a.md", headed("inclusion: manual"), [], []),
        ("GEMINI.md", "MARK_body @src/a.py", ["body", "imported"], ["imported"]),
        ("src/GEMINI.md", "MARK_body", [], ["body"]),
    ],
)
def test_when_a_file_is_given(open_session, path, text, at_start, on_read):
    session = open_session(files={path: text, "src/a.py": "MARK_imported" if "@" in text else "x"})
    assert marks(session.instructions()) == at_start
    assert marks(session.call("Read", {"file_path": "src/a.py"}).text) == on_read


def test_a_copy_is_left_out_and_a_near_copy_gives_only_what_is_new(open_session):
    shared = "\n\n".join(f"MARK_{n}" for n in range(4))
    files = {"AGENTS.md": shared, "CLAUDE.md": shared, ".windsurfrules": f"{shared}\n\nMARK_new"}
    session = open_session(files=files | {".clinerules": "MARK_0\n\nMARK_other"})
    assert marks(session.instructions()) == ["0", "1", "2", "3", "new", "0", "other"]
    assert [each.path for each in session.explain_files().entries if each.when == "never"] == ["CLAUDE.md"]


def test_a_copied_rule_is_given_once_but_a_folder_beside_gets_its_own(open_session, brought):
    files = {".cursor/rules/a.mdc": headed("globs: *.py"), ".windsurf/rules/a.md": headed("trigger: glob\nglobs: *.p*")}
    session = open_session(files=files | {"a/AGENTS.md": "MARK_here", "b/AGENTS.md": "MARK_here"})
    assert [brought(session, path) for path in ("x.py", "x.pl", "a/f", "b/f")] == [["body"], [], ["here"], ["here"]]


def test_settings_name_more_instructions(open_session):
    files = {
        ".codex/config.toml": 'project_doc_fallback_filenames = ["NO", "TEAM"]\ndeveloper_instructions = "MARK_dev"',
        ".gemini/settings.json": '{"context": {"fileName": ["CONTEXT.md", "../outside.md"]}}',
        "TEAM": "MARK_team",
        "CONTEXT.md": "MARK_context",
        "../outside.md": "MARK_outside",
    }
    assert marks(open_session(files=files).instructions()) == ["team", "context", "dev"]
    assert "team" not in marks(open_session(files={"AGENTS.md": "MARK_agents"}).instructions())


def test_a_subfolder_gets_the_rules_and_skills_of_the_folders_above(root):
    files = {
        ".git/HEAD": "",
        "CLAUDE.md": "MARK_top @docs/more.md @../outside.md",
        "docs/more.md": "MARK_more",
        "../outside.md": "MARK_outside",
        ".claude/rules/a.md": headed("paths: pkg/*.py", "scoped"),
        ".claude/skills/ship/SKILL.md": headed("description: MARK_far"),
        ".claude/skills/test/SKILL.md": headed("description: MARK_test"),
        "pkg/.claude/skills/ship/SKILL.md": headed("description: MARK_near"),
        "pkg/AGENTS.md": "MARK_package",
        "pkg/a.py": "",
    }
    lay_out(root, files)
    with Session(root / "pkg", "opencode") as session:
        assert marks(session.instructions()) == ["top", "more", "package", "near", "test"]
        assert marks(session.call("read", {"filePath": "a.py"}).text) == ["scoped"]
        assert not session.call("read", {"filePath": f"{root}/.claude/skills/test/SKILL.md"}).is_error
        assert session.call("read", {"filePath": f"{root}/docs/more.md"}).code == "denied"


def test_two_links_to_one_skill_are_one_skill(open_session):
    files = {
        "skills/ship/SKILL.md": headed("description: MARK_ship"),
        ".claude/skills": Path("../skills"),
        ".agents/skills/other": Path("../../skills/ship"),
        ".gemini/skills/ship": Path("../../skills/ship"),
    }
    session = open_session(files=files)
    assert marks(session.instructions()) == ["ship"] and not session.problems()
    assert [each.when for each in session.explain_files().entries] == ["listed"]


def test_settings_override_skills(open_session):
    names = ("off", "user-invocable-only", "name-only", "on")
    files = {f".claude/skills/{name}/SKILL.md": headed(f"description: MARK_{name[:2]}") for name in names}
    files[".claude/settings.json"] = json.dumps({"skillOverrides": {name: name for name in names}})
    session = open_session(files=files)
    assert session.instructions().endswith("\n\n- name-only\n- on: MARK_on")
    assert [session.call("Skill", {"skill": name}).is_error for name in names] == [True, True, False, False]


@pytest.mark.parametrize(
    ("arguments", "filled"), [("a b", r"a b $file \\b $0 $filed"), ("", r"$0  $file \\$1 $0 $filed")]
)
def test_named_arguments_and_escapes(open_session, arguments, filled):
    body = r"$0 $line \$file \\$1 \$0 $filed"
    session = open_session(files={".claude/skills/a/SKILL.md": f"---\narguments: [file, line]\n---\n{body}"})
    assert session.call("Skill", {"skill": "a", "args": arguments}).text.endswith(filled)


def hidden(session, *paths):
    return [path for path in paths if session.call("Read", {"file_path": path}).code == "denied"]


def test_each_ignore_file_is_judged_alone(open_session):
    files = {".aiignore": "*.key", ".geminiignore": "!a.key\nb", ".clineignore": "!include more\n!d", "more": "c\nd"}
    session = open_session(files=files | dict.fromkeys(("a.key", "b", "c", "d"), "x"))
    assert hidden(session, "a.key", "b", "c", "d") == ["a.key", "b", "c"]
    assert ".aiignore hides" in session.call("Read", {"file_path": "a.key"}).text


@pytest.mark.parametrize(
    "call", [("Grep", {"pattern": "x"}), ("Glob", {"pattern": "**/*"}), ("list_dir", {"target_directory": "."})]
)
def test_a_nested_aiexclude_hides_files_from_the_first_search(open_session, call):
    files = {"a/b/.aiexclude": "/secret*", "a/b/secret1": "x", "a/b/c/secret2": "x"}
    text = open_session(files=files).call(*call).text
    assert "secret2" in text and "secret1" not in text


def test_a_nested_aiexclude_binds_reads_as_it_is_now(open_session, root):
    session = open_session(files={"a/b/secret": "x", "secret": "x", "c/.aiexclude": "\n"})
    assert hidden(session, "a/b/secret") == []
    lay_out(root, {"a/.aiexclude": "secret"})
    assert hidden(session, "a/b/secret", "secret") == ["a/b/secret"]
    assert (
        session.prepare("Edit", {"file_path": "c/.aiexclude", "old_string": "\n", "new_string": "a"}).decision == "ask"
    )
    assert "empty" in str(session.explain_files().problems)


def test_searches_of_a_small_tree_soon_notice_a_new_aiexclude(open_session, root):
    session = open_session("claude", {"a/b/secret": "needle"})
    assert "a/b/secret" in session.call("Grep", {"pattern": "needle"}).text
    lay_out(root, {"a/b/.aiexclude": "secret"})
    deadline = time.monotonic() + 55
    while "a/b/secret" in session.call("Grep", {"pattern": "needle"}).text:
        assert time.monotonic() < deadline
        time.sleep(0.05)
