"""Settings as plain JSON, so that a restored session goes on with those that it began with."""

import json
from collections.abc import Mapping, Sequence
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


def _rule(fields: Sequence[Any]) -> PermissionRule:
    rule = PermissionRule(*fields)
    words = tuple(tuple(choices) for choices in rule.words)
    return rule._replace(tools=tuple(rule.tools), origin=Origin(*rule.origin), words=words)


def _hook(fields: list[Any]) -> Hook:
    from toolkind.policy.settings.hooks import runs_its_input

    hook = Hook(*fields)
    if runs_its_input(hook.name):  # Version 0.1 saved a hook without its `args`.
        hook = hook._replace(run=None)
    args = None if hook.args is None else tuple(hook.args)
    hook = hook._replace(env=tuple((name, value) for name, value in hook.env))
    return hook._replace(origin=Origin(*hook.origin), condition=tuple(map(_rule, hook.condition)), args=args)
