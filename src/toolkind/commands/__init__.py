"""The running of a session's commands. Start at `manager.py`, which `shell.py` works for.

`environment.py` chooses a command's variables, `sandbox_plan.py` says what it may touch, and `tasks.py` follows it.
"""
