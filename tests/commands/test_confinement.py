import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from command_support import bash, eventually, log_path, long_sleep, prepare_git, running, script, with_namespaces
from support import lay_out

from toolkind import CommandOptions, Session
from toolkind.backend.local.backend import LocalBackend

GIT = "git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false -c protocol.file.allow=always"

ORDINARY = """
import multiprocessing, os, pty, socket, tempfile

def test_multiprocessing():
    with multiprocessing.Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]

def test_terminal():
    ours, theirs = pty.openpty()
    os.write(theirs, b"x")
    assert os.read(ours, 1) == b"x"

def test_sockets():
    socket.create_server(("127.0.0.1", 0)).close()
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind("own.socket")
        server.listen()
        client.connect("own.socket")
    assert "CI" not in os.environ

def test_files():
    os.makedirs("a/b")
    with tempfile.NamedTemporaryFile() as file, open("a/b/f", "w"), open(os.devnull, "w"):
        os.rename("a/b/f", "a/f")
    os.makedirs(os.environ["XDG_CACHE_HOME"] + "/tool")
"""


def test_ordinary_work_runs(confined, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    session = confined(files={"test_work.py": ORDINARY})
    pytest_line = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $PYTHON -m pytest -q test_work.py"
    result = bash(session, f"{pytest_line} && $PYTHON -m venv --without-pip env && env/bin/python -c 'print(6 * 7)'")
    assert "4 passed" in result.text and result.text.endswith("42"), result.text


@pytest.mark.parametrize("place", ["repo", "repo/sub", "tree", "repo/module"])
def test_git_commits(sandbox, outside, place):
    prepare_git(
        outside,
        f"git init -q lib; {GIT} -C lib commit --allow-empty -m first; git init -q repo; cd repo; mkdir sub;"
        f"{GIT} commit --allow-empty -m first; git worktree add ../tree; {GIT} submodule add ../lib module",
    )
    with Session(outside / place, commands=CommandOptions(sandbox=sandbox)) as session:
        result = bash(session, f"echo x > f && git add f && {GIT} commit -qm second && git log -1 --format=%s")
    assert result.text == "second"


def test_a_planted_git_pointer_opens_nothing(confined, outside):
    prepare_git(outside, "git init -q")
    session = confined(files={".git": f"gitdir: {outside}/.git\n"})
    assert bash(session, f"$PYTHON -c \"open('{outside}/.git/new', 'w')\"").is_error
    assert not (outside / ".git/new").exists()


def test_a_link_in_the_place_of_a_writable_folder_opens_nothing(confined, outside, tmp_path):
    cache = tmp_path / "cache"
    session = confined(options={"writable": [cache]})
    bash(session, f"ln -s {outside} {cache}")
    assert cache.is_symlink() and bash(session, f"touch {outside}/new").is_error


@pytest.mark.parametrize("linked", [False, True])
def test_the_scratch_folder_is_made_anew(confined, outside, linked):
    session = confined()
    scratch = Path(log_path(bash(session, "seq 20000"))).parent
    shutil.rmtree(scratch)
    if linked:
        scratch.symlink_to(outside)
    assert Path(log_path(bash(session, "seq 20000"))).read_text().endswith("\n20000\n")
    assert not list(outside.iterdir())


def test_a_link_above_the_scratch_folder_leads_nowhere(confined, outside, tmp_path, monkeypatch):
    (above := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(above))
    session = confined()
    bash(session, "true")
    above.rename(f"{above}.old")
    above.symlink_to(outside)
    assert "link" in bash(session, "seq 20000").text and not list(outside.iterdir())


def test_the_host_opens_gits_config_and_hooks(confined, root):
    prepare_git(root, "git init -q")
    script(confined(options={"writable": [".git"]}), "git config core.pager less; touch .git/hooks/pre-commit")
    assert prepare_git(root, "git config core.pager") == "less\n" and (root / ".git/hooks/pre-commit").exists()


def test_what_is_installed_in_the_users_cache_is_still_found(confined, outside, monkeypatch):
    (outside / "pre-commit").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(outside))
    monkeypatch.delenv("PRE_COMMIT_HOME", raising=False)
    assert bash(confined(), "mkdir -p $XDG_CACHE_HOME/pip && echo $PRE_COMMIT_HOME").text == f"{outside}/pre-commit"


