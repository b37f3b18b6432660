"""One rule in Claude's syntax: `Tool` or `Tool(specifier)`.

A restriction is read as widely as its author can have meant it, and a grant no wider than Claude reads it.
"""

import posixpath
import re
from collections.abc import Callable

from toolkind.aliases import ALIASES, claude_names
from toolkind.kinds import bare
from toolkind.policy.settings.model import Decision, Origin, PermissionRule
from toolkind.text.globs import MAX_PATTERN_CHARS, MAX_WILDCARDS, expand_written

_RULE = re.compile(r"([\w*.-]+)\s*(?:\((.*)\))?", re.DOTALL)
_SALVAGE = re.compile(r"([\w*.-]+)\s*(?:\((.*?)\)?|[\s\S]*)", re.DOTALL)
_OTHER_NAMES = {"Shell": "Bash", "View": "Read", "NotebookRead": "Read", "Update": "Edit"}
"""Names from other programs' rules, and from what Claude Code shows on screen."""
_BY_CASE = {bare(name): alias.name for name, alias in ALIASES.items()}
_BY_NATIVE_NAME = {bare(tool): min(claude_names(tool)) for alias in ALIASES.values() for tool in alias.tools}
_PATH_TOOLS = {"Read": "Read", "Grep": "Read", "Glob": "Read", "Edit": "Edit", "Write": "Edit", "NotebookEdit": "Edit"}

Report = Callable[[str], object]


def parse_rule(
    text: str, decision: Decision, origin: Origin, base: str, report: Report = lambda _: None
) -> list[PermissionRule]:
    """Read one rule. A path with one leading slash starts at `base`."""
    text, restricts = text.strip(), decision != "allow"
    found = _RULE.fullmatch(text) or (_SALVAGE.fullmatch(text) if restricts else None)
    if found is None:
        report(f"The rule {text!r} is not of the form Tool or Tool(specifier). It can never match.")
        return []
    if found.re is _SALVAGE:
        reading = f"{found[1]}({found[2]})" if found[2] else found[1]
        report(f"The rule {text!r} is not of the form Tool or Tool(specifier). It is read as {reading}.")
    name, specifier = found[1], (found[2] or "").strip()
    if "*" in name and not restricts and not re.fullmatch(r"mcp__[^*]+__.*", name):
        report(f"The rule {text} grants nothing: an allow rule must name its tool, or its MCP server.")
        return []
    tool = ALIASES[name].name if name in ALIASES else name
    if restricts and name not in ALIASES:
        tool = _tool_meant(name, text, report)
    rule = PermissionRule(decision, (tool,), text, origin)
    if specifier in ("", "*") and (restricts or found[2] != ""):
        return [rule._replace(tools=_whole_tool(tool, restricts))]
    try:
        rules = [each for one in alternatives(rule, specifier, report) for each in _narrowed(rule, one, base, report)]
    except ValueError as error:
        report(f"The rule {text[:80]!r} asks for every call of its tool, since {error}.")
        return [rule._replace(decision="ask", tools=_restricted_tools(tool))]
    argument = re.fullmatch(r"(\w+):(.+)", specifier)
    if restricts and argument and argument[1] != "domain" and (tool != "Bash" or argument[2] != "*"):
        rules.append(rule._replace(syntax="argument", pattern=specifier))
    if not rules:
        outcome = "It covers the whole tool." if restricts else "It grants nothing."
        report(f"The specifier of the rule {text} means nothing for that tool. {outcome}")
    return [rule] if restricts and not rules else rules


def alternatives(rule: PermissionRule, pattern: str, report: Report) -> list[str]:
    """Braces are literal, as in the vendors' programs. A restriction holds for each of their alternatives too."""
    if not re.search(r"\{[^{}]*(,|\d\.\.\d)", pattern):
        return [pattern]
    effect = "Here it holds for each alternative." if rule.restricts else "Write one rule for each alternative."
    report(f"The program that the rule {rule.text[:80]} was written for takes its braces literally. {effect}")
    return [pattern, *expand_written(pattern)] if rule.restricts else [pattern]


def _restricted_tools(tool: str) -> tuple[str, ...]:
    """Return the tools that a restriction on paths covers. What may not be read may not be changed either."""
    return ("Read", "Edit") if tool == "Read" else (_PATH_TOOLS.get(tool, tool),)


