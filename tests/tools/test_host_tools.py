import asyncio
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field

from toolkind import Failure, Media, Override, host_tool

TICKET = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {"id": {"$ref": "#/definitions/id"}, "-v": {"type": "boolean"}, "title": {"maxLength": 9}},
    "required": ["id"],
    "definitions": {"id": {"type": "integer", "minimum": 1}},
}


def weather(city: Annotated[str, Field(description="Its name.")], days: int = 1, unit: Literal["C", "F"] = "C") -> str:
    """Forecast for {city}, as {"high": 3}."""
    if city == "Atlantis":
        raise Failure("not_found", "There is no such {city}.", 'Try {"city": "Oslo"}.')
    return f"{city} {days!r} {unit}"


def declared(session, name):
    return next(tool for tool in session.tools() if tool["name"] == name)


def test_a_function_gives_name_description_and_schema(open_session):
    tool = declared(open_session(extra_tools=[host_tool(weather, kind="read")]), "weather")
    assert tool["description"] == 'Forecast for {city}, as {"high": 3}.'
    assert tool["inputSchema"]["required"] == ["city"]
    assert tool["inputSchema"]["properties"] == {
        "city": {"type": "string", "description": "Its name."},
        "days": {"type": "integer", "default": 1},
        "unit": {"type": "string", "enum": ["C", "F"], "default": "C"},
    }


def test_calls_are_repaired_and_mistakes_are_results(open_session):
    session = open_session(extra_tools=[host_tool(weather, kind="read")])
    assert session.call("Weather", '{"City": "Oslo", "days": "3", "unit": null}').text == "Oslo 3 C"
    assert "city: Field required" in session.call("weather", {}).text
    failed = session.call("weather", {"city": "Atlantis"})
    assert (failed.code, failed.text) == ("not_found", 'Error: There is no such {city}.\nTry {"city": "Oslo"}.')


def test_a_bug_in_a_handler_reaches_the_host(open_session):
    with pytest.raises(ZeroDivisionError):
        open_session(extra_tools=[host_tool(lambda: 1 / 0, name="bug", kind="read")]).call("bug")


def test_methods_partials_and_any_parameter_names_work(open_session):
    class Store:
        def find(self, json: int, _schema: str = "s", model_name: list[int] = Field(default_factory=list)):  # noqa: B008
            return [json, _schema, model_name]

        def __call__(self, number: int):
            return number + 1

    bound = host_tool(partial(weather, unit="F"), kind="read")
    session = open_session(
        extra_tools=[host_tool(Store().find, kind="read"), host_tool(Store(), name="next", kind="read"), bound]
    )
    assert session.call("find", {"json": "1"}).text == '[1,"s",[]]'
    assert session.call("next", {"number": "1"}).text == "2"
    assert session.call("weather", {"city": "Oslo", "unit": "C"}).text == "Oslo 1 F"


def test_an_async_function_works_from_sync_code_and_runs_on_an_async_callers_loop(open_session):
    async def where():
        return id(asyncio.get_running_loop())

    async def main():
        assert (await session.acall("where")).text == str(await where())

    session = open_session(extra_tools=[host_tool(where, kind="read")])
    assert session.call("where").text.isdigit()
    asyncio.run(main())


@dataclass
class Point:
    x: int


@pytest.mark.parametrize(
    ("value", "text", "pictures"),
    [
        (None, "Done.", 0),
        ({"é": [Point(1), Path("a")]}, '{"é":[{"x":1},"a"]}', 0),
        (["Before", Media("image/png", b"x")], "Before", 1),
        ("half \ud83d", "half \ufffd", 0),
        (["caf\udce9.txt"], '["caf\ufffd.txt"]', 0),
    ],
)
def test_what_a_handler_returns_becomes_text_and_pictures(open_session, value, text, pictures):
    result = open_session(extra_tools=[host_tool(lambda: value, name="give", kind="read")]).call("give")
    assert (result.text, len(result.media), result.outcome) == (text, pictures, value)


