"""The calls of one reply as a value that a host can run, pause, stop and save.

Start at `turn.py`. `runner.py` runs the calls, `step.py` holds their progress, and `saved.py` is the format of
`Turn.state()`.
"""