def _tool_meant(name: str, rule: str, report: Report) -> str:
    """Find the tool that a restriction means. A namespace's tool also stands for its equivalents in the others."""
    if known := _BY_CASE.get(bare(name)) or _BY_NATIVE_NAME.get(bare(name)):
        return known
    if "*" in name or name.startswith("mcp__") or not ("(" in rule or name[0].isupper()):
        return name  # It may be a host's tool.
    from rapidfuzz.distance import OSA

    near = (tool for known, tool in _BY_CASE.items() if len(name) > 3 and OSA.distance(bare(name), known) == 1)
    guess = _OTHER_NAMES.get(name) or next(near, None)
    if guess:
        report(f"In the rule {rule}, {name} is read as {guess}.")
    return guess or name


def _whole_tool(tool: str, restricts: bool) -> tuple[str, ...]:
    if re.fullmatch(r"mcp__(?:(?!__).)+", tool):
        return (tool, f"{tool}__*")
    return ("Edit",) if tool == "Write" and restricts else (tool,)


def _narrowed(rule: PermissionRule, specifier: str, base: str, report: Report) -> list[PermissionRule]:
    tool, restricts = rule.tools[0], rule.restricts
    if not specifier:
        return []
    if tool == "Bash":
        command = " ".join(specifier.split()) if restricts else specifier.replace("\xa0", " ")
        patterns = [re.sub(r"\s*:\*$", " *", command)]
        if restricts and command.endswith(":*") and " " in command:  # `npm run deploy:*` may mean `deploy:prod`.
            patterns.append(command)
        return [rule._replace(syntax="command", pattern=pattern) for pattern in patterns]
    if tool in ("Agent", "Skill"):
        names = specifier.split(",") if tool == "Agent" else [re.sub(r":\*$", " *", specifier), specifier]
        return [rule._replace(syntax="name", pattern=name.strip()) for name in dict.fromkeys(names)]
    if tool == "WebFetch" and (restricts or specifier.startswith("domain:")):
        host = re.sub(r"^(domain:)?\s*(\w+://)?|(:\d+)?(/.*)?$", "", specifier)
        if not restricts and host != specifier.removeprefix("domain:").strip():
            return []
        return [rule._replace(syntax="domain", pattern=host)]
    if tool not in _PATH_TOOLS:
        return []
    if not restricts and tool != _PATH_TOOLS[tool]:
        report(f"The rule {rule.text} grants nothing, as in Claude Code. Write {_PATH_TOOLS[tool]}({specifier}).")
        return [rule._replace(tools=())]
    tools = _restricted_tools(tool) if restricts else (tool,)
    return _path_rules(rule._replace(tools=tools, syntax="gitignore"), specifier, base, report)


def _path_rules(rule: PermissionRule, path: str, base: str, report: Report) -> list[PermissionRule]:
    restricts = rule.restricts
    try:
        check_path(path)
    except ValueError as error:
        outcome = "Its tool asks for every file." if restricts else "It grants nothing."
        report(f"The path in {rule.text[:80]!r} cannot be matched: {error}. {outcome}")
        return [rule._replace(decision="ask", syntax=None) if restricts else rule._replace(tools=())]
    if path.startswith("!"):
        report(f"The rule {rule.text} makes no exception: `!` is part of the name here.")
    if path.startswith("//"):
        return [anchored(rule, "/", path)]
    if path == "~" or path.startswith("~/"):
        return [anchored(rule, "~", path[1:])]
    if path.startswith("/"):
        is_absolute = path.startswith((f"{base}/", "/home/", "/Users/", "/root/", "/etc/"))
        if is_absolute:
            report(f"The rule {rule.text} is likely a mistake: one slash starts at {base}. An absolute path needs two.")
        return [anchored(rule, anchor, path) for anchor in ([base, "/"] if is_absolute and restricts else [base])]
    path = path.removeprefix("./")
    stem = path.removesuffix("/**") if restricts else path
    if "/" in stem.rstrip("/") or stem in ("", ".", ".."):
        return [anchored(rule, "", path)]
    return [rule._replace(pattern=f"**/{path}")]


def check_path(path: str) -> None:
    is_too_big = len(re.findall(r"\*+", path)) > MAX_WILDCARDS or len(path) > MAX_PATTERN_CHARS
    if is_too_big or re.search(r"[\0\ud800-\udfff]", path):
        raise ValueError("it is too long, has too many wildcards or is no path")


def anchored(rule: PermissionRule, anchor: str, path: str) -> PermissionRule:
    """Give a rule a pattern that starts at a folder."""
    tidy = posixpath.normpath(path.lstrip("/") or ".")
    while tidy.partition("/")[0] == "..":
        anchor, tidy = posixpath.join(anchor, ".."), tidy[3:] or "."
    if tidy == ".":
        return rule._replace(anchor=anchor, pattern="/**")
    return rule._replace(anchor=anchor, pattern=f"/{tidy}/" if path.endswith("/") else f"/{tidy}")
