"""Tools as TypeScript declarations, for a model that calls them from a script."""

import json
import re
from typing import Any

from toolkind.tools.schema import Schema, types_of
from toolkind.tools.tool import AnyTool

_MCP_RESULT = (
    '{ content: Array<{ type: "text"; text: string; } | { type: "image"; data: string; mimeType: string; }>; '
    "isError: boolean; }"
)
_SCALARS = {"string": "string", "number": "number", "integer": "number", "boolean": "boolean", "null": "null"}


def identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_$]", "_", name)


def declaration(name: str, tool: AnyTool) -> str:
    parameter = "input: string" if tool.freeform else f"args: {type_of(tool.schema())}"
    returns = _MCP_RESULT if tool.name.startswith("mcp__") else "unknown"
    if tool.in_script:
        returns = tool.in_script.returns
    return f"declare const tools: {{ {name}({parameter}): Promise<{returns}>; }};"


def type_of(schema: Any, indent: str = "") -> str:
    """Give the type that a JSON Schema describes. A reference that is left is recursive, and becomes `unknown`."""
    if not isinstance(schema, dict):
        return "unknown" if schema else "never"
    if "const" in schema or "enum" in schema:
        values = [schema["const"]] if "const" in schema else schema["enum"]
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in values) or "never"
    names = types_of(schema) or (["object"] if "properties" in schema else [])
    unions = [[_named_type(name, schema, indent) for name in names]]
    for keyword in ("anyOf", "oneOf"):
        unions.append([type_of(option, indent) for option in schema.get(keyword, ())])
    unions += [[type_of(part, indent)] for part in schema.get("allOf", ())]
    known = [" | ".join(dict.fromkeys(union)) for union in unions if union and "unknown" not in union]
    if len(known) > 1:
        return " & ".join(f"({part})" for part in known)
    return known[0] if known else "unknown"


def _named_type(name: str, schema: Schema, indent: str) -> str:
    if name == "object":
        return _object_type(schema, indent)
    if name != "array":
        return _SCALARS.get(name, "unknown")
    items = schema.get("prefixItems", schema.get("items", True))
    if isinstance(items, list):
        return f"[{', '.join(type_of(item, indent) for item in items)}]"
    return f"Array<{type_of(items, indent)}>"


def _object_type(schema: Schema, indent: str) -> str:
    inner = indent + "  "
    lines = []
    for name, field in sorted(schema.get("properties", {}).items()):
        description = field.get("description", "") if isinstance(field, dict) else ""
        lines += [f"// {line}" for line in description.splitlines()]
        key = name if re.fullmatch(r"[A-Za-z_$][A-Za-z0-9_$]*", name) else json.dumps(name, ensure_ascii=False)
        optional = "" if name in schema.get("required", ()) else "?"
        lines.append(f"{key}{optional}: {type_of(field, inner)};")
    if others := schema.get("additionalProperties", "properties" not in schema):
        lines.append(f"[key: string]: {type_of(others, inner)};")
    if any(line.startswith("//") or "\n" in line for line in lines):
        return "{\n" + "".join(f"{inner}{line}\n" for line in lines) + indent + "}"
    return f"{{ {' '.join(lines)} }}" if lines else "{}"
