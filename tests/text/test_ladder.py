"""Each drift is sent as a string edit and as a patch, which must agree."""

import pickle
import subprocess
import sys

import pytest

from toolkind.errors import Failure
from toolkind.patch import apply_hunks, parse_section
from toolkind.text.replace import replace


def as_patch(text, hunk):
    return apply_hunks(text, parse_section("update", "f", hunk).hunks)


def as_string(text, hunk):
    rows = hunk.split("\n")
    old, new = ("\n".join(row[1:] for row in rows if row[:1] != other) for other in "+-")
    return replace(text, old, new)


@pytest.fixture(params=[as_patch, as_string])
def edit(request):
    return request.param


LANDS = {
    "trailing blanks in the file": ("a  \nb\t\nc\n", " a\n-b\n+B\n c", "a  \nB\nc\n"),
    "trailing blanks in the request": ("a\nb\nc\n", " a \n-b  \n+B \n c", "a\nB \nc\n"),
    "a kept last line keeps its blanks": ("a \nb  \n", " a\n b\n+c", "a \nb  \nc\n"),
    "shallower": ("    if a:\n        b\n", " if a:\n+    c\n+\n     b", "    if a:\n        c\n\n        b\n"),
    "deeper": ("if a:\n  b\n", "     if a:\n-      b\n+      c\n+    d", "if a:\n  c\nd\n"),
    "spaces for tabs": ("\tif a {\n\t\tb\n", "     if a {\n+            c\n         b", "\tif a {\n\t\t\tc\n\t\tb\n"),
    "two spaces for a tab": ("f {\n\ta\n}\n", " f {\n-  a\n+  if {\n+    a2\n }", "f {\n\tif {\n\t\ta2\n}\n"),
    "tabs for spaces": ("f:\n  a\n", " f:\n-\ta\n+\tif:\n+\t\tb", "f:\n  if:\n    b\n"),
    "tabs and another depth": ("\t\ta\n\t\tb\n", " a\n-b\n+if:\n+    c", "\t\ta\n\t\tif:\n\t\t\tc\n"),
    "only a kept line shows the tabs": ("\ta\nb\n", "     a\n-b\n+c\n+    d", "\ta\nc\n\td\n"),
    "alignment after tabs": ("\t\tf(a,\n\t\t  b)\n", " f(a,\n+  c,\n   b)", "\t\tf(a,\n\t\t  c,\n\t\t  b)\n"),
    "two spaces for four": ("f:\n    a\n", " f:\n-  a\n+  if:\n+    b", "f:\n    if:\n        b\n"),
    "two spaces for four at one depth": (
        "f:\n    a\n    z\n",
        "   a\n+  if:\n+    b\n   z",
        "f:\n    a\n    if:\n        b\n    z\n",
    ),
    "a shift in a file that has that step": (
        "f:\n  g:\n    a\n    z\n",
        "   a\n+  if:\n+    b\n   z",
        "f:\n  g:\n    a\n    if:\n      b\n    z\n",
    ),
    "a shift with a finer step in a comment": (
        "f:\n    g:\n        a\n        z\n",
        "     a\n+    # x\n+      # y\n+    if:\n+        b\n     z",
        "f:\n    g:\n        a\n        # x\n          # y\n        if:\n            b\n        z\n",
    ),
    "two spaces for four in aligned lines": (
        "    f(a,\n            b)\n",
        "   f(a,\n+        c,\n       b)",
        "    f(a,\n                c,\n            b)\n",
    ),
    "two spaces for four in a blank line": ("f:\n    a\n", " f:\n+  \n   a", "f:\n    \n    a\n"),
    "the replaced line sets the shift": (
        "f:\n        a\n",
        " f:\n-    a\n+    if:\n+        b",
        "f:\n        if:\n            b\n",
    ),
    "no shift if it fits exactly": ("  f:\n    a\n", "    f:\n-    a\n+    b\n+c", "  f:\n    b\nc\n"),
    "context one column short": ("    a\n    b\n", "    a\n+    c\n    b", "    a\n    c\n    b\n"),
    "a flattened block": ("if a:\n    b(1)\n", "-if a:\n-b(1)\n+if c:\n+b(1) + 2", "if c:\n    b(1) + 2\n"),
    "typography in the file": ("“a” – b…\nc’s\n", " \"a\" - b...\n-c's\n+d's", "“a” – b…\nd's\n"),
    "typography in the request": ('"a"\nb c\n', " “a”\n-b\u00a0c\n+“d”", '"a"\n“d”\n'),
    "runs of blanks": ("a   = 1\nbb\t= 'x  y'\n", " a = 1\n-bb = 'x  y'\n+bb = 2", "a   = 1\nbb = 2\n"),
    "apostrophes are no quotes": ("# it's  Al's\nx\n", "-# it's Al's\n+#\n x", "#\nx\n"),
    "escaped quotes": ('say("a")\n', '-say(\\"a\\")\n+say("b\\n")', 'say("b\\n")\n'),
    "escaped line breaks": ("a\n\tb\n", "-a\\n\\tb\n+c", "c\n"),
    "escapes of the file's own": ('p("\\n")\nq("a")\n', ' p("\\n")\n-q(\\"a\\")\n+q("b")', 'p("\\n")\nq("b")\n'),
    "the same, with a rare word": ('"a\\n"\n"Version 1"\n', ' "a\\n"\n-\\"Version 1\\"\n+"2"', '"a\\n"\n"2"\n'),
    "numbers on some lines": ("a\nb\nc\n", " 9→a\n-10→b\n+10→B\n c", "a\nB\nc\n"),
    "numbers from grep": ("  a\n  b\n", " 1:  a\n-2:  b\n+  c", "  a\n  c\n"),
    "new text with numbers of its own": ("x = {\n}\n", " 1: x = {\n+    1: 'a',\n 2: }", "x = {\n    1: 'a',\n}\n"),
    "a new line that is a number": ("a\nb\n", " 1\ta\n+c\n+2\n+2\t\n 2\tb", "a\nc\n2\n\nb\n"),
    "numbers beside labels": ("L0:\n  a\n", " 40: L0:\n-41:   a\n+41:   b\n+L1:", "L0:\n  b\nL1:\n"),
    "a label is no line number": (
        "L0:\nx\nstop\nL1:\n\nx\nstop\n",
        " L0:\n-x\n+y\n \n stop",
        "L0:\ny\nstop\nL1:\n\nx\nstop\n",
    ),
    "a blank line missing": ("a\n\nb\nc\n", " a\n b\n-c\n+C", "a\n\nb\nC\n"),
    "a blank line added": ("a\nb\nc\n", " a\n \n b\n-c\n+C", "a\nb\nC\n"),
    "a blank line missing beside the change": ("a\n\nb\n", " a\n-b\n+B", "a\n\nB\n"),
    "escapes in an unchanged line": ('say("a")\nx\n', ' say(\\"a\\")\n-x\n+y', 'say("a")\ny\n'),
    "escaped quotes beside the file's escapes": ('p("a\\n")\n', '-p(\\"a\\n\\")\n+p("b\\n")', 'p("b\\n")\n'),
    "the same, and the file's escaped quotes": (
        'q("\\"")\np("a\\n")\n',
        ' q("\\"")\n-p(\\"a\\n\\")\n+p("b")',
        'q("\\"")\np("b")\n',
    ),
    "a blank line has no depth": ("  a\n  b\n", " a\n+c\n+  \n b", "  a\n  c\n  \n  b\n"),
    "a blank line of the shift alone": ("a\nb\n", "   a\n+  \n+  c\n   b", "a\n\nc\nb\n"),
    "one column short throughout": (" a:\n  b\n  d\n", " a:\n  b\n+ c\n  d", " a:\n  b\n  c\n  d\n"),
    "one unchanged line is off": ("f {\n    a;\n  }\n", " f {\n a;\n+    b;\n   }", "f {\n    a;\n    b;\n  }\n"),
    "the lowest rung wins": ("  a\n  b\n-\na \nb\n", " a\n-b\n+B", "  a\n  b\n-\na \nB\n"),
    "undecodable bytes": (
        "caf\udce9 = 1\n\udce9\udcbbx\n",
        "-caf\ufffd = 1\n+caf\ufffd = 2\n \ufffdx",
        "caf\udce9 = 2\n\udce9\udcbbx\n",
    ),
    "a broken sequence": ("n = \udce9\udcbb; a\n", "-n = \ufffd; a\n+n = \ufffd; b", "n = \udce9\udcbb; b\n"),
    "all at once": (
        "\tif “a”:  \r\n\r\n\t\tb   = 1\r\n\t\tc",
        ' 7: if "a":\n 9:     b = 1\n-10:     c\n+10:     d\n+11: e',
        "\tif “a”:  \r\n\r\n\t\tb   = 1\r\n\t\td\r\n\te",
    ),
}

