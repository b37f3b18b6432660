import re
from pathlib import Path

import pytest
from providers.scripted_api import PROVIDERS, answers

from toolkind import host_tool

FILES = {f"{number}.txt": f"line of file {number} {'x' * 40}\n" * 1500 for number in range(5)}
READS = [("Read", {"file_path": name}) for name in FILES]


def saved_path(text):
    return re.search(r"saved in (\S+)", text)[1]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_replys_results_fit_the_budget_and_what_is_cut_can_be_read(open_session, provider):
    session = open_session(files=FILES | {"small.txt": "small\n"})
    *large, small = answers(session, provider, *READS, ("Read", {"file_path": "small.txt"}))
    assert 190_000 < sum(map(len, [*large, small])) <= 200_000 and "small" in small
    assert ["is cut" in text for text in large] == [False, False, True, True, True]
    assert session.call(*READS[4]).text == Path(saved_path(large[4])).read_text()
    assert "line of file 4" in session.call("Read", {"file_path": saved_path(large[4]), "offset": 700, "limit": 1}).text


def test_a_file_whose_read_was_cut_has_not_been_seen(open_session):
    session = open_session(files=FILES)
    answers(session, "anthropic", *READS)
    codes = [session.call("Write", {"file_path": name, "content": "new"}).code for name in ("0.txt", "4.txt")]
    assert codes == [None, "not_seen"]


def test_rules_are_not_cut_with_the_read_that_brings_them(open_session):
    rule = "Use tabs. " * 200 + "The end."
    session = open_session(files={"src/AGENTS.md": rule, "src/a.txt": FILES["0.txt"]}, result_budget=5000)
    (text,) = answers(session, "anthropic", ("Read", {"file_path": "src/a.txt"}))
    assert rule in text and len(text) <= 5000


def test_a_hosts_tool_has_the_budget_in_a_plain_call_too(open_session):
    dump = host_tool(lambda: "start" + "x" * 300_000 + "end", name="dump", kind="read")
    text = open_session(extra_tools=[dump]).call("dump", {}).text
    assert len(text) <= 200_000 and text.startswith("start") and text.endswith("end")
    assert Path(saved_path(text)).stat().st_size == 300_008
