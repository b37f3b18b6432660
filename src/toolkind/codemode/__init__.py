"""Runs a model's JavaScript, which calls tools. Start with `script.py`.

Each script is a `Script`, driven by a thread of its own, so that it can go on after the call that started it has
answered. Its JavaScript runs in a child process (`process.py`, `worker.py`, `globals.js`), which can do nothing but
exchange lines of JSON with that thread. The child only reacts: it gets one message, runs until nothing is left to do,
and says that it is idle. Tool calls and timers all live in the parent, which therefore knows when a script has been
busy for too long, and when it waits for something that cannot come. `scripts.py` holds a session's scripts.
"""