REFUSED = {
    "a shift or another step": ("- a\n  b\n- c\n  d\nRun:\n\n    make\n", " \n-  make\n+`make`", "no_match"),
    "an invented line": ("a\nb\nc\n", " a\n-x\n+y\n c", "no_match"),
    "another number": ("a \nx = 10\n", " a\n-x = 1\n+x = 2", "no_match"),
    "another operator": ("a\nif x >= 1:\n", " a\n-if x > 1:\n+if x > 2:", "no_match"),
    "a slip in a removed line": ("first\nsecond\n", " first\n-secnd\n+2", "no_match"),
    "slips in two lines": ("first\nsecond\nx\n", " frst\n secnd\n-x\n+y", "no_match"),
    "a slip with nothing else to fit": ("first\n", " frst\n+y", "no_match"),
    "a slip that is another line": ("def a1():\n  x=1\ndef a2():\n  x=2\n", " def a2():\n-  x=1\n+  x=3", "no_match"),
    "blanks inside quotes": ("a\nx = 'p  q'\n", " a\n-x = 'p q'\n+x = 1", "no_match"),
    "no blank for a blank": ("a\nx - -y\n", " a\n-x--y\n+z", "no_match"),
    "commented-out code": ("# return x\nend\n", "-    return x\n+    return y\n end", "no_match"),
    "a key that looks like a line number": ("1: 'a',\n", "-2: 'a',\n+2: 'b',", "no_match"),
    "a blank line among the removed": ("a\n\nb\n", "-a\n-b\n+c", "no_match"),
    "an insertion on either side of a blank line": ("a\n\nb\n", " a\n+x\n b", "no_match"),
    "the same, with a blank line of its own": ("a\n\nb\n", " a\n+x\n+\n b", "no_match"),
    "a blank line missing between two changes": ("a\n\nb\n", "-a\n+A\n-b\n+B", "no_match"),
    "over-escaped new text": ('say("a")\n', '-say(\\"a\\")\n+say(\\"b\\")', "no_match"),
    "over-escaped line breaks in new text": ("a\nb\n", "-a\\nb\n+c\\nd", "no_match"),
    "doubled backslashes in new text": ("p('a\\n')\n", "-p('a\\\\n')\n+p('b\\\\n')", "no_match"),
    "over-escaped unchanged and new text": ('p("a")\nx\n', ' p(\\"a\\")\n-x\n+y(\\"b\\")', "no_match"),
    "a depth in doubt": ("a:\n    b\n", "-a:\n-b\n+c:\n+d", "no_match"),
    "two spaces that may align with an item": ("\ta\n\tb\n", "   a\n+  * c\n+    d\n   b", "no_match"),
    "two spaces for a tab, and four in every new line": ("a {\n\tb;\n}\n", " a {\n-  b;\n+    c;\n }", "no_match"),
    "two depths": ("  a\n  b\n    a\n    b\n", " a\n-b\n+c", "ambiguous"),
    "two slips": ("alpha1\nx\nalpha2\nx\n", " alpha\n-x\n+y", "ambiguous"),
    "very many places": ("a \nb\n" * 5000, " a\n-b\n+c", "ambiguous"),
}


