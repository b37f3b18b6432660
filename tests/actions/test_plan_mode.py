import json
from pathlib import Path

import pytest
from support import NAMESPACES, edit_call, snapshot, write_call

from toolkind import Answer

TOOLS = {"claude": ("EnterPlanMode", "ExitPlanMode"), "grok_build": ("enter_plan_mode", "exit_plan_mode")}


class Person:
    def __init__(self, answer=True):
        self.answer, self.seen = answer, []

    def __call__(self, pending):
        self.seen.append(pending.preview)
        return self.answer


def names(session):
    return {tool["name"] for tool in session.tools()}


@pytest.mark.parametrize("namespace", TOOLS)
@pytest.mark.parametrize("mode", ["ask", "workspace", "full-access"])
def test_plan_approve_and_edit(open_session, root, namespace, mode):
    enter, leave = TOOLS[namespace]
    person = Person()
    session = open_session(namespace, {"a.txt": "old\n"}, approve=person, mode=mode)
    entered = session.call(enter)
    assert session.planning and session.plan_path in entered.text and leave in entered.text

    refused = session.call(*edit_call(session, "a.txt", "old", "new"))
    assert refused.code == "denied" and session.plan_path in refused.text
    assert not session.call(*write_call(namespace, session.plan_path, "1. Renew\n")).is_error
    assert person.seen == []

    left = session.call(leave)
    assert person.seen == ["1. Renew\n"]
    assert left.text.endswith(f"\n\nYour plan has been saved at: {session.plan_path}\n\n## Plan:\n1. Renew\n")
    session.call(*edit_call(session, "a.txt", "old", "new"))
    assert (root / "a.txt").read_text() == "new\n"


@pytest.mark.parametrize("command", ["echo x > a.txt", "rm a.txt", "sh -c 'touch b.txt'"])
def test_the_shell_can_look_but_not_change(open_session, root, command):
    session = open_session("claude", {"a.txt": "old\n"}, approve=Person(), mode="full-access")
    session.call("EnterPlanMode")
    before = snapshot(root)
    assert session.call("Bash", {"command": command}).code == "denied"
    assert snapshot(root) == before
    assert session.call("Bash", {"command": "cat a.txt"}).text == "old"


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_the_mode_survives_a_switch_and_the_host_can_end_it(open_session, root, namespace):
    session = open_session("claude", approve=Person())
    session.call("EnterPlanMode")
    session.switch(namespace)
    assert session.call(*write_call(namespace, "b.txt", "new\n")).code == "denied"
    session.planning = False
    assert not session.call(*write_call(namespace, "b.txt", "new\n")).is_error


@pytest.mark.parametrize("approve", [None, Person(Answer(False, "Add tests."))])
def test_without_a_yes_the_mode_stays_on_even_with_no_plan(open_session, approve):
    session = open_session("grok_build", approve=approve, mode="full-access")
    session.call("enter_plan_mode")
    result = session.call("exit_plan_mode")
    assert result.code == "not_approved" and ("Add tests." if approve else "nobody to ask") in result.text
    assert session.planning


def test_a_yes_is_not_remembered_for_the_next_plan(open_session):
    person = Person(Answer(True, remember=True))
    session = open_session("claude", approve=person)
    for plan in ("first", "second"):
        session.call("EnterPlanMode")
        session.call("ExitPlanMode", {"plan": plan})
    assert person.seen == ["first", "second"]


def test_leaving_outside_the_mode_asks_nobody(open_session):
    result = open_session("grok_build").call("exit_plan_mode")
    assert not result.is_error and "no plan" in result.text


def test_an_approval_holds_only_for_the_plan_that_was_shown(open_session):
    session = open_session("claude")
    session.planning = True
    Path(session.plan_path).write_text("modest")
    pending = session.prepare("ExitPlanMode")
    assert pending.decision == "ask" and session.planning
    Path(session.plan_path).write_text("drastic")
    assert pending.run(approved=pending.token).code == "stale"
    assert session.planning


def test_preparing_to_enter_does_not_enter(open_session):
    session = open_session("claude", approve=Person())
    assert session.prepare("EnterPlanMode").decision == "allow"
    assert not session.planning


def test_a_plan_can_be_approved_in_a_restored_session(open_session):
    first = open_session("claude")
    first.call("EnterPlanMode")
    first.call(*write_call("claude", first.plan_path, "1. Renew\n"))
    token, state = first.prepare("ExitPlanMode").token, json.loads(json.dumps(first.state()))
    first.close()

    second = open_session("claude", state=state)
    assert second.planning
    assert "1. Renew" in second.prepare("ExitPlanMode").run(approved=token).text
    assert not second.planning and Path(second.plan_path).read_text() == "1. Renew\n"


def test_a_link_in_place_of_the_plan_is_not_followed(open_session, root):
    session = open_session("claude", approve=Person())
    session.call("EnterPlanMode")
    (root.parent / "outside.txt").write_text("private")
    Path(session.plan_path).unlink()
    Path(session.plan_path).symlink_to(root.parent / "outside.txt")
    assert "no plan" in session.call("ExitPlanMode").text


def test_entering_is_offered_only_where_someone_can_let_the_model_out(open_session):
    assert "EnterPlanMode" not in names(open_session("claude"))
    assert "EnterPlanMode" in names(open_session("claude", approve=Person()))
    assert "EnterPlanMode" in names(open_session("claude", tools=["*", "EnterPlanMode"]))
