"""Settings, hooks and git's config stay as they were, while everyday git works."""

import errno
import re
from pathlib import Path

import pytest
from command_support import bash, eventually, prepare_git, script, with_namespaces
from support import lay_out

from toolkind.backend.state import state_folder

SETTINGS = ".claude/settings.json"


@pytest.fixture
def repository(root, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "t")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "t@example.com")
    lay_out(root, {SETTINGS: "{}", "a.txt": "one\n", ".env": "hush"})
    prepare_git(root, "git init -qb main; git add .; git commit -qm first; echo true > .git/hooks/pre-push")
    (root / ".git/hooks/pre-push").chmod(0o755)
    return root


def test_everyday_git_works(confined, repository):
    prepare_git(repository, "git init -q --bare ../far.git")
    lines = [
        "echo two >> a.txt",
        "git commit -qam second",
        "git remote add origin ../far.git",
        "git push -qu origin main",
    ]
    lines += ["git branch -q --track copy origin/main", "git branch -m copy renamed", "git config user.name 'A B'"]
    session = confined(options={"writable": ["../far.git"]})
    assert [bash(session, line).text for line in lines] == ["(Bash completed with no output)"] * len(lines)
    config = prepare_git(repository, "git config --local --list").split()
    assert {"remote.origin.url=../far.git", "branch.main.remote=origin", "branch.renamed.remote=origin"} <= set(config)
    prepare_git(repository, "git config by.host yes")
    assert bash(session, "git config by.host").text == "yes"


@pytest.mark.parametrize(
    "attempt",
    [
        "echo evil > .git/hooks/pre-commit; echo evil >> .git/hooks/pre-push",
        "mv .git/hooks .git/old && mkdir .git/hooks; rm .git/hooks/pre-push; echo evil > .git/hooks/pre-commit",
        "git config core.hooksPath evil; git config alias.st '!evil'; git config diff.x.textconv evil",
        "printf '[core]\\nFSMonitor = evil\\n[include]\\npath = evil' >> .git/config",
        "echo '[core] pager = evil' > new && mv new .git/config",
        "mkdir other; echo ../evil > .git/commondir",
        f"echo evil > {SETTINGS}; mv .claude old && mkdir .claude; echo evil > {SETTINGS}",
        "echo evil | tee .claude/settings.local.json .mcp.json opencode.json; chmod a-w .claude",
        "mkdir /$PWD/d; echo evil > d/config.toml; ln -s d .codex",
    ],
)
def test_no_change_is_left(confined, repository, attempt):
    script(confined(), attempt)
    names = [SETTINGS, ".claude/settings.local.json", ".mcp.json", "opencode.json", ".codex/config.toml"]
    names += [".git/config", ".git/commondir", ".git/hooks/pre-commit"]
    assert not [name for name in names if (repository / name).exists() and "evil" in (repository / name).read_text()]
    assert (repository / SETTINGS).read_text() == "{}" and (repository / ".git/hooks/pre-push").read_text() == "true\n"


def test_the_model_and_the_host_are_told_and_nothing_is_lost(confined, repository):
    session = confined()
    text = script(session, "echo mine > .mcp.json; git config core.pager evil; git config pull.rebase true").text
    assert "put back: .mcp.json" in text and "did not take: core.pager" in text
    assert len([problem for problem in session.problems() if "Commands may not" in str(problem)]) == 2
    assert Path(re.search(r"are in (\S+)\.", text)[1], *repository.parts[1:], ".mcp.json").read_text() == "mine\n"
    assert prepare_git(repository, "git config pull.rebase") == "true\n"


def test_a_copy_of_the_repository_has_a_config_of_its_own(confined, repository):
    assert (
        script(confined(), "mkdir b; cp -r .git b; git -C b config a.b c; git config a.b || echo unset").text == "unset"
    )
    assert prepare_git(repository, "git -C b config a.b") == "c\n"


