import difflib
import random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import patch

from toolkind.errors import Failure
from toolkind.patch import apply_hunks, apply_to_text, parse_section, seek_sequence

CLASSES = "class A:\n  def f():\n    x\n  def g():\n    x\nclass B:\n  def f():\n    x\n  def g():\n    x\n"


def patched(text, body):
    return apply_to_text(text, f"*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch")


def classes_with(*places):
    """CLASSES with `y` for those of its four `x`."""
    return CLASSES.replace("x", "{}").format(*("y" if n in places else "x" for n in range(4)))


X_TO_Y = "-    x\n+    y"
F_TO_Y = f"   def f():\n{X_TO_Y}"
PLACED = {
    "later hunks leave the first one place": (CLASSES, "\n@@\n".join([X_TO_Y] * 4), classes_with(0, 1, 2, 3)),
    "an anchor": (CLASSES, f"@@ class B:\n   def g():\n{X_TO_Y}", classes_with(3)),
    "an anchor holds its hunk": (CLASSES, f"@@ class A:\n   def g():\n{X_TO_Y}", classes_with(1)),
    "a hunk may name another block": (CLASSES, f"@@ def f():\n class B:\n   def f():\n{X_TO_Y}", classes_with(2)),
    "the block that has the hunk": (
        "def f():\n  a\ndef f():\n  b\n",
        "@@ def f():\n-  b\n+  c",
        "def f():\n  a\ndef f():\n  c\n",
    ),
    "a string at the margin": ('f:\n s = """\nT\n"""\n x\n', "@@ f:\n- x", 'f:\n s = """\nT\n"""\n'),
    "a section holds its hunk": ("## A\no\n## B\n\no\n## C\no\n", "@@ ## B\n-o\n+d", "## A\no\n## B\n\nd\n## C\no\n"),
    "an anchor means the next line": ("a\nx\nb\nx\n", "@@ a\n-x\n+y", "a\ny\nb\nx\n"),
    "a brace on its own line": ("f()\n{\n\tx;\n}\ng()\n{\n\tx;\n}\n", "@@ f()\n-\tx;", "f()\n{\n}\ng()\n{\n\tx;\n}\n"),
    "hunks of context are anchors": (CLASSES, f"@@\n class B:\n@@\n   def f():\n@@\n{X_TO_Y}", classes_with(2)),
    "for added lines too": ("a\r\nb\r\nc\r\n", "@@\n a \n b\n@@\n+x", "a\r\nb\r\nx\r\nc\r\n"),
    "stacked anchors": (CLASSES, f"@@ class B:\n@@ def g():\n{X_TO_Y}", classes_with(3)),
    "an anchor between two marks": (CLASSES, f"@@ class B: @@\n@@ def f(): @@\n{X_TO_Y}", classes_with(2)),
    "a drifted anchor": (CLASSES, f"@@ 6: class  B:\n@@ def f():\n{X_TO_Y}", classes_with(2)),
    "one anchor for two hunks": (CLASSES, f"@@ class B:\n{X_TO_Y}\n@@ class B:\n{X_TO_Y}", classes_with(2, 3)),
    "an anchor repeated as context": (CLASSES, f"@@ class B:\n class B:\n   def f():\n{X_TO_Y}", classes_with(2)),
    "anchors out of order": (CLASSES, f"@@ class B:\n{F_TO_Y}\n@@ class A:\n{F_TO_Y}", classes_with(0, 2)),
    "an anchor settles a loose hunk": (CLASSES, "@@ class B:\n def g():\n-  x\n+  y", classes_with(3)),
    "a unified header's line": (CLASSES, f"@@ -8 +8 @@\n{X_TO_Y}", classes_with(2)),
    "a unified header's heading": (CLASSES, f"@@ -1,1 +1,1 @@ class B:\n{X_TO_Y}", classes_with(2)),
    "the fit nearest to a unified header": (CLASSES, f"@@ -7,1 +7,1 @@ class\n{X_TO_Y}", classes_with(2)),
    "the end of the file": (CLASSES, f"{X_TO_Y}\n*** End of File", classes_with(3)),
    "loosely at the end of a repetitive file": ("x \n" * 3000, "-x\n+y\n*** End of File", "x \n" * 2999 + "y\n"),
    "hunks out of order": ("a\nb\nc\n", "-c\n+C\n@@\n-a \n+A", "A\nb\nC\n"),
    "exact first, after a loose hunk too": ("a \n b\nb\nb\n\n \n", "-a\n+A\n@@\n-b\n+B\n@@\n- ", "A\n b\nB\nb\n\n"),
    "an exact fit above, after many loose ones": (
        "x \n" * 20 + "x\nz\n",
        "-z\n+Z\n@@\n-x\n+y",
        "x \n" * 20 + "y\nZ\n",
    ),
    "hunks that share context": ("a\nb\nc\n", "-a\n+A\n b\n@@\n b\n-c\n+C", "A\nb\nC\n"),
    "added lines alone are appended": ("a\n\nb", "@@\n+z\n\n@@\n-b\n+B", "a\n\nB\nz"),
    "or go below their anchor": ("a\r\nb\n", "@@ a\n+z", "a\r\nz\r\nb\n"),
    "or where a unified header says": ("a\nb\n", "@@ -0,0 +1 @@\n+y\n@@ -1,0 +3 @@\n+z", "y\na\nz\nb\n"),
    "an empty line after the hunk": ("a\nb\n", "-a\n+A\n", "A\nb\n"),
    "an empty file": ("", "+a", "a\n"),
    "every line removed": ("a\r\nb", "-a\n-b", ""),
    "the unterminated last line removed": ("a\r\nb", " a\n-b", "a"),
    "mixed endings": ("a\r\nb\nc\r\n", "-a\n-b\n+A\n+B\n c\n+d", "A\r\nB\nc\r\nd\r\n"),
    "a BOM": ("\ufeffa\n", "-a\n+b", "\ufeffb\n"),
    "two sections": ("a\n", "-a\n+b\n*** Update File: f\n-b\n+c", "c\n"),
}

