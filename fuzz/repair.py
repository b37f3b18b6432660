"""Fuzz argument repair for every tool of every namespace: `python fuzz/repair.py -max_total_time=300 -timeout=5`."""

import json
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["toolkind.tools", "toolkind.namespaces"]):
    from toolkind.errors import Failure
    from toolkind.kinds import Namespace
    from toolkind.namespaces import surface

    TOOLS = list(dict.fromkeys(tool for namespace in Namespace for tool in surface(namespace).tools))

ODD = [None, True, False, 0, 1, -1, 2.0, 1.5, 1e300, float("nan"), float("inf"), 10**30, 10**400, [], {}, [[]], [None]]
ODD += [
    "",
    " ",
    "2",
    " 2.0 ",
    "-0",
    "1e3",
    "٣",
    "Yes",
    "null",
    "[]",
    "{}",
    '["a"]',
    "[" * 2000,
    "\ud800",
    "\0",
    "{read}",
]
FOREIGN_KEYS = [
    "path",
    "file_path",
    "filePath",
    "cmd",
    "input",
    "timeout_ms",
    "task_ids",
    "head_limit",
    "name",
    "\udc80",
]


def value(source, schema, depth=0):
    """Something near what the schema asks for, with the slips that models make and some that they do not."""
    slip = source.ConsumeIntInRange(0, 15)
    if slip == 12 or depth > 5:
        return source.PickValueInList(ODD)
    if slip == 13:
        return source.ConsumeUnicode(12)
    if slip == 14:
        return json.dumps(value(source, schema, depth + 1))
    if slip == 15:
        return value(source, schema["items"], depth + 1) if "items" in schema else [value(source, schema, depth + 1)]
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return value(source, source.PickValueInList(options), depth)
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return respelled(source, str(source.PickValueInList(choices)))
    match schema.get("type"):
        case "object":
            fields = [item for item in schema.get("properties", {}).items() if source.ConsumeIntInRange(0, 7) < 7]
            return {respelled(source, name): value(source, field, depth + 1) for name, field in fields}
        case "array":
            return [value(source, schema.get("items", {}), depth + 1) for _ in range(source.ConsumeIntInRange(0, 3))]
        case "integer" | "number":
            return source.ConsumeInt(2)
        case "boolean":
            return source.ConsumeBool()
    return source.ConsumeUnicodeNoSurrogates(8)


def respelled(source, name):
    slips = [name.upper(), name.replace("_", "-"), source.PickValueInList(FOREIGN_KEYS)]
    return source.PickValueInList([name] * 9 + slips)


def check(data: bytes) -> None:
    source = atheris.FuzzedDataProvider(data)
    tool = source.PickValueInList(TOOLS)
    arguments = value(source, tool.accepted)
    try:
        decoded = tool.decode(arguments)
    except Failure:
        return
    json.dumps([decoded.fields, decoded.repairs], ensure_ascii=False, allow_nan=False).encode()
    again = tool.decode(decoded.fields)
    assert (again.fields, again.repairs) == (decoded.fields, []), (tool.name, arguments)
    with suppress(Failure):
        tool.action(decoded.arguments).targets()


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