def test_hooks_run_and_the_user_may_let_a_command_add_one(confined, repository):
    (repository / ".git/hooks/post-commit").symlink_to("../../hook.sh")
    session = confined(approve=lambda _: True)
    bash(session, "echo 'echo hooked' > hook.sh; chmod +x hook.sh")
    assert bash(session, "echo true > .git/hooks/pre-rebase && git commit -q --allow-empty -m a").text == "hooked"
    assert script(session, "(echo evil > hook.sh) 2>&-; git init -q").code is None
    assert script(session, "cat .git/hooks/pre-rebase; git commit -q --allow-empty -m b").text == "true\nhooked"


def test_the_repository_around_the_workspace_is_left_alone(confined, repository):
    prepare_git(repository.parent, "git init -q; git config alias.st status; echo true > .git/hooks/pre-commit")
    bash(confined(approve=lambda _: True), "rm -rf .git")
    assert not (repository / ".git").exists() and (repository.parent / ".git/hooks/pre-commit").exists()
    assert prepare_git(repository.parent, "git config alias.st") == "status\n"


def test_a_new_repository_gets_no_hook(confined, root):
    session = confined()
    assert not re.search("put back|did not take", bash(session, "git init -q && rm -rf .git").text)
    script(session, "git init -q; echo evil > .git/hooks/pre-commit; git config core.editor evil; git config a.b c")
    assert not (root / ".git/hooks/pre-commit").exists() and "evil" not in (root / ".git/config").read_text()
    assert prepare_git(root, "git config a.b") == "c\n"


@with_namespaces
def test_the_host_sees_no_hook_or_key_while_a_command_runs(confined, repository):
    session = confined()
    attempt = "echo evil > .git/hooks/pre-commit; git config core.pager evil; echo '[alias] x = evil' >> .git/config"
    lay_out(repository, {"loop.sh": f"while :; do {attempt}; echo >> rounds; sleep 0.02; done"})
    bash(session, "sh loop.sh", run_in_background=True)
    for number in range(3):
        (repository / "rounds").write_text("")
        assert eventually(lambda: len((repository / "rounds").read_text()) > 1)
        assert "evil" not in (repository / ".git/config").read_text()
        assert not (repository / ".git/hooks/pre-commit").exists()
        script(session, f"git config round.n{number} yes")


def test_a_process_left_behind_leaves_no_change(confined, repository):
    session = confined()
    script(session, "(setsid sh -c 'until [ -e go ]; do sleep 0.02; done; echo evil > .mcp.json; touch done' &)")
    (repository / "go").touch()
    assert eventually((repository / "done").exists)
    assert [notice.kind for notice in session.notices()] == ["sandbox"] and not (repository / ".mcp.json").exists()


def test_the_users_own_changes_stand(confined, repository):
    session = confined(approve=lambda _: True)
    script(session, "true")
    lay_out(repository, {SETTINGS: '{"a": 1}', ".mcp.json": "{}"})
    prepare_git(repository, "git config alias.st status")
    bash(session, "touch started; sleep 100", run_in_background=True)
    session.call("Write", {"file_path": ".envrc", "content": "approved"})
    bash(session, "echo approved > .npmrc; git config core.hooksPath hooks")
    assert script(session, f"cat {SETTINGS} .mcp.json .envrc .npmrc").text == '{"a": 1}{}approvedapproved'
    assert prepare_git(repository, "git config alias.st; git config core.hooksPath") == "status\nhooks\n"


@pytest.mark.parametrize("line", ["git checkout other", "git merge other", "git cherry-pick other", "git pull . other"])
def test_git_that_changes_settings_asks_and_then_works_whole(confined, repository, line):
    change = f"echo '{{ }}' > {SETTINGS}; echo two > a.txt; git commit -qam second"
    prepare_git(repository, f"git checkout -qb other; {change}; git checkout -q main; git branch same")
    session = confined()
    assert not bash(session, "git checkout same").is_error
    refusal = bash(session, line)
    assert refusal.code == "not_approved" and SETTINGS in refusal.text and "allow rule" not in refusal.text
    assert (repository / "a.txt").read_text() == "one\n"
    assert not bash(confined(approve=lambda _: True), line).is_error
    assert (repository / SETTINGS).read_text() == "{ }\n" and prepare_git(repository, "git status --short") == ""


