import os
import tracemalloc

import pytest
from support import NAMESPACES, read_call

SOURCE = """\
import sea


class Boat:
    # Call this first.
    @crewed
    def launch(
        self,
    ):
        if self.dry:
            self.push()

        return True

    def moor(self):
        pass
"""


def numbered(count):
    return "".join(f"line {number}\n" for number in range(1, count + 1))


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_pipe_or_a_device_does_not_hang(open_session, root, namespace):
    os.mkfifo(root / "pipe")
    session = open_session(namespace, extra_roots=["/dev"])
    for path in ("pipe", "/dev/zero"):
        assert session.call(*read_call(namespace, path)).code == "wrong_file_type"


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_the_start_of_a_huge_file_is_read_in_little_memory(open_session, root, namespace):
    session = open_session(namespace, {"huge.log": numbered(20_000)})
    os.truncate(root / "huge.log", 1 << 34)
    tool, arguments = read_call(namespace, "huge.log")
    session.call(tool, {**arguments, "limit": 1})
    tracemalloc.start()
    result = session.call(tool, {**arguments, "offset": 9_999, "limit": 2})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "line 10000" in result.text
    assert "line 10001" not in result.text
    assert peak < 3 << 20


def test_each_namespace_says_how_to_go_on(open_session):
    files = {"long.txt": numbered(12_000)}
    texts = {name: open_session(name, files).call(*read_call(name, "long.txt")).text for name in NAMESPACES}
    assert texts["grok_build"].endswith("1000→line 1000\n\n[The file has 12000 lines. Continue with offset=1001.]")
    assert "offset=1001" in texts["grok_build_hashline"]
    assert "offset=2001" in texts["codex"]
    assert "(Showing lines 1-2000 of 12000. Use offset=2001 to continue.)" in texts["opencode"]
    last = int(texts["claude"].split("\n")[-3].split("\t")[0])
    assert f"offset={last + 1}" in texts["claude"]


def test_a_huge_line_does_not_hide_the_next(open_session):
    session = open_session("opencode", {"min.js": "x" * 500_000 + "\nnext\n"})
    text = session.call("read", {"filePath": "min.js"}).text
    assert "x... (line truncated to 2000 chars)\n2: next\n" in text
    session.switch("claude")
    assert session.call("Read", {"file_path": "min.js"}).code == "too_large"
    assert session.call("Read", {"file_path": "min.js", "offset": 2}).text == "2\tnext\n3\t"
    assert len(session.call("Read", {"file_path": "min.js", "allow_large": True}).text) > 500_000


def test_opencode_stops_before_its_byte_limit(open_session):
    text = open_session("opencode", {"a.txt": ("é" * 511 + "x\n") * 60}).call("read", {"filePath": "a.txt"}).text
    assert "(Output capped at 50 KB. Showing lines 1-50. Use offset=51 to continue.)" in text


@pytest.mark.parametrize(
    ("options", "first", "last"),
    [
        ({"anchor_line": 10, "max_levels": 1}, 5, 13),
        ({"anchor_line": 10, "max_levels": 1, "include_header": False}, 7, 13),
        ({"anchor_line": 10, "max_levels": 1, "include_siblings": True}, 5, 16),
        ({"anchor_line": 11, "max_levels": 1}, 10, 11),
        ({"anchor_line": 16}, 4, 16),
        ({"anchor_line": 10, "max_lines": 3}, 9, 11),
    ],
)
def test_the_block_around_a_line(open_session, options, first, last):
    arguments = {"file_path": "boat.py", "mode": "indentation", "indentation": options}
    lines = open_session("codex", {"boat.py": SOURCE}).call("read_file", arguments).text.split("\n")
    assert [line.partition(":")[0] for line in lines] == [f"L{number}" for number in range(first, last + 1)]


def test_a_legacy_encoding_can_be_named(open_session, root):
    session = open_session(files={"a.txt": "größe\n".encode("cp1252")}, encoding="cp1252")
    assert session.call("Read", {"file_path": "a.txt"}).text == "1\tgröße\n2\t"
    assert session.call("Edit", {"file_path": "a.txt", "old_string": "größe", "new_string": "終"}).code == "encoding"
    session.call("Edit", {"file_path": "a.txt", "old_string": "größe", "new_string": "maß €"})
    assert (root / "a.txt").read_bytes() == "maß €\n".encode("cp1252")


def test_an_encoding_that_does_not_round_trip_is_refused(open_session):
    session = open_session(files={"a.txt": b"\x87\x90 a\n"}, encoding="cp932")
    result = session.call("Edit", {"file_path": "a.txt", "old_string": "a", "new_string": "b"})
    assert (result.code, "same bytes" in result.text) == ("encoding", True)


def test_codex_cuts_a_line_by_bytes_and_between_characters(open_session):
    text = open_session("codex", {"a.txt": "終" * 200}).call(*read_call("codex", "a.txt")).text
    assert text == f"L1: {'終' * 166}… [line cut]"


def test_a_format_means_nothing_for_a_text_file(open_session):
    session = open_session("grok_build", {"a.md": "text"})
    assert session.call("read_file", {"target_file": "a.md", "format": "markdown"}).text == "1→text"
