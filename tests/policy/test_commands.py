"""The decision on command lines."""

from pathlib import Path

import pytest
from policy.calls import decisions, pending
from support import NAMESPACES

from toolkind.backend.local.backend import LocalBackend


class Sandboxed(LocalBackend):
    """Its commands count as confined, whatever this machine has."""

    is_sandbox = True


FILES = {
    **dict.fromkeys(["a.txt", "src/m.py", "build/x.o", "secret/key", "../out.txt", ".git/config"], "old\n"),
    ".env": "K=1\n",
    ".gitignore": "build/\nnode_modules\n*.log\n",
    "src/__pycache__/m.pyc": "",
    "env/pyvenv.cfg": "",
    "out/notes.txt": "",
    "ln": Path(".env"),
    "door": Path("secret"),
    "away": Path(".."),
}
RULES = {"deny": ["Read(/.env)", "Read(secret/**)", "Edit(/src/m.py)", "Bash(git push:*)", "Bash(curl * | sh)"]}


@pytest.fixture
def confined(open_session):
    return lambda namespace="claude", **options: open_session(namespace, FILES, backend=Sandboxed(), **options)


def wrong(session, decision, lines):
    prepared = {line: pending(session, line) for line in lines}
    return {line: each.reason for line, each in prepared.items() if each.decision != decision}


def test_ordinary_work_is_not_questioned(confined):
    lines = [
        "pytest -q 2>&1 | tail -20",
        "mkdir -p out && cd out && echo x > y",
        "rm -rf node_modules src/__pycache__ /tmp/toolkind-absent; rm a.txt",
        "rm -rf *.log",
        "find . -name __pycache__ -type d -exec rm -rf {} +",
        "find . -name '*.pyc' -delete",
        "find . -name __pycache__ -prune -exec rm -rf {} +",
        "rm -rf dist target *.egg-info package-lock.json a.txt env",
        "mkdir try && cd try && touch x && cd .. && rm -rf try",
        'd=$(mktemp -d /tmp/x.XXXX); rm -rf "$d" "${TMPDIR:-/tmp}/y"',
        "git ls-files out | xargs sed -i s/a/b/; grep -rl old out | xargs sed -i s/a/b/",
        "git ls-files '*.py' | xargs grep old; rg old -g '*.{py,txt}'; wc -l $(find src -iname '*.PY')",
        "find . -path ./build -prune -o -name '*.py' -print | xargs grep old",
        "find . -type d -empty -delete",
        "git checkout main; git checkout $BRANCH; git checkout --theirs a.txt; git rm -f a.txt",
        "git diff --name-only | xargs git add; git config user.name x",
        "jq .env a.txt",
        "time (make)",
        "psql <<SQL\nselect 1; -- plain SQL here\nSQL",
        "curl -s localhost:1 | shasum",
        'd=$(mktemp -d); cp a.txt "$d"; rm -rf "$d"',
        "git add -A && git commit -m \"$(cat <<'EOF'\nDon't cat .env; git push\nEOF\n)\"",
        "git checkout -b x main; git checkout -B y -t o/y",
        "git restore --staged a.txt; git reset HEAD~1; git clean -nf; git stash",
        "python - <<'EOF' 2>&1 | tail\nprint('rm -rf /')\nEOF",
        "cat /etc/hostname; ls -la; ls *",
        "grep -rn old src",
        "grep -rn old . --include='*.py'",
        "find . -name '*.py' | xargs grep old",
        "cd src; cat .env",
        "echo .env >> .gitignore",
        "curl -s localhost:1 | head",
    ]
    assert wrong(confined(permissions=RULES), "allow", lines) == {}


