"""Whether a call may run: rules, hooks, modes and the decision."""
