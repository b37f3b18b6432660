"""The running of a session's commands. Start at `shell.py`, which `manager.py` loads at first use.

`environment.py` chooses a command's variables, `sandbox/` says what it may touch, and `tasks.py` follows it.
"""
