"""The grammar of the freeform apply_patch, in the engine that OpenAI runs it on."""

import random

import pytest
from support import patch

from toolkind import Session
from toolkind.patch import parse

llguidance = pytest.importorskip("llguidance")


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    with Session(tmp_path_factory.mktemp("work"), "codex") as session:
        (tool,) = [tool for tool in session.tools("openai_responses") if tool["type"] == "custom"]
    return llguidance.LLMatcher.grammar_from_lark(tool["format"]["definition"])


def matcher(grammar):
    return llguidance.LLMatcher(llguidance.LLTokenizer("byte"), grammar, log_level=0)


def accepts(grammar, text):
    state = matcher(grammar)
    return state.consume_tokens(list(text.encode())) and state.is_accepting()


def test_it_is_valid(grammar):
    assert llguidance.LLMatcher.validate_grammar(grammar) == ""


@pytest.mark.parametrize(
    "lines",
    [
        ["*** Add File: docs/tée 1.md", "+# Tea ☕", "+", "+*** End Patch"],
        ["*** Add File: empty"],
        ["*** Delete File: a", "*** Add File: a", "+new"],
        ["*** Update File: a", "*** Move to: b"],
        ["*** Update File: a", "-old", "+new"],
        ["*** Update File: a", "*** Move to: b", "@@ class A:", "@@     def f():", " x", " ", "-\ty", "@@", "+z"],
        ["*** Update File: a", "@@", "-last", "*** End of File", "*** Delete File: b"],
    ],
)
def test_it_takes_the_patch_language(grammar, lines):
    assert accepts(grammar, patch(*lines)) and accepts(grammar, patch(*lines) + "\n")


@pytest.mark.parametrize(
    "text",
    [
        patch(),
        patch("*** Add File: "),
        patch("*** Add File: a", "no plus"),
        patch("*** Update File: a"),
        patch("*** Update File: a", "@@"),
        patch("*** Update File: a", "@@", "bare"),
        patch("*** Delete File: a", "+x"),
        patch("*** Delete File: a") + "\nmore",
        "*** Begin Patch\n*** Delete File: a\n",
    ],
)
def test_it_refuses_the_rest(grammar, text):
    assert not accepts(grammar, text)


def test_whatever_it_lets_a_model_write_parses(grammar):
    headers = [f"*** {verb} a" for verb in ("Add File:", "Delete File:", "Update File:", "Move to:")]
    lines = [*headers, "*** End of File", "@@", "@@ ", "@@ def f():", " x", " ", "-y", "-", "+z", "+", "", " @@"]
    chance = random.Random(0)
    for _ in range(200):
        state, text = matcher(grammar), ""
        for line in ["*** Begin Patch", *chance.choices(lines, k=20), *chance.choices(["+z", "*** End Patch"], k=9)]:
            tokens = list(f"{line}\n".encode())
            if not state.is_stopped() and state.validate_tokens(tokens) == len(tokens):
                state.consume_tokens(tokens)
                text += f"{line}\n"
        if state.is_accepting():
            assert parse(text)
        else:
            assert not text.endswith("\n*** End Patch\n")
