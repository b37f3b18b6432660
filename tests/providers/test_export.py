import json
import subprocess
import sys
from functools import partial
from typing import Annotated, Literal

import pytest
from jsonschema import Draft202012Validator
from providers.api_rules import RULES, check_function
from providers.scripted_api import PROVIDERS, answers
from pydantic import BaseModel, Field
from support import NAMESPACES

from toolkind import Services, Session, host_tool

STRICT_PROVIDERS = [name for name in PROVIDERS if "gemini" not in name]


def echo(schema, name="echo"):
    return host_tool(lambda arguments: arguments, name=name, kind="read", schema=schema)


def only(open_session, *tools):
    return open_session(extra_tools=tools, tools=[tool.name for tool in tools], mode="full-access")


ALTERNATIVES = [("claude", ["TaskCreate"]), ("opencode", ["apply_patch"])]
every_toolset = pytest.mark.parametrize(
    ("namespace", "alternatives"), [*((n, []) for n in [*NAMESPACES, "codex_code"]), *ALTERNATIVES]
)


@pytest.fixture
def equipped(open_session):
    """Like `open_session`, with all the backing that any tool needs."""
    skill = {".claude/skills/tea/SKILL.md": "---\nname: tea\ndescription: Brew tea.\n---\nBoil water."}
    return partial(open_session, files=skill, services=Services(print, print, print), approve=print)


@pytest.mark.parametrize("provider", PROVIDERS)
@every_toolset
def test_every_namespace_exports_validly(equipped, namespace, alternatives, provider):
    session = equipped(namespace, tools=["*", *alternatives])
    RULES[provider]({"tools": session.tools(provider)})
    RULES[provider]({"tools": session.tools(provider, builtin=True)})


@every_toolset
def test_every_namespace_exports_strictly_for_openai(equipped, namespace, alternatives):
    RULES["openai_chat"]({"tools": equipped(namespace, tools=["*", *alternatives]).tools("openai_chat", strict=True)})


@every_toolset
def test_every_tool_by_itself_fits_the_strict_mode_of_anthropic(equipped, namespace, alternatives):
    for tool in equipped(namespace, tools=["*", *alternatives]).tools():
        RULES["anthropic"]({"tools": equipped(namespace, tools=[tool["name"]]).tools("anthropic", strict=True)})


def test_a_whole_namespace_can_pass_the_strict_budget_of_anthropic(equipped):
    with pytest.raises(ValueError, match=r"optional parameters \(the limit is 24\)"):
        equipped("claude").tools("anthropic", strict=True)


def test_no_provider_gives_the_shape_of_mcp(open_session):
    tools = {tool["name"]: tool for tool in open_session().tools()}
    for name, tool in tools.items():
        check_function(name, tool["description"], tool["inputSchema"])
    hints = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
    assert tools["Read"]["annotations"] == dict(zip(hints, (True, False, True, False), strict=True))
    assert tools["Edit"]["annotations"] == dict(zip(hints, (False, True, False, False), strict=True))
    assert tools["Bash"]["annotations"] == dict(zip(hints, (False, True, False, True), strict=True))
    assert tools["Edit"]["_meta"] == {"toolkind/kind": "edit"}


def test_exports_are_the_same_bytes_in_every_process_and_load_no_sdk(root):
    script = f"""
import json, sys, toolkind
for namespace in toolkind.Namespace:
    session = toolkind.Session(".", namespace)
    print(json.dumps([session.tools(name, builtin=True) for name in {[None, *PROVIDERS]}]))
    print(json.dumps(session.tools("openai_chat", strict=True)))
assert not {{"openai", "anthropic", "google.genai", "botocore", "mcp", "jsonschema"}} & sys.modules.keys()
"""
    runs = [subprocess.check_output([sys.executable, "-c", script], cwd=root, env={"PYTHONHASHSEED": s}) for s in "12"]
    assert runs[0] == runs[1]


def test_changing_an_export_does_not_change_the_next(open_session):
    session = open_session()
    before = json.dumps(session.tools("anthropic"))
    session.tools("anthropic")[-1]["cache_control"] = {"type": "ephemeral"}
    session.tools("anthropic")[0]["input_schema"]["properties"].clear()
    assert json.dumps(session.tools("anthropic")) == before


def test_an_unknown_provider_and_a_missing_strict_mode_are_errors(open_session):
    with pytest.raises(ValueError, match=r"'openai'.*openai_chat, openai_responses"):
        open_session().tools("openai")
    with pytest.raises(ValueError, match="no strict mode"):
        open_session().tools("gemini", strict=True)


