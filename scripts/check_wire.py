"""Compare what each namespace exports with recordings of the real programs' tool lists.

    python scripts/check_wire.py WIRE_FOLDER

The folder holds one NAMESPACE.json for each namespace that copies a real program. This fails on a difference that
DEPARTURES does not explain, on a recorded tool that is neither served nor in docs/reference/left-out.md, on a stale
entry in either list, and on descriptions that are longer than their budget.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from descriptions import exported

from toolkind import Namespace

Json = dict[str, Any]

LEFT_OUT = Path(__file__).parent.parent / "docs/reference/left-out.md"

SHARE_OF_REAL_DESCRIPTIONS = {Namespace.GROK_BUILD_CONCISE: 0.5, Namespace.CODEX: None}
"""The default is 1. Codex has no budget: its models know the patch language, and others have to be taught it."""

_BARE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}

_NOT_RECORDED = "Grok has this tool, but did not offer it in the recorded runs."
_FILLED_BY_INTERFACE = "The real program's interface fills this in. A model must not answer for the user."
_HOSTS_HANDLER = "A subagent runs in the host's handler, which the kill tool could not stop, so the call waits for it."
_ONE_SEARCH_SERVICE = "It tunes one vendor's search service."

DEPARTURES = {
    "grok_build* web_fetch: not recorded": _NOT_RECORDED,
    "grok_build* web_search: not recorded": _NOT_RECORDED,
    "grok_build* wait_commands_or_subagents: not recorded": "Grok offers it under `--agent grok-build` only.",
    "grok_build* spawn_subagent background: not offered": _HOSTS_HANDLER,
    "codex exec_command prefix_rule: not offered": "It proposes a lasting rule, and toolkind writes none.",
    "codex read_file mode: values is indentation|slice, not any": "The real program names these two in prose.",
    "opencode task command: not offered": "It names the slash command behind a task, and there are none here.",
    "opencode websearch livecrawl: not offered": _ONE_SEARCH_SERVICE,
    "opencode websearch type: not offered": _ONE_SEARCH_SERVICE,
    "opencode websearch contextMaxCharacters: not offered": _ONE_SEARCH_SERVICE,
    "claude Agent run_in_background: not offered": _HOSTS_HANDLER,
    "claude AskUserQuestion answers: not offered": _FILLED_BY_INTERFACE,
    "claude AskUserQuestion annotations: not offered": _FILLED_BY_INTERFACE,
    "claude AskUserQuestion metadata: not offered": "It serves the vendor's analytics.",
    "claude ExitPlanMode allowedPrompts: not offered": "It grants commands by their meaning, which takes a model.",
    "gemini * wait_for_previous: not offered": "Calls that may write always run in order.",
    "gemini *respect_gemini_ignore: not offered": "That file is the user's restriction, which a model cannot lift.",
    "gemini activate_skill name: values is any, not *": "The instructions list the skills, so the tools stay the same.",
}
"""Each key is a pattern for the differences that its reason explains."""


class Field(NamedTuple):
    """What is compared of one parameter."""

    type: str
    values: str
    required: bool


def fields(schema: Json, path: str = "", required: bool = False) -> dict[str, Field]:
    """Every parameter at any depth, by a path such as `todos[].id` or `edits[]<write>.content`."""
    options = schema.get("oneOf") or schema.get("anyOf") or [schema]
    types = {name for option in options for name in _listed(option.get("type", []))}
    values = {str(value) for option in options for value in _values(option) if value is not None}
    found = {path: Field("|".join(sorted(types)) or "any", "|".join(sorted(values)) or "any", required)}
    for option in options:
        properties = option.get("properties", {})
        tags = [value for part in properties.values() if len(options) > 1 for value in _values(part)[:1]]
        prefix = path + "".join(f"<{tag}>" for tag in tags[:1])
        for name, part in properties.items():
            found |= fields(part, f"{prefix}.{name}".removeprefix("."), name in option.get("required", ()))
        if "items" in option:
            found |= fields(option["items"], f"{path}[]")
    return found


def _listed(types: str | list[str]) -> list[str]:
    return [types] if isinstance(types, str) else types


def _values(schema: Json) -> list[object]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def schema_differences(ours: Json, theirs: Json) -> Iterator[str]:
    mine, real = fields(ours), fields(theirs)
    lone = mine.keys() ^ real.keys()
    for path in real | mine:
        if path not in lone:
            for aspect, here, there in zip(Field._fields, mine[path], real[path], strict=True):
                if here != there:
                    yield f"{path}: {aspect} is {here}, not {there}"
        elif not any(path.startswith((f"{outer}.", f"{outer}[", f"{outer}<")) for outer in lone):
            yield f"{path}: {'not offered' if path in real else 'not recorded'}"


def recorded(file: Path) -> dict[str, Json]:
    """A file's tools by name. A freeform tool is known by its older form as a function, if it had one."""
    recording = json.loads(file.read_text(encoding="utf-8"))
    older = {tool["name"]: tool for tool in recording.get("legacy_tools", ())}
    tools = {tool["name"]: tool for tool in recording["tools"]}
    return older | {name: tool if tool["parameters"] else older.get(name, tool) for name, tool in tools.items()}


