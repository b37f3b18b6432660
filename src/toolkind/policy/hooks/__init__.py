"""The user's hooks. Start at `runner.py`, which chooses them and weighs their answers.

`payloads.py` shows a call as Claude Code would, and `dialects.py` has what differs for each other vendor.
`process.py` runs one hook, and `answers.py` reads what it says.
"""
