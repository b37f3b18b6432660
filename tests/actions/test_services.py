import asyncio
import re

import pytest
from support import NAMESPACES

from toolkind import Assignment, Choice, Failure, Hit, Option, Query, Question, Services

ASK = {"claude": "AskUserQuestion", "opencode": "question", "grok_build": "ask_user_question"}
DELEGATE = {"claude": "Agent", "opencode": "task", "grok_build": "spawn_subagent"}
SEARCH = {"claude": "WebSearch", "opencode": "websearch", "grok_build": "web_search"}

OPTIONS = [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}]
QUESTIONS = [
    {"question": "Walls?", "header": "", "options": OPTIONS, "multiSelect": True},
    {"question": "Door?", "header": "", "options": OPTIONS},
]
JOB = {"prompt": "Count the files", "description": "Count"}
HITS = [
    Hit("Guide", "https://Docs.good.test/guide", "How to."),
    Hit("Lookalike", "https://notgood.test/"),
    Hit("Forum", "https://forum.good.test:8443/"),
]


class Handler:
    def __init__(self, answer):
        self.answer, self.requests = answer, []

    def __call__(self, request):
        self.requests.append(request)
        return self.answer


@pytest.fixture
def serve(open_session):
    def open_(namespace, files=None, mode=None, **handlers):
        return open_session(namespace, files, services=Services(**handlers), approve=lambda _: True, mode=mode)

    return open_


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_nothing_is_offered_without_its_handler(open_session, namespace):
    offered = {tool["name"] for tool in open_session(namespace).tools()}
    assert not offered & {*ASK.values(), *DELEGATE.values(), *SEARCH.values()}


@pytest.mark.parametrize("namespace", ASK)
def test_each_handler_brings_its_own_tool_only(serve, namespace):
    session = serve(namespace, ask_user=Handler(None))
    assert ASK[namespace] in {tool["name"] for tool in session.tools()}
    assert session.call(DELEGATE[namespace], JOB).code == "unavailable"
    assert session.call(SEARCH[namespace], {"query": "paint"}).code == "unavailable"


@pytest.mark.parametrize("namespace", ASK)
def test_questions_and_answers_are_alike_in_every_namespace(serve, namespace):
    handler = Handler([Choice(["Red", "Blue"], note="matte"), ""])
    result = serve(namespace, ask_user=handler, mode="read-only").call(ASK[namespace], {"questions": QUESTIONS})
    options = [Option("Red", "warm"), Option("Blue", "cool")]
    assert handler.requests == [[Question("Walls?", options, multiple=True), Question("Door?", options)]]
    expected = 'User has answered your questions: "Walls?"="Red, Blue" user notes: matte, "Door?"="Unanswered".'
    assert result.text.startswith(expected)


@pytest.mark.parametrize("questions", [QUESTIONS, []])
def test_no_answer_is_a_success_that_says_to_go_on(serve, questions):
    handler = Handler(None)
    result = serve("grok_build", ask_user=handler).call("ask_user_question", {"questions": questions})
    assert not result.is_error and "own judgement" in result.text
    assert len(handler.requests) == bool(questions)


@pytest.mark.parametrize(
    "questions", [[QUESTIONS[0]] * 2, [{**QUESTIONS[0], "options": [OPTIONS[0]] * 2}], [{"question": "Why?"}], []]
)
def test_bad_questions_never_reach_the_user(serve, questions):
    handler = Handler(None)
    assert serve("claude", ask_user=handler).call("AskUserQuestion", {"questions": questions}).code == "bad_arguments"
    assert handler.requests == []


@pytest.mark.parametrize("answer", [["Red"], "ab", [["Red", "Blue"], "Red"]])
def test_a_handlers_mistake_is_raised_to_the_host(serve, answer):
    with pytest.raises(TypeError, match="ask_user"):
        serve("claude", ask_user=Handler(answer)).call("AskUserQuestion", {"questions": QUESTIONS})


def test_hits_of_another_type_are_raised_to_the_host(serve):
    with pytest.raises(TypeError, match="web_search"):
        serve("claude", web_search=Handler([HITS[0]._asdict()])).call("WebSearch", {"query": "paint"})


def test_a_handlers_failure_reaches_the_model(serve):
    def refuse(assignment):
        raise Failure("not_found", f"There is no agent named {assignment.agent}.")

    result = serve("claude", subagent=refuse).call("Agent", {**JOB, "subagent_type": "poet"})
    assert result.is_error and "no agent named poet" in result.text


