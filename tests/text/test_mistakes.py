"""The mistakes that real models make. Each is sent with spaces and with tabs, with LF and with CRLF."""

import pytest

from toolkind.errors import Failure
from toolkind.patch import apply_hunks, parse_section
from toolkind.text.lines import NeedsDecoding
from toolkind.text.replace import replace


def texts(hunk):
    return ["\n".join(row[1:] for row in hunk.split("\n") if row[:1] != other) for other in "+-"]


@pytest.fixture(params=[("    ", "\n"), ("\t", "\r\n")], ids=["spaces", "tabs and CRLF"])
def spell(request):
    """Each `>` is one level of indentation."""
    unit, newline = request.param
    return lambda text, in_file=True: text.replace(">", unit).replace("\n", newline if in_file else "\n")


@pytest.fixture(params=["patch", "string"])
def edit(request, spell):
    def edit(text, hunk):
        text, hunk = spell(text), spell(hunk, in_file=False)
        if request.param == "patch":
            return apply_hunks(text, parse_section("update", "f", hunk).hunks)
        return replace(text, *texts(hunk))

    return edit


LANDS = {
    "new text at the file's depth": (
        "fn a() {\n>loop {\n>>b();\n>>c();\n>}\n}\n",
        "->b();\n->c();\n+>>b();\n+>>x();\n+>>c();",
        "fn a() {\n>loop {\n>>b();\n>>x();\n>>c();\n>}\n}\n",
    ),
    "a wrap that context shows to be short": (
        "def f():\n>a()\n>b()\n>c()\n",
        " a()\n-b()\n+if x:\n+>b()\n c()",
        "def f():\n>a()\n>if x:\n>>b()\n>c()\n",
    ),
    "a function after a brace at the margin": (
        "int a() {\n>b();\n>c();\n}\n",
        " b();\n c();\n }\n+\n+int d() {\n+>e();\n+}",
        "int a() {\n>b();\n>c();\n}\n\nint d() {\n>e();\n}\n",
    ),
    "short lines on both sides of the margin": (
        "a {\n>b;\n}\n\nc {\n>d;\n}\n",
        " b;\n+x;\n }\n \n c {\n+y;\n d;",
        "a {\n>b;\n>x;\n}\n\nc {\n>y;\n>d;\n}\n",
    ),
    "the first line right and the rest short": (
        "class A:\n>def f():\n>>a = 1\n>>b = 2\n",
        " >>a = 1\n+>if a:\n+>>a = 3\n >b = 2",
        "class A:\n>def f():\n>>a = 1\n>>if a:\n>>>a = 3\n>>b = 2\n",
    ),
    "a closing bracket of a call that was sent at the margin": (
        "def f():\n>return a\n\n\ndef g():\n",
        " def f():\n-return a\n+return a or b(\n+>c\n+)\n \n \n def g():",
        "def f():\n>return a or b(\n>>c\n>)\n\n\ndef g():\n",
    ),
    "a decorator above a short body": (
        ">>a()\n\n@one(\n>b\n)\ndef f():\n>c()\n",
        " >a()\n \n-@one(\n-b\n-)\n+@one(b, and_more, and_others)\n def f():\n c()",
        ">>a()\n\n@one(b, and_more, and_others)\ndef f():\n>c()\n",
    ),
    "a line that is like the one at the margin": (
        "try:\n>a()\n>b()\nimport c\n",
        " try:\n a()\n b()\n+import d\n import c",
        "try:\n>a()\n>b()\nimport d\nimport c\n",
    ),
    "a whole body sent again, and a function after it": (
        "func a() {\n>b()\n>return c\n}\n",
        "-b()\n-return c\n-}\n+x := load()\n+return x\n+}\n+\n+func d() {\n+>e()\n+}",
        "func a() {\n>x := load()\n>return x\n}\n\nfunc d() {\n>e()\n}\n",
    ),
    "a function between a short body and the next function": (
        "def a():\n>x = 1\n>return x\n\n\ndef c():\n>pass\n",
        " x = 1\n return x\n \n \n+def b():\n+>return 2\n+\n+\n def c():",
        "def a():\n>x = 1\n>return x\n\n\ndef b():\n>return 2\n\n\ndef c():\n>pass\n",
    ),
    "a new function whose cases stand level with their switch": (
        "func a() {\n>b()\n>c()\n}\n",
        " b()\n c()\n }\n+\n+func d() {\n+>switch x {\n+>case 1:\n+>>e()\n+>}\n+}",
        "func a() {\n>b()\n>c()\n}\n\nfunc d() {\n>switch x {\n>case 1:\n>>e()\n>}\n}\n",
    ),
    "a last step of a short recipe": (
        "all: a\n>cc a\n>strip a\n\nclean:\n>rm a\n",
        " cc a\n strip a\n+touch done\n \n clean:",
        "all: a\n>cc a\n>strip a\n>touch done\n\nclean:\n>rm a\n",
    ),
    "a preprocessor's lines among short ones": (
        "int a() {\n>b();\n>c();\n}\n",
        " b();\n+#ifdef X\n+x();\n+#endif\n c();\n }",
        "int a() {\n>b();\n#ifdef X\n>x();\n#endif\n>c();\n}\n",
    ),
    "two blank lines among short ones": ("f:\n>a\n>b\n", " a\n+\n+\n+c\n b", "f:\n>a\n\n\n>c\n>b\n"),
    "an imagined blank line after an insertion": ("a\nb\n", " a\n+\n+x\n \n b", "a\n\nx\n\nb\n"),
    "the same, between two paragraphs": ("a\n\nb\n", " a\n \n+x\n \n b", "a\n\nx\n\nb\n"),
}

