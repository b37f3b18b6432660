import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkind.text.screen import Screen, as_shown
from toolkind.text.truncate import Recorder


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("1 of 3\r2 of 3\r3 of 3\ndone\n", "3 of 3\ndone\n"),
        ("a\r\nb\r\r\nc\r", "a\r\nb\r\nc"),
        ("abcdef\rxy", "xycdef"),
        ("downloading\r\x1b[Kok\n", "ok\n"),
        ("downloading\x1b[2K\x1b[1Gok\n", "ok\n"),
        ("wait |\b/\b-\bok\a", "wait ok"),
        ("\x1b[1;31mFAIL\x1b(B\x1b[m one\x1b[?25h", "FAIL one"),
        ("\x1b]8;;https://example.org\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\x07x", "link x"),
        ("warning\na 10%\nb 10%\n\x1b[2Aa 99%\nb 99%\n", "warning\na 99%\nb 99%\n"),
        ("warning\na\nb\n\x1b[2F\x1b[Jdone\n", "warning\ndone\n"),
        ("error\n\x1b[2J\x1b[3J\x1b[Hwatching\n", "error\nwatching\n"),
        ("a\tb\0c", "a\tb\0c"),
    ],
)
def test_what_is_shown(printed, shown):
    assert as_shown(printed) == shown
    screen = Screen()
    assert "".join(map(screen.add, printed)) + screen.shown() == shown


@given(st.lists(st.sampled_from(["ab", "é", "\n", "\r", "\b", "\x1b[A", "\x1b[K", "\x1b[31m", "x\n" * 70])), st.data())
def test_the_pieces_do_not_matter(parts, data):
    text = "".join(parts)
    cut = data.draw(st.integers(0, len(text)))
    screen = Screen()
    assert screen.add(text[:cut]) + screen.add(text[cut:]) + screen.shown() == as_shown(text)


def test_a_progress_bar_takes_no_room():
    recorder = Recorder()
    for stage in (b"fetching", b"unpacking"):
        recorder.add(b"".join(b"\r%s %d" % (stage, number) for number in range(30_000)) + b"\nwarning\n")
    assert recorder.output().head == b"fetching 29999\nwarning\nunpacking 29999\nwarning\n"
