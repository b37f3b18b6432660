"""The backend for this machine. Start at `backend.py`.

`transaction.py` changes files, with `locking.py`, `interruptions.py` and `record_file.py`. `runner.py` starts and ends
processes. `tree.py` follows changes for checkpoints, and `watch.py` for settings and rules.
"""
