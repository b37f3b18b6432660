"""The paths and hosts in sandbox settings. Among paths, a narrower entry overrides a wider one.

These paths are not rule patterns: `/x` is absolute, and `x` lies directly in the folder that the file is about.
"""

import posixpath
import re
from functools import partial

from toolkind.policy.settings.claude_rules import alternatives, anchored, check_path
from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.model import NETWORK, Decision, PermissionRule

_PATTERN_RANK = 10_000
"""A restriction with a wildcard outranks every exception: `**/.env` is meant to hold inside them too."""


def add_path_rule(file: SettingsFile, rule: PermissionRule, path: str, start: str) -> None:
    """Add a rule for a path and all that is below it. A relative path starts at `start`."""
    settings = file.settings
    path = re.sub(r"/(\*\*)?$", "", path.strip()) or "/"
    try:
        check_path(path)
        spellings = alternatives(rule, path, partial(settings.report, line=rule.origin.line))
    except ValueError as error:
        note = partial(settings.report_and_ask, tools=rule.tools) if rule.restricts else settings.report
        note(f"The path {path[:80]!r} cannot be matched: {error}.", rule.origin.line)
        return
    for spelling in spellings:
        if re.match("~(/|$)", spelling):
            anchor, relative = file.folders.absolute("~"), spelling[1:]
        else:
            anchor, relative = "/" if spelling.startswith("/") else start, spelling
        placed = anchored(rule._replace(syntax="gitignore"), anchor, relative)
        names = posixpath.normpath(placed.anchor + placed.pattern.removesuffix("/**")).split("/")
        depth = len(list(filter(None, names))) + 1
        if rule.restricts and re.search(r"[*?]", spelling):
            depth = _PATTERN_RANK
        placed = placed._replace(rank=depth)
        # An exception for reading also opens the folders above it, which one for changing must not.
        settings.rules += [placed] if rule.restricts else [placed._replace(tools=(tool,)) for tool in rule.tools]


def add_domain_rule(file: SettingsFile, decision: Decision, key: str, domain: str) -> None:
    """Add a rule for the connections of commands."""
    rules = file.rules(f"WebFetch(domain:{domain})", decision, file.origin(key, domain), f"{key}: {domain}")
    file.settings.rules += [rule._replace(tools=(NETWORK,)) for rule in rules]