@pytest.mark.parametrize("provider", ["anthropic", "bedrock"])
def test_the_budgets_of_strict_mode_hold_to_the_last_one(open_session, provider):
    def fields(count, field):
        return {f"p{number}": field for number in range(count)}

    def optional(count):
        return [echo({"properties": fields(count, {"type": "string"})})]

    def unions(count):
        return [echo({"properties": (named := fields(count, {"type": ["string", "null"]})), "required": list(named)})]

    def tools(count):
        return [echo({"properties": {}}, f"tool{number}") for number in range(count)]

    for make, limit, what in (
        (optional, 24, "optional"),
        (unions, 16, "parameters with a union"),
        (tools, 20, "strict"),
    ):
        RULES[provider]({"tools": only(open_session, *make(limit)).tools(provider, strict=True)})
        with pytest.raises(ValueError, match=rf"{limit + 1} {what}.*limit is {limit}"):
            only(open_session, *make(limit + 1)).tools(provider, strict=True)


def test_openai_limits_the_nesting_of_each_strict_tool(open_session):
    schema = {"type": "string"}
    for _ in range(10):
        schema = {"type": "object", "properties": {"inner": schema}}
    assert only(open_session, echo(schema)).tools("openai_chat", strict=True)
    with pytest.raises(ValueError, match="echo: it has 11 levels of nesting"):
        only(open_session, echo({"properties": {"inner": schema}})).tools("openai_chat", strict=True)


class Circle(BaseModel):
    type: Literal["circle"]
    radius: float = Field(gt=0)


class Label(BaseModel):
    type: Literal["label"]
    title: str = Field("untitled", max_length=5, pattern=r"\b\w+")
    default: Literal["left", "right"] | None = None


def draw(shapes: list[Annotated[Circle | Label, Field(discriminator="type")]], at: tuple[int, int] = (0, 0)):
    """Draw shapes."""
    return f"{shapes} at {at}"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_intricate_schema_is_fitted_and_dropped_constraints_still_hold(open_session, provider):
    session = only(open_session, host_tool(draw))
    tools = session.tools(provider, strict="gemini" not in provider)
    RULES[provider]({"tools": tools})
    assert "maxLength: 5" in json.dumps(tools)
    good, bad = (
        {"shapes": [{"type": "label", "title": title, "default": None}], "at": None} for title in ("ok", "too long")
    )
    drawn, refused = answers(session, provider, ("draw", good), ("draw", bad))
    assert drawn == "[Label(type='label', title='ok', default=None)] at (0, 0)"
    assert refused.startswith("Error: ") and "at most 5" in refused


def test_under_openai_strict_mode_null_stands_for_what_is_left_out(open_session):
    schema = only(open_session, host_tool(draw)).tools("openai_responses", strict=True)[0]["parameters"]
    validator = Draft202012Validator(schema)
    assert validator.is_valid({"shapes": [{"type": "label", "title": None, "default": None}], "at": None})
    assert not validator.is_valid({"shapes": None, "at": None})


MAP = {"type": "object", "additionalProperties": {"type": "string"}}


@pytest.mark.parametrize("provider", STRICT_PROVIDERS)
def test_a_free_form_object_is_strict_as_text_and_still_checked(open_session, provider):
    session = only(open_session, echo({"properties": {"env": MAP}}))
    RULES[provider]({"tools": session.tools(provider, strict=True)})
    good, *bad = answers(session, provider, *(("echo", {"env": text}) for text in ('{"A": "b"}', '{"A": []}', "A=b")))
    assert good == '{"env":{"A":"b"}}' and all(text.startswith("Error: ") for text in bad)


@pytest.mark.parametrize("provider", STRICT_PROVIDERS)
@pytest.mark.parametrize("field", [{"type": "array", "items": MAP}, {}, True])
def test_what_cannot_be_strict_fails_at_export(open_session, provider, field):
    session = only(open_session, echo({"properties": {"env": field}}))
    RULES[provider]({"tools": session.tools(provider)})
    with pytest.raises(ValueError, match="tool echo: strict mode"):
        session.tools(provider, strict=True)


class Node(BaseModel):
    children: list["Node"] = []