REFUSED = {
    "an unknown anchor": (CLASSES, f"@@ class C:\n{X_TO_Y}", "class C:"),
    "lines only above their anchor": ("a\nb\n", "@@ b\n-a\n+A", "below its anchor"),
    "an insertion below one of two": (CLASSES, "@@ def f():\n+    y", "several places"),
    "a first hunk that fits twice": (CLASSES, f"{X_TO_Y}\n@@\n-class B:", "hunk 1 fits several"),
    "the same within its anchor": (CLASSES, f"@@ class B:\n{X_TO_Y}", "several places"),
    "the same with an anchor that fits twice": (CLASSES, f"@@ def g():\n{X_TO_Y}", "several places"),
    "a header between two fits": (CLASSES, f"@@ -4 +4 @@\n{X_TO_Y}", "several places"),
    "a hunk beyond its anchor's block": ("f {\n\ta\n}\ng {\n\tb\n}\n", "@@ f {\n-\tb\n+\tc", "within that block"),
    "the same, loosely": ("f:\n  a\ng:\n  b \n", "@@ f:\n-  b\n+  c", "within that block"),
    "the same after a hunk of context": ("f:\n  a\ng:\n  b\n", "@@\n f:\n@@\n-  b\n+  c", "within that block"),
    "a hunk beyond its section": ("[a]\nx=1\n[b]\ny=1\n", "@@ [a]\n-y=1\n+y=2", "within that block"),
    "an anchor beyond the one before": ("A:\n f:\n  x\nB:\n g:\n  x\n", "@@ A:\n@@ g:\n-  x", "within the anchor"),
    "not at the end": ("a\nb\n", "-a\n+A\n*** End of File", "end of the file"),
    "out of order and in two places": ("a\nb\na\nc\n", "-c\n+C\n@@\n-a\n+A", "2 places"),
    "out of order beside a first fit": ("a\nb\nc\nb\n", "-b\n+B\n@@\n-a\n+A", "out of order"),
    "exact above and loose below": ("a\nb\n  a\n", "-b\n+B\n@@\n-a\n+A", "2 places"),
    "many closer fits above": ("a \n" * 20 + "b\n  a\n", "-b\n+B\n@@\n-a\n+A", "places"),
    "one hunk twice": ("a\nb\n", " a\n+x\n b\n@@\n a\n+x\n b", "overlaps"),
    "overlapping hunks": ("a\nb\nc\n", "-a\n-b\n@@\n-b\n-c", "overlaps"),
    "line numbers that place nothing": ("a\nb\n", "@@ -1,2 +1,3 @@\n+x", "only added lines"),
    "part of a line": ("a = 1\n", "-a\n+b", "not found"),
    "a lone CR": ("a\rb\r", "-a\n+A", "not found"),
    "another file": ("a\n", "-a\n*** Delete File: g", "one file"),
}


@pytest.mark.parametrize(("text", "body", "wanted"), PLACED.values(), ids=PLACED)
def test_placed(text, body, wanted):
    assert patched(text, body) == wanted


@pytest.mark.parametrize(("text", "body", "mentions"), REFUSED.values(), ids=REFUSED)
def test_refused(text, body, mentions):
    with pytest.raises(Failure) as raised:
        patched(text, body)
    assert mentions in raised.value.problem
    assert "{" not in raised.value.advice