@pytest.mark.parametrize(("text", "hunk", "wanted"), LANDS.values(), ids=LANDS)
def test_a_drifted_edit_lands_silently(edit, text, hunk, wanted):
    assert edit(text, hunk) == (wanted, 1, ())


@pytest.mark.parametrize(("text", "hunk", "code"), REFUSED.values(), ids=REFUSED)
def test_an_edit_in_doubt_is_refused(edit, text, hunk, code):
    with pytest.raises(Failure) as raised:
        edit(text, hunk)
    assert raised.value.code == code


@pytest.mark.parametrize(
    ("text", "hunk", "wanted"),
    [
        ("a\n\nb\n", " a\n \n \n+x\n+\n b", "a\n\nx\n\nb\n"),
        ("p\n}\n\nq\n", "-p\n+r\n+}\n+s\n }\n q", "r\n}\ns\n}\n\nq\n"),
        ("a\n\n\nb\n", "-a\n+A\n \n-b\n+B", "A\n\n\nB\n"),
    ],
    ids=["above an insertion", "below one of two braces", "between two changes"],
)
def test_a_patch_shows_which_blank_lines_stay_where_a_string_edit_does_not(text, hunk, wanted):
    assert as_patch(text, hunk).text == wanted
    with pytest.raises(Failure, match="other blank lines"):
        as_string(text, hunk)