def test_recursion_is_strict_for_openai_alone(open_session):
    def count(tree: Node) -> int:
        return 1 + sum(map(count, tree.children))

    session = only(open_session, host_tool(count))
    RULES["openai_chat"]({"tools": session.tools("openai_chat", strict=True)})
    assert answers(session, "openai_chat", ("count", {"tree": {"children": [{}, {"children": [{}]}]}})) == ["4"]
    with pytest.raises(ValueError, match="recursive"):
        session.tools("anthropic", strict=True)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_alternatives_at_the_root_are_described_and_enforced(open_session, provider):
    fields = {"id": {"type": "integer"}, "slug": {"type": "string"}}
    session = only(open_session, echo({"properties": fields, "oneOf": [{"required": ["id"]}, {"required": ["slug"]}]}))
    RULES[provider]({"tools": session.tools(provider)})
    good, bad = answers(session, provider, ("echo", {"id": 1}), ("echo", {}))
    assert good == '{"id":1}' and bad.startswith("Error: ")


def test_gemini_gets_names_without_dashes_and_its_calls_are_read_back(open_session):
    session = open_session("claude", {"a.txt": "One\ntwo\nthree\n"})
    (grep,) = [tool for tool in session.tools("gemini")[0]["function_declarations"] if tool["name"] == "Grep"]
    assert {"_A", "_i"} <= grep["parameters_json_schema"]["properties"].keys()
    (found,) = answers(session, "gemini", ("Grep", {"pattern": "one", "output_mode": "content", "_i": True, "_A": 1}))
    assert "two" in found and "three" not in found


def test_a_name_that_could_not_be_read_back_fails_at_export(open_session):
    for fields in ({"$filter": {}}, {"-a": {}, "-A": {}}):
        with pytest.raises(ValueError, match="Rename it with an Override"):
            only(open_session, echo({"properties": fields})).tools("gemini")


@pytest.mark.parametrize(
    ("model", "namespace"),
    [
        ("claude-opus-4-5", "claude"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude"),
        ("Sonnet", "claude"),
        ("gpt-5.5", "codex"),
        ("openai/GPT-5-codex", "codex"),
        ("codex-mini-latest", "codex"),
        ("x-ai/grok-code-fast-1", "grok_build"),
        ("gpt-5-2025-08-07", "codex"),
        ("gpt-5.6-sol", "codex_code"),
        ("gpt-5.10", "codex_code"),
        ("openai/gpt-6.3-astra-2026-12-01", "codex_code"),
        ("o3-pro", "codex"),
        ("openai/o4-mini", "codex"),
        ("models/gemini-3-pro", "gemini"),
        ("qwen3-coder", "claude"),
        ("moonshotai/Kimi-K2", "claude"),
        ("fable", "claude"),
        ("openai/gpt-oss-120b", "opencode"),
        ("gpt-4o", "opencode"),
        ("gpt-35-turbo", "opencode"),
        ("olmo3-32b", "opencode"),
    ],
)
def test_a_model_gets_the_namespace_of_its_family(root, model, namespace):
    with Session(root, model=model) as session:
        assert session.namespace == namespace
        session.switch("grok_build_concise")
        session.switch(model=model)
        assert session.namespace == namespace


@pytest.mark.parametrize(("model", "patches"), [("gpt-5.5", True), ("gpt-4.1", False), ("claude-opus-4-5", False)])
def test_a_named_namespace_wins_and_the_model_picks_among_its_alternatives(open_session, model, patches):
    names = {tool["name"] for tool in open_session("opencode", model=model).tools()}
    assert names & {"apply_patch", "edit", "write"} == ({"apply_patch"} if patches else {"edit", "write"})


def least(schema):
    """The arguments of a model under OpenAI's strict mode that leaves out all it can."""
    if Draft202012Validator(schema).is_valid(None):
        return None
    if "anyOf" in schema or "enum" in schema:
        return schema["enum"][0] if "enum" in schema else least(schema["anyOf"][0])
    if schema["type"] == "array":
        return [least(schema["items"])] * max(schema.get("minItems", 0), 1)
    if schema["type"] == "object":
        return {name: least(field) for name, field in schema["properties"].items()}
    return {"string": "text", "boolean": True}.get(schema["type"], 1)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_every_tool_takes_the_nulls_that_strict_mode_forces(equipped, namespace):
    session = equipped(namespace)
    for tool in session.tools("openai_chat", strict=True):
        pending = session.prepare(tool["function"]["name"], least(tool["function"]["parameters"]))
        assert "Invalid arguments" not in pending.reason
