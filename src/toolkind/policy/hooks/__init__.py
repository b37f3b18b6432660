"""This package runs the user's hooks. Start at `runner.py`, which chooses them and weighs their answers.

`payloads.py` shows a call as Claude Code would, and `dialects.py` turns that into each other vendor's payload.
`process.py` runs one hook, and `answers.py` reads what it says.
"""
