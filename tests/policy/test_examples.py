"""Rules in Claude's syntax give the same decisions in every namespace."""

from pathlib import Path

import pytest
from policy.calls import pending, settings
from support import NAMESPACES

from toolkind.tools.host import host_tool

FILES = {
    **dict.fromkeys(["a.txt", "src/m.py", "vendor/src/v.py", "../out.txt"], "old\n"),
    **dict.fromkeys([".env", "sub/.env"], "old\nK=1\n"),
    "ln": Path(".env"),
}
NPM = {"allow": ["Bash(npm *)"]}
NO_MAKE = {"allow": ["Bash"], "deny": ["Bash(make *)"]}
EDITS = {"defaultMode": "acceptEdits"}

EXAMPLES = [
    ({}, "allow", ["cat a.txt | wc -l"]),
    ({}, "ask", ["npm test", "ls > o.txt", "git branch -D x", "cat ../out.txt", "Edit a.txt", "mcp__kit__get"]),
    ({}, "deny", ["Read ../out.txt"]),
    ({"allow": ["Bash(npm test)"]}, "allow", ["npm test"]),
    ({"allow": ["Bash(npm test)"]}, "ask", ["npm test -v"]),
    ({"allow": ["Bash(npm test:*)"]}, "allow", ["npm test", "npm test -v"]),
    ({"allow": ["Bash(npm test:*)"]}, "ask", ["npm testx", "npm test:unit"]),
    ({"allow": ["Bash(npm test*)"]}, "allow", ["npm testx"]),
    ({"allow": ["Bash(npm * --dry-run)"]}, "allow", ["npm publish a b --dry-run"]),
    (NPM, "allow", ["npm", "npm test && npm run b", "npm test 'a && make'", "npm test | head -3"]),
    (NPM, "allow", ["timeout 30 npm test", "npm test 2>&1", "NODE_ENV=test npm test", "cd src && npm test"]),
    (NPM, "ask", ["npm test && make", "npm test & make", "npm test\nmake", "npm test > o.txt"]),
    (NPM, "ask", ["FOO=1 npm test", "sudo npm test", "./npm test", "npm test $X"]),
    (NPM, "ask", ["npm test $(make)", "(npm test)", "bash -c 'npm test'"]),
    ({"allow": ["Bash(npm *)", "Edit(o.txt)"]}, "allow", ["npm test > o.txt"]),
    ({**NPM, "ask": ["Bash(npm publish *)"]}, "ask", ["npm publish"]),
    ({"allow": ["Bash(npm publish --dry-run)"], "deny": ["Bash(npm *)"]}, "deny", ["npm publish --dry-run"]),
    (NO_MAKE, "deny", ["ls && make x", "FOO=1 make x", "env make x", "sudo make x", "/opt/make x"]),
    (NO_MAKE, "deny", ["echo x | xargs make", "echo $(make x)", "bash -c 'make x'"]),
    (NO_MAKE, "allow", ["echo make x", "makeself x"]),
    ({"deny": ["Read(.env)"]}, "deny", ["Read .env", "Read src/../.env", "cat .env", "Read sub/.env", "Read ln"]),
    ({"deny": ["Read(.env)"]}, "deny", ["Edit .env"]),
    ({"deny": ["Read(/.env)"]}, "deny", ["Read .env"]),
    ({"deny": ["Read(/.env)"]}, "allow", ["Read sub/.env"]),
    ({"deny": ["Read(/{root}/a.txt)"]}, "deny", ["Read a.txt"]),
    ({"deny": ["Read({root}/a.txt)"]}, "deny", ["Read a.txt"]),
    ({"allow": ["Edit(src/**)"]}, "allow", ["Edit src/m.py", "Write src/new.py"]),
    ({"allow": ["Edit(src/**)"]}, "ask", ["Edit vendor/src/v.py", "Edit src/../a.txt"]),
    ({"deny": ["Edit(src/**)"]}, "deny", ["Edit vendor/src/v.py", "echo y > src/m.py"]),
    ({"allow": ["Edit(**)"]}, "ask", ["Write .git/hooks/pre-commit"]),
    (EDITS, "allow", ["Edit a.txt"]),
    (EDITS, "ask", ["Write .git/config"]),
    (EDITS, "deny", ["Write ../o.txt"]),
    ({**EDITS, "deny": ["Write(src/**)"]}, "deny", ["Write src/new.py"]),
    ({**EDITS, "deny": ["Edit"]}, "deny", ["Write src/new.py"]),
    ({"defaultMode": "dontAsk"}, "deny", ["npm test", "Edit a.txt"]),
    ({"deny": ["WebFetch(domain:a.test)"]}, "ask", ["Fetch https://api.a.test/"]),
    ({"deny": ["WebFetch(domain:a.test)"]}, "deny", ["Fetch https://A.test.:8443/x"]),
    ({"allow": ["WebFetch(domain:*.a.test)"]}, "allow", ["Fetch https://api.a.test/"]),
    ({"allow": ["WebFetch(domain:*.a.test)"]}, "ask", ["Fetch https://a.test/", "Fetch https://x.a.test.b.test/"]),
    ({"allow": ["mcp__kit"], "deny": ["mcp__kit__put"]}, "deny", ["mcp__kit__put"]),
    ({"allow": ["mcp__kit"], "deny": ["mcp__kit__put"]}, "allow", ["mcp__kit__get"]),
    ({"allow": ["mcp__*"]}, "ask", ["mcp__kit__get"]),
    ({"deny": ["mcp__*"]}, "deny", ["mcp__kit__get"]),
]


def host_tools():
    return [host_tool(lambda: "done", name=name, description="A test.") for name in ("mcp__kit__get", "mcp__kit__put")]


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize(("rules", "decision", "requests"), EXAMPLES, ids=lambda value: str(value)[:40])
def test_example(open_session, root, namespace, rules, decision, requests):
    files = {
        name: text.replace("{root}", str(root))
        for name, text in settings(**{"defaultMode": "default", **rules}).items()
    }
    session = open_session(namespace, FILES | files, trust_project=True, extra_tools=host_tools())
    for request in requests:
        prepared = pending(session, request)
        assert prepared.decision == decision, (request, prepared.reason)