def test_a_refusal_names_blank_lines_as_its_cause(edit):
    with pytest.raises(Failure, match="other blank lines") as raised:
        edit("top\na\n\nb\n", " a\n+x\n b")
    assert raised.value.excerpt.endswith("2: a\n3: \n4: b")


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("a\n\nb\n", "a\nb", "a\n\n\nb"),
        ("p\n}\n\nq\n", "p\n}\nq", "p\n}\nr\n}\n\nq"),
        ("p\n}\n\nq\n", "p\n}\nq", "x\n}\ny\n}\nz"),
    ],
    ids=["a miscounted run changes", "the new text may be right", "either brace may be the old one"],
)
def test_a_string_edit_with_blank_lines_in_doubt_is_refused(text, old, new):
    with pytest.raises(Failure, match="other blank lines"):
        replace(text, old, new)


def test_a_blank_line_missing_in_one_of_many_copies(edit):
    copy = " add()\n \n run()\n"
    hunk = "".join(f"-x{n}\n+y{n}\n" + (copy if n else copy.replace("\n \n", "\n")) for n in range(8)) + "-x8\n+y8"
    text = "".join(f"x{n}\nadd()\n\nrun()\n" for n in range(8)) + "x8\n"
    assert edit(text, hunk).text == text.replace("x", "y")


def test_a_long_request_without_any_of_its_blank_lines(edit):
    text = "".join(f"f{n} {{\n  x\n}}\n\n" for n in range(200))
    rows = [" " + line for line in text.split("\n") if line]
    rows[300] = "-f100 {\n+g100 {"
    assert edit(text, "\n".join(rows)).text == text.replace("f100", "g100")


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [("a\n\nb\nc\n", "a\nb\nc", "a\n\nb\nC"), ("a\nb\nc\n", "a\n\nb\nc", "a\nb\nC")],
    ids=["missing", "added"],
)
def test_a_blank_line_that_only_the_old_text_has_wrong(text, old, new):
    assert replace(text, old, new).text == new + "\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [("import a\nb\nc", "import a\n\nb\nC"), ("import a\n\n\nb\nc", "import a\n\n\nb\nC")],
    ids=["it adds one to a miscount", "it has two"],
)
def test_a_string_edit_that_may_give_a_gap_its_usual_size_is_refused(old, new):
    with pytest.raises(Failure, match="other blank lines"):
        replace("import a\n\nb\nc\n", old, new)
    old, new = (text.replace("import ", "") for text in (old, new))
    assert replace("a\n\nb\nc\n", old, new).text == "a\n\nb\nC\n"


