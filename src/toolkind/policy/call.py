"""What the policy is asked, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkind.actions.base import Action, Effects
from toolkind.kinds import ToolKind
from toolkind.policy.settings.model import Decision as Decision
from toolkind.policy.settings.model import HookEvent as HookEvent
from toolkind.policy.settings.model import Mode as Mode
from toolkind.workspace.paths import Place

Permissions = Mapping[Decision, Sequence[str]]
"""The keys `allow`, `ask` and `deny` each hold a list of rules in Claude's syntax."""

HookFunction = Callable[[dict[str, Any]], object]
"""A hook written in Python gets Claude's payload, and returns None or an answer. It may be async."""

HookTable = Mapping[HookEvent, Sequence[HookFunction | Mapping[str, Any] | str]]
"""Each event has a list of callables, commands or groups as in Claude's settings, whose `hooks` may be callables."""


class Call(NamedTuple):
    """A call that has been repaired, guarded and prepared."""

    tool: str
    """The tool's own name, whatever a host renamed it to."""
    kind: ToolKind
    read_only: bool
    fields: Mapping[str, Any]
    action: Action[Any] | None
    places: Sequence[Place]
    effects: Effects
    id: str = ""
    """The provider's id of the call, or a new one if it gave none."""


class Verdict(NamedTuple):
    decision: Decision
    reason: str
    remedies: str = "an approve= callback"
    """The ways in which a host can let through a call that asks."""


class Rewrite(NamedTuple):
    """New input from a hook, in the terms of the tool that the hook was shown."""

    tool: str
    fields: Mapping[str, Any]
    changed: Sequence[str]
    """The keys that differ from what it was shown."""


class HookResult(NamedTuple):
    """What the hooks said before a call."""

    verdict: Verdict | None = None
    rewrite: Rewrite | None = None
    notes: tuple[str, ...] = ()
    """The model gets these after the result."""