def test_linked_hooks_do_not_stop_commands(confined, root):
    prepare_git(root, "git init -q; rm -rf .git/hooks; mkdir hooks; ln -s $PWD/hooks .git/hooks")
    assert bash(confined(), "echo hi").text == "hi"


def test_a_write_outside_fails_and_says_why(confined, outside):
    (outside / "kept").write_text("mine")
    session = confined(files={"link": outside})
    result = bash(session, f"echo x > {outside}/new; echo x > link/kept; rm link/kept")
    assert result.is_error
    assert all(word in result.text for word in ("sandbox", "CommandOptions.writable", "dangerouslyDisableSandbox"))
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("kept", "mine")]


def test_another_failure_is_not_blamed_on_it(confined):
    assert bash(confined(), "echo ModuleNotFoundError; exit 1").text == "Exit code 1\nModuleNotFoundError"


def test_the_host_opens_a_folder(confined, outside):
    assert not bash(confined(options={"writable": [outside]}), f"touch {outside}/a").is_error
    assert not bash(confined(extra_roots=[outside]), f"touch {outside}/b").is_error


@pytest.mark.parametrize("network", [False, True])
def test_a_connection_needs_the_network_opened(confined, network):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = f"exec 3<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        result = bash(confined(options={"network": network}, approve=lambda _: True), line)
    assert result.is_error == ("CommandOptions.network" in result.text) == (not network)


def test_a_server_is_reached_by_the_next_command(confined, sandbox):
    session = confined(options={"network": sandbox == "landlock"})  # which cannot tell loopback from the network
    serve = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True);"
    bash(session, f"$PYTHON -c \"{serve} s.accept()[0].send(b'hi')\" > port &")
    fetch = "import socket; print(socket.create_connection(('127.0.0.1', int(input()))).recv(2))"
    assert bash(session, f'until [ -s port ]; do sleep 0.02; done; $PYTHON -c "{fetch}" < port').text == "b'hi'"


@pytest.mark.parametrize("how", ["kill {pid}", "pkill -f '{sleep}'"])
def test_an_earlier_command_can_be_killed(confined, how):
    if how.startswith("pkill") and not shutil.which("pkill"):
        pytest.skip("pkill is not installed")
    session, sleep = confined(), long_sleep()
    pid = bash(session, f"{sleep} >/dev/null 2>&1 & echo $!").text
    assert eventually(lambda: running(sleep))
    assert bash(session, how.format(pid=pid, sleep=sleep) + " && echo done").text == "done"
    assert eventually(lambda: not running(sleep))


def test_secrets_are_absent(confined, monkeypatch):
    secret = ["OPENAI_API_KEY", "GH_TOKEN", "db_password", "AWS_SECRET_ACCESS_KEY", "MYSQL_PWD", "GITHUB_PAT"]
    for name in secret:
        monkeypatch.setenv(name, "hush")
    values = ["postgres://me:hush@db/app", f"https://{'hush' * 6}@git.example", "Server=db;Password=hush"]
    for number, value in enumerate(values):
        monkeypatch.setenv(f"PLAIN_{number}", value)
    needed = ["NPM_TOKEN", "TOKENIZERS_PARALLELISM", "GIT_AUTHOR_NAME", "KEYCLOAK_URL", "TOKEN_CACHE_DIR", "MAX_TOKENS"]
    for name in needed:
        monkeypatch.setenv(name, "seen")
    monkeypatch.setenv("USE_AUTH", "false")
    text = bash(confined(options={"pass_env": ["NPM_*"]}), "env").text
    assert "hush" not in text and text.count("=seen") == len(needed) and "USE_AUTH=false" in text