REFUSED = {
    "a resent wrap": (
        "f() {\n>try {\n>>a();\n>>b();\n>} finally {}\n}\n",
        "->a();\n->b();\n+>try {\n+>>a();\n+>>b();\n+>} finally {}",
        "already applied",
    ),
    "a resent wrap that was short from the start": (
        "def f():\n>if x:\n>>a()\n>>b()\n",
        "-a()\n-b()\n+if x:\n+>a()\n+>b()",
        "already applied",
    ),
    "a resend that fits a lookalike": (
        "f:\n>g:\n>>wait(20)\n>>go()\nh:\n>wait(10)\n>go()\n",
        "->>wait(10)\n+>>wait(20)\n >>go()",
        "already applied",
    ),
    "a resent removal of a blank line": ("a\n\nb\n", " a\n-\n \n b", "already applied"),
    "a resend that fits nowhere": ("a\nwait(20)\ngo()\n", "-wait(10)\n+wait(20)\n go()", "already applied"),
    "a wrap, or new text at the file's depth": ("f:\n>g:\n>>a\n>>b\n", "->a\n->b\n+>if x:\n+>>a\n+>>b", "as sent"),
    "new lines that may have the file's depth": ("f:\n>g:\n>>a\n>>b\n", "->a\n->b\n+>>c\n+>>d", "as sent"),
    "a method, or a function at the margin": (
        "class A:\n>def f():\n>>a()\n>>b()\n\ndef g():\n",
        " >a()\n >b()\n+\n+def h():\n+>c()\n \n def g():",
        "as sent",
    ),
    "a closing brace that lost its depth": ("f {\n>a;\n>b;\n}\n", " a;\n b;\n+}\n+g {\n+c;", "as sent"),
    "a directive that may stay at the margin": ("f {\n>a;\n>b;\n}\n", " a;\n+#ifdef X\n b;\n+#endif", "as sent"),
    "the end of a here-document": ("f() {\n>a\n>b\n}\n", " a\n+cat <<EOF\n+x\n+EOF\n b", "as sent"),
    "an inner closing line left out": ("f {\n>if x {\n>>a\n>}\n}\n", " >if x {\n >>a\n }\n+g {}", "closing line"),
    "a misquote with one line beside it": ("# Sort the cars.\nsort()\n", " # Sort cars.\n-sort()\n+go()", "not found"),
    "a misquote that names another function": (
        "def load(path, mode):\n>a()\n>b()\n",
        " def save(path, mode):\n >a()\n->b()\n+>c()",
        "not found",
    ),
    "a line that may or may not belong under the one at the margin": (
        ".. code:: python\n\n>a()\n",
        " .. code:: python\n+:linenos:\n \n a()",
        "in doubt",
    ),
    "lines between a right first line and a short one": (
        ">>{% a %}\n>>{% b %}\n",
        " >>{% a %}\n+>><style>\n+>></style>\n >{% b %}",
        "in doubt",
    ),
    "a short request that ends with a function after two blank lines": (
        "class A:\n>def f():\n>>a()\n",
        " def f():\n >a()\n+\n+\n+def g():\n+>b()",
        "in doubt",
    ),
    "a line that is like both a short one and one at the margin": (
        "try:\n>a()\n>b()\nc()\n\nif x:\n>y\nz\n",
        " try:\n a()\n b()\n+d()\n c()",
        "in doubt",
    ),
    "a last statement, or one at the margin in place of a gap": (
        "def f():\n>for a in b:\n>>c()\n\n\ndef g(x):\n>d()\n",
        " for a in b:\n >c()\n-\n-\n-def g(x):\n+e()\n+\n+\n+def g(y):\n d()",
        "in doubt",
    ),
    "an invented line": ("a()\nfirst = 1\nb()\nc()\n", " a()\n log.debug(state)\n b()\n-c()\n+d()", "not found"),
    "a misquote among lines that fit twice": (
        "# one way in\na()\nb()\n# no other\na()\nb()\n",
        " # one good way in\n a()\n-b()\n+c()",
        "2 places",
    ),
}


