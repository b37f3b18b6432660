"""What is particular to string edits: open ends, several places, and line endings."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from toolkind.errors import Failure
from toolkind.text.lines import Lines, split_lines
from toolkind.text.replace import replace

EDITS = {
    "new text is literal": ("a X b\n", "X", "$& \\1 \\n “q” ", "a $& \\1 \\n “q”  b\n"),
    "an exact match is not shifted": ("    a\n", "a", "b\n\nc", "    b\n\nc\n"),
    "nor where the new lines have the file's depth": ("    a\n", "  a", "  b\n    c", "    b\n    c\n"),
    "nor where another line shows the depth": ("    a\n  z\n", "  a\n  z", "  b\n  c\n  z", "    b\n  c\n  z\n"),
    "overlapping matches count once": ("aaa", "aa", "b", "ba"),
    "LF for CRLF": ("a\r\nb\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\n"),
    "CRLF for LF": ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
    "a new line takes its neighbour's ending": ("a\nb\r\nc\n", "b", "b\nx", "a\nb\r\nx\r\nc\n"),
    "kept lines keep mixed endings": ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "x\na\nb\nC\nd", "x\r\na\r\nb\nC\r\nd\n"),
    "a line after an unterminated one": ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
    "a final newline that the file lacks": ("a\nb", "b\n", "c\n", "a\nc"),
    "the same, from after the indentation": ("a\n  b", "b\n", "c\n", "a\n  c"),
    "a final newline on request": ("a\r\nb", "b", "b\n", "a\r\nb\r\n"),
    "the final newline removed on request": ("a\r\nb\r\n", "b\n", "b", "a\r\nb"),
    "only the ending is to change": ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
    "a stray CR is data": ("a\rb\r\nc\r", "b\nc", "B\nC", "a\rB\r\nC\r"),
    "loose within a line": ("size  =   10  # cm\n", "size = 10", "size = 12", "size = 12  # cm\n"),
    "loose with blanks at its ends": ("f(a,   b  =  1)\n", " b = ", " c = ", "f(a,   c =  1)\n"),
    "loose from and to mid-line": ("x = f(a, \n  b) + 1\n", "f(a,\n  b)", "g(a,\n  c)", "x = g(a,\n  c) + 1\n"),
    "starting after the indentation": ("    a \n    b\n", "a\n    b", "x\n    a\n    b", "    x\n    a\n    b\n"),
    "the same, with spaces for tabs": ("\t\ta\n\t\tb\n", "a\n        b", "x\n        y", "\t\tx\n\t\ty\n"),
    "one line, then lines at the file's depth": ("    a  = 1\n", "a = 1", "a = 2\n    b", "    a = 2\n    b\n"),
    "one line, then lines from the margin": ("    a  = 1\n", "a = 1", "a = 2\nb", "    a = 2\n    b\n"),
    "from line break to line break": ("a \n  b \nc\n", "\nb\n", "\nB\n", "a \n  B\nc\n"),
    "a whole line removed": ("a\n  b \nc\n", "\tb\n", "", "a\nc\n"),
    "ending in the next line's indentation": ("  a \n  b\n", "  a\n  ", "  x\n  ", "  x\n  b\n"),
    "a moved line keeps its bytes": ("“a”\nb\nc\n", '"a"\nb\nc', 'b\nc\n"a"', "b\nc\n“a”\n"),
    "a slip in a partial line": ("x = total(a)\nb\n", "totl(a)\nb", "totl(a)\nc", "x = total(a)\nc\n"),
    "in a very long line": ("x" * 9000 + " a  b " + "y" * 9000, "a b", "c", "x" * 9000 + " c " + "y" * 9000),
    "undecodable at the end": ("a = \udce9\udcbb; b\n", "a = \ufffd", "a = 1", "a = 1; b\n"),
    "blanks for other blanks": ("a\n  \n\t\nb\n", "a\n\n\n", "a\n", "a\nb\n"),
}


@pytest.mark.parametrize(("text", "old", "new", "wanted"), EDITS.values(), ids=EDITS)
def test_edit(text, old, new, wanted):
    assert replace(text, old, new).text == wanted


@pytest.mark.parametrize(
    ("text", "old"),
    [
        ("run(fast, loud)\n", "  fast, loud\n"),
        ("resize  = 1\n", "size = 1"),
        ("s = 'a  b'\n", "a b"),
        ("", "a"),
        ("a\n", " "),
    ],
)
def test_not_found(text, old):
    with pytest.raises(Failure, match="not found"):
        replace(text, old, "x")


@pytest.mark.parametrize(
    ("text", "old"), [("\t2: 2: ", "2: \\n4\t\\n"), ("x\n    4\t4\t2: \n", "    \n\n4\t2: "), ("x a\n", "\na")]
)
def test_fuzz_findings_that_delete_across_a_missing_line_break(text, old):
    with pytest.raises(Failure):
        replace(text, old, "")


@pytest.mark.parametrize("blanks", range(8, 16))
def test_fuzz_finding_with_about_as_many_blank_lines_as_can_be_left_out(blanks):
    text = "a\n" + "\n" * blanks + "b\nc\n"
    if blanks <= 13:
        assert replace(text, "a\nb\n", "a\nB\n").text == text.replace("b", "B")
    else:
        with pytest.raises(Failure):
            replace(text, "a\nb\n", "a\nB\n")


def test_fuzz_finding_where_only_the_search_for_a_slip_reaches_across_the_blank_lines():
    text = "\nx" + "\n" * 10 + "yy" + "\n" * 10 + "z\n"
    assert replace(text, "\nx\nyy\nz", "\nx\nYY\nz") == (text.replace("yy", "YY"), 1, ())


def test_a_part_of_a_line_that_the_file_has_elsewhere_is_no_slip():
    with pytest.raises(Failure, match="not found"):
        replace("def plan2():\n  x = 1\ndef plan3():\n  x = 2\n", "plan2():\n  x = 2", "plan2():\n  x = 3")


def test_several_exact_places_are_counted_and_shown():
    with pytest.raises(Failure) as raised:
        replace("x\r\ny\r\nx\ny\n" * 20, "x\ny", "z")
    assert "40 times" in raised.value.problem
    assert "{replace_all}" in raised.value.advice
    assert raised.value.excerpt.split("\n")[1:3] == ["1: x", "3: x"]


def test_everywhere_gives_each_place_its_own_endings():
    assert replace("x\r\ny\r\nx\ny\n", "x\ny", "a\nb\nc", everywhere=True) == ("a\r\nb\r\nc\r\na\nb\nc\n", 2, ())


def test_everywhere_is_for_exact_places_and_a_sole_loose_one():
    assert replace("a b, a  b, a b", "a b", "c", everywhere=True) == ("c, a  b, c", 2, ())
    assert replace("a  b\n", "a b", "c", everywhere=True) == ("c\n", 1, ())
    with pytest.raises(Failure, match="2 places"):
        replace("a  b, a  b\n", "a b", "c", everywhere=True)


@pytest.mark.parametrize(
    ("text", "edits", "wanted"),
    [
        ("a\r\nb\nc", [(1, 1, ["x"]), (1, 1, ["y"]), (2, 3, [])], "a\r\nx\r\ny\r\nb"),
        ("a\r\nb", [(2, 2, ["c"]), (0, 0, ["z"])], "z\r\na\r\nb\r\nc"),
        ("a\r\nb\nc\n", [(0, 2, ["A", "B", "B2"])], "A\r\nB\nB2\nc\n"),
        ("", [(0, 0, ["a"])], "a\n"),
        ("a\n" * 5000, [(2048, 4999, ["b"])], "a\n" * 2048 + "b\na\n"),
    ],
)
def test_replacing_lines_by_number(text, edits, wanted):
    assert Lines(text).replaced(edits) == wanted


def test_only_lf_and_crlf_end_a_line():
    assert split_lines("a\r\nb\rc\f\u2028\x85d\n\n") == ["a", "b\rc\f\u2028\x85d", ""]


pieces = st.sampled_from(
    ["a", "b", "=", " ", "  ", "\t", "\n", "\n", "\r\n", "\r", '"', "“", "\\n", "1: ", "\udce9", "\ufffd"]
)
texts = st.lists(pieces, max_size=12).map("".join)


@settings(max_examples=300)
@given(texts, texts, texts, texts)
def test_no_byte_changes_outside_the_span(before, inside, after, new):
    old = f"<{inside}>"
    assume(not new.endswith("\r") and not before.endswith((" ", "\t")))
    edited = replace(before + old + after, old.replace("\r\n", "\n") if "\r\r" not in old else old, f"[{new}]").text
    assert edited.startswith(before + "[")
    assert edited.endswith("]" + after)
    assert edited[len(before) : len(edited) - len(after)].replace("\r", "") == f"[{new}]".replace("\r", "")


@settings(max_examples=500)
@given(texts, texts, texts, st.booleans())
def test_any_edit_is_made_or_refused_and_spares_other_lines(text, old, new, everywhere):
    assume(old and old != new)
    try:
        edited = replace(f"<<<\r\n{text}>>>", old, new, everywhere=everywhere).text
    except Failure as failure:
        assert failure.code in ("no_match", "ambiguous")
        assert str(failure)
    else:
        assert edited.startswith("<<<")
        assert edited.endswith(">>>")
