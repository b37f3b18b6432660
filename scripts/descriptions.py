"""Write every description that a model can be shown to fixtures/descriptions, one file for each namespace.

    python scripts/descriptions.py

A test compares the files with the code, so that each change of wording is read in a diff.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolkind import Namespace, Services, Session
from toolkind.namespaces import surface

FOLDER = Path(__file__).parent.parent / "fixtures/descriptions"
SKILL = "---\nname: sample\ndescription: A sample.\n---\nText.\n"


def unused(_: object) -> Any:
    raise AssertionError("no tool is called")


def exported(namespace: str) -> dict[str, dict[str, Any]]:
    """All tools of a session that lacks no backing, by name, with those that are offered on request too."""
    found = {}
    with tempfile.TemporaryDirectory() as root:
        skill = Path(root, ".claude/skills/sample/SKILL.md")
        skill.parent.mkdir(parents=True)
        skill.write_text(SKILL)
        services = Services(ask_user=unused, subagent=unused, web_search=unused)
        everything = ["*", *(tool.name for tool in surface(Namespace(namespace)).tools)]
        # Full access keeps the limits of this machine's sandbox out of the shells' descriptions.
        options = {"approve": unused, "services": services, "mode": "full-access"}
        for tools in (None, everything):
            with Session(root, namespace, tools=tools, **options) as session:
                for tool in session.tools():
                    found.setdefault(tool["name"], tool)
    return found


def parameter_lines(schema: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        if "description" in field:
            yield f"  {prefix}{name}: {field['description']}"
        yield from parameter_lines(field, f"{prefix}{name}.")
    for part in filter(None, [schema.get("items"), *schema.get("oneOf", ())]):
        yield from parameter_lines(part, prefix)


def descriptions(namespace: str) -> str:
    lines = []
    for name, tool in exported(namespace).items():
        lines += [f"== {name}", tool["description"], *parameter_lines(tool["inputSchema"]), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for namespace in Namespace:
        (FOLDER / f"{namespace}.txt").write_text(descriptions(namespace), encoding="utf-8")
