"""Settings as plain JSON, so that a restored session goes on with those that it began with."""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

from toolkind.policy.settings.model import Hook, Origin, PermissionRule, Settings

_FIELDS = ("program", "source", "rules", "hooks", "modes", "never_asks", "hooks_off")
_LATER_FIELDS = ("layer", "switches", "withheld_variables")
"""Version 0.1 did not save these."""


def save(settings: Settings) -> Any:
    fields = {name: getattr(settings, name) for name in (*_FIELDS, *_LATER_FIELDS)}
    return json.loads(json.dumps(fields | {"env": _digest(settings.env)}))


def restore(saved: Mapping[str, Any], trust_project: bool, current: Sequence[Settings]) -> Settings:
    """`current` are the files as they are now. They supply `env`, which may hold secrets and so is not saved."""
    layer = saved.get("layer", "project")
    settings = Settings(saved["program"], saved["source"], trust_project and layer == "project", layer)
    settings.rules = [_rule(rule) for rule in saved["rules"]]
    settings.hooks = [_hook(hook) for hook in saved["hooks"]]
    settings.modes, settings.never_asks, settings.hooks_off = saved["modes"], saved["never_asks"], saved["hooks_off"]
    settings.switches, settings.withheld_variables = saved.get("switches", {}), saved.get("withheld_variables", [])
    if digest := saved.get("env"):
        settings.env = next((file.env for file in current if _digest(file.env) == digest), {})
        if not settings.env and settings.hooks:
            settings.report("`env` has changed since the session began, so this file's hooks cannot run as they did.")
            settings.hooks = [hook._replace(run=None) for hook in settings.hooks]
    return settings


def _digest(env: Mapping[str, str]) -> str:
    return sha256(json.dumps(env).encode()).hexdigest() if env else ""


def _frozen(value: Any) -> Any:
    """Turn JSON's lists back into tuples."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _rule(fields: Sequence[Any]) -> PermissionRule:
    rule = PermissionRule(*_frozen(fields))
    return rule._replace(origin=Origin(*rule.origin))


def _hook(fields: Sequence[Any]) -> Hook:
    hook = Hook(*_frozen(fields))
    run = None if hook.runs_its_input else hook.run  # Version 0.1 saved a hook without its `args`.
    return hook._replace(run=run, origin=Origin(*hook.origin), condition=tuple(map(_rule, hook.condition)))