def test_an_async_handler_serves_both_kinds_of_call(serve):
    loops = []

    async def search(query):
        loops.append(asyncio.get_running_loop())
        return f"About {query.text}."

    async def main():
        return await session.acall("websearch", {"query": "paint"}), asyncio.get_running_loop()

    session = serve("opencode", web_search=search)
    result, loop = asyncio.run(main())
    assert result.text == session.call("websearch", {"query": "paint"}).text == "About paint."
    assert loops[0] is loop


@pytest.mark.parametrize(
    ("namespace", "more", "fields"),
    [
        ("claude", {"subagent_type": "general-purpose"}, {}),
        ("claude", {"model": "haiku", "effort": "low"}, {"model": "haiku", "effort": "low"}),
        ("claude", {"isolation": "worktree"}, {"isolation": "worktree"}),
        ("opencode", {"subagent_type": "general"}, {}),
        ("opencode", {"subagent_type": "explore"}, {"agent": "explore"}),
        ("grok_build", {"isolation": "none", "model": "small"}, {"model": "small"}),
        ("grok_build", {"subagent_type": "explore"}, {"agent": "explore"}),
    ],
)
def test_the_subagent_gets_what_the_model_asked_for(serve, namespace, more, fields):
    handler = Handler("Three.")
    session = serve(namespace, subagent=handler)
    pending = session.prepare(DELEGATE[namespace], JOB | more)
    assert handler.requests == []
    assert "Three." in pending.run().text
    assert [request._replace(id="") for request in handler.requests] == [Assignment(**JOB, **fields)]


@pytest.mark.parametrize(
    ("namespace", "shape", "parameter"),
    [
        ("opencode", '<task id="(.+)" state="completed">\n<task_result>\nThree.\n</task_result>\n</task>', "task_id"),
        ("grok_build", "Three.\n\n<subagent_result>\nsubagent_id: (.+)\n.+\n</subagent_result>", "resume_from"),
    ],
)
def test_a_subagent_is_resumed_by_the_id_in_its_result(serve, namespace, shape, parameter):
    handler = Handler("Three.")
    session = serve(namespace, subagent=handler)
    given = re.fullmatch(shape, session.call(DELEGATE[namespace], JOB).text)[1]
    session.call(DELEGATE[namespace], {**JOB, parameter: given})
    assert [(request.id, request.resume) for request in handler.requests] == [(given, False), (given, True)]


@pytest.mark.parametrize(("namespace", "parameter"), [("claude", "run_in_background"), ("grok_build", "background")])
@pytest.mark.parametrize("background", [True, False])
def test_a_model_that_asks_for_the_background_is_told_that_the_subagent_ended(serve, namespace, parameter, background):
    result = serve(namespace, subagent=Handler("Three.")).call(DELEGATE[namespace], {**JOB, parameter: background})
    assert result.text.startswith("Three.") and ("nothing to wait for" in result.text) is background


def test_a_subagents_folder_must_be_one_in_the_workspace(serve, root):
    handler = Handler("Three.")
    session = serve("grok_build", {"sub/a.txt": ""}, subagent=handler)
    wrong = [{"cwd": ".."}, {"cwd": "sub/a.txt"}, {"cwd": "sub", "isolation": "worktree"}, {"prompt": " "}]
    codes = [session.call("spawn_subagent", JOB | more).code for more in wrong]
    assert codes == ["denied", "not_found", "bad_arguments", "bad_arguments"]
    session.call("spawn_subagent", {**JOB, "cwd": "sub"})
    assert [request.cwd for request in handler.requests] == [str(root / "sub")]


def test_a_subagent_is_no_way_round_plan_mode_but_searching_goes_on(serve):
    handler = Handler("Done.")
    session = serve("claude", subagent=handler, web_search=Handler(HITS))
    session.planning = True
    assert session.call("Agent", JOB).code == "denied"
    assert handler.requests == []
    assert not session.call("WebSearch", {"query": "paint"}).is_error


def test_domain_filters_hold_even_if_the_handler_ignores_them(serve):
    handler = Handler(HITS)
    arguments = {"query": "paint", "allowed_domains": ["good.test"], "blocked_domains": ["https://forum.good.test/"]}
    result = serve("claude", web_search=handler).call("WebSearch", arguments)
    assert handler.requests == [Query("paint", ["good.test"], ["https://forum.good.test/"])]
    assert result.text == 'Web search results for: "paint"\n\n1. [Guide](https://Docs.good.test/guide)\nHow to.'


def test_the_number_of_hits_is_held_to_the_limit(serve):
    text = serve("opencode", web_search=Handler(HITS)).call("websearch", {"query": "paint", "numResults": 2}).text
    assert "Lookalike" in text and "Forum" not in text


def test_no_hits_is_said(serve):
    assert "No results" in serve("grok_build", web_search=Handler([])).call("web_search", {"query": "paint"}).text
