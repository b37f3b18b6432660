import io

import pytest
from policy.calls import call_of

from toolkind.terminal import ask_in_terminal, coloured


@pytest.mark.parametrize(
    ("typed", "codes"), [("y\n", [None, "not_approved"]), ("A\n", [None, None]), ("\n", ["not_approved"] * 2)]
)
def test_answers(open_session, monkeypatch, capsys, typed, codes):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    session = open_session(mode="ask", approve=ask_in_terminal)
    assert [session.call(*call_of(session, f"Write {name}")).code for name in "ab"] == codes
    assert "+new" in capsys.readouterr().err


def test_a_message_reaches_the_model_and_control_characters_reach_no_terminal(open_session, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("no, use tox\n"))
    session = open_session(mode="ask", approve=ask_in_terminal)
    assert session.call("Bash", {"command": "make \r\x1b[2K\x9b\u202els"}).text.endswith("use tox")
    shown = capsys.readouterr().err
    assert r"make \r\x1b[2K\x9b\u202els" in shown and shown.isascii() and "\x1b" not in shown


def test_coloured():
    lines = coloured("--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- gone\n+\x1b[8mé\n--- a/y\n").split("\n")
    assert [line[:5] for line in lines[:6]] == ["\x1b[1m-", "\x1b[1m+", "\x1b[36m", "\x1b[31m", "\x1b[32m", "\x1b[1m-"]
    assert r"+\x1b[8mé" in lines[4]
