"""Ripgrep and the engine in process give the same results, and reject the same patterns."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import lay_out

from toolkind import Session

pytestmark = pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")


def joined(*parts, most, least=0):
    return st.lists(st.sampled_from(parts), min_size=least, max_size=most).map("".join)


texts = joined("a", "b", "ab", "A", "é", "É", "ß", "1", "_", " ", "\t", "-", ".", "\n", "\n", "\r\n", "\r", most=30)
contents = st.one_of(
    texts,
    texts.map(lambda text: text.encode("utf-8-sig")),
    texts.map(lambda text: text.encode("utf-16")),
    texts.map(lambda text: text.replace("ß", "").encode("latin-1")),
    texts.map(lambda text: "\0" + text),
)
atoms = st.sampled_from(
    [
        *["a", "b", "A", "é", "ss", "1", " ", "-", r"\.", r"\r", r"\n", ".", r"\w", r"\W", r"\s", r"\S", r"\d", r"\D"],
        *["[ab]", "[^a]", "[a-z]", r"[^\s]", r"[\w--\d]", "[[:alpha:]]", r"\pL", r"[\s\S]", r"[\r\n]", "(?i:a)"],
    ]
)
expressions = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map("".join),
        st.tuples(inner, inner).map(lambda pair: "({}|{})".format(*pair)),
        st.tuples(atoms, st.sampled_from(["*", "+", "?", "{2}", "{1,2}", "*?", "+?"])).map("".join),
    ),
    max_leaves=4,
)
patterns = st.tuples(
    st.sampled_from(["", "", "^", r"\b", "(?i)", "b|"]), expressions, st.sampled_from(["", "", "$", r"\b"])
).map("".join)
searches = st.fixed_dictionaries(
    {"pattern": patterns, "output_mode": st.sampled_from(["content", "content", "count", "files_with_matches"])},
    optional={
        "-i": st.booleans(),
        "-o": st.booleans(),
        "multiline": st.booleans(),
        "-A": st.integers(0, 2),
        "-B": st.integers(0, 2),
        "head_limit": st.integers(0, 6),
        "offset": st.integers(0, 2),
    },
).filter(
    # Ripgrep shows a whole line for an empty match at the end of a file, and nothing for a line break.
    lambda search: not (search.get("-o") and (search.get("multiline") or search["pattern"].endswith("$")))
)

paths = st.tuples(
    joined("src/", "lib/", ".ci/", "build/", "o d/", most=3),
    st.sampled_from(["a.py", "b.py", ".c.py", "d.js", "e.log", "-f:1.txt", "é.md", "#g"]),
).map("".join)
ignore_files = st.dictionaries(
    st.sampled_from([".gitignore", ".ignore", ".rgignore", "src/.gitignore", "lib/.ignore", ".git/info/exclude"]),
    joined("build/\n", "*.log\n", "/a.py\n", "!b.py\n", "*.py\n", "/src/lib\n", "!.ci\n", "[\n", most=3),
)
globs = st.tuples(
    st.sampled_from(["", "", "!", "/", "./"]),
    joined("src/", "**/", "*/", ".ci/", "{lib,build}/", most=2),
    st.sampled_from(["*", "**", "*.py", "*.{js,log}", "?.*", "[a-d].*", "[!a]*", "#g", "src", "", "**.py", "[", "{a"]),
).map("".join)

SYNTAX = r"a b ( ) [ ] ^ $ | * + ? - . { {2} {2,1} {,2} (?: (?= (?i) (?P<n> \w \1 \q \pL \p{No}"


def assert_agree(files, calls):
    with TemporaryDirectory() as root:
        lay_out(root, files)
        for namespace, tool, arguments in calls:
            with Session(root, namespace) as session:
                with_ripgrep = session.call(tool, arguments)
                with patch.dict(os.environ, PATH="/nonexistent"):
                    without = session.call(tool, arguments)
            assert (without.text, without.is_error) == (with_ripgrep.text, with_ripgrep.is_error), (tool, arguments)


@settings(max_examples=100)
@given(st.lists(contents, min_size=2, max_size=4), st.lists(searches, min_size=1, max_size=3))
def test_on_text(contents, searches):
    files = {f"{number}.txt": content for number, content in enumerate(contents)}
    assert_agree(files, [("claude", "Grep", search) for search in searches])


@settings(max_examples=40)
@given(st.lists(texts, min_size=1, max_size=3), patterns, st.booleans())
def test_on_long_lines(texts, pattern, multiline):
    files = {"a.txt": "".join(f"12:{'#' * 1200}{text}{'#' * 900}" for text in texts)}
    assert_agree(files, [("grok_build", "grep", {"pattern": pattern, "multiline": multiline, "-C": 1})])


@settings(max_examples=40)
@given(st.sets(paths, min_size=4, max_size=12), ignore_files, globs, st.sampled_from([".", "src"]), st.booleans())
def test_on_which_files(paths, ignore_files, glob, folder, typed):
    files = dict.fromkeys(paths, "x\n") | ignore_files | {"src/link.py": Path("../a.py"), "up": Path("src")}
    search = {"pattern": "x", "path": folder, "type": "py" if typed else None}
    assert_agree(
        files,
        [
            ("claude", "Glob", {"pattern": glob, "path": folder}),
            ("opencode", "glob", {"pattern": glob, "path": folder}),
            ("claude", "Grep", search),
            ("grok_build", "grep", search),
            ("grok_build", "grep", search | {"glob": glob}),
        ],
    )


RULE_PARTS = r"* ** ? / ! a b.py .py .p[a-z] [!a] [ab] {a,d}. \# é . log src/ lib/ d"


@settings(max_examples=40)
@given(st.sets(paths, min_size=8, max_size=16), st.lists(joined(*RULE_PARTS.split(), most=4), max_size=4), st.data())
def test_on_what_a_rule_names(paths, rules, data):
    where = data.draw(st.sampled_from([".gitignore", "src/.ignore", ".git/info/exclude"]))
    files = dict.fromkeys([*paths, "src/a.py", ".git/HEAD"], "x\n") | {where: "\r\n".join(rules)}
    assert_agree(files, [("grok_build", "grep", {"pattern": "x", "path": folder}) for folder in (".", "src")])


@settings(max_examples=150)
@given(joined(*SYNTAX.split(), most=5))
def test_a_pattern_means_what_it_means_to_bare_ripgrep(pattern):
    assume("(" not in pattern.partition(")")[2])  # ripgrep 14 and later wrap a pattern in a group, and so take `)(`
    with TemporaryDirectory() as root, Session(root) as session:
        lay_out(root, {"t.txt": "ab\nb-a\n\naab]\nB.\n"})
        bare = subprocess.run(["rg", "--no-config", "-n", "-e", pattern, f"{root}/t.txt"], capture_output=True)
        for path in (os.environ["PATH"], "/nonexistent"):
            with patch.dict(os.environ, PATH=path):
                result = session.call("Grep", {"pattern": pattern, "path": "t.txt", "output_mode": "content"})
            assert result.is_error == (bare.returncode == 2), result.text
            assert result.is_error or result.text == (bare.stdout.decode().removesuffix("\n") or "No matches found")