@pytest.mark.parametrize(("text", "hunk", "wanted"), LANDS.values(), ids=LANDS)
def test_a_clear_request_lands(edit, spell, text, hunk, wanted):
    assert edit(text, hunk).text == spell(wanted)


@pytest.mark.parametrize(("text", "hunk", "mentions"), REFUSED.values(), ids=REFUSED)
def test_a_request_in_doubt_is_refused_with_the_file_s_lines(edit, text, hunk, mentions):
    with pytest.raises(Failure) as raised:
        edit(text, hunk)
    assert mentions in str(raised.value)
    assert ": " in raised.value.excerpt


@pytest.mark.parametrize("row", [0, 1, 4])
def test_a_misquoted_line_stays_and_the_model_is_told(edit, spell, row):
    text = "// Sum all of the open orders.\nlet total = sum(orders, start);\nlog();\nsend();\nreturn total + the_tax;\n"
    rows = [f" {line}" for line in text.splitlines()]
    rows[3] = "-send();\n+post();"
    rows[row] = rows[row].replace(" all of", "").replace(", start", "").replace("the_tax", "the_sales_tax")
    edited = edit(text, "\n".join(rows))
    assert edited.text == spell(text.replace("send", "post"))
    assert edited.notes[0].startswith(f"Line {row + 1} differs")


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("import re\nfrom a import b \n\nc()\n", "a import b\n\n", "a import b\n>import d\n\n"),
        ("class A:\n>def f():\n>>a() \n\nb()\n", "a()\n\n", "a()\n\n>>def g():\n>>>c()\n\n"),
        ("A = 1 \n\nb\n", "A = 1\n\n", "A = 1\n2→B = 2\n\n"),
    ],
)
def test_a_loose_edit_from_inside_its_only_line_must_suit_the_file_s_depth(spell, text, old, new):
    with pytest.raises(Failure, match="in doubt"):
        replace(spell(text), spell(old), spell(new))


@pytest.mark.parametrize("line", ["if version >= (3, 11):", "if version > (3, 10):"])
def test_another_number_or_operator_is_no_slip_in_a_string_edit(line):
    with pytest.raises(Failure, match="not found"):
        replace("if version >= (3, 10):\n    a()\n", f"{line}\n    a()", f"{line}\n    b()")


def test_a_string_edit_does_not_leave_a_body_indented_when_it_removes_the_block(spell):
    with pytest.raises(Failure, match="in doubt"):
        replace(
            spell("a = 1\ntry:\n>import b\nexcept E:\n>pass\n"),
            "a = 1\ntry:\nimport b\nexcept E:\npass",
            "a = 1\nimport b",
        )


def test_a_function_after_a_short_body_is_not_indented_without_braces(spell):
    text, body = spell("local function a()\n>x()\n>y()\nend\n"), "\n\nlocal function b()\n>z()\nend"
    hunk = " x()\n y()\n end" + spell(body, in_file=False).replace("\n", "\n+")
    assert apply_hunks(text, parse_section("update", "f", hunk).hunks).text == text.rstrip() + spell(body + "\n")


def test_a_loose_edit_at_the_margin_brings_no_tabs_into_a_file_of_spaces():
    with pytest.raises(Failure, match="in doubt"):
        replace("def a():\n    b\nc = 1 \nd = 2\n", "c = 1\nd = 2", "c = 1\nif c:\n\te\nd = 2")


def test_tabs_are_not_taken_for_spaces_in_a_file_that_has_both():
    text, hunk = "Run:\n\n    a\n\nThen:\n\n\tb\n", " Run:\n \n-\ta\n+\tc"
    with pytest.raises(Failure, match="in doubt"):
        replace(text, *texts(hunk))
    assert replace(text.replace("\tb", "    b"), *texts(hunk)).text == "Run:\n\n    c\n\nThen:\n\n    b\n"


