"""Past each limit that the manual states comes a short, clear answer, in a process with little memory and time."""

import io
import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import pytest
from PIL import Image
from support import NAMESPACES, lay_out, patch, read_call, write_call

TERABYTE = 1 << 40
LINES = "a line of text\n" * 1000


@pytest.fixture(scope="module")
def child():
    """Gives the capped process, which is started again if a test has ended it."""
    started = []

    def running():
        if not started or started[-1].poll() is not None:
            command = [sys.executable, Path(__file__).with_name("capped_child.py")]
            started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield running
    for process in started:
        process.communicate()


@pytest.fixture
def call(child, root):
    def call(namespace, tool, arguments):
        process = child()
        print(json.dumps([str(root), namespace, tool, arguments]), file=process.stdin, flush=True)
        answer = process.stdout.readline()
        assert answer, f"The call ran out of memory or time, or raised: exit code {process.wait()}."
        return json.loads(answer)

    return call


@pytest.fixture
def refusal(call, root):
    """The code and text of a call that must fail, say little and write nothing."""

    def listing():
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in root.rglob("*")}

    def refusal(*request):
        before = listing()
        code, text, _ = call(*request)
        assert (text.startswith("Error: "), len(text) < 2000, listing()) == (True, True, before), text[:300]
        return f"{code}: {text}"

    return refusal


def sparse(path, start, size):
    """A file of any size that takes no room."""
    path.write_bytes(start.encode() if isinstance(start, str) else start)
    os.truncate(path, size)


def saved(form, pages=1):
    first, *rest = (Image.new("RGB", (20, 20)) for _ in range(pages))
    first.save(output := io.BytesIO(), form, **({"save_all": True, "append_images": rest} if rest else {}))
    return output.getvalue()


def png_claiming(side):
    data = saved("png")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def gif_with_frame_of(side):
    return b"GIF89a" + struct.pack("<HH3x", 9, 9) + b"," + struct.pack("<4xHHx", side, side) + b"\2\2\x44\1\0;"


def deck(slide, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(output := io.BytesIO(), "w", compression, compresslevel=1) as archive:
        archive.writestr("ppt/slides/slide1.xml", slide)
    return output.getvalue()


@pytest.mark.parametrize(
    ("namespace", "tool", "arguments"),
    [
        ("claude", "Edit", {"file_path": "huge", "old_string": "a line", "new_string": "b"}),
        ("claude", "NotebookEdit", {"notebook_path": "huge", "new_source": ""}),
        ("opencode", *write_call("opencode", "huge", "new")),
        ("codex", "apply_patch", patch("*** Update File: huge", "-a line of text", "+b")),
        ("codex", "apply_patch", patch("*** Delete File: huge")),
        ("grok_build_hashline", "hashline_edit", {"file_path": "huge", "edits": {"op": "write", "content": ""}}),
    ],
)
def test_a_file_too_large_to_change(refusal, root, namespace, tool, arguments):
    sparse(root / "huge", LINES, TERABYTE)
    assert "128 MiB" in refusal(namespace, tool, arguments)


def test_an_edit_that_would_make_a_file_too_large(refusal, root):
    lay_out(root, {"a.txt": LINES * 100})
    edit = {"file_path": "a.txt", "old_string": "line", "new_string": "x" * 100_000, "replace_all": True}
    assert "128 MiB" in refusal("claude", "Edit", edit)


def test_a_patch_too_long(refusal):
    assert "16,000,000" in refusal("codex", "apply_patch", patch("*** Add File: a", "+\n" * 8_000_001))


def test_a_loose_match_among_too_many_lookalikes(refusal, root):
    lay_out(root, {"a.txt": "a \nb\n" * 200_000})
    assert refusal("codex", "apply_patch", patch("*** Update File: a.txt", " a", "-b", "+c")).startswith("ambiguous")


@pytest.mark.parametrize(
    ("namespace", "window", "limit"),
    [
        ("grok_build", {}, "25,000 tokens"),
        ("grok_build_hashline", {}, "25,000 tokens"),
        ("claude", {}, "262,144"),
        ("claude", {"limit": 1}, "25,000 tokens"),
        ("claude", {"limit": 1, "allow_large": True}, "1,048,576 tokens"),
    ],
)
def test_a_read_too_large(refusal, root, namespace, window, limit):
    sparse(root / "huge", "x" * 100_000, TERABYTE)
    tool, arguments = read_call(namespace, "huge")
    assert limit in refusal(namespace, tool, arguments | window)


@pytest.mark.parametrize(
    ("namespace", "line", "most"),
    [
        ("grok_build", "x", 3000),
        ("codex", "x" * 400, 270_000),
        ("opencode", "x" * 400, 53_000),
        ("claude", "x" * 400, 102_000),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_read_that_stops_at_its_limit_says_how_to_go_on(call, root, namespace, line, most):
    sparse(root / "huge", f"{line}\n" * 50_000, TERABYTE)
    tool, arguments = read_call(namespace, "huge")
    code, text, _ = call(namespace, tool, arguments | {"offset": 2})
    assert (code, len(text) < most, "offset=" in text[-100:]) == (None, True, True)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_pipe_that_nobody_writes_to(refusal, root, namespace):
    os.mkfifo(root / "pipe")
    assert "not a regular file" in refusal(namespace, *read_call(namespace, "pipe"))
    assert "not a regular file" in refusal(namespace, *write_call(namespace, "pipe", "x"))


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", saved("png")), ("a.pdf", "%PDF-1.4"), ("a.pptx", "PK"), ("a.ipynb", "{")], ids=len
)
def test_a_media_file_too_large(refusal, root, name, start):
    sparse(root / name, start, TERABYTE)
    assert "50 MiB" in refusal("claude", *read_call("claude", name))


ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
BOUNDLESS = {
    "pixels.png": (lambda: png_claiming(60_000), "80,000,000"),
    "frame.gif": (lambda: gif_with_frame_of(9000), "80,000,000"),
    "pages.pdf": (lambda: saved("pdf", 11), "up to 20"),
    "bytes.pptx": (lambda: deck(" " * (51 << 20)), "50 MiB"),
    "elements.pptx": (lambda: deck("<p>" * 10_000_000), "1,000,000"),
    "entities.pptx": (lambda: deck(f'<!DOCTYPE t [<!ENTITY e0 "ha">{ENTITIES}]><t>&e12;</t>'), "entities"),
    "bzip2.pptx": (lambda: deck("<t/>", zipfile.ZIP_BZIP2), "compressed"),
    "cells.ipynb": (lambda: json.dumps({"cells": [{"source": LINES}] * 10}), "25,000 tokens"),
}


@pytest.mark.parametrize("name", BOUNDLESS)
def test_media_that_holds_too_much(refusal, root, name):
    content, limit = BOUNDLESS[name]
    lay_out(root, {name: content()})
    assert limit in refusal("claude", *read_call("claude", name))


def test_too_many_pages_at_once(refusal, root):
    lay_out(root, {"a.pdf": saved("pdf", 21)})
    assert "At most 20" in refusal("claude", "Read", {"file_path": "a.pdf", "pages": "1-999999999"})


@pytest.mark.parametrize(
    ("path", "cause"),
    [("a" * 5_000_000, "too long"), ("a" * 256, "too long"), ("a/" * 1500 + "b", "200"), ("a\0", "NUL")],
    ids=["path", "name", "depth", "nul"],
)
def test_a_path_that_cannot_be(refusal, path, cause):
    assert cause in refusal("claude", *read_call("claude", path))
    assert cause in refusal("claude", *write_call("claude", path, "x"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("[" * 5_000_000, "nested"),
        ('{"file_path": ' + "[" * 60 + "]" * 60 + "}", "50 levels"),
        ('{"file_path": "a", "offset": ' + "9" * 40 + "}", "too large"),
        ('{"file_path": "a", "offset": ' + "9" * 5_000_000 + "}", "digits"),
        ({"file_path": "a", "offset": "9" * 5_000_000}, "offset"),
    ],
    ids=["brackets", "depth", "number", "digits", "digits as text"],
)
def test_arguments_beyond_reason(refusal, arguments, cause):
    assert cause in refusal("claude", "Read", arguments)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"pattern": "a" * 8001}, "bad_pattern"),
        ({"pattern": "(" * 31 + "a" + ")" * 31}, "bad_pattern"),
        ({"pattern": "((a{999}){999}){999}"}, "bad_pattern"),
        ({"pattern": "a", "include": "a" * 1001}, "bad_pattern"),
        ({"pattern": "a", "include": "{a,b}" * 40}, "bad_pattern"),
    ],
    ids=["length", "nesting", "atoms", "glob", "braces"],
)
def test_a_search_pattern_too_large(refusal, arguments, code):
    assert refusal("opencode", "grep", arguments).startswith(code)


