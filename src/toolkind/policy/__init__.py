"""The policy decides whether a call may run. Start at `policy.py`, which has the theory of operation.

`settings/` reads each vendor's files into rules and hooks, and `hooks/` runs the hooks. `rulebook.py` finds the rule
that decides, `matching.py` matches one rule, `judge.py` and `command_judge.py` judge a call's effects, and
`decision.py` turns their findings into a verdict. A verdict's reason is worded there, or by `PermissionRule.about`.
"""
