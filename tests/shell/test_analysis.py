import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import lay_out, snapshot

from toolkind.shell import UNKNOWN, analyse, patch_invocation

READ_ONLY = r"""
cat a.txt | wc -l
ls -la && pwd; echo done
cd src && grep -rn 'def ' . --include='*.py' 2>/dev/null | head -20
nl -ba a.txt | sed -n '1,200p'
sed -n '/^class /,/^def /p;$=' a.txt
sed 's/a/b/g; s|x/y|z|' a.txt
awk -F: 'NR>=10 && NR<=20 { print $1 }' a.txt
find . -name '*.py' -not -path './.git/*' | sort | uniq -c
find . -type f -exec grep -l x {} \;
find . -name '*.py' -print0 | xargs -0 wc -l
git -C sub --no-pager log --oneline -5
git status --short && git diff HEAD~1 -- src
git branch -a; git tag -l 'v*'; git remote -v; git stash list; git config user.name
rg --files -g '*.py' | head
timeout 5 cat a.txt 2>&1
LC_ALL=C sort a.txt
bash -lc 'ls; cat a.txt'
for f in a b; do echo "== $f"; head -3 "$f"; done
[ -f a.txt ] && cat a.txt || echo none
if test -d src; then ls src; fi
echo "$(git rev-parse HEAD) ${HOME} $((1 + 2))"
diff <(sort a) <(sort b)
cat <<< hello
while IFS= read -r line; do echo "$line"; done < a.txt
command -v python; /usr/bin/env ls
date +%F; ps aux; ps -eo pid,etime
cat {a,b}.txt # rm -rf x
awk '/a|b/ { print $1 " -> " $2 } NR > 5 { exit }' a.txt
python3 --version; node -v; pip list; unzip -l a.zip; fd -e py
git symbolic-ref --short HEAD; git diff $(git merge-base HEAD main)
FILE=a.txt; cat $FILE
[ -z "$(git status --porcelain)" ] && echo "${PIPESTATUS[0]}"
""".strip().split("\n")

NOT_READ_ONLY = r"""
ls > o.txt
ls 2>> o.txt
ls &> o.txt
ls >& o.txt
ls >| o.txt
> o.txt
cat <> o.txt
[ a > b ]
sort -o o.txt a.txt
sort -ro o.txt a.txt
sort a.txt --out=o.txt
uniq a.txt o.txt
uniq *.txt
sed -i s/a/b/ a.txt
sed -ni.bak p a.txt
sed --in-pl s/a/b/ a.txt
sed -n 'w o.txt' a.txt
sed 's/a/b/w o.txt' a.txt
sed 's/a/b/e' a.txt
sed -n -e p -e '1e make' a.txt
sed -f script a.txt
sed $OPTIONS a.txt
awk '{ print > "o.txt" }' a.txt
awk 'BEGIN { system("make") }'
awk '{ print | "sh" }' a.txt
awk '/"/ { print > "o.txt" } /"/' a.txt
awk '/[/]"/ { print > "o.txt" } /"/' a.txt
awk '{ x = /"/; print > "o.txt"; x = /"/ }' a.txt
awk '{ print ";" > "o.txt" }' a.txt
python -v
python --version x.py
./python --version
pip install list
unzip a.zip -l
fd -x rm
git symbolic-ref HEAD refs/heads/x
git ls-files | xargs sort
sort $(find .)
find ls -exec bash -c {} \;
find . -delete
find . -exec rm {} +
find . -fprint o.txt
rg --pre make x
git branch -D x
git branch new
git tag v1
git diff --output=o.txt
git log --outp=o.txt
git -c core.pager=make log
git --git-dir=x status
git grep -Omake x
git config user.name x
git config edit
git stash
git remote add a b
git reflog expire --all
tree -o o.txt
date -s now
ps auxe
echo $(make)
echo "`make`"
echo ${x:-$(make)}
echo ${x:-`make`}
echo $((x[$(make)]))
cat <(make)
printf -v PATH .
PATH=. ls
PATH=.; ls
for PATH in .; do ls; done
export GIT_EXTERNAL_DIFF=make; git diff
ls() { make; }; ls
./ls
$PROGRAM
ls | sh
bash script.sh
env -S 'make x'
xargs rm
time -o o.txt ls
sudo ls
[ -z "$(make)" ]
echo ${x[$(make)]}
find . -type d -empty -delete
eval ls
cat 'a
""".strip().split("\n")


@pytest.mark.parametrize("line", [*READ_ONLY, "", "cat <<'EOF' 2>&1 | head\n$(make)\nEOF", "cat \\\n  a.txt"])
def test_read_only(line):
    assert analyse(line).read_only