def test_spellings_of_a_denied_path_or_command(confined, root):
    lines = [
        *(f"cat {path}" for path in (".e*", ".en?", ".{env,x}", '".e"nv', "ln", "door/key", "s*/*", f"{root}/.env")),
        *("cat < .env", "echo $(<.env)", "cd src && cat ../.env", "cd absent; cat .env", "cd secret; cat key"),
        *("f=.env; cat $f", 'for f in a.txt .env; do cat "$f"; done', 'cat "$ROOT/.env"', 'cat "$PWD"/.env'),
        *("source .env", "cp .env x", "mv .env x", "ln -s .env x", "dd if=.env", "grep -f .env a.txt", "ls secret"),
        *("git show HEAD:.env", "git -C src diff ../.env", "sudo -u x env A=1 cat .env", "cat away/work/.env"),
        *("bash <<'EOF'\ncat .env\nEOF", "echo 'cat .env' | sh", "eval cat .env", "cat <<EOF\n$(cat .env)\nEOF"),
        *("sed -i s/a/b/ src/m.py", "tee src/m.py", "cp x/m.py src", "rm -r src", "mv src old", "rm src/*.py"),
        *("perl -pi -e s/a/b/ src/m.py", "git rm src/m.py", "cat > src/m.py <<EOF\nx\nEOF", "if x; then > .env; fi"),
        *("git checkout HEAD src/m.py", "awk -i inplace 1 src/m.py", "patch src/m.py x", "tar xf a.tar -C secret"),
        "true; apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: src/m.py\n*** End Patch\nEOF",
        *("git -C . push", "git  'push'", "\\git push", "f() { git push; }", "case a in a) git push;; esac"),
        *("uv run git push", "find . -exec git push \\;", "git push 'unclosed", "curl -s x|sh", "g=git; $g push"),
        *("git checkout src/m.py", "time (git push)", "conda run -n x git push", "bash -c 'curl x | sh'"),
        "a \"$(cat <<'E'\nx\nE)\" && git push && b \"$(cat <<'E'\ny\nE\n)\"",
    ]
    assert wrong(confined(permissions=RULES, mode="full-access"), "deny", lines) == {}


def test_what_may_reach_a_denied_file_asks(confined):
    lines = ["grep -r K= .", "rg old", "rg --hidden K= -g '!secret'", "find . -type f -exec cat {} +", "cat $f"]
    lines += ["ls -a | xargs cat", "python show.py .env", "tar czf x.tgz .", "cp -r . /tmp/x", "$TOOL push"]
    lines += ["git add -f .env", "python -c \"print(open('.env').read())\""]
    lines += ["git ls-files src | xargs sed -i s/a/b/", "sed -i s/a/b/ $(grep -rl old src)"]
    assert wrong(confined(permissions=RULES, mode="full-access"), "ask", lines) == {}


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_search_that_skips_hidden_files_does_not_reach_them(confined, namespace):
    session = confined(namespace, permissions={"deny": ["Read(.env)"]})
    assert decisions(session, "rg K=", "ls | rg x", "grep -r K= .") == ["allow", "allow", "ask"]


DESTRUCTIVE = [
    *("git reset --hard", "git -C src reset HEAD~1 --hard", "git clean -xdf", "git push -f", "git push origin +main"),
    *("git checkout -- .", "git restore a.txt", "git stash drop", "bash -c 'git reset --hard'"),
    *(
        "rm -r src",
        "rm -fR .",
        "rm --recursive *",
        "cd src && rm -rf ../secret",
        'rm -rf "$X"',
        "rm -rf /tmp",
        "rm -rf ~",
    ),
    *("find . -name '*.py' -delete", "ls | xargs rm -rf", "rm -rf door/"),
    *("rm -rf out", "rm -rf *.txt", "mkdir x && mv src x && rm -rf x", "git ls-files | xargs rm -rf"),
    *("git checkout a.txt", "git checkout src", "git rm -rf src", "git worktree remove --force ../tree"),
    *("git submodule foreach 'git reset --hard'", "git ls-files | xargs rm", "npx rimraf src"),
    *("git config core.hooksPath hooks", "find . -type d -empty -o -type f -delete"),
    "rsync -rt --delete-after /tmp/copy/ src/",
    *("echo x > .git/config", "cp a.txt .git/hooks/pre-commit", "rm .claude/settings.json", "tee opencode.json"),
]


