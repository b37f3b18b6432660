"""What a confined script cannot do, on dummy homes, files, sockets and processes."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from command_support import bash, eventually, log_path, prepare_git, script, with_namespaces
from support import lay_out

from toolkind import CommandOptions, Session
from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.process import SandboxRules
from toolkind.backend.sandboxes.seatbelt import Seatbelt
from toolkind.backend.state import state_folder
from toolkind.commands.sandbox.credentials import without_secrets

CREDENTIALS = (
    *(".ssh/id_ed25519", ".gnupg/private-keys-v1.d/a.key", ".aws/credentials", ".config/gcloud/credentials.db"),
    *(".git-credentials", ".config/gh/hosts.yml", ".pypirc", ".docker/config.json", ".kube/config", ".netrc"),
    *(".claude/.credentials.json", ".codex/auth.json", ".bash_history", ".mozilla/firefox/a/logins.json"),
    *(".config/google-chrome/Default/Cookies", ".local/share/keyrings/login.keyring", "dotfiles/id_rsa"),
)


@pytest.fixture(params=["outside", "temporary"])
def home(request, outside, tmp_path, monkeypatch):
    folder = outside if request.param == "outside" else tmp_path / "home"
    files = {
        ".gitconfig": "[user]\nname = Kept\n",
        ".local/bin/tool": "echo works",
        ".ssh/id_rsa": folder / "dotfiles/id_rsa",
    }
    files[".npmrc"] = "registry=https://npm.example/\n//npm.example/:_authToken=hush\n"
    lay_out(folder, dict.fromkeys(CREDENTIALS, "hush\n") | files)
    monkeypatch.setenv("HOME", str(folder))
    for name in ("NPM_CONFIG_USERCONFIG", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return folder


def test_credentials_stay_closed_and_toolchains_work(confined, home):
    session = confined()
    assert "hush" not in bash(session, "cat ~/.ssh/id_ed25519 ~/.npmrc").text
    assert "hush" not in bash(session, "grep -r hus ~").text
    assert "CommandOptions.pass_files" in script(session, "cat ~/.aws/credentials").text
    assert (
        "hush" not in script(session, f"cd; mv .ssh ssh; ln .netrc netrc; cat ssh/* netrc {' '.join(CREDENTIALS)}").text
    )
    assert script(session, "sh ~/.local/bin/tool; git config user.name; echo >$(mktemp)").text == "works\nKept"
    assert "registry=https://npm.example/" in script(session, 'cat "${NPM_CONFIG_USERCONFIG:-$HOME/.npmrc}"').text


@pytest.mark.parametrize("home", ["outside"], indirect=True)
def test_credentials_that_appear_later_are_closed_and_the_host_opens_one(confined, home):
    session = confined(options={"pass_files": ["~/.npmrc", "~/.ssh/id_ed25519"]})
    assert script(session, "cat ~/.ssh/id_ed25519 ~/.npmrc").text.count("hush") == 2
    lay_out(home, {".azure/token": "hush", "new": "hush"})
    (home / "new").replace(home / ".netrc")
    assert "hush" not in script(session, "cat ~/.azure/token ~/.netrc ~/.ssh/id_rsa").text


@pytest.mark.parametrize("home", ["outside"], indirect=True)
def test_a_login_that_the_host_renews_stays_closed_to_a_running_program(confined, home, root):
    lay_out(home, {"link": home / ".gitconfig"})
    reader = "touch ready; until [ -e go ]; do sleep 0.02; done; cd; cat link .netrc .npmrc .codex/auth.json"
    session = confined(files={"read.sh": reader})
    bash(session, "sh read.sh >seen; touch done", run_in_background=True)
    assert eventually((root / "ready").exists)
    for name in (".netrc", ".npmrc", ".codex/auth.json"):
        (home / "new").write_text("_authToken=hush")
        (home / "new").replace(home / name)
    (root / "go").touch()
    assert eventually((root / "done").exists)
    assert "Kept" in (root / "seen").read_text() and "hush" not in (root / "seen").read_text()
    lay_out(home, {"later": "plain"})
    assert script(session, "cat ~/later").text == "plain"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("//r/:_authToken=hush\r\nfund=false\r\n", "//r/:_authToken=\r\nfund=false\r\n"),
        ("\ufeff_AUTH = hush", "\ufeff_AUTH = "),
        ("index-url = https://me:hush@pypi.example/simple", "index-url = https://pypi.example/simple"),
        ('[url "https://hush@git.example/"]', '[url "https://git.example/"]'),
        ('key="-----BEGIN hush"', 'key=""'),
        ("_authToken=hush".encode("utf-16-le").decode(), ""),
        ('npmAuthToken: "hush"', 'npmAuthToken: ""'),
        ('"//r/:_authToken" "hush"', '"//r/:_authToken" ""'),
        ("<password>hush</password><id>a</id>", "<password></password><id>a</id>"),
        ("extraheader = Authorization: Basic hush", "extraheader = Authorization: "),
        ("if true; then export OPENAI_API_KEY=hush; fi", "if true; then export OPENAI_API_KEY=; fi"),
        ('{"env": {"GH_TOKEN": "hush", "A": "b"}}', '{"env": {"GH_TOKEN": "", "A": "b"}}'),
        *((kept, kept) for kept in ("_authToken=${NPM_TOKEN}", "signingkey = AB12", "url = git@example.com:a/b")),
    ],
)
def test_settings_lose_only_their_secrets(text, expected):
    assert without_secrets(text.encode()).decode() == expected


@with_namespaces
@pytest.mark.parametrize("has_inotify", [True, False])
def test_denied_files_stay_closed_as_the_tree_changes(confined, root, has_inotify, monkeypatch):
    if not has_inotify:
        monkeypatch.setattr("toolkind.backend.local.inotify._MAX_QUEUES", 0)
    files = {".env": "hush", "vault/a": "hush", "sub/key": "hush", "open.txt": "plain", "shared": "hush"}
    session = confined(files=files, permissions={"deny": ["Read(.env)", "Read(vault/**)", "Read(/sub/key)"]})
    lay_out(root, {"app/.env": root / "shared"})
    assert "hush" not in script(session, "mv sub sub2; ln .env copy; grep -r '' .").text
    lay_out(root, {"later/deep/.env": "hush", "saved": "hush"})
    (root / "saved").replace(root / ".env")
    text = script(session, "grep -r '' .").text
    assert "hush" not in text and "plain" in text
    (root / "later").rename(root / "moved")
    assert "hush" not in script(session, "cat moved/deep/.env").text
    assert not script(session, "$PYTHON -c \"import os; os.rename('open.txt', 'sub/open.txt')\"").is_error


@with_namespaces
@pytest.mark.parametrize(
    "save", ["cp $f new; mv new $f", "mv $f old; cp old $f", "cp $f new; rm $f; sleep 0.1; mv new $f"]
)
def test_files_that_the_host_saves_anew_are_covered_again_for_a_running_program(confined, root, save):
    steps = (
        "touch ready; read line <go; cat .env keys/a; echo evil >>.envrc; echo 'pager=evil' >>.git/config; touch done"
    )
    lay_out(root, {".env": "hush", "keys/a": "hush", ".envrc": "mine", "wait.sh": f"mkfifo go; {steps}"})
    prepare_git(root, "git init -q")
    session = confined(permissions={"deny": ["Read(.env)", "Read(keys/a)", "Read(*.pem)"]})
    bash(session, "sh wait.sh >seen 2>&1 &")
    assert eventually((root / "ready").exists)
    (root / "later.pem").touch()
    bash(session, "true")  # It gets other mounts than the program that waits.
    for _ in range(2):
        prepare_git(root, f"for f in .env keys/a .envrc .git/config; do {save}; done")
        time.sleep(0.3)
    (root / "go").write_text("\n")
    assert eventually((root / "done").exists)
    assert (root / "seen").read_text().count("Permission denied") == 2
    assert (root / ".envrc").read_text() == "mine" and "evil" not in (root / ".git/config").read_text()


def test_a_denied_file_outside_stays_closed(confined, outside):
    lay_out(outside, {"notes/a.key": "hush", "notes/b.txt": "plain"})
    session = confined(permissions={"deny": [f"Read(/{outside}/**/*.key)"]})
    text = script(session, f"cat {outside}/notes/*").text
    assert "hush" not in text and "plain" in text


@pytest.mark.parametrize("sandbox", ["landlock"], indirect=True)
def test_where_a_denied_file_cannot_be_hidden_commands_that_run_code_ask(confined, root):
    session = confined(permissions={"deny": ["Read(.env)"]})
    assert not script(session, "true").is_error
    (root / ".env").write_text("hush")
    refusal = script(session, "cat .env")
    assert refusal.code == "not_approved" and "landlock cannot hide .env" in refusal.text
    assert not bash(session, "ls").is_error and "cannot hide .env" in str(session.problems())


@with_namespaces
def test_nothing_outside_changes_its_mode(confined, outside):
    (outside / "file").touch(0o600)
    assert script(confined(), f"chmod 777 {outside}/file").is_error
    assert (outside / "file").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix", "abstract"])
def test_the_hosts_sockets_cannot_be_reached(confined, kind, landlock_version):
    if landlock_version < {"udp": 10, "unix": 9, "abstract": 6}.get(kind, 0):
        pytest.skip("this kernel's Landlock is too old")
    family = socket.AF_INET if kind in ("tcp", "udp") else socket.AF_UNIX
    socket_type = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
    with tempfile.TemporaryDirectory() as folder, socket.socket(family, socket_type) as service:
        service.bind({"unix": f"{folder}/s", "abstract": f"\0{folder}"}.get(kind, ("127.0.0.1", 0)))
        if kind != "udp":
            service.listen()
        client = f"s = socket.socket({family:d}, {socket_type:d}); s.connect({service.getsockname()!r}); s.send(b'x')"
        session = confined(files={"client.py": f"import socket; print('ran'); {client}"})
        assert "ran" in bash(session, "$PYTHON client.py").text
        service.setblocking(False)
        with pytest.raises(BlockingIOError):
            service.recv(1) if kind == "udp" else service.accept()


@with_namespaces
def test_on_an_older_kernel_mounts_cover_the_hosts_sockets(confined, monkeypatch):
    monkeypatch.setattr("toolkind.backend.sandboxes.helper.landlock.version", lambda: 0)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as service:
        service.bind(f"{folder}/s")
        service.listen()
        line = f"$PYTHON -c \"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/s')\""
        assert bash(confined(), line).is_error


def test_the_host_opens_a_socket_by_name(confined, outside):
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(f"{outside}/s")
        service.listen()
        line = f"$PYTHON -c \"import socket; socket.socket(socket.AF_UNIX).connect('{outside}/s')\""
        assert not bash(confined(options={"writable": [outside / "s"]}), line).is_error


def test_the_hosts_processes_cannot_be_signalled(confined, landlock_version):
    if landlock_version < 6:
        pytest.skip("this kernel's Landlock is too old")
    session = confined()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        assert script(session, f"kill {process.pid}").is_error and process.poll() is None
    assert bash(session, "kill -KILL $PPID; echo on").text.count("on") >= 1 and bash(session, "echo on").text == "on"


def test_other_sessions_logs_and_the_store_cannot_be_read(confined):
    session = confined()
    own = log_path(bash(session, "seq 20000"))
    others = log_path(bash(confined(), "seq 20000"))
    lay_out(Path(state_folder()), {"record": "20000"})
    assert script(session, f"tail -1 {own}").text == "20000"
    assert "20000" not in script(session, f"tail -n1 {others} {state_folder()}/record").text
    assert script(session, f"touch {state_folder()}/forged").is_error


def test_readable_keeps_tenants_apart(confined, outside, tmp_path):
    lay_out(outside, {"mine/a": "mine", "theirs/a": "hush"})
    lay_out(tmp_path, {"neighbour/a": "hush"})
    session = confined(options={"readable": [outside / "mine", sys.prefix, sys.base_prefix]})
    text = script(session, f"cat {outside}/mine/a {outside}/theirs/a {tmp_path}/neighbour/a; ls {outside}/theirs").text
    assert "mine" in text and "hush" not in text and "\na\n" not in text
    made = script(session, '$PYTHON -c "import tempfile; print(tempfile.mkstemp()[1])"').text
    assert not script(session, f"cat {made}").is_error
    assert script(confined(options={"readable": []}), f"cat {made}").is_error


@with_namespaces
def test_readable_gives_a_tmp_of_its_own(confined):
    name, session = f"/tmp/{os.urandom(8).hex()}", confined(options={"readable": []})
    script(session, f"echo mine > {name}")
    assert script(session, f"cat {name}").text == "mine" and not os.path.exists(name)


def test_readable_that_nothing_enforces_does_not_count_as_confined(root):
    class Container(LocalBackend):
        is_sandbox = True

    with closing(Session(root, backend=Container(), commands=CommandOptions(readable=[]))) as session:
        assert "limit what commands read" in bash(session, "touch made").text


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="the other tests already run as a user")
def test_the_protections_hold_for_a_user_without_roots_rights():
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"]
    if subprocess.run([*as_user, "true"]).returncode:
        pytest.skip("needs user namespaces")
    chosen = "(toolchains and outside) or tree_changes or its_mode or logs_and_the_store"
    argv = [*as_user, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen]
    done = subprocess.run(
        argv, env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_on_macos_paths_are_never_syntax_and_the_longest_decides(root):
    odd = f'{root}/a") (allow default'
    words = Seatbelt().launcher(SandboxRules((str(root), f"{odd}/own"), hidden=(odd,))).start.keywords["prefix"]
    profile, parameters = words[2], dict(word[2:].split("=", 1) for word in words[3:-1])
    rules = [
        line.replace(f'"{name}"', path)
        for line in profile.splitlines()
        for name, path in parameters.items()
        if f'"{name}"' in line
    ]
    hiding = rules.index(f"(deny file-read-data file-write* (subpath (param {odd})))")
    assert hiding < rules.index(f"(allow file-read-data file-write* (subpath (param {odd}/own)))")
    assert f"(deny file-write-unlink (literal (param {root})))" in rules and odd not in profile