@pytest.mark.parametrize(
    "line",
    [
        *NOT_READ_ONLY,
        "echo a\n\\rm x",
        "echo a # \\\nrm x",
        "cat <<EOF\n`make`\nEOF",
        "cat <<-EOF\n\t$(make)\n\tEOF",
        "cat <<EOF\nEO\\\nF\nmake\nEOF",
        "cat <<A; make\nb\nA",
        "sort -\\\no o.txt",
        "ls\rmake",
        "\\ \\\n#x; y=$(make)",
    ],
)
def test_not_read_only(line):
    assert not analyse(line).read_only


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("cat a b", ("a", "b")),
        ("cd sub && head -n 5 'a b'", ("sub/a b",)),
        ("cd /x; tail -3 a", ("/x/a",)),
        ("nl -ba a | sed -n '1,5p'", ("a",)),
        ("sed -n 1,5p a; (cd sub; cat b); cat c", ("a", "sub/b", "c")),
        ("cat a 2>/dev/null", ("a",)),
        ("bash -lc 'cat a'", ("a",)),
        ("cat a | wc -l", ()),
        ("cat a > b", ()),
        ("cat a | head > b", ()),
        ("cat a >/dev/null", ()),
        ("echo $(cat a)", ()),
        ("true || cat a", ()),
        ("grep x a", ()),
        ("cat $f", ()),
    ],
)
def test_shown_files(line, files):
    assert analyse(line).shown_files == files


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cd a && grep x f", ("grep", "x", "f")),
        ("a | timeout 5 diff a b", ("diff", "a", "b")),
        ("! grep x", ()),
        ("a &", ()),
    ],
)
def test_last_program(line, words):
    assert analyse(line).last_program == words


@pytest.mark.parametrize(
    ("line", "use"),
    [
        ("cd a && cat <<'EOF' > x | wc -l\nhi\nEOF", ("a/x", "replace")),
        ('f=.env; cat "$f"', (".env", "read")),
        ("cat .e'n'\"v\"", (".env", "read")),
        ("cat $'\\x2eenv'", (".env", "read")),
        ("cat $HOME/.ssh/id", ("~/.ssh/id", "read")),
        ("cat '~'/x", ("./~/x", "read")),
        ('cd sub; cat "$(pwd)/x"', ("sub/x", "read")),
        ("false && cd sub; cat x", ("x", "read")),
        ("git -C sub show HEAD:x", ("sub/x", "read")),
        ("cat $DIR/x", (f"{UNKNOWN}/x", "read")),
        ("cp a/b c", ("c/b", "replace")),
        ("ls; apply_patch <<'E'\n*** Begin Patch\n*** Delete File: x\n*** End Patch\nE", ("x", "write")),
    ],
)
def test_paths(line, use):
    assert use in [each[:2] for each in analyse(line).uses]


def test_patch_invocation():
    body = "*** Begin Patch\n+$HOME\n*** End Patch\n"
    assert patch_invocation(f"apply_patch <<'EOF'\n{body}EOF\n") == (".", body)
    assert patch_invocation(f"cd 'a b' && applypatch <<X\n{body}X") == ("a b", body)
    assert patch_invocation(f"apply_patch <<EOF\n{body}EOF\nmake") is None
    assert patch_invocation(f"ls; apply_patch <<EOF\n{body}EOF") is None


PIECES = [
    *("echo", "cat", "ls", "sort", "a.txt", "touch made", "-o", "x=", "EOF", "if", "then", "fi", "[", "]", "[[", "]]"),
    *(" ", " ", " ", "\n", "\t", ";", "&&", "|", ">", "<", "<<", "<<<", "\\", "\\\n", "#", "'", '"', "`", "$", "$("),
    *("${x:-", "(", ")", "{", "}", ",", "*", "!"),
]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_changes_nothing_when_a_line_is_called_read_only(root):
    lay_out(root, {"a.txt": "a\n"})
    before, tried = snapshot(root), []

    @settings(max_examples=500)
    @given(st.lists(st.sampled_from(PIECES), min_size=2, max_size=9))
    def check(pieces):
        line = "echo " + "".join(pieces)
        if analyse(line).read_only:
            tried.append(line)
            subprocess.run(["bash", "-c", line], cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
            assert snapshot(root) == before, line

    check()
    assert len(tried) > 20


def test_loops_within_loops_do_not_multiply():
    analysis = analyse("for i in a b c; do " * 40 + "x=1" + "; done" * 40)
    assert analysis.read_only and len(analysis.programs) < 10_000


@pytest.mark.parametrize("line", ["(" * 5000, "echo " + "$(" * 2000 + ")" * 2000, "a;" * 5000, "cat " + "{a,b}" * 40])
def test_a_huge_line_is_not_vouched_for(line):
    analysis = analyse(line)
    assert not analysis.read_only or UNKNOWN in analysis.uses[0].path
