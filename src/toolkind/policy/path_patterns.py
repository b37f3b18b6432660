"""Claude's path rules: gitignore patterns below an anchor."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from unicodedata import normalize

from toolkind.policy.folders import Folders
from toolkind.policy.settings.model import PermissionRule
from toolkind.text.globs import GitignorePattern

_Reading = tuple[str, str]
"""A reading is a folder and a pattern for what is below it."""


def path_matcher(rule: PermissionRule, folders: Folders) -> Callable[[str], object]:
    """Compile a rule into a test on absolute paths."""
    roots = folders.roots if rule.restricts else folders.roots[:1]
    anchors = [folders.absolute(rule.anchor)] if rule.anchor else roots
    readings = [(posixpath.normpath(anchor), rule.pattern) for anchor in anchors]
    if rule.restricts:
        readings += _through_links(*readings[0], folders)
        # `app/[id]` is a folder's name as often as a choice of letters.
        readings += [(anchor, _without_classes(pattern)) for anchor, pattern in readings]
        # Where the file system ignores letter case or Unicode form, another one is one more spelling of the file.
        readings += [(anchor, normalize(form, pattern)) for anchor, pattern in readings for form in ("NFC", "NFD")]
    expressions = {f"{re.escape(anchor.rstrip('/'))}/{_expression(pattern)}" for anchor, pattern in set(readings)}
    if rule.chain and not rule.restricts and rule.tools == ("Read",):
        # The folders above an exception stay open, or nothing would lead to it.
        above = [anchor.rstrip("/") + re.split(r"[*?\[]", pattern)[0] for anchor, pattern in readings]
        expressions |= {re.escape(path[: slash.end()]) + r"\Z" for path in above for slash in re.finditer("/", path)}
    return re.compile("|".join(expressions), re.DOTALL | re.IGNORECASE if rule.restricts else re.DOTALL).match


def _through_links(anchor: str, pattern: str, folders: Folders) -> list[_Reading]:
    """Extend a pattern that names a link to the link's target."""
    pattern = "/" + pattern.removeprefix("**/").lstrip("/")
    rest = re.sub(r"^(?:/[^/*?\[\\]+(?=/|$))*", "", pattern)  # It starts at the first name with a wildcard.
    named = anchor.rstrip("/") + pattern.removesuffix(rest)
    [real] = folders.resolve([named or "/"])
    return [("/", re.sub(r"[*?\[\\]", r"\\\g<0>", real) + rest)] if real != named else []


def _without_classes(pattern: str) -> str:
    return re.sub(r"(\\[^/])|[\[\\]", lambda found: found[1] or f"\\{found[0]}", pattern)


def _expression(pattern: str) -> str:
    pattern = re.sub(r"(?<=[^/*])\*{2,}|\*{2,}(?=[^/*])|\*{3,}", "*", pattern)  # `a**` means `a*`.
    pattern = re.sub(r"/\*$", "/**/*", pattern)  # A rule for a folder's entries covers what is below them.
    is_odd = re.search(r"\[[^\]]*(?:\[|--|&&|~~|\|\|)", pattern)  # `re` would warn of such a class.
    for spelling in [_without_classes(pattern)] if is_odd else [pattern, _without_classes(pattern)]:
        with suppress(ValueError):
            return GitignorePattern(spelling).regex.removeprefix("^")
    return re.escape(pattern.lstrip("/"))