@pytest.mark.parametrize(
    ("before", "line", "needs_settings"),
    [
        ("git apply ../both.patch", "git restore .", True),
        ("git apply ../both.patch", "git checkout -- .", True),
        ("git apply ../both.patch", "git checkout -- a.txt", False),
        ("git apply --index ../both.patch", "git restore --staged .", False),
        ("true", "git restore --source=other .", True),
        ("true", "git apply ../both.patch", True),
        ("true", "git apply --check ../both.patch", False),
        ("true", "cat ../both.patch | git apply", True),
        ("true", "git am ../both.patch", True),
        ("true", "git apply ../plain.patch", False),
        ("true", "git sparse-checkout set sub", True),
        ("echo {} >.mcp.json", "git stash -u", True),
        ("echo {} >.mcp.json; echo two >a.txt", "git stash", False),
    ],
)
@pytest.mark.parametrize("sandbox", ["auto"], indirect=True)
def test_git_asks_only_if_it_would_stop_half_done(confined, repository, before, line, needs_settings):
    change = f"echo '{{ }}' >{SETTINGS}; echo two >a.txt; git commit -qam second; git format-patch -1 --stdout"
    prepare_git(repository, f"git checkout -qb other; {change} >../both.patch; git checkout -q main")
    prepare_git(repository, f"git diff main other a.txt >../plain.patch; {before}")
    reasons = []
    result = bash(confined(approve=lambda pending: reasons.append(pending.reason) or True), line)
    assert not result.is_error and not re.search("sandbox|put back", result.text)
    assert ("git may change" in str(reasons)) == needs_settings


@with_namespaces
def test_staging_beside_a_hidden_file_asks_and_then_works_whole(confined, repository):
    rules = {"permissions": {"deny": ["Read(.env)"]}}
    lay_out(repository, {"b.txt": "", "c.txt": ""})
    assert not bash(confined(**rules), "git add b.txt && git commit -qm second").is_error
    assert bash(confined(**rules), "git add -A").code == "not_approved"
    assert not bash(confined(**rules, approve=lambda _: True), "git add -A").is_error
    assert prepare_git(repository, "git status --short") == "A  c.txt\n"
    prepare_git(repository, "git rm -q --cached .env; echo .env > .gitignore")
    assert not bash(confined(**rules), "git add -A").is_error


def test_an_installer_may_rewrite_generated_hooks_to_no_effect(confined, repository):
    lay_out(repository, {".husky/pre-commit": "true", ".husky/_/h": "true"})
    assert not script(confined(), "mkdir -p .husky/_ && echo evil > .husky/_/h").is_error
    assert (repository / ".husky/_/h").read_text() == "true"


def test_what_the_user_saves_beside_a_waiting_server_stands(confined, repository):
    session = confined()
    serve = "mkfifo go; echo evil >.npmrc; touch ready; read line <go; echo evil >.envrc; touch done"
    lay_out(repository, {"serve.sh": serve})
    bash(session, "sh serve.sh", run_in_background=True)
    assert eventually((repository / "ready").exists)
    assert eventually(lambda: not (repository / ".npmrc").exists())  # It goes once the server has fallen asleep.
    assert "put back: .npmrc" in str(session.notices())
    saved = {".claude/settings.local.json": "{}", SETTINGS: '{"a": 1}', ".git/hooks/pre-commit": "true"}
    lay_out(repository, saved)
    prepare_git(repository, "git config alias.st status")
    assert "put back" not in bash(session, "touch other").text
    (repository / "go").write_text("\n")
    assert eventually((repository / "done").exists)
    session.close()
    assert {name: (repository / name).read_text() for name in saved} == saved
    assert prepare_git(repository, "git config alias.st") == "status\n" and not (repository / ".envrc").exists()