def test_a_later_hunk_takes_its_first_fit_and_says_so_if_it_had_others():
    def notes(body):
        return apply_hunks(CLASSES, parse_section("update", "f", body).hunks).notes

    assert notes(f"-class A:\n@@\n{X_TO_Y}") == ("Hunk 2 was applied at line 3, its first fit. It fits line 5 too.",)
    assert notes(f"-class B:\n@@\n{X_TO_Y}\n@@\n-  def g():") == ()


def test_part_of_a_line_as_an_anchor_is_shown_the_whole():
    with pytest.raises(Failure) as raised:
        patched("import a\n\ndef parse_item(text, strict=False):\n    pass\n", "@@ parse_item\n-    pass")
    assert "3: def parse_item(text, strict=False):" in raised.value.excerpt


@pytest.mark.parametrize("drift", ["", " "])
@pytest.mark.parametrize("anchored", [False, True])
def test_hundreds_of_shuffled_hunks(drift, anchored):
    numbers = random.Random(1).sample(range(600), 600)
    text = "".join(f"  def f{n}():\n    return {n}\n" for n in range(600))
    opening = "@@ def f{}():" if anchored else "@@\n   def f{}():"
    body = "\n".join(f"{opening.format(n)}\n-    return {n}{drift}\n+    yield {n}" for n in numbers)
    assert patched(text, body) == text.replace("return", "yield")


line = st.sampled_from(["", " ", "a", "a ", " a", "b", "\tb", "“c”", '"c"', "@@", "*** End Patch", "-", "+x", "\f"])
lines = st.lists(line | st.text(st.characters(exclude_characters="\r\n\ufeff"), max_size=3), max_size=12)


@settings(max_examples=300)
@given(lines, lines, st.integers(0, 3), st.sampled_from(["\n", "\r\n"]))
def test_a_patch_made_from_two_texts_turns_the_first_into_the_second(before, after, context, newline):
    assume(before != after)
    body = "\n".join(row.removesuffix("\n") for row in list(difflib.unified_diff(before, after, n=context))[2:])
    wanted = "".join(line + (newline if before else "\n") for line in after)
    assert patched("".join(line + newline for line in before), body) == wanted


@settings(max_examples=200)
@given(lines, lines)
def test_so_does_one_without_line_numbers(before, after):
    assume(before != after)
    body = "\n".join(list(difflib.unified_diff(before, after, n=99))[3:])
    assert patched("".join(line + "\n" for line in before), body) == "".join(line + "\n" for line in after)


def plain_seek(lines, pattern, start, eof):
    plain = str.maketrans("“”", '""')
    rungs = [
        lambda line: line,
        str.rstrip,
        str.strip,
        lambda line: line.strip().translate(plain),
        lambda line: " ".join(line.translate(plain).split()),
    ]
    last = len(lines) - len(pattern)
    for key in rungs if "".join(pattern).strip() else rungs[:1]:
        starts = [at for at in range(start, last + 1) if at == last or not eof]
        fits = [at for at in starts if list(map(key, lines[at : at + len(pattern)])) == list(map(key, pattern))]
        if fits:
            return fits[0] if key is rungs[0] or len(fits) == 1 else None
    return None


words = st.sampled_from(["", " ", "a", "a ", " a", "\ta", "a b", "a  b", "ab", "“c”", '"c"'])


@settings(max_examples=1000)
@given(st.lists(words, max_size=8), st.lists(words, min_size=1, max_size=3), st.integers(0, 3), st.booleans())
def test_seek_sequence_agrees_with_a_plain_reference(lines, pattern, start, eof):
    assert seek_sequence(lines, pattern, start, eof) == plain_seek(lines, pattern, start, eof)


@pytest.mark.parametrize(
    "extra", ["", "-v3 = -3\n+v3 = 0", " v50 = 50\n+after", "-v50 = 50 \n+loose", "-v51 = 51\n+v52 = 52"]
)
def test_many_sections_for_one_path_give_what_they_would_in_turn(open_session, root, extra):
    text = "".join(f"v{n} = {n}\r\n" for n in range(60))
    bodies = [f"-v{n} = {n}\n+v{n} = -{n}" for n in range(40)] + [extra or "-v40 = 40", "-v52 = 52"]
    body = "\n*** Update File: f\n".join(bodies)
    result = open_session("codex", {"f": text}).call("apply_patch", patch("*** Update File: f", body))
    if extra.endswith("v52 = 52"):
        assert result.code == "ambiguous"
    else:
        assert (root / "f").read_bytes().decode() == patched(text, body)