def test_media_that_an_api_would_refuse_is_an_error_result(open_session):
    draw = host_tool(lambda: Media("image/svg+xml", b"<svg/>"), name="draw", kind="read")
    result = open_session(extra_tools=[draw]).call("draw")
    assert (result.code, list(result.media), "image/svg+xml" in result.text) == ("wrong_file_type", [], True)


def test_a_json_schema_is_shown_repaired_against_and_enforced(open_session):
    before = json.dumps(TICKET)
    session = open_session(
        extra_tools=[host_tool(dict, name="ticket", description="Look.", kind="read", schema=TICKET)]
    )
    assert declared(session, "ticket")["inputSchema"]["properties"]["id"] == {"type": "integer", "minimum": 1}
    assert session.call("ticket", {"ID": "7", "-v": "false", "more": 1}).text == '{"id":7,"-v":false,"more":1}'
    assert "id: 0 is less than the minimum of 1" in session.call("ticket", {"id": 0}).text
    assert "'id' is a required property" in session.call("ticket", {}).text
    long = session.call("ticket", {"id": 1, "title": "x" * 100_000})
    assert long.code == "bad_arguments" and "too long" in long.text and len(long.text) < 500
    assert json.dumps(TICKET) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "my.tool"}, "cannot be a tool's name"),
        ({"name": "x" * 65}, "cannot be a tool's name"),
        ({"schema": {"type": "objekt"}}, "schema is invalid"),
        ({"schema": {"type": "array"}}, "type 'object'"),
        ({"schema": {"properties": {"a": {"$ref": "other.json"}}}}, "refers to other.json"),
        ({"schema": {"properties": {"a": {"$ref": "#/$defs/gone"}}}}, r"refers to #/\$defs/gone"),
        ({"reads": ["town"]}, "no parameter 'town'"),
    ],
)
def test_a_mistaken_definition_fails_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        host_tool(weather, **options)


def test_parameters_that_a_model_cannot_name_fail_at_once():
    with pytest.raises(ValueError, match=r"\*\*options"):
        host_tool(lambda **options: 1, name="open")


def test_a_taken_name_is_an_error_and_a_failed_switch_changes_nothing(open_session):
    with pytest.raises(ValueError, match="'weather' is taken"):
        open_session(extra_tools=[host_tool(weather), host_tool(weather)])
    session = open_session("codex", extra_tools=[host_tool(weather, name="Write")])
    with pytest.raises(ValueError, match="'Write' is taken"):
        session.switch("claude")
    assert session.namespace == "codex"


@pytest.mark.parametrize(
    ("kind", "mode", "decision"),
    [
        ("other", "workspace", "ask"),
        ("never heard of it", "workspace", "ask"),
        ("other", "read-only", "deny"),
        ("other", "full-access", "allow"),
        ("search", "read-only", "allow"),
        ("execute", "workspace", "ask"),
        ("edit", "ask", "ask"),
    ],
)
def test_the_kind_decides(open_session, kind, mode, decision):
    session = open_session(extra_tools=[host_tool(weather, kind=kind)], mode=mode)
    assert session.prepare("weather", {"city": "Oslo"}).decision == decision
    assert session.call("weather", {"city": "Oslo"}).is_error == (decision != "allow")


