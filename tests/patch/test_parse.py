import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolkind.patch import MAX_PATCH_CHARS, AddFile, DeleteFile, PatchError, UpdateFile, parse, parse_section

BODY = "*** Add File: a b.txt\n+x\n+\n*** Delete File: c\n*** Update File: d\n*** Move to: e\n@@ f\n k\n-o\n+n\n"
PATCH = f"*** Begin Patch\n{BODY}*** End Patch"


def test_sections():
    add, delete, update = parse(PATCH)
    assert (add, delete) == (AddFile("a b.txt", "x\n\n"), DeleteFile("c"))
    assert (update.path, update.move_to, update.hunks[0].anchors) == ("d", "e", ("f",))
    assert (update.hunks[0].change.old, update.hunks[0].change.new) == (["k", "o"], ["k", "n"])


@pytest.mark.parametrize(
    "text",
    [
        f"\n  {PATCH}  \n\n",
        f"\ufeff{PATCH}",
        PATCH.replace("\n", "\r\n"),
        PATCH.replace("*** Add", "\n  *** Add").replace(": c\n", ": c  \n\n"),
        PATCH.replace("@@", "--- a/d\n+++ b/e\n@@"),
        PATCH.replace("@@", "\n@@"),
        f"```\n{PATCH}\n```",
        f"```diff\n{PATCH}\n```\n",
        f"<<EOF\n{PATCH}\nEOF",
        f"apply_patch <<'PATCH'\n{PATCH}\nPATCH\n",
        f'```bash\napplypatch <<"EOF"\n{PATCH}\nEOF\n```',
    ],
)
def test_wrappers_and_padding_change_nothing(text):
    assert parse(text) == parse(PATCH)


def test_a_bare_rename_and_an_empty_file():
    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** Add File: c\n*** End Patch"
    assert parse(patch) == [UpdateFile("a", "b", ()), AddFile("c", "")]


@pytest.mark.parametrize(
    ("text", "line", "mentions"),
    [
        ("", 1, "*** Begin Patch"),
        (f"Here it is:\n{PATCH}", 1, "Here it is"),
        (f"{PATCH}\nDone.", 13, "*** End Patch"),
        (f"```\n*** Begin Patch\n{BODY}```", 12, "cut off"),
        (f"{PATCH}\n{PATCH}", 12, "one pair"),
        ("*** Begin Patch\n*** End Patch", None, "empty"),
        (PATCH.replace("Delete File", "delete file"), 5, "delete file"),
        (PATCH.replace(": c", ":"), 5, "no file"),
        (PATCH.replace("+x\n", "+x\n\n"), 4, "a b.txt"),
        (PATCH.replace("-o", "bare"), 10, "bare"),
        (PATCH.replace("@@ f", "@@f"), 8, "@@f"),
        (PATCH.replace("+n", "+n\n\\ No newline at end of file"), 12, "No newline"),
        (PATCH.replace("+n", "+n\n@@"), 12, "no lines"),
        ("*** Begin Patch\n*** Update File: t.txt\n*** End Patch", 2, "t.txt"),
    ],
)
def test_errors_give_the_line_and_the_cause(text, line, mentions):
    with pytest.raises(PatchError) as raised:
        parse(text)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.line) == ("bad_patch", line)
    assert mentions in str(error)


def test_the_size_limit():
    with pytest.raises(PatchError) as raised:
        parse("+" * (MAX_PATCH_CHARS + 1))
    assert raised.value.code == "too_large"


def test_a_section_without_its_envelope():
    assert parse_section("add", "a", "+x\n+y\n") == AddFile("a", "x\ny\n")
    assert parse_section("update", "d", "@@ f\n k\n-o\n+n\n").hunks == parse(PATCH)[2].hunks
    for body in ("-a\n*** Delete File: b", "*** Move to: b\n-a"):
        with pytest.raises(PatchError):
            parse_section("update", "d", body)


lines = st.sampled_from([*PATCH.split("\n"), "", "@@", "@@ -1 +1 @@", "*** End of File", "```", "<<E", "E"]) | st.text(
    max_size=4
)


@settings(max_examples=400)
@given(st.lists(lines, max_size=10).map("\n".join))
def test_the_parser_raises_only_its_own_error(body):
    for attempt in (
        lambda: parse(body),
        lambda: parse(f"*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch"),
        lambda: parse_section("add", "f", body),
        lambda: parse_section("update", "f", body),
    ):
        try:
            assert attempt()
        except PatchError as error:
            assert error.line is None or 1 <= error.line <= body.count("\n") + 4


def test_markers_may_be_closed_by_stars():
    body = "*** Update File: f{0}\n@@\n-*** End Patch ***\n+b ***\n*** End of File{0}"
    plain, closed = (parse(f"*** Begin Patch{end}\n{body.format(end)}\n*** End Patch{end}") for end in ("", " ***"))
    assert closed == plain
    assert plain[0].hunks[0].change.lines == ["*** End Patch ***", "b ***"]


@pytest.mark.parametrize(
    ("diff", "text"),
    [("+a\n+", "a\n"), ("+a\n+\n", "a\n"), ("+a\n+\n+", "a\n\n"), ("+a", "a\n"), ("+a\r\n+b\r\n+\r\n", "a\r\nb\r\n")],
)
def test_a_new_file_from_the_responses_api_ends_as_it_was_meant_to(diff, text):
    assert parse_section("add", "f", diff).text == text