def test_a_blank_line_between_two_changes_keeps_its_blanks_where_a_gap_is_miscounted():
    assert replace("a\nb\nc\n  \nd\n", "a\n\nb\nc\n   \nd", "a\n\nb\nC\n   \nD").text == "a\nb\nC\n  \nD\n"


def test_a_miscounted_gap_is_not_written_into_a_copy_of_its_lines():
    with pytest.raises(Failure, match="other blank lines"):
        replace("f(\na\nb\nc\n", "f(\n\na\nb\nc", "f(\na\nb\nf(\n\na")


def test_a_moved_empty_line_takes_no_blanks_from_the_request():
    assert replace("a\n\nb\nc\n", "a \n \nb \nc ", "b \nc \n \na ").text == "b\nc\n\na\n"


def test_another_number_is_no_slip_where_the_new_text_has_both():
    with pytest.raises(Failure, match="not found"):
        replace("f:\n  since 2.3\nend\n", "f:\n  since 1.3\nend", "f:\n  since 1.3\ng:\n  since 2.3\nend")


def test_a_moved_line_may_have_a_slip():
    edited = replace("first\nb\nc\nd\n", "frst\nb\nc\nd", "b\nc\nfrst\nd")
    assert edited.text == "b\nc\nfirst\nd\n"
    assert edited.notes


@pytest.mark.parametrize("prefix", ["{}: ", "L{}: ", "{}→", "{:6}→", "{}\t", "{:6}\t", "{}:abc:def→", "{} | "])
@pytest.mark.parametrize("in_new_text", [False, True])
def test_line_numbers_never_reach_the_file(edit, prefix, in_new_text):
    one, two, three = map(prefix.format, (9, 10, 11))
    hunk = f" {one}def f():\n-{two}    a\n+{two * in_new_text}    b\n {three}end"
    assert edit("def f():\n    a\nend\n", hunk).text == "def f():\n    b\nend\n"


@pytest.mark.parametrize("line", [0, 1, 3])
def test_a_slip_in_an_unchanged_line_is_told_and_not_written(edit, line):
    rows = [" def ship(order):", "     label = make(order)", "-    send(label)\n+    post(label)", "     return order"]
    rows[line] = rows[line].replace("order", "ordr")
    text = "import os\ndef ship(order):\n    label = make(order)\n    send(label)\n    return order\n"
    edited = edit(text, "\n".join(rows))
    assert edited.text == text.replace("send", "post")
    assert len(edited.notes) == 1
    assert edited.notes[0].startswith(f"Line {line + 2} ")


def test_a_refusal_keeps_the_file_s_text_in_its_excerpt(edit):
    text = "".join(f"filler {n}\n" for n in range(3000)) + "def check(row):\n    if row >= 10:\n        return 1\n"
    with pytest.raises(Failure) as raised:
        edit(text, " def check(row):\n-    if row > 10:\n+    if row > 20:")
    failure = pickle.loads(pickle.dumps(raised.value))
    assert "3002:     if row >= 10:" in failure.excerpt
    assert ">=" not in failure.problem + failure.advice


def test_excerpts_are_bounded_and_hold_no_surrogate(edit):
    with pytest.raises(Failure) as raised:
        edit(("a \nb" + "\udce9" + "x" * 100_000 + "\n") * 50, " a\n-b\ufffd" + "x" * 100_000 + "y\n+c")
    assert 0 < len(raised.value.excerpt.encode()) < 4000
    assert len(raised.value.problem) < 4000


def test_an_exact_edit_loads_nothing_heavy():
    program = """
import sys
from toolkind.patch import apply_to_text
from toolkind.text.replace import replace
apply_to_text("  f\\r\\na\\r\\n", "*** Begin Patch\\n*** Update File: f\\n@@ f\\n-a\\n+b\\n*** End Patch")
replace("a\\r\\nb\\r\\n", "a\\nb", "b\\nc\\na")
print({"rapidfuzz", "pydantic", "dataclasses", "toolkind.text.ladder"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