def test_a_command_line_too_long(refusal):
    assert "4,194,304" in refusal("claude", "Bash", {"command": "echo " + "x" * (4 << 20)})


def test_too_many_todos(refusal):
    todos = [{"content": "Weed", "status": "pending", "activeForm": "Weeding"}] * 1001
    assert "1000" in refusal("claude", "TodoWrite", {"todos": todos}).replace(",", "")


def rule(globs):
    return f"---\nglobs: {globs}\n---\nLeft out."


PROJECTS = {
    "braces": {".cursor/rules/a.mdc": rule("{a,b}" * 40)},
    "pattern length": {".cursor/rules/a.mdc": rule("a" * 1001)},
    "wildcards": {".cursor/rules/a.mdc": rule("*a" * 30 + "b")},
    "import depth": {"CLAUDE.md": "@0.md", **{f"{level}.md": f"@{level + 1}.md" for level in range(9)}},
    "imports": {
        "CLAUDE.md": " ".join(f"@{number}.md" for number in range(201)),
        **{f"{number}.md": str(number) for number in range(201)},
    },
    "mentions": {"CLAUDE.md": " ".join(f"@m{number}" for number in range(50_000))},
    "folders": {f".cursor/rules/{number}/empty": "" for number in range(2001)},
    "wildcards in a permission": {
        ".claude/settings.json": json.dumps({"permissions": {"ask": [f"Edit({'*a' * 30})"]}})
    },
}


@pytest.mark.parametrize("kind", PROJECTS)
def test_project_files_past_a_limit_are_reported_and_spoil_no_read(call, root, kind):
    lay_out(root, {"a" * 60: "text", **PROJECTS[kind]})
    code, text, problems = call("claude", *read_call("claude", "a" * 60))
    assert (code, text, bool(problems)) == (None, "1\ttext", True)


@pytest.mark.parametrize("name", ["CLAUDE.md", ".cursor/rules/a.mdc", ".claude/settings.json"])
def test_a_project_file_too_large_is_reported(call, root, name):
    lay_out(root, {"a.txt": "text", name: ""})
    sparse(root / name, LINES, TERABYTE)
    assert name in call("claude", *read_call("claude", "a.txt"))[2]