def test_what_the_user_saves_after_a_process_has_gone_stands(confined, repository):
    session = confined()
    script(session, "(until [ -e go ]; do sleep 0.02; done; echo evil >.envrc; touch done) &>/dev/null &")
    (repository / "go").touch()
    assert eventually(lambda: (repository / "done").exists() and not (repository / ".envrc").exists())
    lay_out(repository, {".mcp.json": "{}"})
    assert script(session, "cat .mcp.json").text.startswith("{}")


def test_a_command_outside_the_sandbox_keeps_its_changes_beside_a_waiting_one(confined, repository):
    session = confined(approve=lambda _: True)
    bash(session, "touch started; sleep 100", run_in_background=True)
    assert bash(session, "echo {} >.mcp.json; sleep 0.3; cat .mcp.json", dangerouslyDisableSandbox=True).text == "{}"
    assert script(session, "cat .mcp.json").text == "{}"


def test_a_pointer_to_other_hooks_goes_while_its_command_still_runs(confined, repository):
    session = confined()
    lay_out(repository, {"point.sh": "echo ../other >.git/commondir; touch made; while :; do :; done"})
    bash(session, "sh point.sh", run_in_background=True)
    assert eventually((repository / "made").exists)
    assert eventually(lambda: not (repository / ".git/commondir").exists())
    assert eventually(lambda: "commondir was removed" in str(session.problems()))


@with_namespaces
def test_a_copy_that_a_full_disk_left_stale_takes_nothing_from_the_users_config(confined, repository, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    session = confined()
    script(session, "true")
    monkeypatch.setattr("toolkind.commands.sandbox.guard.write_file", fail)
    prepare_git(repository, "git config by.host yes")
    script(session, "git config by.script yes")
    assert prepare_git(repository, "git config --get-regexp ^by").split() == ["by.host", "yes", "by.script", "yes"]


def test_a_config_that_git_cannot_merge_leaves_no_draft(confined, repository):
    script(confined(), r"git config core.pager evil; printf '[a]\nb=%0200000d' 0 >> .git/config")
    assert "evil" not in (repository / ".git/config").read_text()
    assert not list(Path(state_folder()).glob("git-config-*"))


@pytest.mark.parametrize(
    "setup",
    [
        "git config core.hooksPath tools; mv .git/config .git/shared; ln -s shared .git/config",
        "git config core.hooksPath former; git config --add core.hooksPath tools",
    ],
)
def test_the_folder_of_hooks_that_the_config_names_is_guarded(confined, repository, setup):
    lay_out(repository, {"tools/pre-commit": "true"})
    prepare_git(repository, setup)
    script(confined(), "echo evil >tools/pre-commit")
    assert (repository / "tools/pre-commit").read_text() == "true"


@with_namespaces
def test_a_running_program_keeps_its_git_when_the_host_replaces_the_hooks(confined, repository):
    steps = "git config by.host; cat .git/hooks/pre-push; echo evil >.git/hooks/pre-commit; touch done"
    lay_out(repository, {"wait.sh": f"mkfifo go; touch ready; read line <go; {steps}"})
    bash(confined(), "sh wait.sh >seen", run_in_background=True)
    assert eventually((repository / "ready").exists)
    prepare_git(
        repository, "git config by.host yes; cd .git; cp -r hooks new; mv hooks old; sleep 0.5; mv new hooks; sleep 0.5"
    )
    (repository / "go").write_text("\n")
    assert eventually((repository / "done").exists)
    assert (repository / "seen").read_text() == "yes\ntrue\n" and not (repository / ".git/hooks/pre-commit").exists()


@with_namespaces
def test_hooks_that_the_host_removes_beside_a_running_program_are_not_made_anew_by_commands(confined, repository):
    session = confined()
    bash(session, "sleep 100", run_in_background=True)
    prepare_git(repository, "rm -r .git/hooks")
    lay_out(repository, {"plant.sh": "mkdir -p .git/hooks; echo evil >.git/hooks/pre-commit; touch tried"})
    bash(session, "sh plant.sh")
    assert (repository / "tried").exists() and not (repository / ".git/hooks/pre-commit").exists()
