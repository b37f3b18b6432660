"""Rule and agent headers, as people write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkind.project import parse_agent, parse_rule


def headed(header):
    return f"---\n{header}\n---\nBody.\n"


@pytest.mark.parametrize(
    ("value", "globs"),
    [
        ("**/*.py", ["**/*.py"]),
        ("*.a, *.b,*.c,", ["*.a", "*.b", "*.c"]),
        ('"*.a, *.b"', ["*.a", "*.b"]),
        ("“*.a”, ‘*.b’", ["*.a", "*.b"]),
        ("[\"a/**\", '*.{b,c}']", ["a/**", "*.{b,c}"]),
        ('[\n  "a", # first\n  "b"\n]', ["a", "b"]),
        ('["app/[id]/*.ts"]', ["app/[id]/*.ts"]),
        ("[Mm]ain.[ch]", ["[Mm]ain.[ch]"]),
        ('\n  - **/*.a\n  - "my docs/*"', ["**/*.a", "my docs/*"]),
        ("\n- a\n# b\n- c", ["a", "c"]),
        (">-\n  *.a,\n  *.b", ["*.a", "*.b"]),
        ('[\n"a",\n"b"\n]', ["a", "b"]),
        ("*.a,\n*.b\nstray words", ["*.a", "*.b"]),
        (r'"app/\\[id\\]/*"', [r"app/\[id\]/*"]),
        ("*.a # why", ["*.a"]),
        ("c#/*.cs", ["c#/*.cs"]),
        ("src/{a, *.py", ["src/{a", "*.py"]),
        *((nothing, []) for nothing in ("", "[]", '""', "null")),
    ],
)
def test_spellings_of_globs(value, globs):
    rule = parse_rule(headed(f"description: Naming: what goes where\nglobs: {value}\nalwaysApply: false"))
    assert (rule.globs, rule.description, rule.body) == (globs, "Naming: what goes where", "Body.")


@pytest.mark.parametrize(
    ("header", "always"),
    [
        ("alwaysApply: true", True),
        ('alwaysApply: "True" # yes', True),
        ("alwaysapply :true\xa0", True),
        ("alwaysApply: false", False),
        ("meta:\n  alwaysApply: true", False),
    ],
)
def test_spellings_of_always_apply(header, always):
    assert parse_rule(headed(header)).always_apply is always


@pytest.mark.parametrize(
    ("value", "description"),
    [
        ('"Say \\"hi\\"" # note', 'Say "hi"'),
        ("'It''s'", "It's"),
        ('"C:\\path"', "C:\\path"),
        ("|\n  one\n  two", "one\ntwo"),
        (">\n  one\n  two", "one two"),
        ("one\n  two\nthree # four", "one two three # four"),
    ],
)
def test_spellings_of_a_description(value, description):
    assert parse_rule(headed(f"description: {value}\nglobs: a")).description == description


def test_the_body_may_start_on_the_fence_and_hold_a_second_header():
    assert parse_rule("\n\n--- \nglobs: a\n---# Title\n").body == "# Title"
    assert parse_rule("---\nglobs: a\n---\n---\nglobs: b\n---\n")[1:4] == (["a"], "", "---\nglobs: b\n---")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("\n---\nglobs: a\nBody", 2, "no closing"),
        (headed("  globs: a"), 1, "starts with a key"),
        (headed("description: a\n globs: a"), 3, "indented"),
        (headed("globs: a\nglobs: b"), 3, "more than once"),
        (headed("alwaysApply: yes"), 2, "counts as false"),
        (headed("globs: [z-a].py"), 2, "not a valid"),
        (headed("globs: *.(ts|tsx)"), 2, "{a,b}"),
        (headed("globs: src\\app\\*.ts"), 2, "backslash"),
        (headed("globs: *.a; *.b"), 2, "commas"),
        (headed("globs: *.a|*.b"), 2, "commas"),
        (headed("globs: src/**.ts, lib/**/**.ts"), 2, "subfolders"),
        (headed("globs: app/[id]/*.tsx, *.[ch]"), 2, "one character"),
        (headed("globs: ../shared/**"), 2, "its own scope"),
        (headed("description: a\npaths: *.a"), 3, "Write `globs`"),
        (headed("globs: !a"), 2, "no file matches"),
        (headed("globs: " + "{a,b}" * 40), 2, "1,000 alternatives"),
        (headed("globs: " + "*a" * 30), 2, "8 wildcards"),
    ],
)
def test_mistakes_are_reported_with_their_line(text, line, cause):
    (problem,) = parse_rule(text).problems
    assert problem.line == line and cause in problem.message


@pytest.mark.parametrize(
    ("header", "tools", "disallowed"),
    [
        ("tools: Read, Grep, # why", ["Read", "Grep"], []),
        ("tools: Read Grep", ["Read", "Grep"], []),
        ('tools: ["Read", Grep]', ["Read", "Grep"], []),
        ("tools:\n- Read\n- Bash(git diff:*, git log:*)", ["Read", "Bash(git diff:*, git log:*)"], []),
        ("tools: *\ndisallowedTools: Bash", None, ["Bash"]),
        ('disallowedTools: [\n"Bash",\n"Edit"\n]', None, ["Bash", "Edit"]),
        ("model: opus", None, []),
        ("tools:", [], []),
        ("tools:\n  write: false\n  read: true", None, ["write"]),
        ('tools:\n  "*": false\n  read: true', ["read"], []),
        ("tools:\n  *: false\n  read: true", ["read"], []),
        ("tools:\n  write : false\n read: true", [], []),
        ("permission:\n  edit: deny", None, ["Edit", "Write", "NotebookEdit"]),
        ('permissions:\n  bash:\n    "*": allow\n    "git push *": deny', None, ["Bash(git push *)"]),
        ("permission:\n  bash: [unclosed", None, ["*"]),
    ],
)
def test_spellings_of_tools(header, tools, disallowed):
    agent = parse_agent(headed(f"name: a\ndescription: Use it: now\n{header}"))
    assert (agent.tools, agent.disallowed_tools, agent.prompt) == (tools, disallowed, "Body.")


def test_an_agent_whose_header_is_broken_has_no_tools():
    agent = parse_agent("---\nname: a\ntools: Read\n")
    assert agent.tools == [] and "no closing" in agent.problems[0].message


def test_an_unknown_tool_is_reported():
    (problem,) = parse_agent(headed("name: a\ntools: Read, codebase, mcp__x__y, read_file")).problems
    assert problem.line == 3 and problem.message.endswith(": codebase.")


PIECES = [*"\n \"'[]{}(),:#*!\\|>&é", "---", "- ", "globs: ", "tools: ", "permission:\n  ", "description: "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_header_reads_the_same_from_windows(header):
    text = headed(header)
    windows = "\ufeff" + text.replace("\n", "\r\n")
    assert (parse_rule(text), parse_agent(text)) == (parse_rule(windows), parse_agent(windows))


@pytest.mark.parametrize("value", ['"[*.py, *.js]"', """'["*.py", "*.js"]'""", "`*.py`, `*.js`"])
def test_a_list_in_quotes_or_backticks_is_still_a_list(value):
    assert parse_rule(f"---\nglobs: {value}\n---\n").globs == ["*.py", "*.js"]
