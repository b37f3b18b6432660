"""Settings as plain JSON, so that a restored session goes on with those that it began with."""

import json
from collections.abc import Mapping
from typing import Any

from toolkind.policy.settings.model import Hook, Origin, PermissionRule, Settings

_FIELDS = ("program", "source", "rules", "hooks", "modes", "never_asks", "hooks_off")


def save(settings: Settings) -> Any:
    return json.loads(json.dumps({name: getattr(settings, name) for name in _FIELDS}))


def restore(saved: Mapping[str, Any], trusted: bool) -> Settings:
    settings = Settings(saved["program"], saved["source"], trusted)
    settings.rules = [_rule(rule) for rule in saved["rules"]]
    settings.hooks = [_hook(hook) for hook in saved["hooks"]]
    settings.modes, settings.never_asks, settings.hooks_off = saved["modes"], saved["never_asks"], saved["hooks_off"]
    return settings


def _rule(fields: list[Any]) -> PermissionRule:
    rule = PermissionRule(*fields)
    words = tuple(tuple(choices) for choices in rule.words)
    return rule._replace(tools=tuple(rule.tools), origin=Origin(*rule.origin), words=words)


def _hook(fields: list[Any]) -> Hook:
    *first, origin, timeout, condition = fields
    return Hook._make([*first, Origin(*origin), timeout, tuple(map(_rule, condition))])