def test_hooks_see_the_repaired_call(open_session):
    hook = {"matcher": "weather", "hooks": [{"type": "command", "command": "cat >&2; exit 2"}]}
    files = {".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [hook]}})}
    session = open_session("claude", files, extra_tools=[host_tool(weather, kind="read")], trust_project=True)
    result = session.call("weather", {"CITY": "Oslo"})
    assert result.code == "denied" and '"city":"Oslo"' in result.text.replace(" ", "")


def test_the_path_parameters_are_fixed_when_the_tool_is_made(open_session):
    def copy(source: str, target: str):
        pytest.fail("It was given a path outside the workspace.")

    reads = ["source"]
    tool = host_tool(copy, kind="write", reads=reads, writes=iter(["target"]))
    reads.clear()
    session = open_session("claude", extra_tools=[tool])
    assert session.call("copy", {"source": "../a", "target": "b"}).code == "denied"
    assert session.call("copy", {"source": "a", "target": "../b"}).code == "denied"


def test_paths_are_confined_put_to_the_rules_and_handed_over_resolved(open_session, root):
    def pack(sources: list[Path], archive: str = "out.txt"):
        Path(archive).write_text("".join(source.read_text() for source in sources))

    files = {"a": "A", "link": Path("a"), "out": Path(".."), ".env": "secret"}
    files[".claude/settings.json"] = json.dumps({"permissions": {"deny": ["Read(.env)", "Edit(a)"]}})
    tool = host_tool(pack, kind="write", reads=["sources"], writes=["archive"])
    session = open_session("claude", files, extra_tools=[tool], mode="full-access")
    for arguments in (
        {"sources": ["a", ".env"]},
        {"sources": [], "archive": "out/x"},
        {"sources": [], "archive": "link"},
    ):
        assert session.call("pack", arguments).code == "denied"
    assert not session.call("pack", {"sources": ["a", "link"]}).is_error
    assert (root / "out.txt").read_text() == "AA"


RENAMED = {
    "Read": Override("open_file", {"file_path": "where", "offset": "start"}),
    "Edit": Override(parameters={"replace_all": "everywhere"}, description="Swap {a} for {b}."),
    "apply_patch": Override("patch"),
}


def test_overrides_change_what_the_model_is_shown_and_told(open_session):
    session = open_session("claude", {"a.txt": "x\nx\n", "b.txt": "b"}, overrides=RENAMED)
    assert declared(session, "open_file")["inputSchema"]["required"] == ["where"]
    assert declared(session, "Edit")["description"] == "Swap {a} for {b}."
    assert "open_file" in declared(session, "Bash")["description"]
    assert session.call("open_file", {"where": "a.txt", "start": 2, "limit": 1}).text == "2\tx"
    assert "where: Field required" in session.call("open_file", {}).text
    assert "everywhere" in session.call("Edit", {"file_path": "a.txt", "old_string": "x", "new_string": "y"}).text
    assert "open_file" in session.call("Write", {"file_path": "b.txt", "content": ""}).text
    session.switch("codex")
    assert declared(session, "patch")


def test_rules_and_allowlists_still_reach_a_renamed_tool(open_session):
    files = {".env": "secret", ".claude/settings.json": '{"permissions": {"deny": ["Read(.env)"]}}'}
    session = open_session("claude", files, overrides=RENAMED, tools=["Read"])
    assert [tool["name"] for tool in session.tools()] == ["open_file"]
    assert session.call("open_file", {"where": ".env"}).code == "denied"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"Raed": Override("read")}, "no tool named 'Raed'"),
        ({"Read": Override("Edit")}, "'Edit' is taken"),
        ({"Read": Override("read file")}, "cannot be a tool's name"),
        ({"Read": Override(parameters={"path": "where"})}, "no parameter 'path'"),
        ({"Read": Override(parameters={"offset": "limit"})}, "'limit' is taken"),
        ({"Read": Override(parameters={"offset": "first line"})}, "cannot be a parameter's name"),
    ],
)
def test_a_mistaken_override_fails_at_once(open_session, overrides, message):
    with pytest.raises(ValueError, match=message):
        open_session(overrides=overrides)


def test_a_prepared_call_that_crashed_once_can_succeed_later(open_session):
    divisors = [1, 0]
    session = open_session(extra_tools=[host_tool(lambda: 6 // divisors.pop(), name="divide", kind="read")])
    pending = session.prepare("divide", {})
    with pytest.raises(ZeroDivisionError):
        pending.run()
    assert pending.run().text == "6"
