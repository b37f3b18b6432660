"""The user's hooks. Start at `runner.py`, which chooses and runs them.

`payloads.py` writes what a hook is given, `process.py` runs it, and `answers.py` reads what it says.
"""
