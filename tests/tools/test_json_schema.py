import json

import pytest

from toolkind import host_tool

TEXT = {"type": "string"}


@pytest.fixture
def echoing(open_session):
    def open_(schema, **options):
        return open_session(extra_tools=[host_tool(dict, name="echo", kind="read", schema=schema, **options)])

    return open_


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ({"properties": {"owner": {"type": ["string", "null"]}}}, {"owner": None}),
        ({"properties": {"owner": {"anyOf": [TEXT, {"type": "null"}], "default": "me"}}}, {"owner": None}),
        ({"properties": {"path": TEXT}}, {"file": "a", "Path": "b", "more": {"deep": None}}),
        ({"properties": {"size": {"type": "integer"}}}, {"size": 2**200}),
        ({"properties": {"tags": {"type": ["array", "integer"]}}}, {"tags": 1}),
        ({"properties": {"dry-run": TEXT, "dry_run": TEXT}}, {"dry_run": "a"}),
        ({"properties": {"a": TEXT}, "anyOf": [{"properties": {"b": TEXT}, "required": ["b"]}]}, {"b": "x"}),
    ],
)
def test_valid_arguments_pass_unchanged(echoing, schema, arguments):
    for sent in (arguments, json.dumps(arguments)):
        result = echoing(schema).call("echo", sent)
        assert (json.loads(result.text), result.repairs) == (arguments, [])


@pytest.mark.parametrize(
    "arguments", [{"dry_run": True}, {"file": "a"}, {"inner": {"dry_run": True}}, {"dry_run": None}, {"path": "\ud800"}]
)
def test_what_the_schema_forbids_is_an_error(echoing, arguments):
    closed = {"type": "object", "additionalProperties": False}
    session = echoing({**closed, "properties": {"path": TEXT, "inner": {**closed, "properties": {}}}})
    assert session.call("echo", arguments).code == "bad_arguments"


def test_a_repair_keeps_permitted_nulls_and_drops_those_of_strict_mode(echoing):
    properties = {"id": {"type": "integer"}, "owner": {"type": ["string", "null"]}, "title": TEXT}
    result = echoing({"properties": properties}).call("echo", {"id": "7", "owner": None, "title": None})
    assert json.loads(result.text) == {"id": 7, "owner": None}


def test_the_names_that_gemini_is_shown_are_read_back(echoing):
    assert echoing({"properties": {"-v": {"type": "boolean"}}}).call("echo", {"_v": True}).text == '{"-v":true}'


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [(r"^\p{Lu}(?<rest>\d+)$", "É12", "É12\n"), (r"^[^]\u{1F600}$", "\n😀", "😀"), (r"^(?P<word>a)\Z", "a", "aZ")],
)
def test_patterns_are_javascripts_or_else_pythons(echoing, pattern, good, bad):
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"code": {"pattern": pattern}, "next": {"$ref": "#"}},
        "patternProperties": {pattern: {"type": "integer"}},
        "additionalProperties": False,
    }
    session = echoing(schema)
    assert not session.call("echo", {"next": {"code": good, good: 1}}).is_error
    for arguments in ({"code": bad}, {bad: 1}, {good: "x"}):
        assert session.call("echo", {"next": arguments}).code == "bad_arguments"


def test_a_broken_pattern_fails_at_once():
    with pytest.raises(ValueError, match="is no pattern"):
        host_tool(dict, schema={"properties": {"a": {"pattern": "("}}})


def test_properties_under_alternatives_are_offered_and_guarded(echoing):
    options = [{"properties": {name: TEXT}, "required": [name]} for name in ("path", "url")]
    session = echoing({"anyOf": options}, reads=["path"])
    (tool,) = [tool for tool in session.tools("anthropic") if tool["name"] == "echo"]
    assert tool["input_schema"]["properties"] == {"path": TEXT, "url": TEXT}
    assert session.call("echo", {"path": "/etc/passwd"}).code == "denied"
    assert session.call("echo", {}).code == "bad_arguments"


def test_a_pattern_that_cannot_be_checked_fails_the_call_and_not_the_host(open_session):
    schema = {"patternProperties": {r"^\p{Lu}": {}}, "unevaluatedProperties": False}
    session = open_session(extra_tools=[host_tool(dict, name="echo", kind="read", schema=schema)])
    assert "cannot be checked" in session.call("echo", {"A": 1}).text