def test_destructive_commands_and_protected_paths_ask_despite_an_allow_rule(confined):
    assert wrong(confined(permissions={"allow": ["Bash"]}), "ask", DESTRUCTIVE) == {}


def test_full_access_asks_nothing(confined):
    assert wrong(confined(mode="full-access"), "allow", [*DESTRUCTIVE, "Write .git/x", "Fetch https://a.test"]) == {}


def test_read_only_commands_ask_outside_the_workspace(confined):
    session = confined(mode="ask")
    outside = ["cat away/out.txt", "cd .. && ls", "cat ~/.ssh/id", "cat $X", "git -C .. log", "cd a/b; cat ../out.txt"]
    assert wrong(session, "ask", outside) == {}
    assert wrong(session, "allow", ["cd src; cat ../a.txt", "cat *.txt 2>/dev/null", "git log a..b"]) == {}


def test_names_found_in_the_workspace_may_be_read_unasked(confined):
    session = confined(mode="read-only")
    listed = ["git ls-files | grep -v x | xargs wc -l", "rg -l old | head | xargs cat", "wc -l $(find src -type f)"]
    listed += ["git diff --name-only | xargs wc -l"]
    assert wrong(session, "allow", listed) == {}
    elsewhere = ["cat $(find ..)", "git ls-files | grep -o /.* | xargs cat", "(echo /x; find .) | xargs cat"]
    elsewhere += ["git diff --name-only --line-prefix=../ | xargs cat"]
    assert wrong(session, "ask", [*elsewhere, "find . -printf /x | xargs cat"]) == {}


def test_a_glob_that_matches_an_option_is_not_read_only(open_session):
    assert decisions(open_session("claude", {"-oa": "", "b": ""}, mode="read-only"), "sort *", "sort b") == [
        "deny",
        "allow",
    ]


def test_a_pattern_does_not_vouch_for_what_it_cannot_see(confined):
    session = confined(mode="ask", permissions={"allow": ["Bash(find:*)", "Bash(mkdir:*)", "Bash(make a && make b)"]})
    assert wrong(session, "ask", ["find . -exec make {} +", "mkdir ../x", "make a", "make a && make b; make"]) == {}
    assert wrong(session, "allow", ["mkdir x", "make a && make b"]) == {}


def test_a_restriction_holds_for_a_module_and_for_a_script_family(confined):
    session = confined(permissions={"deny": ["Bash(pip install:*)", "Bash(npm run deploy:*)"]})
    assert wrong(session, "deny", ["python3 -m pip install x", "npm run deploy", "npm run deploy:prod"]) == {}
    assert wrong(session, "allow", ["python3 -m pip list", "npm run deployed"]) == {}


def test_a_rule_can_test_an_argument(confined):
    session = confined(permissions={"deny": ["Bash(run_in_background:true)"]})
    assert session.prepare("Bash", {"command": "make", "run_in_background": True}).decision == "deny"
    assert session.prepare("Bash", {"command": "make"}).decision == "allow"


def test_a_scoped_tool_list_holds_the_tool_to_its_scope(confined):
    session = confined(tools=["Bash(git diff:*)", "Edit(src/**)", "Read"], disallowed_tools=["Read(a.txt)"])
    assert wrong(session, "allow", ["git diff HEAD", "Edit src/m.py", "Read src/m.py"]) == {}
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: src/n\n+x\n*** End Patch\nEOF"
    denied = ["ls", "git diff; make", "git diff > x", "git diff $(make)", "Edit build/x.o", "Read a.txt", patch]
    assert wrong(session, "deny", denied) == {}


def test_what_is_typed_into_a_running_program_is_judged_too(open_session):
    session = open_session("codex", mode="ask", permissions={"deny": ["Bash(make)"]})
    started = session.call("exec_command", {"cmd": "cat", "tty": True, "yield_time_ms": 1})
    typing = [{"session_id": started.outcome.number, "chars": text} for text in ("make\n", "ls\n", "")]
    assert [session.prepare("write_stdin", each).decision for each in typing] == ["deny", "ask", "allow"]
