"""The calls of one reply as a value that a host can run, pause, stop and save.

Start at `turn.py`. `step.py` runs and saves one call, `runner.py` decides which calls run side by side, and `claims.py`
keeps a saved call from running twice.
"""
