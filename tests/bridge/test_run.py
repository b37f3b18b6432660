import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from command_support import eventually, long_sleep, running

pytestmark = pytest.mark.usefixtures("sandbox")


def test_the_envelope(open_bridge, root):
    grok = open_bridge()
    answer = grok("run", "say héllo", model="-m", extra_rules="Be brief.", use_leader=True, host_approval="other")
    assert (answer["text"], answer["permission_mode"]) == ("héllo", "restricted")
    meta = answer["meta"]
    assert (meta["cwd"], meta["model"], meta["exit_code"], meta["leader"]["used"]) == (str(root), "-m", 0, False)
    assert (meta["session"]["reason"], meta["session"]["grok_session_id"]) == ("no_host_key", answer["session_id"])
    assert grok.calls[0]["prompt"] == "say héllo\n\n## Extra rules\nBe brief."
    assert {"--model=-m", "--max-turns=30"} <= set(grok.calls[0]["argv"])


@pytest.mark.parametrize("prompt", ["/context", "- item", "x" * 500_000], ids=["slash", "dash", "long"])
def test_any_prompt_arrives_as_text(open_bridge, prompt):
    grok = open_bridge()
    grok("run", prompt)
    assert grok.calls[0]["prompt"].endswith(prompt) and grok.calls[0]["prompt"][0].isalpha()


def test_a_thread_carries_on_while_its_conditions_stay(open_bridge):
    grok = open_bridge(CLAUDECODE="1")

    def ask(**arguments):
        answer = grok("run", "say hi", **{"host_thread_id": "t", **arguments})
        return answer["session_id"], answer["meta"]["session"]["reason"]

    first, reason = ask()
    assert reason == "fingerprint_miss"
    assert ask() == ask(host_thread_id="claude:t") == (first, "host_map_hit")
    assert first not in (ask(host_thread_id="other")[0], ask(permission_mode="read-only")[0], ask(model="m")[0])
    second, reason = ask(fresh=True)
    assert (reason, ask()) == ("fresh_requested", (second, "host_map_hit")) and second != first
    assert ask(session_id=first) == (first, "explicit_session_id")


def test_reuse_can_be_switched_off(open_bridge):
    grok = open_bridge(GROKODEX_SESSION_REUSE="0")
    answers = [grok("run", "say hi", host_thread_id="t") for _ in range(2)]
    assert answers[0]["session_id"] != answers[1]["session_id"]
    assert answers[1]["meta"]["session"]["reason"] == "reuse_disabled"


@pytest.mark.parametrize("falls_back", [True, False])
def test_a_session_that_is_gone_starts_anew(open_bridge, falls_back):
    answer = open_bridge(GROKODEX_SESSION_RESUME_FALLBACK=str(falls_back))("run", "say hi", session_id="gone")
    assert answer["ok"] is falls_back
    assert answer["meta"]["session"]["reason"] == ("resume_failed_fallback" if falls_back else "explicit_session_id")


@pytest.mark.parametrize("ending", ["cancelled 0", "cancelled 1", "max_tokens 0", "end_turn 3"])
def test_an_unfinished_turn_fails_and_is_not_run_again(open_bridge, root, ending):
    grok = open_bridge()
    session_id = grok("run", "say hi")["session_id"]
    answer = grok("run", f"append count\nsay so far\nstop {ending}", session_id=session_id)
    assert (answer["error"]["code"], answer["text"], answer["session_id"]) == (
        "GROK_EXIT_NONZERO",
        "so far",
        session_id,
    )
    assert (root / "count").read_text() == "x"


def test_a_timeout_ends_the_whole_tree_and_names_the_session(open_bridge):
    grok, sleep = open_bridge(), long_sleep()
    for limit in (500, 4000, 32_000):  # until grok has had the time to start its command
        answer = grok("run", f"run {sleep}", timeout_ms=limit, host_thread_id="t")
        if answer["text"]:
            break
    assert (answer["error"]["code"], answer["text"]) == ("TIMEOUT", "so far")
    assert eventually(lambda: not running(sleep))
    assert grok("run", "say more", host_thread_id="t")["session_id"] == answer["session_id"]


def test_cancelling_the_call_ends_grok(open_bridge):
    grok, sleep = open_bridge(), long_sleep()

    async def cancel():
        call = asyncio.ensure_future(grok.session.acall("grok_run", {"prompt": f"run {sleep}"}))
        assert await asyncio.to_thread(eventually, lambda: running(sleep), 60)
        call.cancel()
        await asyncio.wait([call])

    asyncio.run(cancel())
    assert eventually(lambda: not running(sleep))


def test_closing_the_session_ends_grok(open_bridge):
    grok, sleep = open_bridge(), long_sleep()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(grok, "run", f"run {sleep}")
        assert eventually(lambda: running(sleep), 60)
        grok.session.close()
        assert eventually(lambda: not running(sleep))
        assert not call.result(60)["ok"]


def test_what_a_run_changes_can_be_undone(open_bridge, root):
    bridge = open_bridge(mode="full-access")
    assert bridge("run", "append made")["ok"] and (root / "made").exists()
    assert bridge.session.undo().text == "Restored made." and not (root / "made").exists()


def test_the_answer_is_still_json_after_a_run_changes_unsaved_work(open_bridge, root):
    bridge = open_bridge(files={"notes": "mine"}, mode="full-access")
    assert bridge("run", "append notes")["ok"] and (root / "notes").read_text() == "minex"
