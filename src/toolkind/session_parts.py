"""The parts of a session that every call and every translation uses."""

from typing import NamedTuple

from toolkind.actions.context import Context
from toolkind.policy.policy import Policy
from toolkind.records import CallMemory
from toolkind.tools.toolbox import Toolbox


class SessionParts(NamedTuple):
    toolbox: Toolbox
    """The tools as they were when the work began, since a later `switch` must not change what a call means."""
    context: Context
    policy: Policy
    memory: CallMemory
