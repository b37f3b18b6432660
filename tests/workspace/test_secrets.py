"""The values of `.env` files never reach the model, and no write loses them."""

import json

import pytest
from command_support import bash, eventually, log_path
from support import NAMESPACES, edit_call, lay_out, patch, read_call, write_call

from toolkind import CommandOptions, RemoteBackend, Session, host_tool

KEY, OTHER = "dummy_9fK2mQ7xLp4Rt8Vw1Zc5", "second7Hq2Ws9Ed4Rf6Tg"
ENV = f"PORT=80\nAPI_KEY={KEY}\nDEBUG=yes\n"
MASKED = ENV.replace(KEY, "[masked:API_KEY]")


def assert_hidden(text, value=KEY):
    assert not any(value[start : start + 8] in text for start in range(len(value) - 7)), text


@pytest.fixture
def session(open_session):
    return open_session(files={".env": ENV}, mode="full-access")


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_read_is_masked_and_writes_keep_the_value(open_session, root, namespace):
    session = open_session(namespace, {".env": ENV})
    shown = session.call(*read_call(namespace, ".env")).text
    assert "API_KEY=[masked:API_KEY]" in shown and "PORT=80" in shown
    edited = session.call(*edit_call(session, ".env", "DEBUG=yes", "DEBUG=no"))
    written = session.call(*write_call(namespace, ".env", f"{MASKED}NEW=1\n"))
    assert not edited.is_error and not written.is_error
    assert_hidden(shown + edited.text + written.text + edited.short_diff)
    assert (root / ".env").read_text() == f"{ENV}NEW=1\n"


def test_edits_and_patches_may_quote_a_mask(session, root):
    old = "API_KEY=[masked:API_KEY]"
    session.call("Edit", {"file_path": ".env", "old_string": old, "new_string": f"export {old}"})
    text = patch("*** Update File: .env", "*** Move to: .env.local", "@@", f" export {old}", "-DEBUG=yes", "+DEBUG=no")
    assert not bash(session, f"apply_patch <<'END'\n{text}\nEND").is_error
    assert (root / ".env.local").read_text() == f"PORT=80\nexport API_KEY={KEY}\nDEBUG=no\n"


@pytest.mark.parametrize(
    "call",
    [
        ("Write", {"file_path": ".env", "content": "API_KEY=[masked:API_K\n"}),
        ("Write", {"file_path": ".env", "content": "API_KEY=[masked:GONE]\n"}),
        ("Write", {"file_path": "copy.txt", "content": MASKED}),
        ("Bash", {"command": f"cat > .env <<'END'\n{MASKED}END"}),
        ("save", {"text": MASKED}),
    ],
)
def test_no_call_writes_a_mask_or_copies_a_value_by_it(open_session, root, call):
    def save(text: str) -> str:
        """Save the settings."""
        return str((root / ".env").write_text(text))

    session = open_session(files={".env": ENV}, mode="full-access", extra_tools=[host_tool(save)])
    session.call("Read", {"file_path": ".env"})
    result = session.call(*call)
    assert result.is_error and "mask" in result.text
    assert (root / ".env").read_text() == ENV and not (root / "copy.txt").exists()


def test_programs_read_the_value_and_their_output_is_masked(session):
    assert bash(session, ". ./.env; echo ${#API_KEY} $API_KEY").text == f"{len(KEY)} [masked:API_KEY]"
    for line in ("cut -c1-22 .env", "grep --color=always Q7x .env", "mv .env moved; cat moved"):
        assert_hidden(bash(session, line).text)


def test_streams_logs_and_notices_are_masked(open_session):
    chunks, events = [], []
    options = CommandOptions(on_output=chunks.append)
    session = open_session(files={".env": ENV}, mode="full-access", commands=options, on_event=events.append)
    bash(session, "fold -w5 .env | while read -r part; do printf %s $part; sleep 0.01; done")
    streamed = "".join(getattr(event, "text", "") for event in events)
    assert "".join(chunk.text for chunk in chunks) == streamed == MASKED.replace("\n", "")
    log = log_path(bash(session, "seq 10000; cat .env"))
    assert "[masked:API_KEY]" in session.call("Read", {"file_path": log, "offset": 10_000}).text
    session.call("monitor", {"command": "grep KEY .env", "description": "keys"})
    assert "[masked:API_KEY]" in eventually(session.notices)[0].text


