"""What a session asks of its sandbox. Start at `plan.py`, which turns options and policy into `SandboxRules`.

`credentials.py` and `denied.py` find what to hide. `guard.py` keeps the settings and hooks of `places.py` as they were,
with `snapshots.py` and `git_config.py`. `git.py` foresees what git would leave half done, and `hints.py` explains a
failure.
"""