def differences(namespace: Namespace, ours: dict[str, Json], theirs: dict[str, Json]) -> Iterator[str]:
    for name, tool in ours.items():
        if name not in theirs:
            yield f"{namespace} {name}: not recorded"
            continue
        for difference in schema_differences(tool["inputSchema"], theirs[name]["parameters"] or _BARE_TEXT):
            yield f"{namespace} {name} {difference}"


def check_departures(found: list[str]) -> Iterator[str]:
    explained = set()
    print("Departures")
    for pattern, reason in DEPARTURES.items():
        matches = [line for line in found if fnmatchcase(line, pattern.replace("[", "[[]"))]
        explained.update(matches)
        print(f"  {pattern}\n      {reason}")
        if not matches:
            yield f"stale departure: {pattern}"
    yield from (line for line in found if line not in explained)


def check_budget(namespace: Namespace, ours: dict[str, Json], theirs: dict[str, Json]) -> Iterator[str]:
    shared = ours.keys() & theirs.keys()
    used = sum(len(ours[name]["description"]) for name in shared)
    real = sum(theirs[name]["description_chars"] for name in shared)
    share = SHARE_OF_REAL_DESCRIPTIONS.get(namespace, 1)
    print(f"  {namespace}: {len(shared)} tools, {used} characters against {real} ({used / max(real, 1):.0%})")
    if share is not None and used > real * share:
        yield f"{namespace}: the descriptions take {used} characters, and may take {real * share:.0f}"


def left_out() -> set[tuple[str, str]]:
    """Pairs of program and tool, from the table rows that give a reason."""
    rows = re.findall(r"^\| (\w+) \|([^|]+)\|[^|]*\w[^|]*\|$", LEFT_OUT.read_text(encoding="utf-8"), re.MULTILINE)
    return {(program.lower(), name) for program, names in rows for name in re.findall(r"`(\w+)`", names)}


def check_coverage(recordings: dict[str, dict[str, Json]], served: dict[str, dict[str, Json]]) -> Iterator[str]:
    # Grok's codex preset is no namespace here: it mixes the tools of two.
    served = served | {"grok_codex": served[Namespace.GROK_BUILD] | served[Namespace.CODEX]}
    missing = {
        (stem.partition("_")[0], name) for stem, tools in recordings.items() for name in tools.keys() - served[stem]
    }
    listed = left_out()
    for program, name in sorted(missing - listed):
        yield f"{program} {name}: neither served nor listed in {LEFT_OUT.name}"
    for program, name in sorted(listed - missing):
        yield f"{program} {name}: stale entry in {LEFT_OUT.name}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="WIRE_FOLDER")
    folder = parser.parse_args().folder
    recordings = {file.stem: recorded(file) for file in sorted(folder.glob("*.json"))}
    copied = [namespace for namespace in Namespace if namespace in recordings]
    if not copied:
        parser.error(f"{folder} holds no namespace's recording")
    served = {namespace.value: exported(namespace) for namespace in copied}
    pairs = [(namespace, served[namespace], recordings[namespace]) for namespace in copied]

    faults = list(check_departures([line for pair in pairs for line in differences(*pair)]))
    print("Descriptions")
    faults += [fault for pair in pairs for fault in check_budget(*pair)]
    faults += check_coverage(recordings, served)
    for fault in faults:
        print(f"FAIL {fault}")
    print(f"{len(faults)} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