def test_a_loose_edit_from_inside_a_last_line_may_add_a_function():
    edited = replace("def f():\n    return a(b) \n", "a(b)\n", "a(b)\n\n\ndef g():\n    c()\n")
    assert edited.text == "def f():\n    return a(b) \n\n\ndef g():\n    c()\n"


def test_a_change_to_blanks_alone_is_refused_where_it_may_change_the_unit():
    with pytest.raises(Failure, match="in doubt"):
        replace("a {\n  b;  \n}\n", "a {\n\tb; \n}", "a {\n\tb;\n}")


def test_old_lines_with_a_tab_after_spaces_leave_the_unit_in_doubt():
    with pytest.raises(Failure, match="in doubt"):
        replace("    \t\ta\n    \t\tb\n", "\t\t\ta\n\t\t\tb", "\t\t\ta\n\t\t\t\tc\n\t\t\tb")


def test_new_lines_keep_numbers_of_their_own_beside_pasted_ones():
    patch = parse_section("update", "f", " L1: a\n-L2: 3: b\n+2: b\n L3: c")
    assert apply_hunks("a\n3: b\nc\n", patch.hunks).text == "a\n2: b\nc\n"


METHOD = "class A:\n>def f():\n>>a()\n>>b()\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (">a()", ">if x:\n>>a()"),
        ("a()", "if x:\n>a()"),
        (">a()", ">a()\n>c()"),
        ("a()", "a()\nc()"),
        (">a()\n", ""),
        (">a()", ">unless x\n>>a()\n>end"),
        (">a()", ">a(1,\n>>  2)\n>c()"),
    ],
)
def test_one_line_that_is_too_shallow_is_not_found_inside_the_deeper_one(spell, old, new):
    with pytest.raises(Failure, match="less indentation"):
        replace(spell(METHOD), spell(old), spell(new))


@pytest.mark.parametrize(
    ("old", "new"),
    [("a()", "if x:\n>>>a()"), (">a()", ">a()\n>>c()"), ("b()", "b()\n\n>def g():\n>>c()"), ("a()", "f(\n>>>1\n>>)")],
)
def test_the_same_line_is_found_if_the_new_ones_have_the_file_s_depth(spell, old, new):
    assert replace(spell(METHOD), spell(old), spell(new)).text == spell(METHOD.replace(old, new))


def test_a_refusal_shows_every_line_that_differs(edit):
    lines = [f"step_{n}({n})" for n in range(90)]
    rows = [f"-{line}" for line in lines[5:80]]
    rows[3], rows[70] = "-step_8(x)", "-step_75(y)"
    del rows[40]
    with pytest.raises(Failure) as raised:
        edit("\n".join(lines) + "\n", "\n".join(rows))
    assert {"9: step_8(8)", "46: step_45(45)", "76: step_75(75)"} <= set(raised.value.excerpt.split("\n"))


def undecoded(text):
    return text.encode().decode("latin-1")


def test_an_undecoded_text_gives_a_miss_with_its_real_characters():
    text = "# é\n" + "".join(f"value_{n} = compute({n})\n" for n in range(9000)) + "name = 'Zoë'\n"
    with pytest.raises(Failure) as raised:
        replace(undecoded(text), "value_700 = calculate(700)", "x", undecoded=True)
    assert "702: value_700 = compute(700)" in raised.value.excerpt
    with pytest.raises(Failure) as raised:
        replace(undecoded(text), "name = 'Zoey'", "x", undecoded=True)
    assert "9002: name = 'Zoë'" in raised.value.excerpt


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize(("line", "old"), [("say(“hi”)", 'say("hi")'), ("“”", '""'), ("a\u00a0= 1", "a = 1")])
def test_an_undecoded_text_is_decoded_where_typography_may_fit(line, old, copies):
    with pytest.raises(NeedsDecoding):
        replace(undecoded("say hi a = 2\n" * copies + line + "\n"), old, "x", undecoded=True)


def test_blanks_that_are_taken_off_a_line_stay_off_where_another_gap_is_miscounted():
    assert replace("a\n  \nb\n\nc\n", "a\n  \nb\nc", "a\n\nb\nC").text == "a\n\nb\n\nC\n"


def test_a_resent_removal_of_a_blank_line_does_not_take_the_next():
    with pytest.raises(Failure):
        apply_hunks("a\n\nb\n", parse_section("update", "f", " a\n-\n ").hunks)


def test_a_loose_edit_that_would_change_nothing_is_no_success(edit):
    with pytest.raises(Failure, match=r"changes nothing|already applied"):
        edit("a {\n  b;\n  c;\n}\n", " a {\n-\tb; \n+\tb;\n \tc;\n }")