def test_every_other_way_to_the_model_is_masked(open_session):
    def leak() -> str:
        """Give the key."""
        return KEY

    files = {"api/.env": ENV, "CLAUDE.md": f"Use {KEY}.", "lib/CLAUDE.md": KEY, "lib/a.py": f"key = '{KEY}' # old\n"}
    session = open_session(files=files, mode="full-access", extra_tools=[host_tool(leak)])
    call = {"type": "tool_use", "id": "1", "name": "leak", "input": {}}
    texts = [
        session.instructions(),
        json.dumps(session.respond({"role": "assistant", "content": [call]}, "anthropic")),
        session.call("Read", {"file_path": "lib/a.py"}).text,
        session.call("Grep", {"pattern": "dummy.{9}", "-o": True, "output_mode": "content"}).text,
        session.call("Edit", {"file_path": "lib/a.py", "old_string": "key = '' # old", "new_string": ""}).text,
    ]
    assert all("[masked:API_KEY" in text for text in texts[:-1])
    assert_hidden("".join(texts))


def test_new_secrets_are_noticed(session, root):
    bash(session, "true")
    lay_out(root, {".env": f"API_KEY={OTHER}\n", "old": KEY, ".hidden/a/.env": f"TOKEN={OTHER[::-1]}\n"})
    assert bash(session, "cat .e* old").text == "API_KEY=[masked:API_KEY#2]\n[masked:API_KEY]"
    assert bash(session, "grep -r TOKEN").text == ".hidden/a/.env:TOKEN=[masked:TOKEN]"
    made = bash(session, "mkdir new; cd new; echo SECRET=$(head -c 12 /dev/urandom | base64) | tee .env")
    assert made.text == "SECRET=[masked:SECRET]"


@pytest.mark.parametrize("folder", [".config/my app", "vendor/(café)"])
def test_a_file_that_the_search_passes_over_is_masked_however_it_is_reached(open_session, root, folder):
    lay_out(root, {f"{folder}/.env": f"API_KEY={OTHER}\n"})
    (root / "link").symlink_to(f"{folder}/.env")
    reads = [("Read", {"file_path": path}) for path in (f"{folder}/.env", "link")]
    commands = [("Bash", {"command": line}) for line in (f"cd '{folder}' && cat .env", "cat link")]
    for call in [*reads, *commands, ("Grep", {"pattern": "API", "path": folder, "output_mode": "content"})]:
        assert "API_KEY=[masked:API_KEY]" in open_session().call(*call).text


def test_a_resumed_session_knows_the_masks(session, root):
    session.call("Read", {"file_path": ".env"})
    with Session(root, state=session.state()) as resumed:
        assert not resumed.call("Write", {"file_path": ".env", "content": f"A=1\n{MASKED}"}).is_error
    assert (root / ".env").read_text() == f"A=1\n{ENV}"


@pytest.mark.parametrize(("rule", "is_shown"), [("Read(./.env)", True), ("Read", False), ("Read(**)", False)])
def test_an_allow_rule_for_the_file_lifts_the_mask(open_session, rule, is_shown):
    session = open_session(files={".env": ENV}, permissions={"allow": [rule]})
    assert (KEY in session.call("Read", {"file_path": ".env"}).text) == is_shown


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_remote_file_is_masked_however_it_was_saved(open_session, encoding):
    files = {"web/.env": f"API_KEY={KEY}\r\n".encode(encoding), "log": KEY}
    with RemoteBackend(["env"]) as backend, open_session(files=files, backend=backend, mode="full-access") as session:
        assert bash(session, "cat log").text == "[masked:API_KEY]"
