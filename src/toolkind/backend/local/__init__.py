"""The backend for this machine. Start at `backend.py`.

`transaction.py` and `locking.py` change files, and `runner.py` starts and ends processes.
"""