def test_git_starts_without_a_secret_setting(free, monkeypatch):
    settings = {
        "url.https://me:hush@git.example/.insteadOf": "https://git.example/",
        "http.extraHeader": "Authorization: basic hush",
        "user.name": "Kept",
    }
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(settings)))
    for number, (key, value) in enumerate(settings.items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{number}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{number}", value)
    text = bash(free(), "git config --list").text
    assert "hush" not in text and "user.name=Kept" in text


@pytest.mark.parametrize(
    ("tool", "leaving"),
    [("Bash", {"dangerouslyDisableSandbox": True}), ("exec_command", {"sandbox_permissions": "require_escalated"})],
)
def test_leaving_it_asks(confined, outside, tool, leaving):
    arguments = {"command": f"touch {outside}/made", **leaving}
    assert confined().call(tool, arguments).is_error and not (outside / "made").exists()
    assert not confined(approve=lambda _: True).call(tool, arguments).is_error and (outside / "made").exists()


def test_the_hosts_variables_cannot_be_read_in_proc(confined):
    assert bash(confined(), f"cat /proc/{os.getpid()}/environ >/dev/null").is_error


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("sandbox", ["namespaces", "landlock"], indirect=True)
def test_root_works_in_another_users_workspace(confined, root):
    try:
        os.chown(root, 12345, 12345)
    except OSError:
        pytest.skip("this root has no other users")
    assert not bash(confined(), "touch made").is_error


def test_full_access_is_unconfined(free, outside):
    session = free()
    assert not bash(session, f"touch {outside}/made").is_error and session.sandbox is None


def test_without_a_sandbox_only_read_only_commands_run(open_session, root):
    session = open_session(commands=CommandOptions(sandbox="none"))
    assert bash(session, "echo hi").text == "hi"
    assert "no sandbox" in bash(session, "touch made").text and not (root / "made").exists()


def test_a_backend_that_is_a_sandbox_counts_as_confined(open_session):
    class Container(LocalBackend):
        is_sandbox = True

    session = open_session(backend=Container(), commands=CommandOptions(sandbox="none"))
    assert not bash(session, "touch made").is_error and session.sandbox == "backend"


@with_namespaces
def test_git_does_not_take_a_hidden_folder_for_deleted(confined, root):
    lay_out(root, {"vault/a": "hush", "open.txt": ""})
    prepare_git(root, f"git init -q; git add .; {GIT} commit -m first; echo changed > open.txt")
    bash(confined(permissions={"deny": ["Read(vault/**)"]}), f"git add -A && {GIT} commit -am second")
    assert prepare_git(root, "git show HEAD:vault/a HEAD:open.txt") == "hushchanged\n"


def test_the_hint_comes_after_a_silent_timeout_and_not_for_a_missing_execute_bit(confined):
    session = confined("opencode", {"run.sh": "sleep 100"})
    assert "CommandOptions.network" in session.call("bash", {"command": "sh run.sh", "timeout": 200}).text
    for line in ("./run.sh", "./run.sh; true"):
        text = session.call("bash", {"command": line}).text
        assert "Permission denied" in text and "sandbox" not in text


@pytest.mark.parametrize("namespace", ["claude", "codex", "opencode", "grok_build", "gemini"])
def test_the_description_states_the_sessions_limits(open_session, namespace):
    def described(**options):
        return str(open_session(namespace, **options).tools())

    text = described(commands=CommandOptions(network=["files.example.org"], writable=["~/go"]))
    assert "files.example.org" in text and "~/go" in text
    assert "The network is open" in described(commands=CommandOptions(network=True))
    assert "Commands run without a sandbox" in described(mode="full-access")


def test_problems_say_why_a_sandbox_was_passed_over(open_session, tmp_path, monkeypatch):
    lay_out(tmp_path, {"bin/bwrap": "#!/bin/sh\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin")
    monkeypatch.setattr("toolkind.backend.local.launcher._SYSTEM_PATH", "/nowhere")
    monkeypatch.setattr("toolkind.backend.sandboxes._proven", set())
    session = open_session(commands=CommandOptions(sandbox="bubblewrap"))
    assert session.sandbox is None and f"{tmp_path}/bin/bwrap is not trusted" in str(session.problems())
