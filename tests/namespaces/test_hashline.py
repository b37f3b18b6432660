import json

import pytest

ROWS = "".join(f"plank {number}\n" for number in range(1, 41))


@pytest.fixture
def session(open_session):
    return open_session("grok_build_hashline", {"f.txt": ROWS})


def anchors(session, **window):
    lines = session.call("hashline_read", {"target_file": "f.txt", **window}).text.split("\n")
    return {int(line.partition(":")[0]): line.partition("→")[0] for line in lines}


def replace(session, anchor, content, end=None):
    edit = {"op": "replace", "anchor": anchor, "end_anchor": end, "content": content}
    return session.call("hashline_edit", {"file_path": "f.txt", "edits": edit})


def test_anchors_ignore_endings_and_blanks_but_not_a_bom(session, root):
    def of(text):
        (root / "f.txt").write_bytes(text.encode())
        return anchors(session)

    assert of("one\ntwo") == of("  one\r\ntwo\t") == {1: "1:nlx:ihf", 2: "2:dqe:ihf"} != of("\ufeffone\ntwo")
    assert not replace(session, anchors(session)[1], "1").is_error
    assert (root / "f.txt").read_text() == "\ufeff1\ntwo"


def test_a_window_has_the_anchors_of_the_whole(session):
    whole = anchors(session)
    assert anchors(session, offset=14, limit=5) == {number: whole[number] for number in range(14, 19)}


def test_anchors_survive_own_edits_in_any_namespace_and_a_saved_state(session, root, open_session):
    shown = anchors(session)
    replace(session, shown[2], "a\nb\nc")
    session.switch("claude")
    session.call("Edit", {"file_path": "f.txt", "old_string": "plank 11\n", "new_string": ""})
    later = open_session("grok_build_hashline", state=json.loads(json.dumps(session.state())))
    assert not replace(later, shown[12], "joined", end=shown[30]).is_error
    assert "plank 10\njoined\nplank 31\n" in (root / "f.txt").read_text()
    assert replace(later, shown[11], "gone").code == "stale"


def test_among_equal_lines_an_anchor_follows_its_own(session, root):
    (root / "f.txt").write_text("}\n" * 30)
    shown = anchors(session)
    replace(session, shown[1], "}\n" * 4)
    replace(session, shown[20], "here")
    assert (root / "f.txt").read_text().split("\n").index("here") + 1 == 23


@pytest.mark.parametrize("theirs", ["plank 20 (mine)", "    plank 20"])
def test_a_range_that_another_program_changed_is_refused_until_read_again(session, root, theirs):
    shown = anchors(session)
    (root / "f.txt").write_text(ROWS.replace("plank 20", theirs))
    assert replace(session, shown[3], "short", end=shown[35]).code == "stale"
    assert replace(session, shown[20], "short").code == "stale"
    assert not replace(session, shown[2], "far from it").is_error
    shown = anchors(session)
    assert replace(session, shown[3], "short", end=shown[35]).text.startswith("Caution: this replaced 33 lines (3-35)")


def test_a_change_between_two_windows_is_noticed(session, root):
    first, last = anchors(session, limit=2)[2], anchors(session, offset=35)[35]
    (root / "f.txt").write_text(ROWS.replace("plank 20", "mine"))
    assert replace(session, first, "short", end=last).code == "stale"


def test_the_anchors_in_a_refusal_work(session, root):
    shown = anchors(session)
    (root / "f.txt").write_text(ROWS.replace("plank 20", "mine"))
    fresh = {line.partition(":")[0]: line for line in replace(session, shown[19], "x").text.split("\n")}
    assert not replace(session, fresh["19"], "x", end=fresh["21"]).is_error


def test_pasted_anchors_never_reach_the_file(session, root):
    pasted = session.call("hashline_read", {"target_file": "f.txt"}).text
    assert session.call("write", {"file_path": "f.txt", "content": pasted}).code == "bad_arguments"
    assert (root / "f.txt").read_text() == ROWS


def test_a_huge_line_beside_an_edit_is_cut_in_the_reply(session, root):
    (root / "f.txt").write_text("// banner\n" + "x" * 500_000)
    result = replace(session, anchors(session, limit=1)[1], "// new")
    assert (len(result.text) < 11_000, result.text.endswith("[line cut]")) == (True, True)


def test_anchors_deep_in_a_large_file_follow_changes_all_through_it(session, root):
    (root / "f.txt").write_text("".join(f"plank {number}\r\n" for number in range(1, 30_000)))
    shown = anchors(session, offset=25_001, limit=9)
    everywhere = {"file_path": "f.txt", "old_string": "7\n", "new_string": "7\nnail\n", "replace_all": True}
    assert not session.call("search_replace", everywhere).is_error
    assert not replace(session, shown[25_003], "here").is_error
    assert "plank 25002\nhere\nplank 25004\n" in (root / "f.txt").read_text()


def test_a_change_between_two_search_hits_is_noticed(session, root):
    found = session.call("hashline_grep", {"pattern": "plank (2|35)$"}).text.split("\n")
    first, last = (line.rpartition(":")[0] for line in found if ":plank" in line)
    (root / "f.txt").write_text(ROWS.replace("plank 20", "mine"))
    assert replace(session, first, "short", end=last).code == "stale"
    (root / "f.txt").write_text(ROWS)
    assert not replace(session, first, "short", end=last).is_error
