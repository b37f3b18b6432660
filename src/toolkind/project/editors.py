"""The instruction files of other editors. Each is one row here, and counts in the root and the folders above it."""

from collections.abc import Mapping
from typing import NamedTuple

from toolkind.project.header import MarkdownFile
from toolkind.project.instruction_files import When
from toolkind.project.rules import Rule, patterns

EDITOR_FILES = (".github/copilot-instructions.md", ".windsurfrules", ".clinerules")
"""The files that are always given."""


class RuleFolder(NamedTuple):
    path: str
    suffixes: tuple[str, ...]
    globs_key: str
    default: When
    """When a rule is given whose header does not say."""
    trigger_key: str = ""
    """The key that says when a rule is given. Without one, a rule that has patterns is given on a match."""
    triggers: Mapping[str, When] = {}
    skipped: tuple[str, ...] = ()
    """The subfolders that hold something other than rules."""


_WINDSURF: dict[str, When] = {"always_on": "always", "glob": "on match", "model_decision": "on request"}
_KIRO: dict[str, When] = {"always": "always", "filematch": "on match", "auto": "on request"}

RULE_FOLDERS = (
    RuleFolder(".github/instructions", (".instructions.md",), "applyTo", "on request"),
    RuleFolder(".clinerules", (".md", ".txt"), "paths", "always", skipped=("workflows", "hooks", "skills")),
    RuleFolder(".windsurf/rules", (".md",), "globs", "never", "trigger", _WINDSURF),
    RuleFolder(".devin/rules", (".md",), "globs", "never", "trigger", _WINDSURF),
    RuleFolder(".kiro/steering", (".md",), "fileMatchPattern", "always", "inclusion", _KIRO),
)

EDITOR_NAMES = frozenset(path.partition("/")[0] for path in (*EDITOR_FILES, *(each.path for each in RULE_FOLDERS)))


def editor_rule(folder: RuleFolder, document: MarkdownFile) -> Rule:
    """Put a rule into the terms of Cursor's, which has a way to say each condition."""
    document.expect(*filter(None, (folder.globs_key, folder.trigger_key)))
    when = folder.default
    if word := document.word(folder.trigger_key).lower():
        when = folder.triggers.get(word, "never")
        if when == "never" and word != "manual":
            document.report(folder.trigger_key, f"{word[:40]!r} is not known, so this rule is never given.")
    elif not folder.trigger_key and document.has(folder.globs_key):
        when = "on match"
    globs = patterns(document, folder.globs_key) if when == "on match" else []
    is_listed = when == "on request" or (when == "on match" and folder.default == "on request")
    description = document.string("description") if is_listed else ""
    return Rule(when == "always" or globs == ["**"], globs, description, document.body, document.problems)
